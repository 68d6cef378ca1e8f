#version 460
// Reads a chunk's instances. Writes the root of each that is seen or, where one cluster is enough, that cluster.

#include "select.glsl"

layout(local_size_x = CHUNK_SIZE) in;

shared uint hidden[2];

uint visit(uint slot, uint view_index) {
    View view = pass.views.at[view_index];
    Instance instance = pass.instances.at[slot];
    if (!shows(view, instance.flags)) return CULLED;
    Placed placed = place(instance, view);
    Mesh mesh = pass.meshes.at[instance.flags & INSTANCE_MESH];
    uint instance_view = view_index << 24 | slot;

    // Most instances of a large scene are distant. They walk down the mesh's tail here and never enter its BVH.
    int group = int(mesh.group_count) - 1;
    for (; group >= int(max(mesh.tail, 1)); group--) {
        Group source = mesh.groups.at[group - 1];
        if (error_pixels(view, placed, source.sphere, source.errors) <= view.threshold) break;
    }
    if (group >= int(mesh.tail)) {
        ClusterRef cluster = find_cluster(instance_view, mesh, group, 0);
        submit(view, placed, cluster, cluster.header.at[0]);
        return SEEN;
    }
    uint verdict = judge(view, placed, mesh.low, mesh.high);
    submit_child(verdict == SEEN ? SEEN : CULLED, 0, Item(instance_view, 0));
    return verdict;
}

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (GROUP_INDEX >= queue_length(QUEUE_CHUNKS + pass.phase)) return;
    ChunkItem item = pass.chunk_items.at[chunk_list(pass.phase) + GROUP_INDEX];
    if (pass.phase == PHASE_LATE && judge_chunk(pass.views.at[item.view], pass.chunks.at[item.chunk]) == CULLED) return;

    if (lane < 2) hidden[lane] = 0;
    barrier();
    if ((item.mask[lane / 32] >> lane % 32 & 1) != 0 && visit(item.chunk * CHUNK_SIZE + lane, item.view) == HIDDEN) {
        atomicOr(hidden[lane / 32], 1u << lane % 32);
    }
    barrier();
    // A chunk gets to the late phase once at most, so its list cannot fill.
    if (lane == 0 && (hidden[0] | hidden[1]) != 0) {
        uint index = grow_queue(QUEUE_CHUNKS + PHASE_LATE, 1);
        pass.chunk_items.at[chunk_list(PHASE_LATE) + index] = ChunkItem(item.chunk, item.view, uvec2(hidden[0], hidden[1]));
    }
}
