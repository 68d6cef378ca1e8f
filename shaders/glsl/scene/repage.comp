#version 460
// Reads this frame's changes in what is resident. Writes the page table.

#include "common.glsl"

layout(local_size_x = 64) in;
layout(push_constant, scalar) uniform Push { UpdatePass pass; };

void main() {
    uint index = GROUP_INDEX * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
    if (index >= pass.update_count) return;
    PageUpdate update = PageUpdatePtr(pass.updates).at[index];
    pass.pages.at[update.page] = PageSlot(update.address, 0, update.refinable);
}
