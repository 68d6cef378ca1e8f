#version 460
// Green tiles, in the shadow that Clastic drew into the host's map.

layout(binding = 0) uniform sampler2DShadow shadow_map;
layout(location = 0) in vec3 in_light;
layout(location = 1) in vec2 on_floor;
layout(location = 0) out vec4 color;

void main() {
    float lit = texture(shadow_map, vec3(in_light.xy * 0.5 + 0.5, in_light.z));
    float tile = 0.8 + 0.2 * mod(floor(2.0 * on_floor.x) + floor(2.0 * on_floor.y), 2.0);
    color = vec4(vec3(0.05, 0.5, 0.1) * tile * mix(0.15, 1.0, lit), 1.0);
}
