#version 460
// Reads each pixel's blended layers, and shades them from front to back. Writes them over the radiance.

#include "screen.glsl"
#include "lighting.glsl"

// Each layer is found by a walk through the whole list, so this bounds the work for a pixel.
const uint MOST_LAYERS = 64;
// Behind layers that pass less than this, nothing is worth shading.
const float OPAQUE_ENOUGH = 1.0 / 1024.0;

bool is_in_front(Layer layer, Layer other) {
    return layer.depth != other.depth ? layer.depth > other.depth : wins_tie(pass.visible, layer.id, other.id);
}

// The nearest layer behind `last`, or one of depth 0.
Layer next_layer(uint first, Layer last) {
    Layer best = Layer(0, NONE, 0);
    uint link = first;
    do {
        Layer layer = load_layer(link);
        if (is_in_front(last, layer) && is_in_front(layer, best)) best = layer;
        link = layer.next;
    } while (link != 0);
    return best;
}

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel)) return;
    uint first = first_layer(pixel);
    if (first == 0) return;

    vec3 light = vec3(0.0), through = vec3(1.0);
    Layer layer = next_layer(first, Layer(NONE, NONE, 0));
    uint count = 0;
    do {
        Shaded shaded = shade(layer.id, pixel, 1.0);
        light += through * shaded.light;
        through *= shaded.through;
        layer = next_layer(first, layer);
    } while (layer.depth != 0 && ++count < MOST_LAYERS && any(greaterThan(through, vec3(OPAQUE_ENOUGH))));

    vec4 behind = imageLoad(hdr_images[FRAME.radiance], pixel);
    float alpha = mix(1.0, behind.a, dot(through, vec3(1.0 / 3.0)));
    imageStore(hdr_images[FRAME.radiance], pixel, vec4(clamp(light + through * behind.rgb, 0.0, BRIGHTEST), alpha));
}
