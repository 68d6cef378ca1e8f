#version 460
// The rasteriser for devices without mesh shaders. Reads the hardware bins of a phase, three invocations to a triangle.
//
// Variants: ALPHA

#include "hardware.glsl"

// The triangle's id, and the first pixel of its view.
layout(location = 0) flat out uvec2 primitive;
#if ALPHA
layout(location = 1) flat out uint cutout_image;
layout(location = 2) flat out mat4 cutout_planes;
#endif

void main() {
    uint slot = uint(gl_VertexIndex) / 3, corner = uint(gl_VertexIndex) % 3;
    // All three corners at one point make a triangle that is not drawn.
    gl_Position = vec4(0.0, 0.0, 0.0, 1.0);
    primitive = uvec2(0);
    Work work;
    if (!find_work(true, slot / CLUSTER_SIZE, slot % HARDWARE_THREADS, work)) return;
    uint triangle = work.lane + slot % CLUSTER_SIZE / HARDWARE_THREADS * work.team;
    if (triangle >= triangle_count(work.cluster.header)) return;

    uvec3 positions = triangle_positions(work.cluster, triangle);
    mat3x4 vertices;
    [[unroll]] for (uint i = 0; i < 3; i++) vertices[i] = prepare_vertex(work, position_bits(work.cluster, positions[i]));
    if (is_culled(work, vertices[0], vertices[1], vertices[2])) return;
    gl_Position = clip_position(work.view, corner == 0 ? vertices[0] : corner == 1 ? vertices[1] : vertices[2]);
    primitive = uvec2(triangle_id(work, triangle), work.view.first_pixel);
#if ALPHA
    // Flat values come from a triangle's first vertex.
    if (corner != 0) return;
    Cutout cutout = find_cutout(primitive.x);
    cutout_image = cutout.image;
    cutout_planes = cutout.planes;
#endif
}
