#version 460
// Reads the lamps. Writes, for each shell, column and row of the view, a bit for each lamp whose range touches it.

#include "screen.glsl"
#include "lamps.glsl"

bool touches(Lamp lamp, uint set) {
    if (set < LIGHT_SHELLS) {
        float distance = length(lamp.position);
        return shell_at(distance - lamp.range) <= set && set <= shell_at(distance + lamp.range);
    }
    uint strip = set - LIGHT_SHELLS, columns = light_strips().x;
    mat4 rows = transpose(CAMERA.screen_from_world);
    vec4 along = strip < columns ? rows[0] : rows[1];
    float start = float((strip < columns ? strip : strip - columns) * LIGHT_STRIP);
    vec4 low = along - start * rows[3], high = (start + LIGHT_STRIP) * rows[3] - along, center = vec4(lamp.position, 1.0);
    return dot(low, center) >= -lamp.range * length(low.xyz) && dot(high, center) >= -lamp.range * length(high.xyz);
}

void main() {
    uint set = gl_GlobalInvocationID.x, word = gl_GlobalInvocationID.y, bits = 0;
    if (set >= LIGHT_SHELLS + light_strips().x + light_strips().y || word >= lamp_words()) return;
    for (uint bit = 0; bit < 32; bit++) {
        uint lamp = 32 * word + bit;
        bits |= uint(touches(FRAME.lamps.at[min(lamp, FRAME.lamp_count - 1)], set) && lamp < FRAME.lamp_count) << bit;
    }
    FRAME.lamp_sets.at[set * lamp_words() + word] = bits;
}
