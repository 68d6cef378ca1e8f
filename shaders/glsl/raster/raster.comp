#version 460
// The compute rasteriser. Reads the compute bins of a phase. Writes fragments to the target.
//
// A thread transforms one position and then draws one triangle, with the hardware's snapping and its top-left rule.
// Triangles that cover many pixels are left to the whole workgroup.

#include "pass.glsl"
#include "raster.glsl"
#include "fragment.glsl"

layout(local_size_x = CLUSTER_SIZE) in;

// A thread draws a triangle alone if its box has no more pixels than this.
const int MAX_SOLO_PIXELS = 192;
const ivec2 TILE = ivec2(16, CLUSTER_SIZE / 16);

struct Triangle {
    ivec3 edges;   // at the box's first pixel; a pixel is covered where none is negative
    ivec3 step_x;
    ivec3 step_y;
    vec3 depth;    // at the first pixel, and its steps
    vec2 range;    // of depth
    ivec2 size;    // of the box
    uint first_pixel;
    uint id;
};

shared ivec2 points[CLUSTER_SIZE];
shared float depths[CLUSTER_SIZE];
shared uint large_count;
shared uint large_lanes[CLUSTER_SIZE];
shared Triangle large;

bool set_up(Work work, uvec3 corners, out Triangle triangle) {
    ivec2 a = points[corners.x], b = points[corners.y], c = points[corners.z];
    ivec4 box = pixel_box(work.view, a, b, c);
    if (any(greaterThan(box.xy, box.zw))) return false;
    int64_t area = cross_2d(b - a, c - a);
    if (area == 0 || faces_away(work, area < 0)) return false;

    ivec2 first = box.xy * 256 + 128;
    ivec2 from[3] = {a, b, c};
    int flip = area < 0 ? -1 : 1;
    [[unroll]] for (int i = 0; i < 3; i++) {
        ivec2 edge = (from[(i + 1) % 3] - from[i]) * flip;
        bool top_left = edge.y < 0 || (edge.y == 0 && edge.x > 0);
        // Pixels are 256 apart, so the low bits never change, and dropping them keeps the sign.
        triangle.edges[i] = int((cross_2d(edge, first - from[i]) - (top_left ? 0 : 1)) >> 8);
        triangle.step_x[i] = -edge.y;
        triangle.step_y[i] = edge.x;
    }
    vec3 z = vec3(depths[corners.x], depths[corners.y], depths[corners.z]);
    vec2 slope = ((z.y - z.x) * vec2(c.y - a.y, a.x - c.x) + (z.z - z.x) * vec2(a.y - b.y, b.x - a.x)) / float(area);
    triangle.depth = vec3(z.x + dot(slope, vec2(first - a)), slope * 256.0);
    triangle.range = vec2(min(z.x, min(z.y, z.z)), max(z.x, max(z.y, z.z)));
    triangle.size = box.zw - box.xy + 1;
    triangle.first_pixel = work.view.first_pixel + box.y * work.view.size.x + box.x;
    triangle.id = triangle_id(work);
    return true;
}

void draw_pixel(Triangle triangle, ivec2 at, uint width) {
    ivec3 edges = triangle.edges + triangle.step_x * at.x + triangle.step_y * at.y;
    if ((edges.x | edges.y | edges.z) < 0) return;
    precise float depth = fma(triangle.depth.y, float(at.x), fma(triangle.depth.z, float(at.y), triangle.depth.x));
    write_fragment(triangle.first_pixel + at.y * width + at.x, clamp(depth, triangle.range.x, triangle.range.y), triangle.id);
}

void main() {
    uint thread = gl_LocalInvocationIndex, width = pass.views.at[0].size.x;
    Work work = find_work(0, GROUP_INDEX, thread);
    bool draws = work.valid && work.lane < triangle_count(work.cluster.header);
    uvec3 corners;
    if (draws) corners = thread - work.lane + positions_of(work.cluster, read_triangle(work.cluster, work.lane));
    if (work.valid && work.lane < position_count(work.cluster.header)) {
        vec3 point = snap(work.view, screen_position(work, work.lane));
        points[thread] = ivec2(point.xy);
        depths[thread] = point.z;
    }
    if (thread == 0) large_count = 0;
    barrier();

    Triangle triangle;
    if (draws && set_up(work, corners, triangle)) {
        if (triangle.size.x * triangle.size.y > MAX_SOLO_PIXELS) {
            large_lanes[atomicAdd(large_count, 1)] = thread;
        } else {
            // One loop over the box, so that threads with boxes of different shapes stay together.
            for (ivec2 at = ivec2(0); at.y < triangle.size.y; at = at.x + 1 < triangle.size.x ? ivec2(at.x + 1, at.y) : ivec2(0, at.y + 1)) {
                draw_pixel(triangle, at, width);
            }
        }
    }
    barrier();

    for (uint i = 0; i < large_count; i++) {
        if (thread == large_lanes[i]) large = triangle;
        barrier();
        Triangle common_triangle = large;
        barrier();
        for (int y = int(thread) / TILE.x; y < common_triangle.size.y; y += TILE.y) {
            for (int x = int(thread) % TILE.x; x < common_triangle.size.x; x += TILE.x) draw_pixel(common_triangle, ivec2(x, y), width);
        }
    }
}
