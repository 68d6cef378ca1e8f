// The sky, glTF's metallic-roughness BRDF, and the way from radiance to the screen.

const vec3 ZENITH = vec3(0.16, 0.30, 0.62);
const vec3 HORIZON = vec3(0.58, 0.66, 0.76);
const vec3 GROUND = vec3(0.17, 0.15, 0.13);

// `blur` runs from 0 for the sky itself to 1 for the light that a matte surface gathers from it.
vec3 sky(vec3 direction, float blur) {
    vec3 above = mix(HORIZON, ZENITH, sqrt(clamp(direction.y, 0.0, 1.0)));
    vec3 sharp = mix(above, GROUND, smoothstep(0.0, 0.25, -direction.y));
    return mix(sharp, mix(GROUND, mix(HORIZON, ZENITH, 0.7), direction.y * 0.5 + 0.5), blur);
}

// The light that leaves towards `to_eye`, from a sun that `lit` of reaches the surface, and from the sky.
vec3 reflected(Lighting lighting, vec3 base, float metallic, float roughness, vec3 normal, vec3 to_eye, float lit) {
    vec3 diffuse = base * (1.0 - metallic), head_on = mix(vec3(0.04), base, metallic);
    vec3 halfway = normalize(to_eye + lighting.to_sun + 1e-6);
    float n_l = max(dot(normal, lighting.to_sun), 0.0), n_v = max(dot(normal, to_eye), 1e-4), n_h = max(dot(normal, halfway), 0.0);

    // GGX with height-correlated Smith masking. The sun's unit includes π, so the lobe leaves it out.
    float alpha_2 = pow(max(roughness, 0.08), 4.0);
    float spread = n_h * n_h * (alpha_2 - 1.0) + 1.0;
    float masking = n_l * sqrt(n_v * n_v * (1.0 - alpha_2) + alpha_2) + n_v * sqrt(n_l * n_l * (1.0 - alpha_2) + alpha_2);
    vec3 fresnel = mix(head_on, vec3(1.0), pow(clamp(1.0 - dot(to_eye, halfway), 0.0, 1.0), 5.0));
    vec3 direct = (diffuse * (1.0 - fresnel) + fresnel * alpha_2 * 0.5 / (spread * spread * masking)) * n_l * lit;

    vec3 grazing = mix(head_on, max(head_on, 1.0 - roughness), pow(max(1.0 - n_v, 0.0), 5.0));
    vec3 ambient = diffuse * sky(normal, 1.0) + grazing * sky(reflect(-to_eye, normal), roughness);
    return direct * lighting.sun + ambient * lighting.sky;
}

// Linear up to a shoulder that approaches white without changing hue, then sRGB.
vec3 display(vec3 radiance) {
    const float SHOULDER = 0.6;
    float peak = max(radiance.r, max(radiance.g, radiance.b));
    if (peak > SHOULDER) {
        float squeezed = 1.0 - (1.0 - SHOULDER) * (1.0 - SHOULDER) / (peak + 1.0 - 2.0 * SHOULDER);
        radiance = mix(vec3(squeezed), radiance * (squeezed / peak), 1.0 / (1.0 + 0.15 * (peak - squeezed)));
    }
    return mix(radiance * 12.92, 1.055 * pow(radiance, vec3(1.0 / 2.4)) - 0.055, greaterThan(radiance, vec3(0.0031308)));
}
