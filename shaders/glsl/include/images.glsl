// The bindless images. One that passes write has the same index in all of these arrays.

#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require

#ifndef IMAGE_SET
#define IMAGE_SET 0
#endif

layout(set = IMAGE_SET, binding = 0) uniform texture2D textures[];
layout(set = IMAGE_SET, binding = 1, rgba8) uniform writeonly image2D pictures[];
layout(set = IMAGE_SET, binding = 1, rgba16f) uniform image2D hdr_images[];
layout(set = IMAGE_SET, binding = 1, r32f) uniform writeonly image2D float_images[];
layout(set = IMAGE_SET, binding = 2) uniform sampler samplers[];

// The image that has the most of a map's levels.
uint finest_image(uintPtr finer_images, Map map) { return finer_images.at[map.image] != 0 ? finer_images.at[map.image] : map.image; }

#define SAMPLED(image, sampling) nonuniformEXT(sampler2D(textures[nonuniformEXT(image)], samplers[nonuniformEXT(sampling)]))

vec4 sample_image(uint image, vec2 uv) { return textureLod(sampler2D(textures[image], samplers[SAMPLER_CLAMP]), uv, 0.0); }

// A half float holds little more.
const float BRIGHTEST = 60000.0;
