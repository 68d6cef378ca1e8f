// Finds the point and spot lights that can reach a point: those in its shell, its column and its row.

uint lamp_words() { return (FRAME.lamp_count + 31) / 32; }

uvec2 light_strips() { return (CAMERA.size + LIGHT_STRIP - 1) / LIGHT_STRIP; }

uint shell_at(float distance) {
    float shell = log2(max(distance, 1e-20)) * FRAME.shell_from_distance.x + FRAME.shell_from_distance.y;
    return uint(clamp(shell, 0.0, float(LIGHT_SHELLS - 1)));
}

// Where a point's three sets start.
uvec3 find_lamp_sets(ivec2 pixel, vec3 position) {
    uvec2 strip = uvec2(pixel) / LIGHT_STRIP;
    return uvec3(shell_at(length(position)), LIGHT_SHELLS + strip.x, LIGHT_SHELLS + light_strips().x + strip.y) * lamp_words();
}

// A bit for each lamp from number `32 * word` on.
uint lamp_bits(uvec3 sets, uint word) {
    return FRAME.lamp_sets.at[sets.x + word] & FRAME.lamp_sets.at[sets.y + word] & FRAME.lamp_sets.at[sets.z + word];
}

// The share of a lamp's colour that arrives at `offset` from it, as KHR_lights_punctual has it.
float lamp_falloff(Lamp lamp, vec3 offset) {
    float square = max(dot(offset, offset), 1e-8), reach = square / (lamp.range * lamp.range);
    float cone = clamp(dot(lamp.cone_axis, offset) * inversesqrt(square) + lamp.cone_offset, 0.0, 1.0);
    return max(1.0 - reach * reach, 0.0) * cone * cone / square;
}

// The face of a cube that `axis` leads to from its middle.
uint cube_face(vec3 offset, uint axis) { return 2 * axis + uint((axis == 0 ? offset.x : axis == 1 ? offset.y : offset.z) < 0.0); }

// The lamp's shadow view that has `offset` in it.
uint lamp_view(Lamp lamp, vec3 offset) {
    vec3 reach = abs(offset);
    uint axis = reach.x >= max(reach.y, reach.z) ? 0 : reach.y >= reach.z ? 1 : 2;
    return lamp.first_view + (lamp.view_count == 1 ? 0 : cube_face(offset, axis));
}
