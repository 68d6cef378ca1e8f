#version 460
// The host's own mesh: a square floor through the lower part of the model.

layout(push_constant) uniform Push { mat4 camera_from_world, light_from_world; };
layout(location = 0) out vec3 in_light;
layout(location = 1) out vec2 on_floor;
invariant gl_Position;

void main() {
    on_floor = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 5.0 - 2.5;
    vec4 position = vec4(on_floor.x, -0.3, on_floor.y, 1.0);
    in_light = (light_from_world * position).xyz;
    gl_Position = camera_from_world * position;
}
