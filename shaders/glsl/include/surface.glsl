// From an id to the surface at a pixel, with analytic derivatives.

#include "cluster.glsl"
#include "triangle.glsl"

// Our own shaders read only the attributes that the material uses.
#ifdef EVERY_ATTRIBUTE
#define IS_USED(by_material) true
#else
#define IS_USED(by_material) (by_material)
#endif

struct Surface {
    vec3 position;        // world space, whose origin is the camera
    mat2x3 moves;         // its change to the next pixel along x and along y
    vec3 mesh_position;
    vec3 face_normal;     // on the side that the camera sees
    vec3 normal;          // likewise
    mat3 tangent_space;   // with a normal map: takes its vectors to the world, but not to unit length
    float normal_spread;  // the square of how far the normal turns from one pixel to the next
    vec4 color;           // of the vertices, linear
    mat3x2 uvs[2];        // by set: the value, then its change to the next pixel along x and along y
    MaterialPtr material;
    uint material_index;
    vec4 tint;
    uint tag;
    uint slot;
    float error;          // how far it may lie from the finest level, in metres
    float coarser_error;  // the same for the next coarser level
    uint level;
};

vec3 linear_from_srgb(vec3 srgb) {
    return mix(srgb / 12.92, pow((srgb + 0.055) / 1.055, vec3(2.4)), greaterThan(srgb, vec3(0.04045)));
}

vec3 unfold(vec2 folded) {
    float z = 1.0 - abs(folded.x) - abs(folded.y);
    return normalize(vec3(folded - mix(vec2(1.0), vec2(-1.0), lessThan(folded, vec2(0.0))) * max(-z, 0.0), z));
}

mat3 unfold(mat3x2 folded) { return mat3(unfold(folded[0]), unfold(folded[1]), unfold(folded[2])); }

vec4 read_color(inout Corners corners, vec3 weights) {
    mat3x2 red_green = read_plane(corners, PLANE_RED_GREEN), blue_alpha = read_plane(corners, PLANE_BLUE_ALPHA);
    vec4 color = vec4(0.0);
    [[unroll]] for (int corner = 0; corner < 3; corner++) {
        vec4 srgb = vec4(red_green[corner], blue_alpha[corner]) / 255.0;
        color += vec4(linear_from_srgb(srgb.rgb), srgb.a) * weights[corner];
    }
    return color;
}

// MikkTSpace, on the grid: the interpolated vectors keep their lengths, and the bitangent is made for each pixel.
// `uv` serves a mesh that was baked without tangents, and `moves` is how the position changes as it does.
mat3 read_tangent_space(inout Corners corners, vec3 weights, mat3 normals, mat3x2 uv, mat2x3 moves) {
    vec3 normal = normals * weights;
    vec4 tangent;
    if (has_plane(corners, PLANE_TANGENT)) {
        mat2x3 rows = transpose(read_plane(corners, PLANE_TANGENT));
        vec3 halved = floor(rows[1] / 2.0);
        mat3 tangents = unfold(transpose(mat2x3(rows[0], halved)) * (1.0 / corners.mesh.normal_scale));
        // The builder turns the normals of coarser levels, and leaves their tangents.
        [[unroll]] for (int i = 0; i < 3; i++) tangents[i] = safe_normalize(tangents[i] - normals[i] * dot(normals[i], tangents[i]), vec3(0.0));
        tangent.xyz = tangents * weights;
        tangent.w = dot(rows[1] - 2.0 * halved, weights) > 0.5 ? -1.0 : 1.0;
    } else {
        float flip = determinant(mat2(uv[1], uv[2])) < 0.0 ? -1.0 : 1.0;
        vec3 along_u = moves * vec2(uv[2].y, -uv[1].y) * flip, up = moves * vec2(uv[2].x, -uv[1].x) * flip;
        tangent.xyz = safe_normalize(along_u - normal * dot(normal, along_u), vec3(0.0));
        tangent.w = dot(cross(normal, tangent.xyz), up) < 0.0 ? -1.0 : 1.0;
    }
    return mat3(tangent.xyz, cross(normal, tangent.xyz) * tangent.w, normal);
}

// `ray` points from the camera through `pixel`.
Surface load_surface(uint id, ivec2 pixel, vec3 ray) {
    Corners corners = load_corners(CAMERA, id);
    Placed placed = corners.placed;
    mat3 planes = weight_planes(corners, vec2(pixel) + 0.5);
    vec3 sums = vec3(1.0) * planes;
    float scale = abs(sums.z) > 1e-30 ? 1.0 / sums.z : 0.0;
    vec3 exact = planes[2] * scale;
    // Of the second and the third corner's weight, by pixel.
    mat2 slopes = mat2(planes[0].yz - exact.yz * sums.x, planes[1].yz - exact.yz * sums.y) * scale;
    // Coverage was decided on snapped vertices, so the pixel can lie just outside the triangle.
    vec3 weights = max(exact, 1e-20);
    weights /= weights.x + weights.y + weights.z;

    Surface surface;
    surface.material = corners.material, surface.material_index = corners.material_index;
    surface.tint = corners.tint, surface.tag = corners.tag;
    surface.slot = slot_of(pass.visible.at[id >> 7].instance_view);
    mat2x3 edges = mat2x3(corners.grid[1] - corners.grid[0], corners.grid[2] - corners.grid[0]);
    surface.position = world_from_grid(placed, corners.grid[0]) + placed.linear * (edges * weights.yz);
    surface.moves = placed.linear * (edges * slopes);
    surface.mesh_position = corners.mesh.origin + corners.mesh.step * (corners.grid[0] + edges * weights.yz);
    // The cofactor matrix carries normals without an inverse; its sign follows the determinant.
    mat3 unit = placed.linear * (1.0 / placed.scale);
    mat3 cofactors = mat3(cross(unit[1], unit[2]), cross(unit[2], unit[0]), cross(unit[0], unit[1]));
    if ((placed.flags & INSTANCE_MIRRORED) != 0) cofactors = -cofactors;
    surface.face_normal = safe_normalize(cofactors * cross(edges[0], edges[1]), -ray);
    if ((corners.class_bits & CLASS_DOUBLE_SIDED) != 0 && dot(surface.face_normal, ray) > 0.0) {
        surface.face_normal = -surface.face_normal;
        cofactors = -cofactors;
    }

    mat3 normals = unfold(read_plane(corners, PLANE_NORMAL) * (1.0 / corners.mesh.normal_scale));
    surface.normal = safe_normalize(cofactors * (normals * weights), surface.face_normal);
    mat2x3 turns = mat2x3(normals[1] - normals[0], normals[2] - normals[0]) * slopes;
    surface.normal_spread = dot(turns[0], turns[0]) + dot(turns[1], turns[1]);

    [[unroll]] for (uint set = 0; set < 2; set++) {
        surface.uvs[set] = mat3x2(0.0);
        if (!IS_USED(low_bits(corners.material.at[0].flags, MAP_COUNT) != 0) || !has_plane(corners, PLANE_UV0 + set)) continue;
        mat3x2 uvs = read_uvs(corners, set);
        mat2 spans = mat2(uvs[1] - uvs[0], uvs[2] - uvs[0]);
        surface.uvs[set] = mat3x2(uvs[0] + spans * weights.yz, spans * slopes[0], spans * slopes[1]);
    }
    surface.color = has_plane(corners, PLANE_RED_GREEN) ? read_color(corners, weights) : vec4(1.0);
    surface.tangent_space = mat3(0.0);
    if (IS_USED(has_map(corners.material, MAP_NORMAL))) {
        mat3x2 uv = (corners.material.at[0].maps[MAP_NORMAL].sampling & 1) == 0 ? surface.uvs[0] : surface.uvs[1];
        surface.tangent_space = cofactors * read_tangent_space(corners, weights, normals, uv, edges * slopes);
    }

    uint source = corners.cluster.header.source_group;
    surface.error = source == NO_GROUP ? 0.0 : placed.scale * corners.mesh.groups.at[source].errors.x;
    surface.coarser_error = placed.scale * min(corners.mesh.groups.at[corners.group].errors.x, 1e20);
    surface.level = source == NO_GROUP ? 0 : (corners.mesh.groups.at[source].page >> 24) + 1;
    return surface;
}
