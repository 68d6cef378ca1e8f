// What all rasterisers share: which thread draws what, where a vertex lands, and which triangles are culled.

// One thread's part in drawing a cluster. In turn `t` it takes position and triangle number `lane + t * team`.
struct Work {
    uint visible;  // indexes pass.visible
    uint lane;
    uint team;
    uint base;     // the cluster's first slot; a workgroup has TURNS for each thread
    Cluster cluster;
    mat4 screen_from_grid;
    float front;   // the sign of a front face's area, or 0 if both sides are drawn
    View view;
};

uint raster_kind() { return ALPHA == 0 ? KIND_OPAQUE : pass.step == WRITE_LAYERS ? KIND_BLENDED : KIND_MASKED; }

// Fills in all but the thread's share. A bin holds NONE where the list of clusters was full, and this then returns false.
bool load_work(uint visible, inout Work work) {
    work.visible = visible;
    if (visible == NONE) return false;
    ClusterRef cluster = pass.visible.at[work.visible];
    work.cluster = load_cluster(cluster.header);
    work.view = pass.views.at[view_of(cluster.instance_view)];
    Placed placed = place(pass.instances.at[slot_of(cluster.instance_view)], work.view);
    // Every cluster of an instance arrives at the same bits here, whichever shader it is in.
    mat4 turn = work.view.screen_from_world;
    turn[3] = vec4(0.0);
    work.screen_from_grid = mat4(project(turn, placed.linear[0]), project(turn, placed.linear[1]), project(turn, placed.linear[2]),
        project(work.view.screen_from_world, placed.translation));
    // Y points down, so a counter-clockwise triangle has negative area.
    uint class_bits = class_bits(work.cluster.header, placed.flags, pass.looks, slot_of(cluster.instance_view));
    bool both_sides = (class_bits & CLASS_DOUBLE_SIDED) != 0 || (work.view.flags & VIEW_SHADOW) != 0;
    work.front = both_sides ? 0.0 : (placed.flags & INSTANCE_MIRRORED) != 0 ? 1.0 : -1.0;
    return true;
}

// Workgroups take the bins in turn, largest teams first. Returns false for a thread with no cluster.
bool find_work(const bool hardware, uint group, uint thread, out Work work) {
    const uint BINS = hardware ? HARDWARE_BINS : SMALL_BINS;
    uint first_bin = raster_kind() * BIN_COUNT + (hardware ? BIN_COUNT - HARDWARE_BINS : 0);
    uint size = 0, count = 0, first = 0;
    [[unroll]] for (uint shift = 0; shift < BINS; shift++) {
        uint length = queue_length(bin_queue(first_bin + BINS - 1 - shift));
        uint groups = (length + (1u << shift) - 1) >> shift;
        // Once `group` has found its bin it wraps round, and finds no other.
        if (group < groups) size = BINS - 1 - shift, count = length, first = group << shift;
        group -= groups;
    }
    work.team = 2 << size;
    work.lane = thread & (work.team - 1);
    work.base = (thread - work.lane) * TURNS;
    uint index = first + (thread >> (size + 1));
    return load_work(index < count ? pass.bins.at[bin_entry(first_bin + size, index)] : NONE, work);
}

// Reads the positions and triangles of all a thread's turns, or the cluster's last where it has fewer. With no branch
// between them, the loads wait for memory together.
void load_turns(Work work, out uint64_t positions[TURNS], out uvec3 triangles[TURNS]) {
    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uint item = work.lane + turn * work.team;
        positions[turn] = position_bits(work.cluster, min(item, position_count(work.cluster.header) - 1));
        triangles[turn] = triangle_positions(work.cluster, min(item, triangle_count(work.cluster.header) - 1));
    }
}

vec4 screen_position(Work work, uint64_t bits) { return project(work.screen_from_grid, decode_position(work.cluster, bits)); }

// In 256ths of a pixel, on the grid that the hardware resolves, with its depth.
vec3 snap(View view, vec4 screen) {
    precise vec3 point = screen.xyz * (1.0 / screen.w);
    // The sum has no bits below the grid's spacing, so it rounds to the grid.
    precise float large = 1.5 * INTEGERS * view.subpixel;
    precise vec2 fixed_point = fma(point.xy, vec2(256.0), vec2(large)) - large;
    return vec3(fixed_point, point.z);
}

// Whether a vertex lies beyond the near plane, and near enough to the image to be snapped.
bool can_snap(View view, vec4 screen) { return screen.z < screen.w && all(lessThan(abs(screen.xy), vec2(view.viewport * screen.w))); }

// The first and the last pixel whose centre the box of three snapped vertices covers.
ivec4 pixel_box(uvec2 size, ivec2 a, ivec2 b, ivec2 c) {
    return ivec4(max((min(min(a, b), c) + 127) >> 8, 0), min((max(max(a, b), c) - 128) >> 8, ivec2(size) - 1));
}

int64_t cross_2d(ivec2 a, ivec2 b) { return int64_t(a.x) * b.y - int64_t(a.y) * b.x; }

// Whether three snapped vertices can be seen at any pixel centre.
bool may_cover(Work work, ivec2 a, ivec2 b, ivec2 c) {
    ivec4 box = pixel_box(work.view.size, a, b, c);
    int64_t area = cross_2d(b - a, c - a);
    return box.x <= box.z && box.y <= box.w && area != 0 && work.front != (area < 0 ? 1.0 : -1.0);
}

// What the visibility buffer holds for a triangle.
uint triangle_id(Work work, uint triangle) { return work.visible << 7 | triangle; }
