// Looks the sun's shadow up in its cascades.

// The lit share of 3 × 3 texels around the surface, with a tent's weights.
float cascade_light(uint cascade, Surface surface, vec3 to_sun, float distance) {
    View view = pass.cascades.at[cascade];
    // The caster may lie this far from the source and the receiver `surface.error`, so together they may be this far
    // apart. Lifting the receiver by that much, and by what the filter's reach climbs on its slope, leaves no acne.
    float threshold = min(redo_threshold(view.threshold, pass.shadow_state.at[0].redo_step), 64.0);
    float caster_error = threshold * min(view.pixel_per_distance * max(distance, view.near), view.pixel_limit);
    float facing = dot(surface.face_normal, to_sun);
    float texel_size = inversesqrt(dot(transpose(view.screen_from_world)[0].xyz, transpose(view.screen_from_world)[0].xyz));
    float lift = caster_error + surface.error + texel_size * (0.1 + 2.0 * sqrt(max(1.0 - facing * facing, 0.0)));
    vec3 point = project(view.screen_from_world, surface.position + surface.face_normal * lift).xyz;

    vec2 nearest = floor(point.xy), offset = point.xy - nearest;
    mat3x2 weights = mat3x2(1.0 - offset, vec2(1.0), offset);
    float lit = 0.0;
    [[unroll]] for (int i = 0; i < 9; i++) {
        uvec2 texel = uvec2(clamp(ivec2(nearest) + ivec2(i % 3, i / 3) - 1, ivec2(0), ivec2(view.size) - 1));
        float depth = pass.shadow_depth.at[view.first_pixel + texel.y * view.size.x + texel.x];
        lit += depth <= point.z ? weights[i % 3].x * weights[i / 3].y : 0.0;
    }
    return lit / 4.0;
}

// How much of the sun reaches the surface. Each cascade fades into the next over its last tenth.
float sunlight(Lighting lighting, Surface surface) {
    float distance = length(surface.position), lit = 0.0, left = 1.0;
    for (uint cascade = 0; cascade < lighting.cascade_count && left > 0.0; cascade++) {
        float share = left * clamp((1.0 - distance / pass.lighting.at[0].cascade_ends[cascade]) * 10.0, 0.0, 1.0);
        if (share > 0.0) lit += share * cascade_light(cascade, surface, lighting.to_sun, distance);
        left -= share;
    }
    return lit + left;
}
