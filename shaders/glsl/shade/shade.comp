#version 460
// Reads the visibility buffer, the clusters that it names, their materials, the lights and their shadows. Writes radiance,
// with an alpha of 1 where there is a surface.

#include "screen.glsl"
#include "lighting.glsl"

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel)) return;
    vec4 radiance = vec4(0.0);
    uint id = id_at(pixel);
    if (id != NONE) {
        float openness = 1.0;
        if (FRAME.occlusion_radius > 0.0) openness = FRAME.openness.at[pixel_index(pixel)];
        radiance = vec4(clamp(shade(id, pixel, openness).light, 0.0, BRIGHTEST), 1.0);
    }
    imageStore(hdr_images[FRAME.radiance], pixel, radiance);
}
