#version 460
// Reads this frame's new looks. Writes each to its instance's slot.

#include "common.glsl"

layout(local_size_x = 64) in;
layout(push_constant, scalar) uniform Push { UpdatePass pass; };

void main() {
    uint index = GROUP_INDEX * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
    if (index >= pass.update_count) return;
    Look look = LookPtr(pass.updates).at[index];
    pass.looks.at[look.slot] = look;
}
