// The light that a triangle sends to a pixel. Opaque and blended surfaces both come here.

#include "surface.glsl"
#include "material.glsl"
#include "sky.glsl"
#include "brdf.glsl"
#include "shadow.glsl"
#include "lamps.glsl"

struct Shaded {
    vec3 light;
    vec3 through;  // the share of the light from behind that gets past it
};

vec3 reflect_lamps(Surface surface, Finish finish, ivec2 pixel, vec3 to_eye) {
    vec3 light = vec3(0.0);
    uvec3 sets = find_lamp_sets(pixel, surface.position);
    for (uint word = 0; word < lamp_words(); word++) {
        for (uint left = lamp_bits(sets, word); left != 0; left &= left - 1) {
            Lamp lamp = FRAME.lamps.at[32 * word + max(findLSB(left), 0)];
            vec3 offset = surface.position - lamp.position;
            float arriving = lamp_falloff(lamp, offset);
            if (arriving == 0.0 || dot(surface.normal, offset) >= 0.0) continue;
            vec3 to_light = -normalize(offset);
            if (lamp.first_view != NONE) arriving *= lit_share(FRAME.lamp_shadows, lamp_view(lamp, offset), surface, to_light);
            light += lamp.color * arriving * reflect_light(finish, to_eye, to_light);
        }
    }
    return light;
}

// `openness` is the share of the sky that the surface's surroundings leave it.
Shaded shade(uint id, ivec2 pixel, float openness) {
    vec3 to_eye = -ray_at(pixel);
    Surface surface = load_surface(id, pixel, -to_eye);
    Finish finish = find_finish(surface);
    if ((surface.material.at[0].flags & MATERIAL_UNLIT) != 0) return Shaded(finish.base * finish.opacity, vec3(1.0 - finish.opacity));

    Daylight daylight = FRAME.daylight;
    vec3 light = finish.emissive + reflect_sky(finish, daylight, to_eye, min(openness, finish.occlusion));
    if (dot(surface.normal, daylight.to_sun) > 0.0) light += daylight.sun * reflect_light(finish, to_eye, daylight.to_sun) * sunlight(surface);
    if (FRAME.lamp_count != 0) light += reflect_lamps(surface, finish, pixel, to_eye);
    return Shaded(light * finish.opacity, mix(vec3(1.0), transmitted(finish, to_eye), finish.opacity));
}
