#version 460
// Reads the bounds of every chunk, once for each view. Writes the chunks to open in the early and in the late phase.

#include "select.glsl"

layout(local_size_x = 64) in;

void main() {
    uint chunk = GROUP_INDEX * gl_WorkGroupSize.x + gl_LocalInvocationIndex, view = gl_WorkGroupID.z;
    if (chunk >= pass.chunk_count) return;
    uint verdict = judge_chunk(pass.views.at[view], pass.chunks.at[chunk]);
    uint phase = verdict == SEEN ? PHASE_EARLY : PHASE_LATE;
    uint index = claim(verdict == CULLED ? NONE : QUEUE_CHUNKS + phase);
    if (index != NONE) pass.chunk_items.at[chunk_list(phase) + index] = ChunkItem(chunk, view, uvec2(NONE));
}
