#version 460
// Reads the urgency that this frame's views left in the page table, and resets it. Writes a list of it for the host.

#include "common.glsl"

layout(local_size_x = 256) in;
layout(push_constant, scalar) uniform Push { RequestPass pass; };

void main() {
    uint page = GROUP_INDEX * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
    if (page >= pass.page_count) return;
    uint urgency = pass.pages.at[page].urgency;
    if (urgency == 0) return;
    pass.pages.at[page].urgency = 0;
    pass.list.at[0].requests.at[atomicAdd(pass.list.at[0].count, 1)] = Request(page, urgency);
}
