#version 460
// Empties the target. Unlike a transfer, it runs beside the first pass of the cut, which leaves the device mostly idle.

#include "pass.glsl"

layout(local_size_x = 256) in;

void main() { clear_target(gl_GlobalInvocationID.x, gl_NumWorkGroups.x * gl_WorkGroupSize.x); }
