#version 460
// Runs only in a frame where a list was full, just before the last phase is drawn, and needs no list but the last.
//
// Step 0 clears the target and counts the clusters that each of REDO_STEPS thresholds would draw. Step 1 writes the cut
// of the lowest threshold that fits. Both walk each instance's BVH depth first, a workgroup to an instance.

#define IS_REDO true
#include "select.glsl"

layout(local_size_x = NODE_WIDTH) in;

shared uint vote;
// How the number of clusters changes from each threshold to the next.
shared int changes[REDO_STEPS + 1];
shared uint floor_step;

// A bit for each thread that says yes.
uint poll(bool yes) {
    barrier();
    if (gl_LocalInvocationIndex == 0) vote = 0;
    barrier();
    if (yes) atomicOr(vote, 1u << gl_LocalInvocationIndex);
    barrier();
    return vote;
}

// The first step at which an error of `pixels` is fine enough.
uint first_step(float threshold, float pixels) {
    uint low = 0, high = REDO_STEPS;
    while (low < high) {
        uint middle = (low + high) / 2;
        if (pixels <= redo_threshold(threshold, middle)) high = middle; else low = middle + 1;
    }
    return low;
}

void visit_group(View view, Placed placed, Mesh mesh, uint instance_view, BvhChild group, float threshold) {
    if (!open_group(view, placed, mesh, group, pass.step == 1 && gl_LocalInvocationIndex == 0)) return;
    for (uint member = gl_LocalInvocationIndex; member < member_count(group); member += NODE_WIDTH) {
        ClusterRef cluster = find_cluster(instance_view, mesh, group.first, member);
        ClusterHeader header = cluster.header.at[0];
        Footprint box;
        if (pass.step == 1) {
            submit_unless_refined(view, placed, mesh, cluster, threshold);
        } else if (judge_cluster(view, placed, header, box) == SEEN) {
            float source_error = source_error_pixels(view, placed, mesh, header);
            atomicAdd(changes[is_refined(mesh, header, source_error, threshold) ? first_step(view.threshold, source_error) : 0], 1);
            atomicAdd(changes[first_step(view.threshold, error_pixels(view, placed, group.sphere, group.errors))], -1);
        }
    }
}

void visit_instance(View view, uint instance_view, float threshold) {
    Placed placed = place(pass.instances.at[slot_of(instance_view)], view);
    Mesh mesh = pass.meshes.at[placed.flags & INSTANCE_MESH];
    // For each open node, its first child and a bit for each child still to visit.
    uvec2 stack[MAX_ROUNDS];
    stack[0] = uvec2(0, 1);
    int depth = 0;
    do {
        BvhChild parent = mesh.children.at[stack[depth].x + findLSB(stack[depth].y)];
        stack[depth].y &= stack[depth].y - 1;
        if (is_group(parent)) {
            visit_group(view, placed, mesh, instance_view, parent, threshold);
        } else {
            uint lane = gl_LocalInvocationIndex;
            BvhChild child = mesh.children.at[parent.first + min(lane, parent.count - 1)];
            bool open = lane < parent.count && error_pixels(view, placed, child.sphere, child.errors) > threshold;
            stack[++depth] = uvec2(parent.first, poll(open && judge(view, placed, child.low, child.high) == SEEN));
        }
        while (depth > 0 && stack[depth].y == 0) depth--;
    } while (stack[depth].y != 0);
}

// Adds this workgroup's counts to everyone's. A threshold that no longer fits is given up by all, and with it all lower
// ones, so the work is bounded however fine the view's own threshold is.
void publish_counts() {
    barrier();
    if (gl_LocalInvocationIndex == 0) {
        int count = 0;
        for (uint step = 0; step < REDO_STEPS; step++) {
            count += changes[step];
            changes[step] = 0;
            if (count <= 0 || step < floor_step) continue;
            bool fits = atomicAdd(STATE.redo_counts[step], count) + count <= STATE.queues[QUEUE_VISIBLE + 1].capacity;
            if (!fits) atomicMax(STATE.redo_step, min(step + 1, REDO_STEPS - 1));
        }
        floor_step = atomicOr(STATE.redo_step, 0);
    }
    barrier();
}

void start_over() {
    clear_target(gl_GlobalInvocationID.x, gl_NumWorkGroups.x * NODE_WIDTH);
    // The redo takes over this phase's bins. Passes that draw both phases again must find the other one empty.
    if (gl_WorkGroupID.x != 0) return;
    uint lane = gl_LocalInvocationIndex;
    for (uint queue = QUEUE_BINS + lane; queue < QUEUE_COUNT; queue += NODE_WIDTH) STATE.queues[queue].count = 0;
    if (lane < 3 * BATCH_COUNT) {
        STATE.launches[LAUNCH_RASTER + lane].groups = 0;
        STATE.launches[LAUNCH_RASTER + lane].arguments[0] = 0;
        STATE.launches[LAUNCH_RASTER + lane].arguments[1] = uint(STATE.launches[LAUNCH_RASTER + lane].group_vertices != 0);
    }
}

void main() {
    uint lane = gl_LocalInvocationIndex;
    if (pass.step == 0) start_over();
    for (uint step = lane; step <= REDO_STEPS; step += NODE_WIDTH) changes[step] = 0;
    if (lane == 0) floor_step = pass.step == 0 ? 0 : STATE.redo_step;

    // A workgroup takes a few slots at a time, so that a small scene still spreads over the device.
    uint slots = pass.chunk_count * CHUNK_SIZE, batch = clamp(slots / gl_NumWorkGroups.x, 1, NODE_WIDTH);
    for (uint first = gl_WorkGroupID.x * batch; first < slots; first += gl_NumWorkGroups.x * batch) {
        for (uint view_index = 0; view_index < pass.view_count; view_index++) {
            View view = pass.views.at[view_index];
            Instance instance = pass.instances.at[min(first + lane, slots - 1)];
            bool seen = lane < batch && first + lane < slots && shows(view, instance.flags);
            if (seen) {
                Mesh mesh = pass.meshes.at[instance.flags & INSTANCE_MESH];
                seen = judge(view, place(instance, view), mesh.low, mesh.high) == SEEN;
            }
            uint left = poll(seen);
            if (left == 0) continue;
            // These loops test at their end, because lavapipe still runs the loads that follow a loop's exit test.
            do {
                visit_instance(view, view_index << 24 | first + findLSB(left), redo_threshold(view.threshold, floor_step));
                if (pass.step == 0) publish_counts();
                left &= left - 1;
            } while (left != 0);
        }
    }
}
