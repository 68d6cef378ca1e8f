// What the three rasterisers share: which thread draws what, where a vertex lands, and which triangles are culled.

// One thread's part in drawing a cluster.
struct Work {
    bool valid;
    uint visible;  // indexes pass.visible
    uint lane;     // the thread's place in its team: it takes this position and this triangle
    Cluster cluster;
    Placed placed;
    View view;
};

// Workgroups take the bins from `first_bin` in turn, largest clusters first.
Work find_work(uint first_bin, uint group, uint thread) {
    Work work;
    work.valid = false;
    work.lane = 0;
    uint entry = 0;
    [[unroll]] for (int size = int(TEAM_SIZES) - 1; size >= 0; size--) {
        uint count = STATE.queues[bin_queue(first_bin + size)].count;
        uint teams = CLUSTER_SIZE >> (size + 3), groups = (count + teams - 1) / teams;
        // Once `group` has found its bin it wraps round, and finds no other.
        if (group < groups) {
            uint index = group * teams + (thread >> (size + 3));
            work.valid = index < count;
            work.lane = low_bits(thread, size + 3);
            entry = bin_entry(first_bin + size, index);
        }
        group -= groups;
    }
    if (work.valid) {
        work.visible = pass.bins.at[entry];
        ClusterRef cluster = pass.visible.at[work.visible];
        work.cluster = load_cluster(cluster.header);
        work.view = pass.views.at[view_of(cluster.instance_view)];
        work.placed = place(pass.instances.at[slot_of(cluster.instance_view)], work.view);
    }
    return work;
}

vec4 screen_position(Work work, uint position) {
    return project(work.view.screen_from_world, world_from_grid(work.placed, read_position(work.cluster, position)));
}

// In 256ths of a pixel, on the grid that the hardware resolves, with its depth.
vec3 snap(View view, vec4 screen) {
    precise vec3 point = screen.xyz * (1.0 / screen.w);
    precise vec2 fixed_point = roundEven(point.xy * view.subpixels) * (256.0 / view.subpixels);
    return vec3(fixed_point, point.z);
}

// The first and the last pixel whose centre the box of three snapped vertices covers.
ivec4 pixel_box(View view, ivec2 a, ivec2 b, ivec2 c) {
    return ivec4(max((min(min(a, b), c) + 127) >> 8, 0), min((max(max(a, b), c) - 128) >> 8, ivec2(view.size) - 1));
}

int64_t cross_2d(ivec2 a, ivec2 b) { return int64_t(a.x) * b.y - int64_t(a.y) * b.x; }

// Y points down, so a counter-clockwise triangle has negative area.
bool faces_away(Work work, bool negative_area) {
    bool both_sides = double_sided(work.cluster.header) || (work.view.flags & VIEW_SHADOW) != 0;
    return !both_sides && negative_area == ((work.placed.flags & INSTANCE_MIRRORED) != 0);
}

// What the visibility buffer holds for this thread's triangle.
uint triangle_id(Work work) { return work.visible << 7 | work.lane; }
