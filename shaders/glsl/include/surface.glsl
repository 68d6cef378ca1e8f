// From an id in the visibility buffer to the surface at a pixel, with analytic derivatives.

#include "cluster.glsl"

struct Surface {
    vec3 position;     // world space, whose origin is the camera
    vec3 face_normal;  // on the side that the camera sees
    vec3 normal;       // likewise
    vec4 color;        // of the vertices, linear
    mat3x2 uvs[2];     // by set: the value, then its change to the next pixel along x and along y
    uint material;
    float error;       // how far it may lie from the source, in metres
    uint level;
};

vec3 linear_from_srgb(vec3 srgb) {
    return mix(srgb / 12.92, pow((srgb + 0.055) / 1.055, vec3(2.4)), greaterThan(srgb, vec3(0.04045)));
}

// The weights of three vertices, given as (x, y, w) on the screen, at `pixel`. They are perspective-correct.
vec3 barycentrics(mat3 screen, vec2 pixel) {
    vec3 w = vec3(screen[0].z, screen[1].z, screen[2].z);
    vec3 x = vec3(screen[0].x, screen[1].x, screen[2].x) - pixel.x * w;
    vec3 y = vec3(screen[0].y, screen[1].y, screen[2].y) - pixel.y * w;
    vec3 weights = cross(x, y);
    float sum = weights.x + weights.y + weights.z;
    return abs(sum) > 1e-30 ? weights / sum : vec3(1.0 / 3.0);
}

// The three vertices' values in the plane at word `section`, which then moves on to the next plane.
mat3x2 read_plane(Cluster cluster, inout uint section, uvec3 vertices) {
    ivec2 range = ivec2(cluster.words.at[section], cluster.words.at[section + 1]);
    uvec2 width = range & 31;
    mat3x2 values;
    [[unroll]] for (int corner = 0; corner < 3; corner++) {
        uint64_t bits = read_bits(cluster, section + 2, vertices[corner] * (width.x + width.y));
        values[corner] = vec2((range >> 5) + ivec2(low_bits(uint(bits), width.x), low_bits(uint(bits >> width.x), width.y)));
    }
    section += 2 + (cluster.header.vertex_count * (width.x + width.y) + 31) / 32;
    return values;
}

vec3 unfold(vec2 folded) {
    float z = 1.0 - abs(folded.x) - abs(folded.y);
    return normalize(vec3(folded - mix(vec2(1.0), vec2(-1.0), lessThan(folded, vec2(0.0))) * max(-z, 0.0), z));
}

vec3 safe_normalize(vec3 v, vec3 otherwise) { return dot(v, v) > 1e-30 ? normalize(v) : otherwise; }

// `ray` points from the camera through `pixel`.
Surface load_surface(View view, Instance instance, Mesh mesh, ClusterRef reference, uint triangle, vec2 pixel, vec3 ray) {
    Placed placed = place(instance, view);
    Cluster cluster = load_cluster(reference.header);
    uvec3 vertices = triangle_vertices(cluster, triangle), positions = triangle_positions(cluster, triangle);
    mat3 grid, screen;
    [[unroll]] for (int corner = 0; corner < 3; corner++) {
        grid[corner] = read_position(cluster, positions[corner]);
        screen[corner] = project(view.screen_from_world, world_from_grid(placed, grid[corner])).xyw;
    }
    vec3 exact = barycentrics(screen, pixel);
    mat2x3 slopes = mat2x3(barycentrics(screen, pixel + vec2(1, 0)) - exact, barycentrics(screen, pixel + vec2(0, 1)) - exact);
    // Coverage was decided on snapped vertices, so the pixel can lie just outside the triangle.
    vec3 weights = max(exact, 0.0);
    weights /= weights.x + weights.y + weights.z;

    Surface surface;
    surface.position = world_from_grid(placed, grid[0]) + placed.linear * ((grid[1] - grid[0]) * weights.y + (grid[2] - grid[0]) * weights.z);
    // The cofactor matrix carries normals without an inverse; its sign follows the determinant.
    mat3 unit = placed.linear * (1.0 / placed.scale);
    mat3 cofactors = mat3(cross(unit[1], unit[2]), cross(unit[2], unit[0]), cross(unit[0], unit[1]));
    if ((placed.flags & INSTANCE_MIRRORED) != 0) cofactors = -cofactors;
    vec3 outward = safe_normalize(cofactors * cross(grid[1] - grid[0], grid[2] - grid[0]), -ray);
    float side = double_sided(cluster.header) && dot(outward, ray) > 0.0 ? -1.0 : 1.0;
    surface.face_normal = outward * side;

    uint section = cluster.header.vertex_triangles + (triangle_count(cluster.header) * 3 * index_width(cluster.header.vertex_count) + 31) / 32;
    uint range = section;
    while ((cluster.words.at[range] & 0xffff) <= triangle) range++;
    surface.material = cluster.words.at[range] >> 16;
    section += range_count(cluster.header);

    mat3x2 folded = read_plane(cluster, section, vertices) * (1.0 / mesh.normal_scale);
    vec3 normal = mat3(unfold(folded[0]), unfold(folded[1]), unfold(folded[2])) * weights;
    surface.normal = safe_normalize(cofactors * normal, outward) * side;
    [[unroll]] for (uint set = 0; set < 2; set++) {
        surface.uvs[set] = mat3x2(0.0);
        if ((mesh.planes >> (PLANE_UV0 + set) & 1) == 0) continue;
        mat3x2 uvs = read_plane(cluster, section, vertices) * mesh.uv_step;
        mat2 edges = mat2(uvs[1] - uvs[0], uvs[2] - uvs[0]);
        surface.uvs[set] = mat3x2(uvs[0] + edges * weights.yz, edges * slopes[0].yz, edges * slopes[1].yz);
    }
    surface.color = vec4(1.0);
    if ((mesh.planes >> PLANE_RED_GREEN & 1) != 0) {
        mat3x2 red_green = read_plane(cluster, section, vertices), blue_alpha = read_plane(cluster, section, vertices);
        surface.color = vec4(0.0);
        [[unroll]] for (int corner = 0; corner < 3; corner++) {
            vec4 srgb = vec4(red_green[corner], blue_alpha[corner]) / 255.0;
            surface.color += vec4(linear_from_srgb(srgb.rgb), srgb.a) * weights[corner];
        }
    }

    uint source = cluster.header.source_group;
    surface.error = placed.scale * (source == NO_GROUP ? mesh.leaf_error : mesh.groups.at[source].errors.x);
    surface.level = source == NO_GROUP ? 0 : (mesh.groups.at[source].page >> 24) + 1;
    return surface;
}
