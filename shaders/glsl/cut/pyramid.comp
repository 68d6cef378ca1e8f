#version 460
// Reads a visibility buffer's depth, or each shadow view's receivers. Writes every level of the pyramid for one tile: the
// farthest depth in each texel.

#include "pass.glsl"
#include "cull.glsl"

const uint SIDE = PYRAMID_TILE / 4;
layout(local_size_x = SIDE, local_size_y = SIDE) in;

shared float depths[SIDE][SIDE];

void store(uvec2 size, uint level, uvec2 texel, float depth) {
    uvec2 layer = pyramid_level(size, level);
    pass.pyramid.at[pass.views.at[gl_WorkGroupID.z].first_pyramid_texel + layer.x + texel.y * layer.y + texel.x] = depth;
}

void main() {
    View view = pass.views.at[0];
    uvec2 size = (view.flags & VIEW_SHADOW) != 0 ? receiver_cells(view) : view.size, local = gl_LocalInvocationID.xy;
    // A picture that a redo will replace may have parts missing by chance, and must not steer the next frame.
    float highest = redoing() ? 0.0 : 1.0;

    // Each thread takes 4 × 4 pixels. Beyond the image the edge repeats, which changes no minimum.
    vec4 quads = vec4(highest);
    [[unroll]] for (uint i = 0; i < 16; i++) {
        uvec2 pixel = min(gl_GlobalInvocationID.xy * 4 + uvec2(i % 4, i / 4), size - 1);
        uint quad = i % 4 / 2 + i / 8 * 2;
        uint index = (gl_WorkGroupID.z * size.y + pixel.y) * size.x + pixel.x;
        quads[quad] = min(quads[quad], uintBitsToFloat(pass.target.at[(index + 1) * view.pixel_words - 1]));
    }
    [[unroll]] for (uint i = 0; i < 4; i++) store(size, 1, gl_GlobalInvocationID.xy * 2 + uvec2(i % 2, i / 2), quads[i]);
    float depth = min(min(quads.x, quads.y), min(quads.z, quads.w));
    store(size, 2, gl_GlobalInvocationID.xy, depth);

    [[unroll]] for (uint level = 3, step = 1; step < SIDE; level++, step *= 2) {
        bool merges = (local.x | local.y) % (2 * step) == 0;
        // The threads that merge keep their own value, so none writes what another still reads.
        if (!merges && (local.x | local.y) % step == 0) depths[local.y][local.x] = depth;
        barrier();
        if (merges) {
            float beside = min(depths[local.y][local.x + step], depths[local.y + step][local.x + step]);
            depth = min(min(depth, depths[local.y + step][local.x]), beside);
            store(size, level, gl_GlobalInvocationID.xy / (2 * step), depth);
        }
    }
}
