#version 460
// Reads the camera's depth and its layers. Writes, for each cell of each shadow view, the farthest point that shading will
// look up there. A caster behind that point, or over a cell with none, need not be drawn.

#include "screen.glsl"
#include "surface.glsl"
#include "shadow.glsl"
#include "lamps.glsl"

// Shading finds the point from its triangle and not from depth, so it may choose a view that is this near to being chosen.
const float SLACK = 1.002;

void mark(ShadowMaps maps, uint index, vec3 position, vec3 to_light) {
    View view = maps.views.at[index];
    float texel = shadow_texel(view, position);
    // The most that the lookup can move, and a pixel for the two ways of finding the point.
    float moved = gap_between_cuts(maps, view, position, 1e30, 0.0) + error_unit(CAMERA, position, 0.0) + texel;
    vec4 point = project(view.screen_from_world, position - to_light * moved);
    if (point.w <= 0.0) return;

    uvec2 cells = receiver_cells(view), cell = uvec2(clamp(point.xy / point.w, vec2(0.0), vec2(view.size - 1))) >> RECEIVER_SHIFT;
    uint word = (index * cells.y + cell.y) * cells.x + cell.x;
    // Rounded down to a 512th, so that most pixels find their cell's value low enough already.
    uint depth = floatBitsToUint(max(point.z / point.w, 0.0)) & ~0x3fffu;
    if (depth < maps.receivers.at[word]) atomicMin(maps.receivers.at[word], depth);
    // The filter reaches two texels. A lamp's texels are up to three times smaller at its view's corners.
    uint margin = uint(min(moved / texel * (view.texel_per_distance > 0.0 ? 3.0 : 1.0), 16384.0)) + 3;
    if (margin > view.receiver_margin) atomicMax(maps.views.at[index].receiver_margin, margin);
}

void mark_point(ivec2 pixel, float depth) {
    vec3 position = position_at(pixel, depth);
    float distance = length(position), start = 0.0;
    for (uint cascade = 0; cascade < FRAME.cascade_count && distance * SLACK >= start; cascade++) {
        float end = FRAME.cascade_ends[cascade];
        if (distance < end * SLACK) mark(FRAME.cascades, cascade, position, FRAME.daylight.to_sun);
        start = end * CASCADE_FADE;
    }
    if (FRAME.shadowed_lamp_count == 0) return;

    uvec3 sets = find_lamp_sets(pixel, position);
    for (uint word = 0; 32 * word < FRAME.shadowed_lamp_count; word++) {
        for (uint left = lamp_bits(sets, word); left != 0; left &= left - 1) {
            Lamp lamp = FRAME.lamps.at[32 * word + max(findLSB(left), 0)];
            vec3 offset = position - lamp.position, reach = abs(offset);
            if (lamp.first_view == NONE || lamp_falloff(lamp, offset) == 0.0) continue;
            for (uint axis = 0; axis < (lamp.view_count == 1 ? 1 : 3); axis++) {
                if (lamp.view_count != 1 && reach[axis] * SLACK < max(reach.x, max(reach.y, reach.z))) continue;
                uint face = lamp.view_count == 1 ? 0 : cube_face(offset, axis);
                mark(FRAME.lamp_shadows, lamp.first_view + face, position, -safe_normalize(offset, vec3(0.0)));
            }
        }
    }
}

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel)) return;
    float depth = depth_at(pixel);
    for (uint link = first_layer(pixel);;) {
        if (depth > 0.0) mark_point(pixel, depth);
        if (link == 0) return;
        Layer layer = load_layer(link);
        depth = uintBitsToFloat(layer.depth);
        link = layer.next;
    }
}
