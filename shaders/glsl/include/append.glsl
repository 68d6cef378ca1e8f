// Appending to queues, with one atomic for each subgroup and queue.

#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require

// One thread's share of an append. Starting several before finishing any lets their atomics overlap.
struct Claim {
    uint queue;
    Queue limits;  // read beside the atomic, and not after it
    uint leader;  // the thread that appends for all that want this queue
    uint count;   // how many those are
    uint rank;    // this thread's place among them
    uint first;   // in the leader, their first entry
};

// Asks for an entry of `queue`, which may differ between threads or be NONE.
Claim start_claim(uint queue) {
    Claim claim = Claim(queue, STATE.queues[min(queue, QUEUE_COUNT - 1)], gl_SubgroupInvocationID, 0, NONE, 0);
    for (uint next = subgroupMin(queue); next != NONE; next = subgroupMin(queue > next ? queue : NONE)) {
        uvec4 peers = subgroupBallot(queue == next);
        uvec3 found = uvec3(subgroupBallotFindLSB(peers), subgroupBallotBitCount(peers), subgroupBallotExclusiveBitCount(peers));
        if (queue == next) claim = Claim(queue, claim.limits, found.x, found.y, found.z, 0);
    }
    if (claim.rank == 0) claim.first = atomicAdd(STATE.queues[queue].count, claim.count);
    return claim;
}

// Makes the launch that reads a queue large enough for a leader's entries, or starts a redo if they do not fit.
void grow_launch(Claim claim) {
    uint first = claim.first, count = claim.count, capacity = claim.limits.capacity, launch = claim.limits.launch;
    int shift = claim.limits.shift;
    if (first + count > capacity) STATE.launches[LAUNCH_REDO].arguments[0] = STATE.redo_groups;
    // Before and after.
    uvec2 groups = min(uvec2(first, first + count), capacity);
    groups = shift < 0 ? groups << -shift : (groups + (1u << shift) - 1) >> shift;
    if (launch == NONE || groups.x == groups.y) return;
    uint vertices = STATE.launches[launch].group_vertices;
    // Several bins share a launch.
    if (claim.queue >= QUEUE_BINS) groups += atomicAdd(STATE.launches[launch].groups, groups.y - groups.x) - groups.x;

    uvec2 rows = (groups + LAUNCH_ROW - 1) / LAUNCH_ROW;
    if (vertices != 0) {
        atomicMax(STATE.launches[launch].arguments[0], groups.y * vertices);
    } else {
        if (groups.x < LAUNCH_ROW) atomicMax(STATE.launches[launch].arguments[0], min(groups.y, LAUNCH_ROW));
        if (rows.x != rows.y) atomicMax(STATE.launches[launch].arguments[1], min(rows.y, MAX_LAUNCH_ROWS));
    }
}

// The entry's index, or NONE if none was asked for or the queue is full.
uint finish_claim(Claim claim) {
    uint index = subgroupShuffle(claim.first, claim.leader) + claim.rank;
    if (claim.rank == 0) grow_launch(claim);
    return claim.queue != NONE && index < claim.limits.capacity ? index : NONE;
}

uint claim(uint queue) { return finish_claim(start_claim(queue)); }

uint item_queue(uint phase, uint round) { return QUEUE_ITEMS + phase * MAX_ROUNDS + round; }

uint item_list(uint phase, uint round) { return (phase == PHASE_LATE && round == 0 ? 2 : round % 2) * pass.item_capacity; }

uint chunk_list(uint phase) { return phase * pass.chunk_count * pass.view_count; }
