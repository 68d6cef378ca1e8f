#version 460
// Reads the visibility buffer. Writes the sky and the sun's disc to the radiance, where there is no surface of
// ours or of the host's.

#include "screen.glsl"
#include "sky.glsl"

// In radians.
const float SUN_RADIUS = 0.0075;
// Far less than the light that the sun gives would call for, and enough to be white under any exposure.
const float SUN_BRIGHTNESS = 40.0;

void main() {
    ivec2 pixel;
    if (!find_pixel(pixel) || depth_at(pixel) > 0.0) return;
    Daylight daylight = FRAME.daylight;
    vec3 ray = ray_at(pixel);
    float disc = ray.y > 0.0 ? 1.0 - smoothstep(0.7, 1.0, distance(ray, daylight.to_sun) / SUN_RADIUS) : 0.0;
    vec3 light = sky_radiance(daylight, ray) + daylight.sun * (daylight.sky * disc * SUN_BRIGHTNESS);
    imageStore(hdr_images[FRAME.radiance], pixel, vec4(clamp(light, 0.0, BRIGHTEST), 1.0));
}
