// What the passes with a thread for each pixel start with.

#include "common.glsl"
#include "images.glsl"

layout(local_size_x = SCREEN_GROUP, local_size_y = SCREEN_GROUP) in;
layout(push_constant, scalar) uniform Push { ShadePass pass; };

#include "pixels.glsl"

const float PI = 3.14159265;

// This thread's pixel. Returns false if that is beyond the picture.
bool find_pixel(out ivec2 pixel) {
    pixel = ivec2(gl_GlobalInvocationID.xy);
    return all(lessThan(gl_GlobalInvocationID.xy, CAMERA.size));
}
