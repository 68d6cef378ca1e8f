#version 460
// Reads depth. Writes each pixel's raw share of the sky, from the horizons in two slices around it (Jimenez et al.,
// "Practical real-time strategies for accurate indirect occlusion"). Each of 4 × 4 pixels takes other slices.

#include "screen.glsl"

const int SLICES = 2;
const int STEPS = 4;
// Of the picture's height. A wider search misses the cache and finds little.
const float WIDEST = 0.08;

// Towards the next pixel along `axis`, from whichever side continues the surface better.
vec3 tangent_at(ivec2 pixel, ivec2 axis, float depth, vec3 position) {
    ivec2 before = clamp_pixel(pixel - axis), after = clamp_pixel(pixel + axis);
    vec2 depths = vec2(depth_at(before), depth_at(after)), jumps = abs(depths - depth);
    bool forwards = before == pixel || (after != pixel && jumps.y < jumps.x);
    float other = forwards ? depths.y : depths.x;
    vec3 step = position_at(forwards ? pixel + axis : pixel - axis, other > 0.0 ? other : depth) - position;
    return forwards ? step : -step;
}

// The cosine from `to_eye` up to the highest occluder along `stride`, and at least `lowest`.
float horizon(ivec2 pixel, vec2 stride, float phase, vec3 position, vec3 to_eye, float radius, float lowest) {
    float highest = lowest;
    [[unroll]] for (int i = 0; i < STEPS; i++) {
        // Nearby occluders matter most, so the steps grow.
        float share = (float(i) + phase) / float(STEPS);
        ivec2 other = clamp_pixel(pixel + ivec2(round(stride * (share * share) + normalize(stride) * 1.5)));
        float depth = depth_at(other);
        if (depth == 0.0 || other == pixel) continue;
        vec3 offset = position_at(other, depth) - position;
        float distance = length(offset), counts = clamp(2.0 - 2.0 * distance / radius, 0.0, 1.0);
        // Pixels lie beside the slice, which would let a slanted plane occlude itself a little.
        highest = max(highest, mix(lowest, dot(offset, to_eye) / distance - 0.05, counts));
    }
    return highest;
}

float find_openness(ivec2 pixel, float depth) {
    vec3 position = position_at(pixel, depth), to_eye = -ray_at(pixel);
    vec3 normal = safe_normalize(cross(tangent_at(pixel, ivec2(0, 1), depth, position), tangent_at(pixel, ivec2(1, 0), depth, position)), to_eye);
    mat2x3 screen_axes = mat2x3(position_at(pixel + ivec2(1, 0), depth) - position, position_at(pixel + ivec2(0, 1), depth) - position);
    float reach = min(FRAME.occlusion_radius / length(screen_axes[0]), WIDEST * float(CAMERA.size.y));
    float radius = min(FRAME.occlusion_radius, 2.0 * reach * length(screen_axes[0]));
    ivec2 cell = pixel % 4;
    float turn = (float((cell.x + cell.y) % 4 * 4 + cell.x) + FRAME.occlusion_phase) / 16.0;
    float phase = fract(float((cell.y - cell.x + 4) % 4) / 4.0 + float(cell.y) / 16.0 + FRAME.occlusion_phase);

    float seen = 0.0, whole = 1e-6;
    [[unroll]] for (int slice = 0; slice < SLICES; slice++) {
        float angle = (float(slice) + turn) * PI / float(SLICES);
        vec2 direction = vec2(cos(angle), sin(angle));
        vec3 along = screen_axes * direction;
        along = normalize(along - to_eye * dot(along, to_eye));
        // The normal within the slice, and its angle from the eye.
        vec2 lean = vec2(dot(normal, along), max(dot(normal, to_eye), 1e-4));
        float tilt = atan(lean.x, lean.y), sine = sin(tilt), cosine = cos(tilt);
        vec2 horizons = vec2(horizon(pixel, direction * reach, phase, position, to_eye, radius, -sine),
            horizon(pixel, -direction * reach, phase, position, to_eye, radius, sine));
        vec2 doubled = acos(clamp(horizons, -1.0, 1.0)) * vec2(2.0, -2.0);
        vec2 arcs = cosine + doubled * sine - cos(doubled - tilt);
        seen += length(lean) * (arcs.x + arcs.y) / 4.0;
        whole += length(lean) * (cosine + tilt * sine);
    }
    // The farther the pixel, the less of the radius can be searched; below a pixel or two, nothing.
    return mix(1.0, clamp(seen / whole, 0.0, 1.0), clamp(reach / 2.0 - 1.0, 0.0, 1.0));
}

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel)) return;
    float depth = depth_at(pixel);
    FRAME.openness.at[CAMERA.size.x * CAMERA.size.y + pixel_index(pixel)] = depth > 0.0 ? find_openness(pixel, depth) : 1.0;
}
