// The sky, and the layout of the maps that hold its light for each roughness.

// Without the sun's own disc, which is a light by itself. The ground below the horizon is lit by both.
vec3 sky_radiance(Daylight daylight, vec3 direction) {
    const vec3 ZENITH = vec3(0.21, 0.33, 0.58), HORIZON = vec3(0.66, 0.71, 0.77), SOIL = vec3(0.16, 0.15, 0.135);
    float height = max(direction.y, 0.0), haze = exp2(-4.0 * height);
    // Air scatters mostly forwards, and more so where the way through it is long.
    float towards = dot(direction, daylight.to_sun) * 0.5 + 0.5;
    vec3 glow = daylight.sun * (0.02 + 0.10 * haze) * (pow(max(towards, 0.0), 6.0) + 3.0 * pow(max(towards, 0.0), 96.0));
    vec3 air = mix(ZENITH, HORIZON, haze) + glow;
    vec3 ground = SOIL * (mix(ZENITH, HORIZON, 0.3) + daylight.sun * max(daylight.to_sun.y, 0.0));
    return mix(ground, air, exp2(22.0 * min(direction.y, 0.0))) * daylight.sky;
}

// The sky is the same on both sides of the sun, so a map covers one side: U turns away from the sun, and V rises, slowly
// near the horizon.
vec2 sun_bearing(Daylight daylight) {
    return dot(daylight.to_sun.xz, daylight.to_sun.xz) > 1e-12 ? normalize(daylight.to_sun.xz) : vec2(1.0, 0.0);
}

vec3 sky_direction(Daylight daylight, vec2 uv) {
    float y = (2.0 * uv.y - 1.0) * abs(2.0 * uv.y - 1.0), along = 1.0 - 2.0 * uv.x * uv.x;
    vec2 bearing = sun_bearing(daylight);
    vec2 level = bearing * along + vec2(-bearing.y, bearing.x) * sqrt(max(1.0 - along * along, 0.0));
    return vec3(level * sqrt(max(1.0 - y * y, 0.0)), y).xzy;
}

// In texels from the corner of a map.
vec2 sky_texel(Daylight daylight, vec3 direction) {
    float along = dot(direction.xz, sun_bearing(daylight)) * inversesqrt(max(dot(direction.xz, direction.xz), 1e-12));
    vec2 uv = vec2(sqrt(max(0.5 - 0.5 * along, 0.0)), 0.5 + 0.5 * sign(direction.y) * sqrt(abs(direction.y)));
    return clamp(uv, 0.0, 1.0) * float(SKY_SIDE - 1) + 0.5;
}

vec3 sample_sky(Daylight daylight, vec2 texel, float map) {
    vec2 size = vec2(SKY_SIDE * (SKY_ROUGHNESSES + 1), SKY_SIDE);
    return sample_image(daylight.sky_maps, (texel + vec2(map * SKY_SIDE, 0.0)) / size).rgb;
}

// What a white matte surface with this normal reflects of the sky.
vec3 sky_diffuse(Daylight daylight, vec3 normal) { return sample_sky(daylight, sky_texel(daylight, normal), float(SKY_ROUGHNESSES)); }

// The sky around `direction`, as a surface of this roughness blurs it.
vec3 sky_specular(Daylight daylight, vec3 direction, float roughness) {
    vec2 texel = sky_texel(daylight, direction);
    float place = roughness * float(SKY_ROUGHNESSES - 1), map = min(floor(place), float(SKY_ROUGHNESSES - 2));
    return mix(sample_sky(daylight, texel, map), sample_sky(daylight, texel, map + 1.0), place - map);
}
