#version 460
// Reads a visibility buffer or a shadow map. Gives the depth of our surfaces to the depth test of a host's image.

#include "common.glsl"

layout(push_constant, scalar) uniform Push { DepthPass pass; };

void main() {
    // A helper may lie outside the area.
    uvec2 pixel = min(uvec2(max(ivec2(gl_FragCoord.xy) - pass.offset, 0)), pass.size - 1);
    uint word = (pixel.y * pass.row + pixel.x) * pass.pixel_words;
    // That is the id, or in a shadow map the depth. Either is 0 where nothing of ours is.
    if (pass.target.at[word] == 0) discard;
    float ours = uintBitsToFloat(pass.target.at[word + pass.pixel_words - 1]);
    gl_FragDepth = clamp(ours * pass.host_from_ours.x + pass.host_from_ours.y, 0.0, 1.0);
}
