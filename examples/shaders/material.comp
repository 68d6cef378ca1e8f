#version 460
// A material of the host's own: orange contour lines, filtered by their derivatives, over the model's own colours.

#extension GL_GOOGLE_include_directive : require
#define CLASTIC_IMAGE_SET 0
#include "clastic.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
// Clastic's set also holds every image that is made through `clastic::gpu`.
layout(set = 0, binding = 1, rgba8) uniform writeonly image2D pictures[];
layout(push_constant) uniform Push { uint64_t frame, picture; };

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(pictures[uint(picture)])))) return;
    vec3 color = vec3(0.0, 0.01, 0.04);
    ClasticSurface surface;
    if (clastic_surface(frame, pixel, surface)) {
        const float SPACING = 0.15;
        float to_line = abs(fract(surface.position.y / SPACING) - 0.5) * SPACING;
        float pixels = to_line / max(length(vec2(surface.position_dx.y, surface.position_dy.y)), 1e-9);
        ClasticMaterial own = clastic_material();
        float light = 0.35 + 0.3 * dot(own.normal, vec3(-0.6, 0.6, 0.53));
        color = mix(vec3(1.0, 0.3, 0.0), own.base_color * light, smoothstep(1.0, 2.0, pixels));
    }
    imageStore(pictures[uint(picture)], pixel, vec4(pow(color, vec3(1.0 / 2.2)), 1.0));
}
