// The test that defines the cut, and the way from a selected cluster to a rasteriser.

#include "pass.glsl"
#include "append.glsl"
#include "cull.glsl"
#include "pages.glsl"

// In compute, a cluster wider than this is shared among workgroups.
const float TILED_SIDE = 3 * TILE_PIXELS;

// The pixels that a group's error can span. It never shrinks towards the root.
float error_pixels(View view, Placed placed, vec4 sphere, vec2 errors) {
    float error = (view.flags & VIEW_SHADOW) != 0 ? errors.x : errors.y;
    precise float radius = sphere.w * placed.scale;
    precise float pixels = error * placed.scale / error_unit(view, world_from_grid(placed, sphere.xyz), radius);
    return error >= ROOT_ERROR ? ROOT_ERROR : pixels;
}

// The same for the group that made a cluster. A leaf is always fine enough.
float source_error_pixels(View view, Placed placed, Mesh mesh, ClusterHeader header) {
    if (header.source_group == NO_GROUP) return -1.0;
    Group source = mesh.groups.at[header.source_group];
    return error_pixels(view, placed, source.sphere, source.errors);
}

// Whether the group that made a cluster is drawn in its place.
bool is_refined(Mesh mesh, ClusterHeader header, float source_error, float threshold) {
    if (source_error <= threshold) return false;
    return is_resident(mesh, header.source_group);
}

bool is_group(BvhChild child) { return child.count >= BVH_GROUP; }
uint member_count(BvhChild child) { return child.count % BVH_GROUP; }

// Whether the cut has clusters below a BVH child. It has none if all its groups are fine enough once simplified. A group
// also has none if all that made its clusters are resident, and too coarse even at the far side of its sphere.
bool reaches_cut(View view, Placed placed, Mesh mesh, BvhChild child) {
    if (error_pixels(view, placed, child.sphere, child.errors) <= view.threshold) return false;
    vec4 far_side = vec4(child.sphere.xyz, -child.sphere.w);
    if (!is_group(child) || error_pixels(view, placed, far_side, child.source_errors) <= view.threshold) return true;
    return PAGE_SLOT(mesh, child.first).refinable == 0;
}

// Asks for a group that is in the cut, and returns whether it is there. One thread does the asking.
bool open_group(View view, Placed placed, Mesh mesh, BvhChild group, bool asks) {
    if (asks) want(view, mesh, group.first, error_pixels(view, placed, group.sphere, group.errors));
    return is_resident(mesh, group.first);
}

ClusterRef find_cluster(uint instance_view, Mesh mesh, uint group, uint index) {
    uint64_t address = PAGE_SLOT(mesh, group).address + (mesh.groups.at[group].offset + index * ClusterHeader_BYTES);
    return ClusterRef(instance_view, group << 7 | index, ClusterHeaderPtr(address));
}

uint judge_cluster(View view, Placed placed, ClusterHeader header, out Footprint box) {
    return judge(view, placed, vec3(header.low), vec3(header.low + header.extent), box);
}

uint choose_bin(View view, ClusterHeader header, Footprint box) {
    uint bin = max(findMSB(max(triangle_count(header), position_count(header)) - 1) - 2, 0);
    float side = max(box.high.x - box.low.x, box.high.y - box.low.y);
    // The box of a square patch, seen at a slant, is about as wide as the root of its triangles times their edge.
    float edge = side * inversesqrt(float(triangle_count(header)));
    // The hardware clips after we have snapped, which would magnify the snap of a long triangle's far end.
    bool clips = box.clipped || box.outside || !all(lessThan(max(-box.low, box.high - vec2(view.size)), vec2(GUARD_BAND)));
    if (view.compute_below <= 0.0 || (!clips && min(edge, GUARD_BAND - 1.0) >= view.compute_below)) return BIN_COUNT - HARDWARE_BINS + bin;
    if (clips || side > TILED_SIDE) {
        // A workgroup for every few tiles.
        ivec4 pixels = box.clipped || box.outside ? ivec4(0, 0, view.size - 1) : covered_pixels(box, view.size);
        ivec2 tiles = (pixels.zw - pixels.xy) / TILE_PIXELS + 2;
        return SMALL_BINS + clamp(findMSB(tiles.x * tiles.y) / 2 - 1, 0, int(TILED_BINS) - 1);
    }
    // The more pixels, the more threads: a launch lasts as long as its slowest workgroup.
    return clamp(findMSB(int(side / 3.5)) + 1, int(bin), int(SMALL_BINS) - 1);
}

uint choose_kind(View view, uint class_bits) {
    if ((class_bits & (CLASS_MASKED | CLASS_BLENDED)) == 0) return KIND_OPAQUE;
    return (class_bits & CLASS_BLENDED) != 0 && (view.flags & VIEW_BLENDS) != 0 ? KIND_BLENDED : KIND_MASKED;
}

// Culls a cluster of the cut, and sends it to a rasteriser or to the late phase.
uint submit(View view, Placed placed, ClusterRef cluster, ClusterHeader header) {
    Footprint box;
    uint verdict = judge_cluster(view, placed, header, box);
    uint redo = uint(IS_REDO);
    uint kind = choose_kind(view, class_bits(header, placed.flags, pass.looks, slot_of(cluster.instance_view)));
    uint bin = kind * BIN_COUNT + choose_bin(view, header, box);
    Claim listed = start_claim(verdict == SEEN ? QUEUE_VISIBLE + redo : verdict == HIDDEN ? QUEUE_DEFERRED : NONE);
    Claim binned = start_claim(verdict == SEEN ? bin_queue(bin) : NONE);
    uint index = finish_claim(listed), entry = finish_claim(binned);
    if (index != NONE) (verdict == SEEN ? pass.visible : STATE.deferred).at[index] = cluster;
    if (entry != NONE) pass.bins.at[bin_entry(bin, entry)] = index;

    bool drawn = verdict == SEEN && index != NONE;
    uint triangles = subgroupAdd(drawn ? triangle_count(header) : 0);
    if (subgroupElect() && triangles != 0) atomicAdd(STATE.triangles[redo], triangles);
    return verdict;
}

// Submits a cluster of an open group, unless finer ones replace it. If those are missing, it asks for them.
void submit_unless_refined(View view, Placed placed, Mesh mesh, ClusterRef cluster, float threshold) {
    ClusterHeader header = cluster.header.at[0];
    float source_error = source_error_pixels(view, placed, mesh, header);
    if (is_refined(mesh, header, source_error, threshold)) return;
    uint verdict = submit(view, placed, cluster, header);
    // The finer group asks for itself where it is seen, but its box is not this cluster's.
    if (source_error <= threshold || verdict == CULLED) return;
    want(view, mesh, header.source_group, source_error);
    if (verdict == SEEN && floatBitsToUint(source_error) > STATE.missing_error) atomicMax(STATE.missing_error, floatBitsToUint(source_error));
}

// Sends a BVH child on to round `round` if it is seen, and to the late phase if it is hidden.
void submit_child(uint verdict, uint round, Item item) {
    uint phase = verdict == HIDDEN ? PHASE_LATE : pass.phase;
    round = verdict == HIDDEN ? 0 : round;
    uint index = claim(verdict == CULLED ? NONE : item_queue(phase, round));
    if (index != NONE) pass.items.at[item_list(phase, round) + index] = item;
}
