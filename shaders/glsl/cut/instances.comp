#version 460
// Reads a chunk's instances. For each that is seen, writes its BVH's root, or the one group that is its whole cut, or
// that group's clusters.

#include "select.glsl"

layout(local_size_x = CHUNK_SIZE) in;

// A thread submits this many clusters itself. A whole team would stand mostly idle on so few.
const uint FEW_CLUSTERS = 4;

// Groups of a tail that are read at once, so that their loads wait together.
const int STRIDE = 4;

shared uint hidden[2];

uint visit(uint slot, uint view_index) {
    View view = pass.views.at[view_index];
    Instance instance = pass.instances.at[slot];
    if (!shows(view, instance.flags)) return CULLED;
    Placed placed = place(instance, view);
    Mesh mesh = pass.meshes.at[instance.flags & INSTANCE_MESH];
    uint instance_view = view_index << 24 | slot;

    // Most instances of a large scene are distant. They walk down the mesh's tail here and skip its BVH's nodes.
    int group = int(mesh.group_count) - 1, lowest = int(max(mesh.tail, 1));
    for (int steps = STRIDE; steps == STRIDE && group >= lowest; group -= steps) {
        [[unroll]] for (int step = STRIDE - 1; step >= 0; step--) {
            Group source = mesh.groups.at[max(group - step - 1, 0)];
            bool stops = error_pixels(view, placed, source.sphere, source.errors) <= view.threshold || group - step < lowest;
            steps = stops ? step : steps;
        }
    }
    uint child = group >= int(mesh.tail) ? mesh.tail_child + group - mesh.tail : 0;
    // Where that group is missing, the whole BVH finds what stands in for it.
    if (child != 0 && !is_resident(mesh, group)) child = 0;
    uint clusters = member_count(mesh.children.at[child]);
    if (child != 0 && clusters <= FEW_CLUSTERS) {
        open_group(view, placed, mesh, mesh.children.at[child], true);
        for (uint member = 0; member < clusters; member++) {
            ClusterRef cluster = find_cluster(instance_view, mesh, group, member);
            submit(view, placed, cluster, cluster.header.at[0]);
        }
        return SEEN;
    }
    uint verdict = judge(view, placed, mesh.children.at[child].low, mesh.children.at[child].high);
    submit_child(verdict == SEEN ? SEEN : CULLED, 0, Item(instance_view, child));
    return verdict;
}

void main() {
    uint lane = gl_LocalInvocationIndex;
    // In step 1 no pass has listed the chunks, and each of them comes here in each view.
    ChunkItem item = ChunkItem(GROUP_INDEX, gl_WorkGroupID.z, uvec2(NONE));
    if (GROUP_INDEX >= (pass.step == 1 ? pass.chunk_count : queue_length(QUEUE_CHUNKS + pass.phase))) return;
    if (pass.step == 0) item = pass.chunk_items.at[chunk_list(pass.phase) + GROUP_INDEX];
    if (pass.phase == PHASE_LATE && judge_chunk(pass.views.at[item.view], pass.chunks.at[item.chunk]) == CULLED) return;

    if (lane < 2) hidden[lane] = 0;
    barrier();
    if ((item.mask[lane / 32] >> lane % 32 & 1) != 0 && visit(item.chunk * CHUNK_SIZE + lane, item.view) == HIDDEN) {
        atomicOr(hidden[lane / 32], 1u << lane % 32);
    }
    barrier();
    // A chunk gets to the late phase once at most, so its list cannot fill.
    if (lane == 0 && (hidden[0] | hidden[1]) != 0) {
        uint index = claim(QUEUE_CHUNKS + PHASE_LATE);
        pass.chunk_items.at[chunk_list(PHASE_LATE) + index] = ChunkItem(item.chunk, item.view, uvec2(hidden[0], hidden[1]));
    }
}
