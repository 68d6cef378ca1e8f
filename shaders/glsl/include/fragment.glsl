// Writes one fragment with atomics.
//
// An id indexes a list whose order changes from frame to frame, so it cannot settle a tie in depth. Whoever meets a tie
// compares the two triangles by instance, cluster and triangle number instead, and puts the winner back.
// Ids are stored inverted, so that a cleared word reads as NONE.

#if ATOMIC64
#extension GL_EXT_shader_atomic_int64 : require
#endif

// Depth 0 stands for nothing drawn. Positive floats order as their bits do.
uint depth_bits(float depth) { return floatBitsToUint(max(depth, 1e-30)); }

uint depth_word(uint pixel) { return (pixel + 1) * pass.views.at[0].pixel_words - 1; }

// Whether a fragment is already known to be hidden, so that its alpha need not be looked up. Depth only ever rises.
bool is_hidden(uint pixel, uint bits) { return pass.step != WRITE_COUNT && bits < pass.target.at[depth_word(pixel)]; }

#if ATOMIC64

// What a fragment found at its pixel. Waiting for it is slow, so callers start several fragments before they finish any.
#define Found uint64_t

Found start_fragment(uint pixel, uint bits, uint id) { return atomicMax(uint64_tPtr(pass.target).at[pixel], pack64(uvec2(~id, bits))); }

bool is_tie(Found found, uint bits) { return unpack32(found).y == bits; }

void settle_tie(uint pixel, uint bits, uint id, Found found) {
    uint64_tPtr target = uint64_tPtr(pass.target);
    uint64_t ours = pack64(uvec2(~id, bits));
    // One of the two has been pushed out or kept out, and this thread alone knows of it.
    uint64_t best = wins_tie(pass.visible, id, ~uint(found)) ? ours : found, stored = max(ours, found);
    while (unpack32(stored).y == bits && wins_tie(pass.visible, ~uint(best), ~uint(stored))) {
        uint64_t expected = stored;
        stored = atomicCompSwap(target.at[pixel], expected, best);
        if (stored == expected) break;
    }
}

#else

#define Found uint

// The host hears of a layer that does not fit, and makes room.
void add_layer(uint pixel, uint bits, uint id) {
    uint index = atomicAdd(STATE.layer_count, 1);
    if (index < STATE.layer_capacity) STATE.layers.at[index] = Layer(bits, id, atomicExchange(STATE.first_layers.at[pixel], index + 1));
}

Found start_fragment(uint pixel, uint bits, uint id) {
    if (pass.step == WRITE_IDS) return pass.target.at[depth_word(pixel)];
    if (pass.step == WRITE_DEPTH) atomicMax(pass.target.at[depth_word(pixel)], bits);
    if (pass.step == WRITE_COUNT) atomicAdd(pass.target.at[depth_word(pixel)], 1);
    if (ALPHA != 0 && pass.step == WRITE_LAYERS) add_layer(pixel, bits, id);
    return 0;
}

bool is_tie(Found found, uint bits) { return found == bits; }

void settle_tie(uint pixel, uint bits, uint id, Found found) {
    for (uint expected = 0; wins_tie(pass.visible, id, ~expected);) {
        uint stored = atomicCompSwap(pass.target.at[2 * pixel], expected, ~id);
        if (stored == expected) break;
        expected = stored;
    }
}

#endif

void write_fragment(uint pixel, float depth, uint id) {
    Found found = start_fragment(pixel, depth_bits(depth), id);
    if (is_tie(found, depth_bits(depth))) settle_tie(pixel, depth_bits(depth), id, found);
}
