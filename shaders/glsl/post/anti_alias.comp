#version 460
// Temporal anti-aliasing (Karis, "High quality temporal supersampling"). Reads this frame's jittered radiance, the motion
// vectors and last frame's result. Writes this frame's result.

#include "screen.glsl"

// The share of the result that this frame gives, where nothing moves and where it moves by a pixel or more.
const float STILL_SHARE = 0.06;
const float MOVING_SHARE = 0.14;

// Colours are averaged as a tone curve shows them, so that one bright sample does not flash; and as luma and chroma, in
// which a box fits them better.
vec4 squeeze(vec4 color) {
    vec3 rgb = max(color.rgb, 0.0) * FRAME.exposure;
    rgb /= 1.0 + max(rgb.r, max(rgb.g, rgb.b));
    return vec4(dot(rgb, vec3(0.25, 0.5, 0.25)), dot(rgb, vec3(0.5, 0.0, -0.5)), dot(rgb, vec3(-0.25, 0.5, -0.25)), color.a);
}

vec4 expand(vec4 color) {
    vec3 rgb = max(color.x + vec3(color.y - color.z, color.z, -color.y - color.z), 0.0);
    return vec4(min(rgb / (max(1.0 - max(rgb.r, max(rgb.g, rgb.b)), 1e-5) * FRAME.exposure), BRIGHTEST), color.a);
}

// A Catmull-Rom filter without its four corners, in five bilinear samples. Plain bilinear would blur more in each frame.
vec4 sample_history(vec2 place) {
    vec2 second = floor(place - 0.5) + 0.5, t = place - second, pixel = 1.0 / vec2(CAMERA.size);
    vec2 before = t * (t * (1.0 - 0.5 * t) - 0.5), after = t * t * (0.5 * t - 0.5), middle = 1.0 - before - after;
    vec2 low = (second - 1.0) * pixel, high = (second + 2.0) * pixel;
    vec2 center = (second + t * (0.5 + t * (2.0 - 1.5 * t)) / middle) * pixel;
    vec4 arms = vec4(vec2(before.x, after.x) * middle.y, vec2(before.y, after.y) * middle.x);
    vec4 sum = sample_image(FRAME.history, center) * (middle.x * middle.y);
    sum += sample_image(FRAME.history, vec2(low.x, center.y)) * arms.x + sample_image(FRAME.history, vec2(high.x, center.y)) * arms.y;
    sum += sample_image(FRAME.history, vec2(center.x, low.y)) * arms.z + sample_image(FRAME.history, vec2(center.x, high.y)) * arms.w;
    return sum / (middle.x * middle.y + dot(arms, vec4(1.0)));
}

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel)) return;
    vec4 now = vec4(0.0), mean = vec4(0.0), squares = vec4(0.0), low = vec4(1e9), high = vec4(-1e9);
    float weights = 0.0, nearest_depth = -1.0;
    ivec2 nearest = pixel;
    [[unroll]] for (int i = 0; i < 9; i++) {
        ivec2 offset = ivec2(i % 3, i / 3) - 1, other = clamp_pixel(pixel + offset);
        vec4 color = squeeze(texelFetch(textures[FRAME.radiance], other, 0));
        // A Gaussian around the pixel's true centre, about as wide as the pixel.
        vec2 from_center = vec2(offset) - FRAME.jitter;
        float weight = exp(-6.0 * dot(from_center, from_center));
        now += color * weight, weights += weight;
        mean += color / 9.0, squares += color * color / 9.0;
        low = min(low, color), high = max(high, color);
        // An edge moves with whatever is in front.
        float depth = depth_at(other);
        if (depth > nearest_depth) nearest_depth = depth, nearest = other;
    }
    now /= max(weights, 1e-20);

    vec2 motion = texelFetch(textures[FRAME.motion], nearest, 0).xy, before = vec2(pixel) + 0.5 + motion;
    if (FRAME.history != NONE && before == clamp(before, vec2(0.0), vec2(CAMERA.size))) {
        // History that is unlike all nine samples shows something that has gone. In motion, less is let pass.
        float moving = min(length(motion), 1.0);
        vec4 spread = sqrt(max(squares - mean * mean, 0.0)) * mix(3.0, 1.25, moving);
        vec4 stored = squeeze(sample_history(before)), past = clamp(stored, max(low, mean - spread), min(high, mean + spread + 1e-6));
        // A frame whose samples fell far from the centre says less about this pixel.
        float share = mix(STILL_SHARE, MOVING_SHARE, moving) * weights * (6.0 / PI);
        // The farther outside their range the history lay, the less is kept even of what the clamp left.
        float miss = distance(stored, past);
        now = mix(past, now, mix(share, 1.0, miss / (miss + distance(low, high) + 0.002)));
    }
    imageStore(hdr_images[FRAME.resolved], pixel, expand(now));
}
