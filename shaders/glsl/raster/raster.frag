#version 460
// Writes the fragments of the mesh shader or of the vertex shader to the target.
//
// Variants: ALPHA ATOMIC64 MESH

#if MESH
#extension GL_EXT_mesh_shader : require
#define PER_TRIANGLE perprimitiveEXT flat
#else
#define PER_TRIANGLE flat
#endif

#include "pass.glsl"
#include "fragment.glsl"

layout(location = 0) PER_TRIANGLE in uvec2 primitive;
#if ALPHA
#include "cutout.glsl"
layout(location = 1) PER_TRIANGLE in uint cutout_image;
layout(location = 2) PER_TRIANGLE in mat4 cutout_planes;
#endif

void main() {
    if (gl_HelperInvocation) return;
    ivec2 at = ivec2(gl_FragCoord.xy);
    uint pixel = primitive.y + at.y * pass.views.at[0].size.x + at.x;
#if ALPHA
    if (is_hidden(pixel, depth_bits(gl_FragCoord.z)) || is_cut_out(Cutout(cutout_planes, cutout_image), at)) return;
#endif
    write_fragment(pixel, gl_FragCoord.z, primitive.x);
}
