// Reads a cluster's bit fields. `ClusterHeader` in the layout describes them.

struct Cluster {
    ClusterHeader header;
    uintPtr words;  // from the start of the header
};

Cluster load_cluster(ClusterHeaderPtr header) { return Cluster(header.at[0], uintPtr(header)); }

uint triangle_count(ClusterHeader header) { return header.counts & 0xff; }
uint position_count(ClusterHeader header) { return header.counts >> 8 & 0xff; }
uint range_count(ClusterHeader header) { return header.counts >> 16 & 0xff; }
bool double_sided(ClusterHeader header) { return (header.counts >> 24 & CLASS_DOUBLE_SIDED) != 0; }
bool has_seams(ClusterHeader header) { return header.vertex_count != position_count(header); }

// The low word of `high:low >> shift`, for a shift below 32.
uint funnel(uint low, uint high, uint shift) { return unpack32(pack64(uvec2(low, high)) >> shift).x; }

uint low_bits(uint word, uint width) { return word & ((1u << width) - 1); }

// The 64 bits from bit number `bit` of the section at word `section`. Pages are padded for this.
uint64_t read_bits(Cluster cluster, uint section, uint bit) {
    uint word = section + bit / 32;
    uvec3 words = uvec3(cluster.words.at[word], cluster.words.at[word + 1], cluster.words.at[word + 2]);
    return pack64(uvec2(funnel(words.x, words.y, bit % 32), funnel(words.y, words.z, bit % 32)));
}

vec3 read_position(Cluster cluster, uint position) {
    uvec3 width = uvec3(findMSB(cluster.header.extent) + 1);
    uint64_t bits = read_bits(cluster, cluster.header.positions, position * (width.x + width.y + width.z));
    uvec3 fields = uvec3(bits, bits >> width.x, bits >> (width.x + width.y));
    return vec3(cluster.header.low + (fields & ((uvec3(1) << width) - 1)));
}

// The triangle's vertices.
uvec3 read_triangle(Cluster cluster, uint triangle) {
    uint width = findMSB(cluster.header.vertex_count - 1) + 1;
    uint bit = triangle * 3 * width, word = cluster.header.triangles + bit / 32;
    uint bits = funnel(cluster.words.at[word], cluster.words.at[word + 1], bit % 32);
    return uvec3(bits, bits >> width, bits >> (2 * width)) & ((1u << width) - 1);
}

// The position of each vertex.
uvec3 positions_of(Cluster cluster, uvec3 vertices) {
    if (!has_seams(cluster.header)) return vertices;
    uvec3 word = cluster.header.position_table + vertices / 4;
    return uvec3(cluster.words.at[word.x], cluster.words.at[word.y], cluster.words.at[word.z]) >> (vertices % 4 * 8) & 0xff;
}
