// From an id to a triangle's corners, material and attributes. `pass` must have the scene's tables and `visible`.

struct Corners {
    Placed placed;
    Mesh mesh;
    Cluster cluster;
    uint group;        // that its cluster belongs to
    uint class_bits;
    MaterialPtr material;
    uint material_index;
    vec4 tint;
    uint tag;
    mat3 grid;         // a position in each column
    mat3 screen;       // likewise: x and y in pixels times w, and w
    uvec3 vertices;
    uint planes_left;  // a bit for each attribute plane from `section` on
    uint section;
};

Corners load_corners(View view, uint id) {
    ClusterRef reference = pass.visible.at[id >> 7];
    uint slot = slot_of(reference.instance_view), triangle = id & 127;
    Corners corners;
    corners.placed = place(pass.instances.at[slot], view);
    corners.mesh = pass.meshes.at[corners.placed.flags & INSTANCE_MESH];
    corners.cluster = load_cluster(reference.header);
    corners.group = reference.key >> 7;
    ClusterHeader header = corners.cluster.header;
    corners.class_bits = class_bits(header, corners.placed.flags, pass.looks, slot);
    corners.vertices = triangle_vertices(corners.cluster, triangle);
    uvec3 positions = triangle_positions(corners.cluster, triangle);
    [[unroll]] for (int corner = 0; corner < 3; corner++) {
        corners.grid[corner] = read_position(corners.cluster, positions[corner]);
        corners.screen[corner] = project(view.screen_from_world, world_from_grid(corners.placed, corners.grid[corner])).xyw;
    }

    uint range = header.vertex_triangles + (triangle_count(header) * 3 * index_width(header.vertex_count) + 31) / 32;
    corners.section = range + range_count(header);
    corners.planes_left = corners.mesh.planes;
    while ((corners.cluster.words.at[range] & 0xffff) <= triangle) range++;
    corners.material_index = corners.cluster.words.at[range] >> 16;
    corners.material = MaterialPtr(uint64_t(corners.mesh.materials) + corners.material_index * Material_BYTES);
    corners.tint = vec4(1.0), corners.tag = 0;
    if ((corners.placed.flags & INSTANCE_HAS_LOOK) != 0) {
        corners.tint = pass.looks.at[slot].tint, corners.tag = pass.looks.at[slot].class_tag >> 16;
        if (uint64_t(pass.looks.at[slot].material) != 0) corners.material = pass.looks.at[slot].material;
    }
    return corners;
}

// Takes (x, y, 1), in pixels from `origin`, to the corners' weights times some factor. They are perspective-correct.
mat3 weight_planes(Corners corners, vec2 origin) {
    mat3 rows = transpose(corners.screen);
    vec3 x = rows[0] - origin.x * rows[2], y = rows[1] - origin.y * rows[2];
    return mat3(cross(y, rows[2]), cross(rows[2], x), cross(x, y));
}

bool has_plane(Corners corners, uint plane) { return (corners.mesh.planes >> plane & 1) != 0; }

// Moves on from the plane at `section`, and returns its minima above its widths.
ivec2 pass_plane(inout Corners corners) {
    ivec2 range = ivec2(corners.cluster.words.at[corners.section], corners.cluster.words.at[corners.section + 1]);
    corners.section += 2 + (corners.cluster.header.vertex_count * ((range.x & 31) + (range.y & 31)) + 31) / 32;
    corners.planes_left &= corners.planes_left - 1;
    return range;
}

// The corners' values in a plane that the mesh has. Planes must be read in ascending order.
mat3x2 read_plane(inout Corners corners, uint plane) {
    while (low_bits(corners.planes_left, plane) != 0) pass_plane(corners);
    uint section = corners.section + 2;
    ivec2 range = pass_plane(corners);
    uvec2 width = range & 31;
    mat3x2 values;
    [[unroll]] for (int corner = 0; corner < 3; corner++) {
        uint64_t bits = read_bits(corners.cluster, section, corners.vertices[corner] * (width.x + width.y));
        values[corner] = vec2((range >> 5) + ivec2(low_bits(uint(bits), width.x), low_bits(uint(bits >> width.x), width.y)));
    }
    return values;
}

mat3x2 read_uvs(inout Corners corners, uint set) {
    return has_plane(corners, PLANE_UV0 + set) ? read_plane(corners, PLANE_UV0 + set) * corners.mesh.uv_step : mat3x2(0.0);
}

bool has_map(MaterialPtr material, uint map) { return (material.at[0].flags >> map & 1) != 0; }
