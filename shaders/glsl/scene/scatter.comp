#version 460
// Reads this frame's updates. Writes the instance table and where instances were, and marks the chunks that changed.

#include "common.glsl"

layout(local_size_x = 64) in;
layout(push_constant, scalar) uniform Push { UpdatePass pass; };

// The largest singular value, from the largest eigenvalue of the Gram matrix, as `largest_stretch` finds it on the CPU.
float largest_stretch(mat3 linear) {
    mat3 gram = transpose(linear) * linear;
    float mean = (gram[0][0] + gram[1][1] + gram[2][2]) / 3.0;
    mat3 rest = gram - mat3(mean);
    float spread = sqrt((dot(rest[0], rest[0]) + dot(rest[1], rest[1]) + dot(rest[2], rest[2])) / 6.0);
    if (spread <= mean * 1e-6) return sqrt(mean + 2.0 * spread);
    // Newton's method from above on x³ − 3x − det, since a GPU's acos may be off by a thousandth.
    float root = 2.0, det = determinant(rest * (1.0 / spread));
    for (int i = 0; i < 12; i++) root -= max(root * (root * root - 3.0) - det, 0.0) / max(3.0 * (root * root - 1.0), 1e-3);
    return sqrt(mean + spread * root);
}

// Keeps the slot's place from before this frame. An instance that has just appeared has not moved.
void remember(InstanceUpdate update) {
    Instance old = pass.instances.at[update.slot];
    if (old.flags >> INSTANCE_LAYER_SHIFT == 0) {
        pass.previous.at[update.slot] = Previous(update.linear, update.offset, update.cell, pass.frame, 0);
    } else if (pass.previous.at[update.slot].frame != pass.frame) {
        pass.previous.at[update.slot] = Previous(old.linear, old.offset, old.cell, pass.frame, 0);
    }
}

void main() {
    uint index = GROUP_INDEX * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
    if (index >= pass.update_count) return;
    InstanceUpdate update = InstanceUpdatePtr(pass.updates).at[index];
    if (uint64_t(pass.previous) != 0) remember(update);

    // Dividing by the largest entry keeps the powers below within range.
    vec3 largest = max(max(abs(update.linear[0]), abs(update.linear[1])), abs(update.linear[2]));
    float size = max(max(largest.x, largest.y), max(largest.z, 1e-30));
    mat3 unit = mat3(update.linear[0], update.linear[1], update.linear[2]) * (1.0 / size);
    uint flags = update.flags | (determinant(unit) < 0.0 ? INSTANCE_MIRRORED : 0);
    pass.instances.at[update.slot] = Instance(update.linear, update.offset, update.cell, flags, largest_stretch(unit) * size);
    pass.chunks.at[update.slot / CHUNK_SIZE].stale = 1;
}
