#version 460
// The compute rasteriser for large and clipped clusters. Reads their bins of a phase. Writes fragments to the target.
//
// Several workgroups share a cluster, and take the tiles of its box in turn. No triangle is cut into pieces: an edge to a
// vertex that cannot be snapped comes from homogeneous coordinates, and each pixel's depth is tested against the near plane.
//
// Variants: ALPHA ATOMIC64

#include "pass.glsl"
#include "raster.glsl"
#include "cull.glsl"

layout(local_size_x = COMPUTE_THREADS) in;

const uint SLOTS = CLUSTER_SIZE;
const bool CLIPS_DEPTH = true;
#include "draw.glsl"

struct Vertex {
    vec4 screen;
    ivec2 point;  // snapped, if it can be
    float depth;  // of that point
    bool snapped;
};

shared vec4 vertices[SLOTS];
shared Triangle triangles[SLOTS];
// The first and the last pixel that the cluster can cover.
shared int extent[4];

Triangle large_triangle(uint index, uint team, uvec2 size) { return triangles[index]; }

// Workgroups take the bins in turn, largest clusters first. `part` is this one's number among the cluster's, and theirs.
uint find_part(uint group, out uvec2 part) {
    // Past the most that a launch can have, each cluster has one.
    bool shares = STATE.launches[LAUNCH_RASTER + 3 * (pass.phase * KIND_COUNT + raster_kind()) + 1].groups <= LAUNCH_ROW * MAX_LAUNCH_ROWS;
    uint entry = NONE;
    [[unroll]] for (uint size = TILED_BINS; size-- != 0;) {
        uint bin = raster_kind() * BIN_COUNT + SMALL_BINS + size, shift = shares ? 2 + 2 * size : 0;
        uint groups = queue_length(bin_queue(bin)) << shift;
        // Once `group` has found its bin it wraps round, and finds no other.
        if (group < groups) entry = bin_entry(bin, group >> shift), part = uvec2(low_bits(group, shift), 1u << shift);
        group -= groups;
    }
    return entry == NONE ? NONE : pass.bins.at[entry];
}

// The pixels that a triangle can cover.
ivec4 find_box(Work work, Vertex a, Vertex b, Vertex c) {
    const ivec4 EMPTY = ivec4(0, 0, -1, -1);
    uvec2 size = work.view.size;
    if (a.snapped && b.snapped && c.snapped) return may_cover(work, a.point, b.point, c.point) ? pixel_box(size, a.point, b.point, c.point) : EMPTY;
    mat4x3 screen = transpose(mat3x4(a.screen, b.screen, c.screen));
    if (all(greaterThan(screen[2], screen[3]))) return EMPTY;
    // What passes beside the eye can be anywhere.
    if (any(lessThanEqual(screen[3], vec3(0.0)))) return ivec4(0, 0, size - 1);
    vec3 x = screen[0] / screen[3], y = screen[1] / screen[3];
    vec2 low = vec2(min(x.x, min(x.y, x.z)), min(y.x, min(y.y, y.z))), high = vec2(max(x.x, max(x.y, x.z)), max(y.x, max(y.y, y.z)));
    return covered_pixels(Footprint(false, false, low - 1.0, high + 1.0, 0.0), size);
}

// As x, y and w, with the centre of `pixel` as the origin.
vec3 seen_from(ivec2 pixel, vec4 screen) {
    precise vec2 moved = fma(-(vec2(pixel) + 0.5), screen.ww, screen.xy);
    return vec3(moved, screen.w);
}

// The line through two points. Swapping them changes only its sign, so triangles on its two sides agree on every pixel.
vec3 line_through(vec3 a, vec3 b) {
    // Twice their cross product, without its cancellation where both are far away.
    precise vec3 middle = a + b, along = b - a, line = middle.yzx * along.zxy - middle.zxy * along.yzx;
    return line;
}

// An edge's function at the first pixel of a tile, and its steps. `line` is the edge as seen from there.
ivec3 find_edge(Vertex from, Vertex to, vec3 line, int flip, ivec2 tile) {
    ivec2 start = from.snapped ? from.point : to.point, edge = to.point - from.point;
    if (!from.snapped || !to.snapped) {
        float longest = max(abs(line.x), abs(line.y));
        if (!(abs(line.z) < 65536.0 * longest)) return ivec3(line.z * flip > 0.0 ? 0 : -1, 0, 0);
        precise vec3 unit = line / longest;
        precise vec2 nearest = unit.xy * (unit.z * -256.0 / (unit.x * unit.x + unit.y * unit.y));
        edge = ivec2(vec2(unit.y, -unit.x) * float(1 << 22));
        // All edges of a snapped vertex pass exactly through it.
        if (!from.snapped && !to.snapped) start = tile * 256 + 128 + ivec2(nearest);
    }
    edge *= flip;
    // Steps are below 2²³, so a value beyond this keeps its sign across a tile.
    const int64_t FAR = (1 << 30) - 1;
    return ivec3(clamp(edge_function(start, edge, tile), -FAR, FAR), -edge.y, edge.x);
}

// The part of a triangle within `box`, which lies in the tile that starts at `tile`. Returns whether it can show.
bool set_up(Work work, Vertex corners[3], ivec2 tile, ivec4 box, inout Triangle triangle) {
    View view = work.view;
    vec3 a = seen_from(tile, corners[0].screen), b = seen_from(tile, corners[1].screen), c = seen_from(tile, corners[2].screen);
    mat3 lines = mat3(line_through(b, c), line_through(c, a), line_through(a, b));
    // It has the sign of the area (Olano and Greer, "Triangle scan conversion using 2D homogeneous coordinates").
    // The line of the shortest edge is the most precise.
    vec3 lengths = vec3(distance(b, c), distance(c, a), distance(a, b));
    float area = lengths.x < min(lengths.y, lengths.z) ? dot(a, lines[0]) : lengths.y < lengths.z ? dot(b, lines[1]) : dot(c, lines[2]);
    ivec2 from_tile = box.xy - tile, last = box.zw - box.xy;
    if (corners[0].snapped && corners[1].snapped && corners[2].snapped) {
        ivec2 first = corners[0].point, second = corners[1].point, third = corners[2].point;
        vec3 z = vec3(corners[0].depth, corners[1].depth, corners[2].depth);
        area = float(cross_2d(second - first, third - first));
        triangle.depth = depth_plane(first, second, third, z, box.xy);
        triangle.range = depth_range(z);
    } else {
        vec3 plane = (lines * vec3(corners[0].screen.z, corners[1].screen.z, corners[2].screen.z) / area).zxy;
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
    if (area == 0.0 || area * work.front < 0.0 || !is_inside(edges_at(rising, last)) || !(nearest >= 0.0)) return false;
    const uint HAS_RECEIVERS = VIEW_CULLS | VIEW_HAS_RECEIVERS;
    return (view.flags & HAS_RECEIVERS) != HAS_RECEIVERS || !shades_nothing(view, box, nearest * 1.00001);
}

void main() {
    uint thread = gl_LocalInvocationIndex;
    uvec2 part;
    Work work;
    if (!load_work(find_part(GROUP_INDEX, part), work)) return;
    if (thread < 4) extent[thread] = thread < 2 ? 1 << 30 : -1;
    if (thread < position_count(work.cluster.header)) vertices[thread] = screen_position(work, position_bits(work.cluster, thread));
    barrier();

    Vertex corners[3];
    ivec4 box = ivec4(0, 0, -1, -1);
    if (thread < triangle_count(work.cluster.header)) {
        uvec3 slots = triangle_positions(work.cluster, thread);
        [[unroll]] for (uint i = 0; i < 3; i++) {
            vec4 screen = vertices[slots[i]];
            bool snapped = can_snap(work.view, screen);
            vec3 point = snapped ? snap(work.view, screen) : vec3(0.0);
            corners[i] = Vertex(screen, ivec2(point.xy), point.z, snapped);
        }
        box = find_box(work, corners[0], corners[1], corners[2]);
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
        if (!is_empty(within) && set_up(work, corners, tile, within, triangle)) {
            triangles[thread] = triangle;
            list_large(thread, triangle.size);
        }
        barrier();
        draw_large(thread, 0, work.view.size);
        barrier();
    }
}
