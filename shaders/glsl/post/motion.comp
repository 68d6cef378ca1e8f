#version 460
// Reads the visibility buffer and where instances were. Writes motion vectors: the pixels from each point's place in this
// frame to its place in the last, both without jitter.

#include "screen.glsl"

// From a point of an instance to where that point was in the last frame.
vec3 way_back(uint slot, vec3 position) {
    Previous previous = FRAME.previous.at[slot];
    if (previous.frame != FRAME.number) return vec3(0.0);
    Placed placed = place(pass.instances.at[slot], CAMERA);
    vec3 shift = from_camera(previous.cell, previous.offset, CAMERA) - placed.translation;
    mat3 unit = placed.linear * (1.0 / placed.scale);
    // An instance that is squashed flat has no inverse.
    if (abs(determinant(unit)) < 1e-12) return shift;
    vec3 grid = inverse(unit) * (position - placed.translation) / placed.scale;
    return shift + (mat3(previous.linear[0], previous.linear[1], previous.linear[2]) - placed.linear) * grid;
}

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel)) return;
    vec2 center = vec2(pixel) + 0.5;
    float depth = depth_at(pixel);
    vec4 before = FRAME.previous_from_screen * vec4(center, depth, 1.0);
    uint id = id_at(pixel);
    if (id != NONE) {
        vec4 point = unproject(pixel, depth);
        before += FRAME.previous_from_world * vec4(way_back(slot_of(pass.visible.at[id >> 7].instance_view), point.xyz / point.w) * point.w, 0.0);
    }
    // What was behind the camera was far off the screen.
    vec2 motion = before.w > 0.0 ? clamp(before.xy / before.w - (center - FRAME.jitter), -BRIGHTEST, BRIGHTEST) : vec2(BRIGHTEST);
    imageStore(hdr_images[FRAME.motion], pixel, vec4(motion, 0.0, 0.0));
}
