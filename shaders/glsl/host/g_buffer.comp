#version 460
// Reads the visibility buffer, the clusters that it names and their materials. Writes the G-buffer.

#include "screen.glsl"
#include "surface.glsl"
#include "material.glsl"

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel)) return;
    vec4 base = vec4(0.0), normal = vec4(0.0), emissive = vec4(0.0);
    uint id = id_at(pixel);
    if (id != NONE) {
        Surface surface = load_surface(id, pixel, ray_at(pixel));
        Finish finish = find_finish(surface);
        float openness = 1.0;
        if (FRAME.occlusion_radius > 0.0) openness = FRAME.openness.at[pixel_index(pixel)];
        base = vec4(finish.base, min(finish.occlusion, openness));
        normal = vec4(finish.normal, finish.roughness);
        emissive = vec4(finish.emissive, finish.metallic);
        // A black metal reflects next to nothing.
        if ((surface.material.at[0].flags & MATERIAL_UNLIT) != 0) emissive = vec4(base.rgb, 1.0), base.rgb = vec3(0.0);
    }
    imageStore(hdr_images[FRAME.g_buffer[0]], pixel, min(base, BRIGHTEST));
    imageStore(hdr_images[FRAME.g_buffer[1]], pixel, normal);
    imageStore(hdr_images[FRAME.g_buffer[2]], pixel, min(emissive, BRIGHTEST));
    imageStore(float_images[FRAME.g_buffer[3]], pixel, vec4(id != NONE ? depth_at(pixel) : 0.0));
}
