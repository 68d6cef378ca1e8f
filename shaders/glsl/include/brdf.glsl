// glTF's metallic-roughness model with a clear coat, under one light and under the sky.

float fifth_power(float x) { return x * x * x * x * x; }

float fresnel_weight(float cosine) { return fifth_power(clamp(1.0 - cosine, 0.0, 1.0)); }

vec3 head_on_reflectance(Finish finish) { return mix(vec3(0.04), finish.base, finish.metallic); }

vec3 diffuse_color(Finish finish) { return finish.base * (1.0 - finish.metallic) * (1.0 - finish.transmission); }

// The share of the light that the clear coat reflects.
float coat_share(Finish finish, vec3 to_eye) { return finish.clearcoat * mix(0.04, 1.0, fresnel_weight(abs(dot(finish.coat_normal, to_eye)))); }

// GGX with height-correlated Smith masking, times the cosine. A light's unit includes π, so the lobe leaves it out.
float specular_lobe(vec3 normal, float roughness, vec3 to_eye, vec3 to_light, vec3 halfway) {
    float n_l = max(dot(normal, to_light), 0.0), n_v = max(abs(dot(normal, to_eye)), 1e-4), n_h = clamp(dot(normal, halfway), 0.0, 1.0);
    float alpha_2 = roughness * roughness * roughness * roughness;
    float spread = n_h * n_h * (alpha_2 - 1.0) + 1.0;
    float masking = n_l * sqrt(n_v * n_v * (1.0 - alpha_2) + alpha_2) + n_v * sqrt(n_l * n_l * (1.0 - alpha_2) + alpha_2);
    return alpha_2 * 0.5 / (spread * spread * masking) * n_l;
}

// The share of a light's colour that leaves towards the eye.
vec3 reflect_light(Finish finish, vec3 to_eye, vec3 to_light) {
    vec3 halfway = normalize(to_eye + to_light + 1e-6);
    float grazing = fresnel_weight(dot(to_eye, halfway));
    vec3 light = diffuse_color(finish) * (0.96 * (1.0 - grazing) * max(dot(finish.normal, to_light), 0.0));
    light += mix(head_on_reflectance(finish), vec3(1.0), grazing) * specular_lobe(finish.normal, finish.roughness, to_eye, to_light, halfway);
    if (finish.clearcoat == 0.0) return light;
    return mix(light, vec3(specular_lobe(finish.coat_normal, finish.coat_roughness, to_eye, to_light, halfway)), coat_share(finish, to_eye));
}

// The share of an even light that the specular lobe reflects: Karis's fit ("Physically based shading on mobile"), with
// the later bounces between facets added back (Fdez-Agüera, "A multiple-scattering microfacet model").
vec3 specular_albedo(Finish finish, float n_v) {
    vec4 fit = finish.roughness * vec4(-1.0, -0.0275, -0.572, 0.022) + vec4(1.0, 0.0425, 1.04, -0.04);
    vec2 terms = vec2(-1.04, 1.04) * (min(fit.x * fit.x, exp2(-9.28 * n_v)) * fit.x + fit.y) + fit.zw;
    vec3 head_on = head_on_reflectance(finish), mean = head_on + (1.0 - head_on) / 21.0;
    return clamp((head_on * terms.x + terms.y) / (1.0 - mean * (1.0 - terms.x - terms.y)), 0.0, 1.0);
}

// The sky's light that leaves towards the eye, where `openness` of the sky is in view.
vec3 reflect_sky(Finish finish, Daylight daylight, vec3 to_eye, float openness) {
    float n_v = abs(dot(finish.normal, to_eye)), alpha = finish.roughness * finish.roughness;
    vec3 specular = specular_albedo(finish, n_v);
    // A rough lobe leans towards the normal.
    vec3 mirrored = safe_normalize(mix(reflect(-to_eye, finish.normal), finish.normal, alpha * alpha), finish.normal);
    // A smooth lobe is narrow, so less of it is hidden (Lagarde and de Rousiers, "Moving Frostbite to PBR").
    float gloss_openness = clamp(pow(max(n_v + openness, 1e-6), exp2(-16.0 * alpha - 1.0)) - 1.0 + openness, 0.0, 1.0);
    vec3 light = diffuse_color(finish) * (1.0 - specular) * sky_diffuse(daylight, finish.normal) * openness;
    light += specular * sky_specular(daylight, mirrored, finish.roughness) * gloss_openness;
    if (finish.clearcoat == 0.0) return light;
    vec3 coat = sky_specular(daylight, reflect(-to_eye, finish.coat_normal), finish.coat_roughness) * gloss_openness;
    return mix(light, coat, coat_share(finish, to_eye));
}

// The share of the light from behind that passes through, unbent.
vec3 transmitted(Finish finish, vec3 to_eye) {
    vec3 entering = (1.0 - specular_albedo(finish, abs(dot(finish.normal, to_eye)))) * (1.0 - coat_share(finish, to_eye));
    return min(finish.base, 1.0) * entering * finish.transmission * (1.0 - finish.metallic);
}
