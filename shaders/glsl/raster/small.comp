#version 460
// The compute rasteriser for small clusters. Reads their bins of a phase. Writes fragments to the target.
//
// A workgroup transforms its positions, lists the triangles that can cover a pixel, and then draws those: a small one on
// one thread, and a larger one in blocks that teams of threads share. Snapping and the fill rule are the hardware's.
//
// Variants: ALPHA ATOMIC64

#include "pass.glsl"
#include "raster.glsl"

layout(local_size_x = COMPUTE_THREADS) in;

const uint SLOTS = COMPUTE_THREADS * TURNS;
const bool CLIPS_DEPTH = false;
#include "draw.glsl"

// A thread draws a triangle alone if its box has no more pixels than this, and is no wider than a mask.
const int SOLO_PIXELS = 96;

shared ivec2 points[SLOTS];
shared float depths[SLOTS];
// By a cluster's first slot over 8: its id without the triangle, and the first pixel of its view.
shared uvec2 clusters[SLOTS / 8];
// Each has its three positions, seven bits apiece, and then its own slot.
shared uint survivors[SLOTS];
shared uint survivor_count;

uvec3 corner_slots(uint corners, uint base) { return base + (uvec3(corners) >> uvec3(0, 7, 14) & 127); }

// `team` is the same for the whole workgroup.
Triangle set_up(uint survivor, uint team, uvec2 size) {
    uint base = survivor >> 21 & -(team * TURNS);
    uvec3 slots = corner_slots(survivor, base);
    ivec2 a = points[slots.x], b = points[slots.y], c = points[slots.z];
    vec3 z = vec3(depths[slots.x], depths[slots.y], depths[slots.z]);
    ivec4 box = pixel_box(size, a, b, c);
    uvec2 cluster = clusters[base / 8];

    Triangle triangle;
    triangle.edges = find_edges(a, b, c, box.xy);
    triangle.depth = depth_plane(a, b, c, z, box.xy);
    triangle.range = depth_range(z);
    triangle.corner = box.xy;
    triangle.size = box.zw - box.xy + 1;
    triangle.first_pixel = cluster.y + box.y * size.x + box.x;
    triangle.id = cluster.x | (survivor >> 21) - base;
    return triangle;
}

Triangle large_triangle(uint index, uint team, uvec2 size) { return set_up(survivors[index], team, size); }

void draw_alone(Triangle triangle, uint pitch) {
#if ATOMIC64 || ALPHA
    int rows = int(32.5 / float(triangle.size.x));
    for (int y = 0; y < triangle.size.y; y += rows) {
        ivec2 size = ivec2(triangle.size.x, min(rows, triangle.size.y - y));
        draw(triangle, find_covered(triangle, ivec2(0, y), size), ivec2(0, y), size.x, pitch);
    }
#else
    // Depth alone waits for nothing, so it needs no batches. One loop keeps boxes of different shapes together.
    ivec3 edges = triangle.edges.first, to_next_row = triangle.edges.step_y - triangle.edges.step_x * (triangle.size.x - 1);
    for (ivec2 at = ivec2(0); at.y < triangle.size.y;) {
        if (is_inside(edges)) write_fragment(triangle.first_pixel + at.y * pitch + at.x, uintBitsToFloat(depth_at(triangle, at)), triangle.id);
        bool wraps = at.x + 1 == triangle.size.x;
        edges += wraps ? to_next_row : triangle.edges.step_x;
        at = wraps ? ivec2(0, at.y + 1) : ivec2(at.x + 1, at.y);
    }
#endif
}

void main() {
    uint thread = gl_LocalInvocationIndex;
    uvec2 size = pass.views.at[0].size;
    if (thread == 0) survivor_count = large_count = 0;
    Work work;
    bool working = find_work(false, GROUP_INDEX, thread, work);
    uint corners[TURNS];
    if (working) {
        if (work.lane == 0) clusters[work.base / 8] = uvec2(triangle_id(work, 0), work.view.first_pixel);
        uint64_t positions[TURNS];
        uvec3 triangles[TURNS];
        load_turns(work, positions, triangles);
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            uint item = work.lane + turn * work.team;
            corners[turn] = triangles[turn].x | triangles[turn].y << 7 | triangles[turn].z << 14;
            if (item >= position_count(work.cluster.header)) continue;
            vec3 point = snap(work.view, screen_position(work, positions[turn]));
            points[work.base + item] = floatBitsToInt(point.xy + 1.5 * INTEGERS) - floatBitsToInt(1.5 * INTEGERS);
            depths[work.base + item] = point.z;
        }
    }
    barrier();

    if (working) {
        uint kept = 0;
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            uvec3 slots = corner_slots(corners[turn], work.base);
            bool covers = may_cover(work, points[slots.x], points[slots.y], points[slots.z]);
            kept |= uint(covers && work.lane + turn * work.team < triangle_count(work.cluster.header)) << turn;
        }
        uint next = kept == 0 ? 0 : atomicAdd(survivor_count, bitCount(kept));
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            if ((kept >> turn & 1) != 0) survivors[next++] = corners[turn] | (work.base + work.lane + turn * work.team) << 21;
        }
    }
    barrier();

    for (uint index = thread; index < survivor_count; index += COMPUTE_THREADS) {
        Triangle triangle = set_up(survivors[index], work.team, size);
        if (triangle.size.x <= MASK_PIXELS && triangle.size.x * triangle.size.y <= SOLO_PIXELS) {
            draw_alone(triangle, size.x);
        } else {
            list_large(index, triangle.size);
        }
    }
    barrier();
    draw_large(thread, work.team, size);
}
