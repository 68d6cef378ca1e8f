// Looks shadows up, and says how far from its receiver a lookup can land.

// The receiver is lifted off its own plane by this many texels, for rounding in the rasterisers.
const float LIFT_TEXELS = 0.25;
// It also moves towards the light by this many, for bumps that are smaller than the filter.
const float ADVANCE_TEXELS = 1.5;

float shadow_texel(View view, vec3 position) { return view.texel_per_distance > 0.0 ? lamp_texel(view, position, 0.0) : view.texel; }

// How far a view's cut may lie from the source at `position`. Beyond 64 pixels a bias would only remove the shadows.
float allowed_error(View view, CutStatePtr state, vec3 position) {
    return min(redo_threshold(view.threshold, state.at[0].redo_step), 64.0) * error_unit(view, position, 0.0);
}

// The receiver and the caster are two cuts of one surface, so they lie at most both their errors apart.
float gap_between_cuts(ShadowMaps maps, View view, vec3 position, float error, float coarser_error) {
    // Where the camera's cut misses its budget it is the finest there is, and so the caster's too.
    error = min(error, allowed_error(CAMERA, FRAME.state, position));
    float allowed = allowed_error(view, maps.state, position);
    // If the next coarser level is too coarse for the caster, the caster is at least as fine as the receiver.
    return error + (coarser_error > allowed ? min(error, allowed) : allowed);
}

// The lit share of 4 × 4 texels around a surface, with a tent's weights.
float lit_share(ShadowMaps maps, uint index, Surface surface, vec3 to_light) {
    View view = maps.views.at[index];
    float texel = shadow_texel(view, surface.position);
    float lift = gap_between_cuts(maps, view, surface.position, surface.error, surface.coarser_error) + LIFT_TEXELS * texel;
    vec4 lifted = project(view.screen_from_world, surface.position + surface.face_normal * lift + to_light * (ADVANCE_TEXELS * texel));
    if (lifted.w <= lifted.z) return 1.0;
    vec3 point = lifted.xyz / lifted.w;

    // Texels up the receiver's own slope are compared with its plane, so grazing light needs no more lift than any other.
    vec3 normal = surface.face_normal + to_light * max(0.02 - dot(surface.face_normal, to_light), 0.0);
    vec3 across = cross(normal, abs(normal.y) < 0.7 ? vec3(0.0, 1.0, 0.0) : vec3(1.0, 0.0, 0.0));
    vec4 u = view.screen_from_world * vec4(across, 0.0), v = view.screen_from_world * vec4(cross(normal, across), 0.0);
    vec3 plane = cross(u.xyz - point * u.w, v.xyz - point * v.w);
    vec2 slope = abs(plane.z) > 1e-30 ? plane.xy / -plane.z : vec2(0.0);

    vec2 second = clamp(floor(point.xy - 0.5), vec2(1.0), vec2(view.size - 3)), past = clamp(point.xy - 0.5 - second, 0.0, 1.0);
    mat4x2 weights = mat4x2(1.0 - past, 2.0 - past, 1.0 + past, past);
    uint first = view.first_pixel + (uint(second.y) - 1) * view.size.x + uint(second.x) - 1;
    float first_depth = point.z - dot(slope, past + 1.0), lit = 0.0;
    [[unroll]] for (int y = 0; y < 4; y++) {
        floatPtr row = floatPtr(uint64_t(maps.depth) + uint64_t(first + y * view.size.x) * 4);
        float row_lit = 0.0;
        [[unroll]] for (int x = 0; x < 4; x++) {
            row_lit += row.at[x] <= max(point.z, first_depth + dot(slope, vec2(x, y))) ? weights[x].x : 0.0;
        }
        lit += row_lit * weights[y].y;
    }
    return lit / 16.0;
}

// How much of the sun reaches the surface. Each cascade fades into the next.
float sunlight(Surface surface) {
    float distance = length(surface.position), lit = 0.0, left = 1.0;
    uint cascade = 0;
    while (cascade < FRAME.cascade_count && distance >= FRAME.cascade_ends[cascade]) cascade++;
    for (; cascade < FRAME.cascade_count && left > 0.0; cascade++) {
        float share = left * clamp((1.0 - distance / FRAME.cascade_ends[cascade]) / (1.0 - CASCADE_FADE), 0.0, 1.0);
        lit += share * lit_share(FRAME.cascades, cascade, surface, FRAME.daylight.to_sun);
        left -= share;
    }
    return lit + left;
}
