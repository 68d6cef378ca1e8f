// Which pixels a snapped triangle covers, decided exactly as the hardware decides it.

// A triangle's three edge functions. A pixel is covered where none is negative.
struct Edges {
    ivec3 first;  // at the first pixel of its box
    ivec3 step_x;
    ivec3 step_y;
};

// The hardware's top-left rule, for a triangle no wider than GUARD_BAND.
Edges find_edges(ivec2 a, ivec2 b, ivec2 c, ivec2 first_pixel) {
    ivec2 from[3] = {a, b, c};
    int flip = cross_2d(b - a, c - a) < 0 ? -1 : 1;
    Edges edges;
    [[unroll]] for (int i = 0; i < 3; i++) {
        ivec2 edge = (from[(i + 1) % 3] - from[i]) * flip;
        // 1 unless the edge goes up, or is level and goes right.
        int outside = int(2 * edge.y - int(edge.x > 0) >= 0);
        // Pixels are 256 apart, so the low bits never change, and dropping them keeps the sign.
        edges.first[i] = int((cross_2d(edge, first_pixel * 256 + 128 - from[i]) - outside) >> 8);
        edges.step_x[i] = -edge.y;
        edges.step_y[i] = edge.x;
    }
    return edges;
}

bool is_inside(ivec3 edges) { return (edges.x | edges.y | edges.z) >= 0; }
