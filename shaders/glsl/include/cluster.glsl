// Reads a cluster's bit fields. `ClusterHeader` in the layout describes them.

struct Cluster {
    ClusterHeader header;
    uintPtr words;  // from the start of the header
};

Cluster load_cluster(ClusterHeaderPtr header) { return Cluster(header.at[0], uintPtr(header)); }

uint triangle_count(ClusterHeader header) { return header.counts & 0xff; }
uint position_count(ClusterHeader header) { return header.counts >> 8 & 0xff; }
uint range_count(ClusterHeader header) { return header.counts >> 16 & 0xff; }

// The `CLASS_` bits of a cluster of the instance in `slot`.
uint class_bits(ClusterHeader header, uint flags, LookPtr looks, uint slot) {
    if ((flags & INSTANCE_HAS_LOOK) == 0) return header.counts >> 24;
    return (uint64_t(looks.at[slot].material) == 0 ? header.counts >> 24 : 0) | looks.at[slot].class_tag & 0xffff;
}

// The low word of `high:low >> shift`, for a shift below 32.
uint funnel(uint low, uint high, uint shift) { return unpack32(pack64(uvec2(low, high)) >> shift).x; }

uint low_bits(uint word, uint width) { return word & ((1u << width) - 1); }

// Three words from anywhere in a page, which is padded for this. One address for all three saves arithmetic.
layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer ThreeWords { uint first, second, third; };

ThreeWords words_at(Cluster cluster, uint section, uint bit) { return ThreeWords(uint64_t(cluster.words) + uint64_t(section + bit / 32) * 4); }

// The 64 bits from bit number `bit` of the section at word `section`.
uint64_t read_bits(Cluster cluster, uint section, uint bit) {
    ThreeWords words = words_at(cluster, section, bit);
    uint middle = words.second;
    return pack64(uvec2(funnel(words.first, middle, bit % 32), funnel(middle, words.third, bit % 32)));
}

// Floats from here to twice this are a unit apart, so their low bits are an integer. A GPU converts slowly.
const float INTEGERS = 8388608.0;

uvec3 position_widths(Cluster cluster) { return uvec3(findMSB(cluster.header.extent) + 1); }

uint64_t position_bits(Cluster cluster, uint position) {
    uvec3 width = position_widths(cluster);
    return read_bits(cluster, cluster.header.positions, position * (width.x + width.y + width.z));
}

vec3 decode_position(Cluster cluster, uint64_t bits) {
    uvec3 width = position_widths(cluster);
    uvec3 fields = uvec3(bits, bits >> width.x, bits >> (width.x + width.y)) & ((uvec3(1) << width) - 1);
    precise vec3 point = uintBitsToFloat(fields | floatBitsToUint(INTEGERS)) + (vec3(cluster.header.low) - INTEGERS);
    return point;
}

vec3 read_position(Cluster cluster, uint position) { return decode_position(cluster, position_bits(cluster, position)); }

uint index_width(uint count) { return findMSB(count - 1) + 1; }

uvec3 read_indices(Cluster cluster, uint section, uint width, uint triangle) {
    ThreeWords words = words_at(cluster, section, triangle * 3 * width);
    uint bits = funnel(words.first, words.second, triangle * 3 * width % 32);
    return uvec3(bits, bits >> width, bits >> (2 * width)) & ((1u << width) - 1);
}

uvec3 triangle_positions(Cluster cluster, uint triangle) {
    return read_indices(cluster, cluster.header.triangles, index_width(position_count(cluster.header)), triangle);
}

uvec3 triangle_vertices(Cluster cluster, uint triangle) {
    return read_indices(cluster, cluster.header.vertex_triangles, index_width(cluster.header.vertex_count), triangle);
}
