// A material's factors and maps at one point of a surface.

struct Finish {
    vec3 base;
    float opacity;
    vec3 emissive;
    float occlusion;
    vec3 normal;
    float roughness;
    float metallic;
    float transmission;
    float clearcoat;
    vec3 coat_normal;
    float coat_roughness;
};

// White where the material has no such map.
vec4 sample_map(Surface surface, uint index) {
    if (!has_map(surface.material, index)) return vec4(1.0);
    Map map = surface.material.at[0].maps[index];
    mat3x2 uv = mat2(map.transform[0], map.transform[1]) * ((map.sampling & 1) == 0 ? surface.uvs[0] : surface.uvs[1]);
    uv[0] += map.transform[2];
    uint image = finest_image(pass.finer_images, map);
    return textureGrad(SAMPLED(image, map.sampling >> 1), uv[0], uv[1], uv[2]);
}

// Widens a highlight by what the normal turns within the pixel, so that it does not sparkle (Tokuyoshi and Kaplanyan,
// "Improved geometric specular antialiasing"). The least roughness is about that of the sun's own disc.
float filter_roughness(float roughness, float normal_spread) {
    float alpha = max(roughness * roughness, 0.004);
    return sqrt(sqrt(min(alpha * alpha + min(0.25 * normal_spread, 0.18), 1.0)));
}

Finish find_finish(Surface surface) {
    MaterialPtr material = surface.material;
    vec4 base = material.at[0].base_color * surface.color * sample_map(surface, MAP_BASE_COLOR);
    vec4 mixture = sample_map(surface, MAP_METALLIC_ROUGHNESS);

    Finish finish;
    finish.base = base.rgb * surface.tint.rgb;
    finish.opacity = clamp(((material.at[0].flags & MATERIAL_BLENDS) != 0 ? base.a : 1.0) * surface.tint.a, 0.0, 1.0);
    finish.emissive = material.at[0].emissive * sample_map(surface, MAP_EMISSIVE).rgb;
    finish.occlusion = mix(1.0, sample_map(surface, MAP_OCCLUSION).r, material.at[0].occlusion_strength);
    finish.metallic = material.at[0].metallic * mixture.b;
    finish.roughness = filter_roughness(material.at[0].roughness * mixture.g, surface.normal_spread);
    finish.transmission = material.at[0].transmission;
    finish.clearcoat = material.at[0].clearcoat;
    finish.coat_roughness = filter_roughness(material.at[0].clearcoat_roughness, surface.normal_spread);
    finish.normal = finish.coat_normal = surface.normal;
    if (has_map(material, MAP_NORMAL)) {
        vec2 lean = sample_map(surface, MAP_NORMAL).rg * 2.0 - 1.0;
        vec3 local = vec3(lean * material.at[0].normal_scale, sqrt(max(1.0 - dot(lean, lean), 0.0)));
        finish.normal = safe_normalize(surface.tangent_space * local, surface.normal);
    }
    return finish;
}
