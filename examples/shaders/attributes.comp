#version 460
// For the tests: writes all that the include file says about one pixel.

#extension GL_GOOGLE_include_directive : require
#include "clastic.glsl"

// A host is free to use the names that Clastic's own shaders do.
struct Surface { vec3 position, position_dx, mesh_position, normal, tangent; vec2 uv, uv_dx, uv_dy; vec4 tint; float tag, material, depth; };
layout(buffer_reference, scalar) buffer Frame { Surface project; };
layout(push_constant) uniform Push { uint64_t frame; Frame pass; uint64_t x, y; };

void main() {
    ClasticSurface s;
    if (!clastic_surface(frame, ivec2(x, y), s)) return;
    pass.project = Surface(s.position, s.position_dx, s.mesh_position, s.normal, normalize(s.tangent_space[0]), s.uv[0], s.uv_dx[0],
        s.uv_dy[0], s.tint, s.tag, s.material, clastic_depth(frame, ivec2(x, y)));
}
