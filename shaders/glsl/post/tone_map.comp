#version 460
// Reads radiance. Writes the picture: exposed, through a tone curve, as sRGB.

#include "screen.glsl"

// Khronos PBR Neutral: base colours come through unchanged under an even white light, and highlights go to white.
vec3 neutral(vec3 color) {
    const float REFLECTANCE = 0.04, SHOULDER = 0.8 - REFLECTANCE, DESATURATION = 0.15;
    float least = min(color.r, min(color.g, color.b));
    color -= least < 2.0 * REFLECTANCE ? least - least * least / (4.0 * REFLECTANCE) : REFLECTANCE;
    float peak = max(color.r, max(color.g, color.b));
    if (peak <= SHOULDER) return color;
    float squeezed = 1.0 - (1.0 - SHOULDER) * (1.0 - SHOULDER) / (peak + 1.0 - 2.0 * SHOULDER);
    return mix(vec3(squeezed), color * (squeezed / peak), 1.0 / (1.0 + DESATURATION * (peak - squeezed)));
}

// Narkowicz, "ACES filmic tone mapping curve".
vec3 aces(vec3 color) {
    color *= 0.6;
    return color * (2.51 * color + 0.03) / (color * (2.43 * color + 0.59) + 0.14);
}

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel)) return;
    vec3 color = texelFetch(textures[FRAME.resolved], pixel, 0).rgb * FRAME.exposure;
    color = clamp(FRAME.tone_curve == TONE_NEUTRAL ? neutral(color) : FRAME.tone_curve == TONE_ACES ? aces(color) : color, 0.0, 1.0);
    vec3 srgb = mix(color * 12.92, 1.055 * pow(color, vec3(1.0 / 2.4)) - 0.055, greaterThan(color, vec3(0.0031308)));
    imageStore(pictures[FRAME.picture], pixel, vec4(srgb, 1.0));
}
