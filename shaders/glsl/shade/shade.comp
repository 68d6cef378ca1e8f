#version 460
// Reads the visibility buffer, the clusters that it names, their materials and the shadow cascades. Writes the picture.

#extension GL_EXT_nonuniform_qualifier : require
#include "common.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(push_constant, scalar) uniform Push { ShadePass pass; };
layout(binding = 0) uniform texture2D textures[];
layout(binding = 1, rgba8) uniform writeonly image2D images[];
layout(binding = 2) uniform sampler samplers[];

#include "surface.glsl"
#include "shadow.glsl"
#include "light.glsl"

vec3 shade(Lighting lighting, Surface surface, Material material, vec3 ray) {
    vec3 base = material.base_color.rgb * surface.color.rgb;
    if (material.base_color_texture != NONE) {
        mat3x2 uv = material.base_color_uv_set == 0 ? surface.uvs[0] : surface.uvs[1];
        uint image = material.base_color_texture, filtering = material.base_color_sampler;
        base *= textureGrad(nonuniformEXT(sampler2D(textures[nonuniformEXT(image)], samplers[nonuniformEXT(filtering)])), uv[0], uv[1], uv[2]).rgb;
    }
    float lit = dot(surface.normal, lighting.to_sun) > 0.0 ? sunlight(lighting, surface) : 0.0;
    return reflected(lighting, base, material.metallic, material.roughness, surface.normal, -ray, lit) + material.emissive;
}

vec3 hue(float turns) { return 0.55 + 0.45 * cos(6.2831853 * (turns - vec3(0.0, 1.0, 2.0) / 3.0)); }

vec3 random_color(uint seed) {
    seed = (seed ^ seed >> 16) * 0x45d9f3bu;
    seed = (seed ^ seed >> 16) * 0x45d9f3bu;
    return hue(float(seed >> 16) / 65536.0) * (0.6 + 0.4 * float(seed >> 8 & 255) / 255.0);
}

vec3 pixel_color(uvec2 pixel, View view) {
    uint index = pixel.y * view.size.x + pixel.x;
    uvec2 stored = uvec2Ptr(pass.visibility).at[index];
    if (pass.show == SHOW_MASK) return vec3(stored.y != 0);
    if (pass.show == SHOW_OVERDRAW) {
        // Blue for one fragment, through green to red for eight or more.
        uint count = pass.overdraw.at[2 * index + 1];
        return count == 0 ? vec3(0.0) : hue(2.0 / 3.0 * (1.0 - min(log2(float(count)) / 3.0, 1.0)));
    }

    Lighting lighting = pass.lighting.at[0];
    vec2 center = vec2(pixel) + 0.5;
    vec4 near = lighting.world_from_screen * vec4(center, 1.0, 1.0), far = lighting.world_from_screen * vec4(center, 0.0, 1.0);
    vec3 ray = normalize(far.xyz * near.w - near.xyz * far.w);
    if (stored.y == 0) return pass.show == SHOW_SHADED ? display(sky(ray, 0.0) * lighting.sky) : vec3(0.0);

    uint id = ~stored.x;
    ClusterRef cluster = pass.visible.at[id >> 7];
    Instance instance = pass.instances.at[slot_of(cluster.instance_view)];
    Mesh mesh = pass.meshes.at[instance.flags & INSTANCE_MESH];
    Surface surface = load_surface(view, instance, mesh, cluster, id & 127, center, ray);
    if (pass.show == SHOW_SHADED) return display(shade(lighting, surface, mesh.materials.at[surface.material], ray));

    float relief = 0.6 + 0.4 * abs(dot(surface.normal, ray));
    uint seed = cluster.key + cluster.instance_view * 0x9e3779b9u;
    switch (pass.show) {
        case SHOW_CLUSTERS: return random_color(seed) * relief;
        case SHOW_TRIANGLES: return random_color(seed * 128 + (id & 127)) * relief;
        case SHOW_LOD: return hue(float(surface.level) / 7.3) * relief;
        case SHOW_NORMALS: return surface.normal * 0.5 + 0.5;
        // From white to dark each time the distance grows fourfold.
        default: return vec3(1.0 - 0.85 * fract(log2(max(length(surface.position), 1e-20)) / 2.0));
    }
}

void main() {
    View view = pass.camera.at[0];
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (all(lessThan(pixel, view.size))) imageStore(images[pass.picture], ivec2(pixel), vec4(pixel_color(pixel, view), 1.0));
}
