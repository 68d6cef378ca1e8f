#version 460
// One round down the BVH. Reads this round's items. Writes the next round's and, from groups, the clusters of the cut
// and requests for pages.
//
// Each round is a dispatch of its own, so no workgroup ever waits for another.

#include "select.glsl"

layout(local_size_x = 4 * NODE_WIDTH) in;

void main() {
    uint index = GROUP_INDEX * 4 + gl_LocalInvocationIndex / NODE_WIDTH, lane = gl_LocalInvocationIndex % NODE_WIDTH;
    if (index >= queue_length(item_queue(pass.phase, pass.step))) return;
    Item item = pass.items.at[item_list(pass.phase, pass.step) + index];
    View view = pass.views.at[view_of(item.instance_view)];
    Placed placed = place(pass.instances.at[slot_of(item.instance_view)], view);
    Mesh mesh = pass.meshes.at[placed.flags & INSTANCE_MESH];
    BvhChild parent = mesh.children.at[item.child];
    // What the early phase took for hidden mostly still is.
    if (pass.phase == PHASE_LATE && pass.step == 0 && judge(view, placed, parent.low, parent.high) == CULLED) return;

    if (!is_group(parent)) {
        if (lane >= parent.count) return;
        BvhChild child = mesh.children.at[parent.first + lane];
        if (!reaches_cut(view, placed, mesh, child)) return;
        submit_child(judge(view, placed, child.low, child.high), pass.step + 1, Item(item.instance_view, parent.first + lane));
        return;
    }
    if (!open_group(view, placed, mesh, parent, lane == 0)) return;
    for (uint member = lane; member < member_count(parent); member += NODE_WIDTH) {
        submit_unless_refined(view, placed, mesh, find_cluster(item.instance_view, mesh, parent.first, member), view.threshold);
    }
}
