// Which pixels a snapped triangle covers, decided exactly as the hardware decides it.

// A triangle's three edge functions. A pixel is covered where none is negative.
struct Edges {
    ivec3 first;  // at the first pixel of its box
    ivec3 step_x;
    ivec3 step_y;
};

// The function of an edge at a pixel, by the hardware's top-left rule. The inside is to the edge's right on the screen.
int64_t edge_function(ivec2 from, ivec2 edge, ivec2 pixel) {
    // 1 unless the edge goes up, or is level and goes right.
    int outside = int(2 * edge.y - int(edge.x > 0) >= 0);
    // Pixels are 256 apart, so the low bits never change, and dropping them keeps the sign.
    return (cross_2d(edge, pixel * 256 + 128 - from) - outside) >> 8;
}

// For a triangle of a small cluster, whose functions fit 32 bits.
Edges find_edges(ivec2 a, ivec2 b, ivec2 c, ivec2 first_pixel) {
    ivec2 from[3] = {a, b, c};
    int flip = cross_2d(b - a, c - a) < 0 ? -1 : 1;
    Edges edges;
    [[unroll]] for (int i = 0; i < 3; i++) {
        ivec2 edge = (from[(i + 1) % 3] - from[i]) * flip;
        edges.first[i] = int(edge_function(from[i], edge, first_pixel));
        edges.step_x[i] = -edge.y;
        edges.step_y[i] = edge.x;
    }
    return edges;
}

ivec3 edges_at(Edges edges, ivec2 at) { return edges.first + edges.step_x * at.x + edges.step_y * at.y; }

bool is_inside(ivec3 edges) { return (edges.x | edges.y | edges.z) >= 0; }

// A mask of the pixels that are covered in a column of 1 to 32.
uint covered_rows(ivec3 top, ivec3 step_y, int rows) {
    ivec3 bottom = top + step_y * (rows - 1);
    if (!is_inside(top & bottom)) return 0;
    if (is_inside(top | bottom)) return ~0u >> (32 - rows);
    uint covered = 0;
    for (int row = 0; row < rows; row++, top += step_y) covered |= uint(is_inside(top)) << row;
    return covered;
}
