#version 460
// Reads a host's depth image. Where that is nearer, writes its depth to the visibility buffer, with no id.

#include "common.glsl"
#include "images.glsl"

layout(local_size_x = SCREEN_GROUP, local_size_y = SCREEN_GROUP) in;
layout(push_constant, scalar) uniform Push { DepthPass pass; };

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, pass.size))) return;
    float theirs = texelFetch(textures[pass.image], ivec2(pixel) + pass.offset, 0).x;
    // At its far plane the host has drawn nothing.
    if (theirs == (pass.host_from_ours.x > 0.0 ? 0.0 : 1.0)) return;
    uint bits = floatBitsToUint(max((theirs - pass.host_from_ours.y) / pass.host_from_ours.x, 1e-30));
    uint index = pixel.y * pass.row + pixel.x;
    if (bits > pass.target.at[2 * index + 1]) uvec2Ptr(pass.target).at[index] = uvec2(0, bits);
}
