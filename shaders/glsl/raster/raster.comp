#version 460
// The compute rasteriser. Reads the compute bins of a phase. Writes fragments to the target.
//
// A workgroup transforms its positions, lists the triangles that can cover a pixel, and then draws those: a small one on
// one thread, and a larger one in blocks that teams of threads share. Snapping and the fill rule are the hardware's.
//
// Variants: ALPHA ATOMIC64

#include "pass.glsl"
#include "raster.glsl"
#include "edges.glsl"
#include "fragment.glsl"
#if ALPHA
#include "cutout.glsl"
#endif

layout(local_size_x = COMPUTE_THREADS) in;

const uint SLOTS = COMPUTE_THREADS * TURNS;
// A thread draws a triangle alone if its box has no more pixels than this, and is no wider than a mask.
const int SOLO_PIXELS = 96;
// A thread finds the coverage of this many pixels before it draws them.
const int MASK_PIXELS = 32;
// Each thread of a team takes one column of a block.
const ivec2 BLOCK = ivec2(16, MASK_PIXELS);
// Fragments that a thread has under way at once.
const int BATCH = 6;

struct Triangle {
    Edges edges;
    vec3 depth;  // at the first pixel of its box, and its steps
    vec2 range;  // of depth
    ivec2 corner;  // of the box
    ivec2 size;
    uint first_pixel;
    uint id;
};

shared ivec2 points[SLOTS];
shared float depths[SLOTS];
// By a cluster's first slot over 8: its id without the triangle, and the first pixel of its view.
shared uvec2 clusters[SLOTS / 8];
// Each has its three positions, seven bits apiece, and then its own slot.
shared uint survivors[SLOTS];
shared uint survivor_count;
// For each large triangle, its entry in `survivors` and its blocks along x and y.
shared uint large[SLOTS];
shared uint large_count;

uvec3 corner_slots(uint corners, uint base) { return base + (uvec3(corners) >> uvec3(0, 7, 14) & 127); }

// `team` is the same for the whole workgroup.
Triangle set_up(uint survivor, uint team, uvec2 size) {
    uint base = survivor >> 21 & -(team * TURNS);
    uvec3 slots = corner_slots(survivor, base);
    ivec2 a = points[slots.x], b = points[slots.y], c = points[slots.z];
    vec3 z = vec3(depths[slots.x], depths[slots.y], depths[slots.z]);
    ivec4 box = pixel_box(size, a, b, c);
    vec2 slope = ((z.y - z.x) * vec2(c.y - a.y, a.x - c.x) + (z.z - z.x) * vec2(a.y - b.y, b.x - a.x)) / float(cross_2d(b - a, c - a));
    uvec2 cluster = clusters[base / 8];

    Triangle triangle;
    triangle.edges = find_edges(a, b, c, box.xy);
    triangle.depth = vec3(z.x + dot(slope, vec2(box.xy * 256 + 128 - a)), slope * 256.0);
    triangle.range = max(vec2(min(z.x, min(z.y, z.z)), max(z.x, max(z.y, z.z))), 1e-30);
    triangle.corner = box.xy;
    triangle.size = box.zw - box.xy + 1;
    triangle.first_pixel = cluster.y + box.y * size.x + box.x;
    triangle.id = cluster.x | (survivor >> 21) - base;
    return triangle;
}

uint depth_at(Triangle triangle, ivec2 at) {
    precise float depth = fma(triangle.depth.y, float(at.x), fma(triangle.depth.z, float(at.y), triangle.depth.x));
    return floatBitsToUint(clamp(depth, triangle.range.x, triangle.range.y));
}

// Removes a pixel from a mask that runs row by row from `corner`.
ivec2 take_pixel(inout uint mask, ivec2 corner, int width, int inverse_width) {
    int bit = findMSB(mask), y = bit * inverse_width >> 10;
    mask ^= 1u << bit;
    return corner + ivec2(bit - y * width, y);
}

#if ALPHA
// The pixels of a mask at which the triangle shows.
uint cut_out(Triangle triangle, uint covered, ivec2 corner, int width, int inverse_width, uint pitch) {
    for (uint left = covered; left != 0;) {
        uint before = left;
        ivec2 at = take_pixel(left, corner, width, inverse_width);
        if (is_hidden(triangle.first_pixel + at.y * pitch + at.x, depth_at(triangle, at))) covered ^= before ^ left;
    }
    if (covered == 0) return 0;
    Cutout cutout = find_cutout(triangle.id);
    for (uint left = covered; left != 0;) {
        uint before = left;
        if (is_cut_out(cutout, triangle.corner + take_pixel(left, corner, width, inverse_width))) covered ^= before ^ left;
    }
    return covered;
}
#endif

// Draws the `size` pixels from `corner` of the triangle's box, which are at most MASK_PIXELS.
void draw(Triangle triangle, ivec2 corner, ivec2 size, uint pitch) {
    ivec3 edges = triangle.edges.first + triangle.edges.step_x * corner.x + triangle.edges.step_y * corner.y;
    ivec3 to_next_row = triangle.edges.step_y - triangle.edges.step_x * (size.x - 1);
    uint covered = 0;
    for (int bit = 0, x = 1; bit < size.x * size.y; bit++) {
        covered |= uint(is_inside(edges)) << bit;
        edges += x < size.x ? triangle.edges.step_x : to_next_row;
        x = x < size.x ? x + 1 : 1;
    }

    // Exact for every bit of the mask.
    int inverse_width = int(1024.0 / float(size.x)) + 1;
#if ALPHA
    covered = cut_out(triangle, covered, corner, size.x, inverse_width, pitch);
#endif
    while (covered != 0) {
        uint batch = covered, bits[BATCH];
        Found found[BATCH];
        [[unroll]] for (int i = 0; i < BATCH; i++) {
            found[i] = Found(0);
            bits[i] = NONE;
            if (covered == 0) continue;
            ivec2 at = take_pixel(covered, corner, size.x, inverse_width);
            bits[i] = depth_at(triangle, at);
            found[i] = start_fragment(triangle.first_pixel + at.y * pitch + at.x, bits[i], triangle.id);
        }
        bool tied = false;
        [[unroll]] for (int i = 0; i < BATCH; i++) tied = tied || is_tie(found[i], bits[i]);
        if (!tied) continue;
        // Ties are rare, so they share one copy of their code, and work out again where they were.
        [[dont_unroll]] while (batch != covered) {
            ivec2 at = take_pixel(batch, corner, size.x, inverse_width);
            uint depth = depth_at(triangle, at);
            if (is_tie(found[0], depth)) settle_tie(triangle.first_pixel + at.y * pitch + at.x, depth, triangle.id, found[0]);
            [[unroll]] for (int i = 1; i < BATCH; i++) found[i - 1] = found[i];
        }
    }
}

void draw_alone(Triangle triangle, uint pitch) {
#if ATOMIC64 || ALPHA
    int rows = int(32.5 / float(triangle.size.x));
    for (int y = 0; y < triangle.size.y; y += rows) draw(triangle, ivec2(0, y), ivec2(triangle.size.x, min(rows, triangle.size.y - y)), pitch);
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

uint block_count(uint entry) { return (entry >> 16 & 255) * (entry >> 24); }

// Teams take the blocks of all large triangles in turn.
void draw_large(uint thread, uint team, uvec2 size) {
    for (uint index = 0, block = thread / BLOCK.x;; block += COMPUTE_THREADS / BLOCK.x) {
        // Passing over triangles has a loop of its own, so that all teams come to draw together.
        while (index < large_count && block >= block_count(large[index])) block -= block_count(large[index++]);
        if (index >= large_count) return;
        Triangle triangle = set_up(survivors[large[index] & 0xffff], team, size);
        uint columns = large[index] >> 16 & 255;
        ivec2 corner = ivec2(block % columns, block / columns) * BLOCK + ivec2(thread % BLOCK.x, 0);
        if (corner.x < triangle.size.x) draw(triangle, corner, ivec2(1, min(triangle.size.y - corner.y, BLOCK.y)), size.x);
    }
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
        [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
            uint item = work.lane + turn * work.team;
            if (item < triangle_count(work.cluster.header)) {
                uvec3 own = triangle_positions(work.cluster, item);
                corners[turn] = own.x | own.y << 7 | own.z << 14;
            }
            if (item >= position_count(work.cluster.header)) continue;
            vec3 point = snap(work.view, screen_position(work, item));
            points[work.base + item] = floatBitsToInt(point.xy + 1.5 * INTEGERS) - floatBitsToInt(1.5 * INTEGERS);
            depths[work.base + item] = point.z;
        }
    }
    barrier();

    [[unroll]] for (uint turn = 0; turn < TURNS; turn++) {
        uint item = work.lane + turn * work.team;
        if (!working || item >= triangle_count(work.cluster.header)) break;
        uvec3 slots = corner_slots(corners[turn], work.base);
        if (may_cover(work, points[slots.x], points[slots.y], points[slots.z])) {
            survivors[atomicAdd(survivor_count, 1)] = corners[turn] | (work.base + item) << 21;
        }
    }
    barrier();

    for (uint index = thread; index < survivor_count; index += COMPUTE_THREADS) {
        Triangle triangle = set_up(survivors[index], work.team, size);
        if (triangle.size.x <= MASK_PIXELS && triangle.size.x * triangle.size.y <= SOLO_PIXELS) {
            draw_alone(triangle, size.x);
        } else {
            uvec2 blocks = (triangle.size + BLOCK - 1) / BLOCK;
            large[atomicAdd(large_count, 1)] = index | blocks.x << 16 | blocks.y << 24;
        }
    }
    barrier();
    draw_large(thread, work.team, size);
}
