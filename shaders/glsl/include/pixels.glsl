// Reads one camera's frame. `pass` must be a `ShadePass`.

#define FRAME pass.frame.at[0]
#define CAMERA pass.camera.at[0]

uint pixel_index(ivec2 pixel) { return pixel.y * CAMERA.size.x + pixel.x; }

ivec2 clamp_pixel(ivec2 pixel) { return clamp(pixel, ivec2(0), ivec2(CAMERA.size) - 1); }

// Reversed, and 0 where nothing is.
float depth_at(ivec2 pixel) { return uintBitsToFloat(pass.visibility.at[2 * pixel_index(pixel) + 1]); }

// NONE where nothing is.
uint id_at(ivec2 pixel) { return ~pass.visibility.at[2 * pixel_index(pixel)]; }

// One more than the index of the pixel's first blended layer, or 0.
uint first_layer(ivec2 pixel) {
    uintPtr firsts = FRAME.state.at[0].first_layers;
    if (uint64_t(firsts) == 0) return 0;
    return firsts.at[pixel_index(pixel)];
}

Layer load_layer(uint link) { return FRAME.state.at[0].layers.at[link - 1]; }

vec4 unproject(ivec2 pixel, float depth) { return FRAME.world_from_screen * vec4(vec2(pixel) + 0.5, depth, 1.0); }

vec3 position_at(ivec2 pixel, float depth) {
    vec4 point = unproject(pixel, depth);
    return point.xyz / point.w;
}

// A unit vector from the camera through the pixel.
vec3 ray_at(ivec2 pixel) {
    vec4 near = unproject(pixel, 1.0), far = unproject(pixel, 0.0);
    return normalize(far.xyz * near.w - near.xyz * far.w);
}

vec3 safe_normalize(vec3 v, vec3 otherwise) { return dot(v, v) > 1e-30 ? normalize(v) : otherwise; }
