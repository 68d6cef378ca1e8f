#version 460
// Reads the visibility buffer and the clusters that it names. Writes a debug view to the picture.

#include "screen.glsl"
#include "surface.glsl"
#include "material.glsl"

vec3 hue(float turns) { return 0.55 + 0.45 * cos(2.0 * PI * (turns - vec3(0.0, 1.0, 2.0) / 3.0)); }

vec3 random_color(uint seed) {
    seed = (seed ^ seed >> 16) * 0x45d9f3bu;
    seed = (seed ^ seed >> 16) * 0x45d9f3bu;
    return hue(float(seed >> 16) / 65536.0) * (0.6 + 0.4 * float(seed >> 8 & 255) / 255.0);
}

vec3 pixel_color(ivec2 pixel) {
    uint id = id_at(pixel);
    if (FRAME.show == SHOW_MASK) return vec3(id != NONE);
    if (FRAME.show == SHOW_OVERDRAW) {
        // Blue for one fragment, through green to red for eight or more.
        uint count = FRAME.overdraw.at[2 * pixel_index(pixel) + 1];
        return count == 0 ? vec3(0.0) : hue(2.0 / 3.0 * (1.0 - min(log2(float(count)) / 3.0, 1.0)));
    }
    if (id == NONE) return vec3(0.0);

    vec3 ray = ray_at(pixel);
    Surface surface = load_surface(id, pixel, ray);
    float relief = 0.6 + 0.4 * abs(dot(surface.normal, ray));
    uint seed = pass.visible.at[id >> 7].key + pass.visible.at[id >> 7].instance_view * 0x9e3779b9u;
    switch (FRAME.show) {
        case SHOW_CLUSTERS: return random_color(seed) * relief;
        case SHOW_TRIANGLES: return random_color(seed * 128 + (id & 127)) * relief;
        case SHOW_LOD: return hue(float(surface.level) / 7.3) * relief;
        case SHOW_NORMALS: return find_finish(surface).normal * 0.5 + 0.5;
        // From white to dark each time the distance grows fourfold.
        default: return vec3(1.0 - 0.85 * fract(log2(max(length(surface.position), 1e-20)) / 2.0));
    }
}

void main() {
    ivec2 pixel;
    if (find_pixel(pixel)) imageStore(pictures[FRAME.picture], pixel, vec4(pixel_color(pixel), 1.0));
}
