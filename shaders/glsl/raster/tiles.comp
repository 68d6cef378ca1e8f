#version 460
// The compute rasteriser for large clusters, which stands in for the hardware. Reads their bins of a phase. Writes
// fragments to the target.
//
// Several workgroups share a cluster, and take the tiles of its box in turn. No triangle is cut into pieces: an edge to a
// vertex that cannot be snapped comes from homogeneous coordinates, and each pixel's depth is tested against the near plane.
//
// Variants: ALPHA ATOMIC64

#include "large.glsl"
#include "cull.glsl"

layout(local_size_x = COMPUTE_THREADS) in;

const uint SLOTS = CLUSTER_SIZE;
const bool CLIPS_DEPTH = true;
#include "draw.glsl"

shared vec4 vertices[SLOTS];
shared Triangle triangles[SLOTS];
// The first and the last pixel that the cluster can cover.
shared int extent[4];

Triangle large_triangle(uint index, uint team, uvec2 size) { return triangles[index]; }

// Workgroups take the bins in turn, largest clusters first. `part` is this one's number among the cluster's, and theirs.
uint find_part(uint group, out uvec2 part) {
    // Past the most that a launch can have, each cluster has one.
    bool shares = STATE.launches[LAUNCH_RASTER + 2 * (pass.phase * KIND_COUNT + raster_kind()) + 1].groups <= LAUNCH_ROW * MAX_LAUNCH_ROWS;
    uint entry = NONE;
    [[unroll]] for (uint size = BIN_COUNT - SMALL_BINS; size-- != 0;) {
        uint bin = raster_kind() * BIN_COUNT + SMALL_BINS + size, shift = shares ? 2 * size : 0;
        uint groups = queue_length(bin_queue(bin)) << shift;
        // Once `group` has found its bin it wraps round, and finds no other.
        if (group < groups) entry = bin_entry(bin, group >> shift), part = uvec2(low_bits(group, shift), 1u << shift);
        group -= groups;
    }
    return entry == NONE ? NONE : pass.bins.at[entry];
}

bool is_snapped(mat3x4 corners) { return corners[0].w == 0.0 && corners[1].w == 0.0 && corners[2].w == 0.0; }

// The pixels that a triangle can cover.
ivec4 loose_box(View view, mat3x4 corners) {
    if (is_snapped(corners)) return pixel_box(view.size, ivec2(corners[0].xy), ivec2(corners[1].xy), ivec2(corners[2].xy));
    mat4x3 screen = transpose(mat3x4(homogeneous(corners[0]), homogeneous(corners[1]), homogeneous(corners[2])));
    if (all(greaterThan(screen[2], screen[3]))) return ivec4(0, 0, -1, -1);
    // What passes beside the eye can be anywhere.
    if (any(lessThanEqual(screen[3], vec3(0.0)))) return ivec4(0, 0, view.size - 1);
    vec3 x = screen[0] / screen[3], y = screen[1] / screen[3];
    vec2 low = vec2(min(x.x, min(x.y, x.z)), min(y.x, min(y.y, y.z))), high = vec2(max(x.x, max(x.y, x.z)), max(y.x, max(y.y, y.z)));
    return covered_pixels(Footprint(false, false, low - 1.0, high + 1.0, 0.0), view.size);
}

// As x, y and w, with the centre of `pixel` as the origin.
vec3 seen_from(ivec2 pixel, vec4 vertex) {
    vec4 screen = homogeneous(vertex);
    precise vec2 moved = fma(-(vec2(pixel) + 0.5), screen.ww, screen.xy);
    return vec3(moved, screen.w);
}

// The line through two points. Swapping them changes only its sign, so triangles on its two sides agree on every pixel.
vec3 line_through(vec3 a, vec3 b) {
    precise vec3 line = a.yzx * b.zxy - a.zxy * b.yzx;
    return line;
}

// An edge's function at the first pixel of a tile, and its steps. `line` is the edge as seen from there.
ivec3 find_edge(vec4 from, vec4 to, vec3 line, int flip, ivec2 tile) {
    ivec2 start = ivec2(from.w == 0.0 ? from.xy : to.xy), edge = ivec2(to.xy - from.xy);
    if (from.w != 0.0 || to.w != 0.0) {
        float longest = max(abs(line.x), abs(line.y));
        if (!(abs(line.z) < 65536.0 * longest)) return ivec3(line.z * flip > 0.0 ? 0 : -1, 0, 0);
        precise vec3 unit = line / longest;
        precise vec2 nearest = unit.xy * (unit.z * -256.0 / (unit.x * unit.x + unit.y * unit.y));
        edge = ivec2(vec2(unit.y, -unit.x) * float(1 << 22));
        // All edges of a snapped vertex pass exactly through it.
        if (from.w != 0.0 && to.w != 0.0) start = tile * 256 + 128 + ivec2(nearest);
    }
    edge *= flip;
    // Steps are below 2²³, so a value beyond this keeps its sign across a tile.
    const int64_t FAR = (1 << 30) - 1;
    return ivec3(clamp(edge_function(start, edge, tile), -FAR, FAR), -edge.y, edge.x);
}

// The part of a triangle within `box`, which lies in the tile that starts at `tile`. Returns whether it can show.
bool set_up(View view, mat3x4 corners, ivec2 tile, ivec4 box, inout Triangle triangle) {
    vec3 a = seen_from(tile, corners[0]), b = seen_from(tile, corners[1]), c = seen_from(tile, corners[2]);
    mat3 lines = mat3(line_through(b, c), line_through(c, a), line_through(a, b));
    vec3 z = transpose(corners)[2];
    float area = dot(a, lines[0]);
    ivec2 from_tile = box.xy - tile, last = box.zw - box.xy;
    if (is_snapped(corners)) {
        ivec2 first = ivec2(corners[0].xy), second = ivec2(corners[1].xy), third = ivec2(corners[2].xy);
        area = float(cross_2d(second - first, third - first));
        triangle.depth = depth_plane(first, second, third, z, box.xy);
        triangle.range = depth_range(z);
    } else {
        vec3 plane = (lines * z / area).zxy;
        triangle.depth = vec3(plane_at(plane, from_tile), plane.yz);
        triangle.range = vec2(1e-30, 1.0);
    }
    [[unroll]] for (int i = 0; i < 3; i++) {
        ivec3 edge = find_edge(corners[(i + 1) % 3], corners[(i + 2) % 3], lines[i], area < 0.0 ? -1 : 1, tile);
        triangle.edges.first[i] = edge.x, triangle.edges.step_x[i] = edge.y, triangle.edges.step_y[i] = edge.z;
    }
    triangle.edges.first = edges_at(triangle.edges, from_tile);
    triangle.corner = box.xy;
    triangle.size = last + 1;
    triangle.first_pixel = view.first_pixel + box.y * view.size.x + box.x;

    Edges rising = Edges(triangle.edges.first, max(triangle.edges.step_x, 0), max(triangle.edges.step_y, 0));
    float nearest = min(plane_at(vec3(triangle.depth.x, max(triangle.depth.yz, 0.0)), last), triangle.range.y);
    if (area == 0.0 || !is_inside(edges_at(rising, last)) || !(nearest >= 0.0)) return false;
    const uint HAS_RECEIVERS = VIEW_CULLS | VIEW_HAS_RECEIVERS;
    return (view.flags & HAS_RECEIVERS) != HAS_RECEIVERS || !shades_nothing(view, box, nearest * 1.00001);
}

void main() {
    uint thread = gl_LocalInvocationIndex;
    uvec2 part;
    Work work;
    if (!load_work(find_part(GROUP_INDEX, part), work)) return;
    if (thread < 4) extent[thread] = thread < 2 ? 1 << 30 : -1;
    if (thread < position_count(work.cluster.header)) vertices[thread] = prepare_vertex(work, thread);
    barrier();

    mat3x4 corners;
    ivec4 box = ivec4(0, 0, -1, -1);
    if (thread < triangle_count(work.cluster.header)) {
        uvec3 slots = triangle_positions(work.cluster, thread);
        corners = mat3x4(vertices[slots.x], vertices[slots.y], vertices[slots.z]);
        if (!is_culled(work, corners[0], corners[1], corners[2])) box = loose_box(work.view, corners);
    }
    if (!is_empty(box)) atomicMin(extent[0], box.x), atomicMin(extent[1], box.y), atomicMax(extent[2], box.z), atomicMax(extent[3], box.w);
    barrier();

    ivec2 first = ivec2(extent[0], extent[1]) / TILE_PIXELS, count = max((ivec2(extent[2], extent[3]) + TILE_PIXELS) / TILE_PIXELS - first, 0);
    for (int index = int(part.x); index < count.x * count.y; index += int(part.y)) {
        if (thread == 0) large_count = 0;
        barrier();
        ivec2 tile = (first + ivec2(index % count.x, index / count.x)) * TILE_PIXELS;
        ivec4 within = ivec4(max(box.xy, tile), min(box.zw, tile + TILE_PIXELS - 1));
        Triangle triangle;
        triangle.id = triangle_id(work, thread);
        if (!is_empty(within) && set_up(work.view, corners, tile, within, triangle)) {
            triangles[thread] = triangle;
            list_large(thread, triangle.size);
        }
        barrier();
        draw_large(thread, 0, work.view.size);
        barrier();
    }
}
