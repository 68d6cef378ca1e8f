// What the mesh shader and the vertex shader share.

#include "pass.glsl"
#include "raster.glsl"
#if ALPHA
#include "cutout.glsl"
#endif

// A snapped vertex has w = 0 here. One that the hardware must clip stays as it was projected.
vec4 prepare_vertex(Work work, uint64_t position) {
    vec4 screen = screen_position(work, position);
    return can_snap(work.view, screen) ? vec4(snap(work.view, screen), 0.0) : vec4(screen.xyz, screen.w == 0.0 ? 1e-30 : screen.w);
}

// In pixels times w again. A positive factor does not move a vertex, and nothing is interpolated but depth.
vec4 homogeneous(vec4 vertex) { return vertex.w == 0.0 ? vec4(vertex.xy / 256.0, vertex.z, 1.0) : vertex; }

vec4 clip_position(View view, vec4 vertex) {
    vec4 screen = homogeneous(vertex);
    return vec4((screen.xy + (float(GUARD_BAND) - view.viewport / 2.0) * screen.w) * (2.0 / view.viewport), screen.zw);
}

bool is_culled(Work work, vec4 a, vec4 b, vec4 c) {
    if (a.w != 0.0 || b.w != 0.0 || c.w != 0.0) {
        // The determinant tells the side without dividing by w.
        return determinant(mat3(homogeneous(a).xyw, homogeneous(b).xyw, homogeneous(c).xyw)) * work.front < 0.0;
    }
    return !may_cover(work, ivec2(a.xy), ivec2(b.xy), ivec2(c.xy));
}
