#version 460
// Reads the instances of each chunk that changed. Writes the chunk's bounds.

#include "common.glsl"

layout(local_size_x = CHUNK_SIZE) in;
layout(push_constant, scalar) uniform Push { UpdatePass pass; };

shared uint first_shown;
shared uint all_flags;
shared vec3 lows[CHUNK_SIZE];
shared vec3 highs[CHUNK_SIZE];

void main() {
    uint chunk = GROUP_INDEX, lane = gl_LocalInvocationIndex;
    if (chunk >= pass.chunk_count || pass.chunks.at[chunk].stale == 0) return;
    if (lane == 0) {
        first_shown = CHUNK_SIZE - 1;
        all_flags = 0;
    }
    barrier();
    Instance instance = pass.instances.at[chunk * CHUNK_SIZE + lane];
    bool shown = instance.flags >> INSTANCE_LAYER_SHIFT != 0;
    if (shown) {
        atomicMin(first_shown, lane);
        atomicOr(all_flags, instance.flags);
    }
    barrier();

    ivec3 cell = unpack_cell(pass.instances.at[chunk * CHUNK_SIZE + first_shown].cell);
    lows[lane] = vec3(1e30);
    highs[lane] = vec3(-1e30);
    if (shown) {
        Mesh mesh = pass.meshes.at[instance.flags & INSTANCE_MESH];
        mat3 linear = mat3(instance.linear[0], instance.linear[1], instance.linear[2]);
        vec3 origin = vec3(unpack_cell(instance.cell) - cell) * CELL_SIZE + instance.offset;
        vec3 center = origin + linear * ((mesh.low + mesh.high) * 0.5);
        vec3 reach = mat3(abs(linear[0]), abs(linear[1]), abs(linear[2])) * ((mesh.high - mesh.low) * 0.5 + 1.0);
        reach += abs(origin) * 1e-6;
        lows[lane] = center - reach;
        highs[lane] = center + reach;
    }
    for (uint half_width = CHUNK_SIZE / 2; half_width > 0; half_width /= 2) {
        barrier();
        if (lane < half_width) {
            lows[lane] = min(lows[lane], lows[lane + half_width]);
            highs[lane] = max(highs[lane], highs[lane + half_width]);
        }
    }
    if (lane == 0) pass.chunks.at[chunk] = Chunk(cell, all_flags, lows[0], 0, highs[0], 0);
}
