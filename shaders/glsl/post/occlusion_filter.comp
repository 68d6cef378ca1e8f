#version 460
// Reads the raw share of the sky, and depth. Writes the mean over the pixels of each 4 × 4 that lie on the same surface.

#include "screen.glsl"

// The lesser of the changes in depth to the two neighbours. Over a plane, depth is linear on the screen.
float slope_at(ivec2 pixel, ivec2 axis, float depth) {
    vec2 changes = vec2(depth - depth_at(clamp_pixel(pixel - axis)), depth_at(clamp_pixel(pixel + axis)) - depth);
    return abs(changes.x) < abs(changes.y) ? changes.x : changes.y;
}

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel)) return;
    float depth = depth_at(pixel);
    if (depth == 0.0) return;
    vec2 slope = vec2(slope_at(pixel, ivec2(1, 0), depth), slope_at(pixel, ivec2(0, 1), depth));
    // The change in depth over 16 pixels' width along the ray.
    vec3 position = position_at(pixel, depth);
    vec4 nearer = project(CAMERA.screen_from_world, position - ray_at(pixel) * (16.0 * error_unit(CAMERA, position, 0.0)));
    float tolerance = abs(nearer.z / nearer.w - depth) + 1e-30;

    vec2 sum = vec2(0.0);
    [[unroll]] for (int i = 0; i < 16; i++) {
        ivec2 other = clamp_pixel(pixel + ivec2(i % 4, i / 4) - 2);
        float miss = abs(depth_at(other) - depth - dot(slope, vec2(other - pixel)));
        sum += vec2(FRAME.openness.at[CAMERA.size.x * CAMERA.size.y + pixel_index(other)], 1.0) * max(1.0 - miss / tolerance, 0.0);
    }
    FRAME.openness.at[pixel_index(pixel)] = sum.x / sum.y;
}
