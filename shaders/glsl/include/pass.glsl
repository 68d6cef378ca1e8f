// The push constants of the cut and the rasterisers, and the lists that they fill.

#include "common.glsl"
#include "cluster.glsl"

layout(push_constant, scalar) uniform Push { CutPass pass; };

#ifndef IS_REDO
#define IS_REDO false
#endif
#define STATE pass.state.at[0]

// The entries that a queue really holds.
uint queue_length(uint queue) { return min(STATE.queues[queue].count, STATE.queues[queue].capacity); }

// `bin` counts on through the kinds.
uint bin_queue(uint bin) { return QUEUE_BINS + pass.phase * KIND_COUNT * BIN_COUNT + bin; }

// Where entry `index` of this phase lies in `pass.bins`.
uint bin_entry(uint bin, uint index) {
    return bin * pass.cluster_capacity + (pass.phase == PHASE_LATE ? pass.cluster_capacity - 1 - index : index);
}

bool redoing() { return STATE.launches[LAUNCH_REDO].arguments[0] != 0; }

// One thread's share of emptying every view.
void clear_target(uint thread, uint threads) {
    View last = pass.views.at[pass.view_count - 1];
    uint words = (last.first_pixel + last.size.x * last.size.y) * last.pixel_words;
    for (uint pair = thread; pair < words / 2; pair += threads) uvec2Ptr(pass.target).at[pair] = uvec2(0);
    if (thread == 0) pass.target.at[words - 1] = 0;
}
