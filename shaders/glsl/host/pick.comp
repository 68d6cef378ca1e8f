#version 460
// Reads the visibility buffer and the layers at each picked pixel. Writes what is nearest there, for the host to read.

#include "screen.glsl"
#include "surface.glsl"

void main() {
    uint index = gl_LocalInvocationIndex;
    if (index >= FRAME.pick_count) return;
    uvec2 wanted = FRAME.picks.at[index].pixel;
    ivec2 pixel = ivec2(min(wanted, CAMERA.size - 1));
    Layer nearest = Layer(0, id_at(pixel), first_layer(pixel));
    for (uint link = nearest.next; link != 0;) {
        Layer layer = load_layer(link);
        if (layer.depth > nearest.depth) nearest = layer;
        link = layer.next;
    }
    Pick pick = Pick(wanted, vec3(0.0), NONE, vec3(0.0), 0);
    if (nearest.id != NONE && wanted == uvec2(pixel)) {
        Surface surface = load_surface(nearest.id, pixel, ray_at(pixel));
        pick = Pick(wanted, surface.position, surface.slot, surface.face_normal, surface.material_index);
    }
    FRAME.picks.at[index] = pick;
}
