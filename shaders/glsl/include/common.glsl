// What every shader starts with: the shared layout, and instances relative to a view.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

#include "layout.glsl"

// The number of this workgroup in a launch of LAUNCH_ROW workgroups to a row.
#define GROUP_INDEX (gl_WorkGroupID.y * LAUNCH_ROW + gl_WorkGroupID.x)

uint slot_of(uint instance_view) { return instance_view & 0xffffffu; }
uint view_of(uint instance_view) { return instance_view >> 24; }

ivec3 unpack_cell(uvec2 words) {
    uvec3 fields = uvec3(words.x, words.x >> CELL_BITS | words.y << (32 - CELL_BITS), words.y >> (2 * CELL_BITS - 32));
    return ivec3(fields & ((1u << CELL_BITS) - 1)) - (1 << (CELL_BITS - 1));
}

// Orders two triangles at one depth by instance, cluster and triangle number, which are the same in every frame.
bool wins_tie(ClusterRefPtr visible, uint id, uint other) {
    if (other == NONE) return true;
    uvec3 ours = uvec3(visible.at[id >> 7].instance_view, visible.at[id >> 7].key, id & 127);
    uvec3 theirs = uvec3(visible.at[other >> 7].instance_view, visible.at[other >> 7].key, other & 127);
    return ours.x != theirs.x ? ours.x > theirs.x : ours.y != theirs.y ? ours.y > theirs.y : ours.z > theirs.z;
}

// An instance in world space, whose origin is the camera.
struct Placed {
    mat3 linear;
    vec3 translation;
    float scale;
    uint flags;
};

// `precise` here and below makes every shader round alike. Clusters meet without a crack only because both sides of a
// border compute the same bits.
vec3 from_camera(uvec2 cell, vec3 offset, View view) {
    precise vec3 position = vec3(unpack_cell(cell) - view.origin_cell) * CELL_SIZE + (offset - view.origin_offset);
    return position;
}

Placed place(Instance instance, View view) {
    mat3 linear = mat3(instance.linear[0], instance.linear[1], instance.linear[2]);
    return Placed(linear, from_camera(instance.cell, instance.offset, view), instance.scale, instance.flags);
}

vec3 world_from_grid(Placed placed, vec3 point) {
    precise vec3 world = fma(placed.linear[0], point.xxx, placed.translation);
    world = fma(placed.linear[1], point.yyy, world);
    world = fma(placed.linear[2], point.zzz, world);
    return world;
}

vec4 project(mat4 screen_from_world, vec3 world) {
    precise vec4 screen = fma(screen_from_world[0], world.xxxx, screen_from_world[3]);
    screen = fma(screen_from_world[1], world.yyyy, screen);
    screen = fma(screen_from_world[2], world.zzzz, screen);
    return screen;
}

float precise_length(vec3 v) {
    precise float result = sqrt(v.x * v.x + v.y * v.y + v.z * v.z);
    return result;
}

// The metres that a texel of a lamp's shadow view spans, at least, within `radius` of `center`.
float lamp_texel(View view, vec3 center, float radius) {
    precise float metres = max(view.texel_per_distance * (precise_length(center - view.lamp) - radius), view.texel);
    return metres;
}

// The metres that a pixel of error allows within `radius` of `center`.
float error_unit(View view, vec3 center, float radius) {
    precise float metres = min(view.pixel_per_distance * max(precise_length(center - view.cut_eye) - radius, view.near), view.pixel_limit);
    return view.texel_per_distance > 0.0 ? min(metres, lamp_texel(view, center, radius)) : metres;
}

// The cells along each side of a shadow view's map of receivers.
uvec2 receiver_cells(View view) { return ((view.size - 1) >> RECEIVER_SHIFT) + 1; }

// The threshold that a redo uses at `step`. The host repeats this for its statistics.
float redo_threshold(float threshold, uint step) {
    if (step == 0) return threshold;
    if (step >= REDO_STEPS - 1) return ROOT_ERROR / 2.0;
    return ldexp(max(threshold, REDO_LOWEST) * ((step & 1) == 0 ? 1.0 : 1.41421356), int(step / 2));
}
