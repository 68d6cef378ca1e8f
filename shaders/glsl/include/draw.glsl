// How the two compute rasterisers turn a triangle into fragments. The shader first says how many SLOTS it has for triangles,
// and whether it CLIPS_DEPTH to the near and the far plane.

#include "edges.glsl"
#include "fragment.glsl"
#if ALPHA
#include "cutout.glsl"
#endif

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

// For each large triangle, the shader's index for it and its blocks along x and y.
shared uint large[SLOTS];
shared uint large_count;

// The depth of three snapped vertices at a pixel, and its steps.
vec3 depth_plane(ivec2 a, ivec2 b, ivec2 c, vec3 z, ivec2 pixel) {
    vec2 slope = ((z.y - z.x) * vec2(c.y - a.y, a.x - c.x) + (z.z - z.x) * vec2(a.y - b.y, b.x - a.x)) / float(cross_2d(b - a, c - a));
    return vec3(z.x + dot(slope, vec2(pixel * 256 + 128 - a)), slope * 256.0);
}

vec2 depth_range(vec3 z) { return max(vec2(min(z.x, min(z.y, z.z)), max(z.x, max(z.y, z.z))), 1e-30); }

float plane_at(vec3 plane, ivec2 at) {
    precise float depth = fma(plane.y, float(at.x), fma(plane.z, float(at.y), plane.x));
    return depth;
}

uint depth_at(Triangle triangle, ivec2 at) { return floatBitsToUint(clamp(plane_at(triangle.depth, at), triangle.range.x, triangle.range.y)); }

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

// A mask of the `size` pixels from `corner` of the triangle's box, which are at most MASK_PIXELS.
uint find_covered(Triangle triangle, ivec2 corner, ivec2 size) {
    ivec3 edges = edges_at(triangle.edges, corner);
    ivec3 to_next_row = triangle.edges.step_y - triangle.edges.step_x * (size.x - 1);
    uint covered = 0;
    for (int bit = 0, x = 1; bit < size.x * size.y; bit++) {
        covered |= uint(is_inside(edges)) << bit;
        edges += x < size.x ? triangle.edges.step_x : to_next_row;
        x = x < size.x ? x + 1 : 1;
    }
    return covered;
}

void draw(Triangle triangle, uint covered, ivec2 corner, int width, uint pitch) {
    // Exact for every bit of the mask.
    int inverse_width = int(1024.0 / float(width)) + 1;
#if ALPHA
    covered = cut_out(triangle, covered, corner, width, inverse_width, pitch);
#endif
    while (covered != 0) {
        uint batch = covered, bits[BATCH];
        Found found[BATCH];
        [[unroll]] for (int i = 0; i < BATCH; i++) {
            found[i] = Found(0);
            bits[i] = NONE;
            if (covered == 0) continue;
            ivec2 at = take_pixel(covered, corner, width, inverse_width);
            bits[i] = depth_at(triangle, at);
            found[i] = start_fragment(triangle.first_pixel + at.y * pitch + at.x, bits[i], triangle.id);
        }
        bool tied = false;
        [[unroll]] for (int i = 0; i < BATCH; i++) tied = tied || is_tie(found[i], bits[i]);
        if (!tied) continue;
        // Ties are rare, so they share one copy of their code, and work out again where they were.
        [[dont_unroll]] while (batch != covered) {
            ivec2 at = take_pixel(batch, corner, width, inverse_width);
            uint depth = depth_at(triangle, at);
            if (is_tie(found[0], depth)) settle_tie(triangle.first_pixel + at.y * pitch + at.x, depth, triangle.id, found[0]);
            [[unroll]] for (int i = 1; i < BATCH; i++) found[i - 1] = found[i];
        }
    }
}

void list_large(uint index, ivec2 size) {
    uvec2 blocks = (size + BLOCK - 1) / BLOCK;
    large[atomicAdd(large_count, 1)] = index | blocks.x << 16 | blocks.y << 24;
}

uint block_count(uint entry) { return (entry >> 16 & 255) * (entry >> 24); }

// The shader defines it, for the indices that it listed.
Triangle large_triangle(uint index, uint team, uvec2 size);

// Teams take the blocks of all large triangles in turn.
void draw_large(uint thread, uint team, uvec2 size) {
    for (uint index = 0, block = thread / BLOCK.x;; block += COMPUTE_THREADS / BLOCK.x) {
        // Passing over triangles has a loop of its own, so that all teams come to draw together.
        while (index < large_count && block >= block_count(large[index])) block -= block_count(large[index++]);
        if (index >= large_count) return;
        Triangle triangle = large_triangle(large[index] & 0xffff, team, size);
        uint columns = large[index] >> 16 & 255;
        ivec2 corner = ivec2(block % columns, block / columns) * BLOCK + ivec2(thread % BLOCK.x, 0);
        int rows = min(triangle.size.y - corner.y, BLOCK.y);
        if (corner.x >= triangle.size.x) continue;
        uint covered = covered_rows(edges_at(triangle.edges, corner), triangle.edges.step_y, rows);
        if (CLIPS_DEPTH) {
            vec2 ends = vec2(plane_at(triangle.depth, corner), plane_at(triangle.depth, corner + ivec2(0, rows - 1)));
            for (uint left = ends == clamp(ends, 0.0, 1.0) ? 0 : covered; left != 0; left &= left - 1) {
                float depth = plane_at(triangle.depth, corner + ivec2(0, findLSB(left)));
                if (depth < 0.0 || depth > 1.0) covered ^= left & -left;
            }
        }
        draw(triangle, covered, corner, 1, size.x);
    }
}
