// Writes one fragment with atomics.
//
// An id indexes a list whose order changes from frame to frame, so it cannot settle a tie in depth. Whoever meets a tie
// compares the two triangles by instance, cluster and triangle number instead, and puts the winner back.
// Ids are stored inverted, so that a cleared word reads as NONE.

#if ATOMIC64
#extension GL_EXT_shader_atomic_int64 : require
#endif

bool wins_tie(uint id, uint other) {
    if (other == NONE) return true;
    uvec3 ours = uvec3(pass.visible.at[id >> 7].instance_view, pass.visible.at[id >> 7].key, id & 127);
    uvec3 theirs = uvec3(pass.visible.at[other >> 7].instance_view, pass.visible.at[other >> 7].key, other & 127);
    return ours.x != theirs.x ? ours.x > theirs.x : ours.y != theirs.y ? ours.y > theirs.y : ours.z > theirs.z;
}

// Depth 0 stands for nothing drawn. Positive floats order as their bits do.
uint depth_bits(float depth) { return floatBitsToUint(max(depth, 1e-30)); }

#if ATOMIC64

void write_fragment(uint pixel, float depth, uint id) {
    uint64_tPtr target = uint64_tPtr(pass.target);
    uint bits = depth_bits(depth);
    uint64_t ours = pack64(uvec2(~id, bits)), found = atomicMax(target.at[pixel], ours);
    if (unpack32(found).y != bits) return;

    // One of the two has been pushed out or kept out, and this thread alone knows of it.
    uint64_t best = wins_tie(id, ~uint(found)) ? ours : found, stored = max(ours, found);
    while (unpack32(stored).y == bits && wins_tie(~uint(best), ~uint(stored))) {
        uint64_t expected = stored;
        stored = atomicCompSwap(target.at[pixel], expected, best);
        if (stored == expected) break;
    }
}

#else

void write_fragment(uint pixel, float depth, uint id) {
    uint word = (pixel + 1) * pass.views.at[0].pixel_words - 1;
    if (pass.step == WRITE_DEPTH) {
        atomicMax(pass.target.at[word], depth_bits(depth));
    } else if (pass.step == WRITE_COUNT) {
        atomicAdd(pass.target.at[word], 1);
    } else if (pass.target.at[word] == depth_bits(depth)) {
        for (uint expected = 0; wins_tie(id, ~expected);) {
            uint stored = atomicCompSwap(pass.target.at[word - 1], expected, ~id);
            if (stored == expected) break;
            expected = stored;
        }
    }
}

#endif
