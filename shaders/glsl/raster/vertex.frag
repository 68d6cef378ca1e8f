#version 460
// Writes the fragments of the vertex shader to the target.

#include "pass.glsl"
#include "fragment.glsl"

layout(location = 0) flat in uvec2 primitive;

void main() {
    uvec2 pixel = uvec2(gl_FragCoord.xy);
    if (!gl_HelperInvocation) write_fragment(primitive.y + pixel.y * pass.views.at[0].size.x + pixel.x, gl_FragCoord.z, primitive.x);
}
