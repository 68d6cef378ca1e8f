// Appending to queues, with one atomic for each subgroup and queue.

#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require

// Adds `count` entries, makes the launch that reads them large enough, and returns the first.
uint grow_queue(uint queue, uint count) {
    uint capacity = STATE.queues[queue].capacity, shift = STATE.queues[queue].shift, launch = STATE.queues[queue].launch;
    uint first = atomicAdd(STATE.queues[queue].count, count);
    if (first + count > capacity) STATE.launches[LAUNCH_REDO].arguments[0] = STATE.redo_groups;

    uvec2 groups = (min(uvec2(first, first + count), capacity) + (1u << shift) - 1) >> shift;
    if (launch == NONE || groups.x == groups.y) return first;
    uint before = atomicAdd(STATE.launches[launch].groups, groups.y - groups.x), after = before + groups.y - groups.x;
    uint vertices = STATE.launches[launch].group_vertices;
    uvec2 rows = (uvec2(before, after) + LAUNCH_ROW - 1) / LAUNCH_ROW;
    if (vertices != 0) {
        atomicMax(STATE.launches[launch].arguments[0], after * vertices);
    } else {
        if (before < LAUNCH_ROW) atomicMax(STATE.launches[launch].arguments[0], min(after, LAUNCH_ROW));
        if (rows.x != rows.y) atomicMax(STATE.launches[launch].arguments[1], rows.y);
    }
    return first;
}

// Claims an entry of `queue`, which may differ between threads or be NONE. Returns its index, or NONE if the queue is
// full, which also starts a redo.
uint claim(uint queue) {
    uvec4 peers = uvec4(0);
    for (uint next = subgroupMin(queue); next != NONE; next = subgroupMin(queue > next ? queue : NONE)) {
        uvec4 ballot = subgroupBallot(queue == next);
        if (queue == next) peers = ballot;
    }
    uint rank = bitCount(peers.x & gl_SubgroupLtMask.x) + bitCount(peers.y & gl_SubgroupLtMask.y)
        + bitCount(peers.z & gl_SubgroupLtMask.z) + bitCount(peers.w & gl_SubgroupLtMask.w);
    uint first = 0;
    if (queue != NONE && rank == 0) first = grow_queue(queue, subgroupBallotBitCount(peers));
    uint index = subgroupShuffle(first, queue == NONE ? gl_SubgroupInvocationID : subgroupBallotFindLSB(peers)) + rank;
    return queue != NONE && index < STATE.queues[queue].capacity ? index : NONE;
}

uint item_queue(uint phase, uint round) { return QUEUE_ITEMS + phase * MAX_ROUNDS + round; }

uint item_list(uint phase, uint round) { return (phase == PHASE_LATE && round == 0 ? 2 : round % 2) * pass.item_capacity; }

uint chunk_list(uint phase) { return phase * pass.chunk_count * pass.view_count; }
