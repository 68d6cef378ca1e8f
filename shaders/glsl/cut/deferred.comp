#version 460
// Reads the clusters that the early phase took for hidden. Writes those that this frame's depth does not hide.

#include "select.glsl"

layout(local_size_x = 64) in;

void main() {
    uint index = GROUP_INDEX * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
    if (index >= queue_length(QUEUE_DEFERRED)) return;
    ClusterRef cluster = STATE.deferred.at[index];
    View view = pass.views.at[view_of(cluster.instance_view)];
    submit(view, place(pass.instances.at[slot_of(cluster.instance_view)], view), cluster, cluster.header.at[0]);
}
