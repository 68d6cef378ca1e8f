// The alpha test, which all rasterisers run on the same numbers.

#include "images.glsl"
#include "triangle.glsl"

// Clear glass still reflects some of the light, so it casts this much of a shadow.
const float GLASS_SHADOW = 0.25;

struct Cutout {
    // The xyz of each column is a plane over the pixels from an origin: u, v and alpha, each times a weight, and then that
    // weight. The w row has the origin, the cutoff, and the share of the light that the surface stops: negative if
    // alpha multiplies that.
    mat4 planes;
    uint image;  // with its sampler in the high half; or NONE
};

Cutout find_cutout(uint id) {
    View view = pass.views.at[view_of(pass.visible.at[id >> 7].instance_view)];
    Corners corners = load_corners(view, id);
    MaterialPtr material = corners.material;
    float cutoff = material.at[0].alpha_cutoff;

    Cutout cutout = Cutout(mat4(0.0), NONE);
    mat3x2 uvs = mat3x2(0.0);
    if (cutoff > 0.0 && has_map(material, MAP_BASE_COLOR)) {
        Map map = material.at[0].maps[MAP_BASE_COLOR];
        uvs = mat2(map.transform[0], map.transform[1]) * read_uvs(corners, map.sampling & 1);
        uvs += mat3x2(map.transform[2], map.transform[2], map.transform[2]);
        cutout.image = finest_image(STATE.finer_images, map) | map.sampling >> 1 << 16;
    }
    vec3 alpha = vec3(material.at[0].base_color.a);
    if (has_plane(corners, PLANE_BLUE_ALPHA)) alpha *= transpose(read_plane(corners, PLANE_BLUE_ALPHA))[1] / 255.0;

    // A nearby origin keeps a small triangle's planes precise.
    vec2 origin = clamp(floor(corners.screen[0].xy / max(corners.screen[0].z, 1e-20)), vec2(0.0), vec2(view.size));
    mat3 weights = weight_planes(corners, origin);
    float stopped = 1.0;
    if ((view.flags & VIEW_SHADOW) != 0) {
        stopped = corners.tint.a * mix(1.0, GLASS_SHADOW, material.at[0].transmission);
        if ((material.at[0].flags & MATERIAL_BLENDS) != 0) stopped = -stopped;
    }
    mat2x3 rows = transpose(uvs);
    cutout.planes = mat4(rows[0] * weights, origin.x, rows[1] * weights, origin.y, alpha * weights, cutoff, vec3(1.0) * weights, stopped);
    return cutout;
}

bool is_cut_out(Cutout cutout, ivec2 pixel) {
    mat4 rows = transpose(cutout.planes);
    vec2 from_origin = vec2(pixel) + 0.5 - rows[3].xy;
    vec4 weighted = rows[0] * from_origin.x + rows[1] * from_origin.y + rows[2];
    float scale = abs(weighted.w) > 1e-30 ? 1.0 / weighted.w : 0.0;
    vec3 values = weighted.xyz * scale;
    float alpha = values.z;
    if (cutout.image != NONE) {
        uint image = cutout.image & 0xffff;
        vec2 size = vec2(textureSize(textures[nonuniformEXT(image)], 0)), texels = size * scale;
        mat2 footprint = mat2((rows[0].xy - values.xy * rows[0].w) * texels, (rows[1].xy - values.xy * rows[1].w) * texels);
        // One tap, at the level whose texels have the pixel's area. Mips keep their coverage as long as they have 16.
        float level = 0.5 * log2(clamp(abs(determinant(footprint)), 1e-10, size.x * size.y / 16.0));
        alpha *= textureLod(SAMPLED(image, cutout.image >> 16), values.xy, level).a;
    }
    // A partial shadow covers some of each 2 × 2 texels. The shadow filter weighs those four alike, so no pattern shows.
    float stopped = rows[3].w < 0.0 ? -rows[3].w * alpha : rows[3].w;
    float dither = (float((pixel.x ^ pixel.y) % 2 * 2 + pixel.y % 2) + 0.5) / 4.0;
    return max(alpha, 0.0) * 1.0001 < rows[3].z || stopped < dither;
}
