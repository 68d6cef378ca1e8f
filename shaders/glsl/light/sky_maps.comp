#version 460
// Writes the maps of the sky's light: the sky as each roughness blurs it, and as a matte surface gathers it.

#include "common.glsl"
#include "images.glsl"
#include "sky.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant, scalar) uniform Push { Daylight daylight; };

const uint SAMPLES = 128;
// In radians.
const float GOLDEN_ANGLE = 2.39996323;

void main() {
    uvec2 texel = gl_GlobalInvocationID.xy;
    uint map = texel.x / SKY_SIDE;
    vec3 axis = sky_direction(daylight, vec2(texel % SKY_SIDE) / float(SKY_SIDE - 1));
    vec2 bearing = sun_bearing(daylight);
    vec3 side = dot(axis.xz, axis.xz) > 1e-8 ? normalize(vec3(-axis.z, 0.0, axis.x)) : vec3(-bearing.y, 0.0, bearing.x);
    mat3 around = mat3(side, cross(axis, side), axis);
    float roughness = float(map) / float(SKY_ROUGHNESSES - 1), alpha_2 = roughness * roughness * roughness * roughness;

    vec4 sum = vec4(0.0);
    for (uint i = 0; i < SAMPLES; i++) {
        float share = (float(i) + 0.5) / float(SAMPLES), angle = float(i) * GOLDEN_ANGLE;
        // The cosine lobe; or GGX's facets, seen along the normal (Karis, "Real shading in Unreal Engine 4").
        bool matte = map == SKY_ROUGHNESSES;
        float height = matte ? sqrt(1.0 - share) : 2.0 * (1.0 - share) / (1.0 + (alpha_2 - 1.0) * share) - 1.0;
        vec3 direction = around * vec3(vec2(cos(angle), sin(angle)) * sqrt(max(1.0 - height * height, 0.0)), height);
        sum += vec4(sky_radiance(daylight, direction), 1.0) * (matte ? 1.0 : max(height, 0.0));
    }
    imageStore(hdr_images[daylight.sky_maps], ivec2(texel), min(sum / sum.w, BRIGHTEST));
}
