// Tests a box against a view and its depth pyramid. Every test errs towards drawing.

const uint CULLED = 0;
const uint HIDDEN = 1;  // by last frame's depth, so the late phase must look again
const uint SEEN = 2;

// A box on the screen.
struct Footprint {
    bool outside;
    bool clipped;  // by the near plane; the other fields then mean nothing
    vec2 low;
    vec2 high;
    float depth;  // the nearest
};

Footprint footprint(mat4 screen_from_world, uvec2 size, Placed placed, vec3 low, vec3 high) {
    // Half a unit more covers the rounding of the vertices' own transform.
    vec3 reach = (high - low) * 0.5 + 0.5;
    vec4 center = screen_from_world * vec4(world_from_grid(placed, (low + high) * 0.5), 1.0);
    vec4 x = screen_from_world * vec4(placed.linear[0] * reach.x, 0.0);
    vec4 y = screen_from_world * vec4(placed.linear[1] * reach.y, 0.0);
    vec4 z = screen_from_world * vec4(placed.linear[2] * reach.z, 0.0);

    // How far the box reaches from its centre towards the near plane, and in w.
    vec2 spread = abs(vec2(x.w - x.z, x.w)) + abs(vec2(y.w - y.z, y.w)) + abs(vec2(z.w - z.z, z.w));
    Footprint result;
    result.clipped = center.w - center.z <= spread.x || center.w <= spread.y;

    // Any point of the box lands at most `offset` from where the centre does. That is tight while the box is shallow
    // beside its distance, and takes a quarter of the work that projecting eight corners does.
    vec3 middle = center.xyz * (1.0 / center.w);
    vec3 offset = (abs(x.xyz - middle * x.w) + abs(y.xyz - middle * y.w) + abs(z.xyz - middle * z.w)) * (1.0 / (center.w - spread.y));
    // Snapping moves a vertex by less than the margin.
    result.low = middle.xy - offset.xy - 1.0 / 16.0;
    result.high = middle.xy + offset.xy + 1.0 / 16.0;
    result.depth = (middle.z + offset.z) * 1.00001;
    result.outside = result.depth < 0.0;

    if (result.clipped || 4.0 * spread.y > center.w) {
        // Whether it is beyond one of the three planes through zero, or one of the three opposite them.
        vec3 top = vec3(size, 1.0);
        vec3 inside_low = center.xyz + abs(x.xyz) + abs(y.xyz) + abs(z.xyz);
        vec3 inside_high = top * center.w - center.xyz + abs(top * x.w - x.xyz) + abs(top * y.w - y.xyz) + abs(top * z.w - z.xyz);
        result.outside = any(lessThan(min(inside_low, inside_high), vec3(0.0)));
    }
    return result;
}

// The first and the last pixel whose centre the footprint covers.
ivec4 covered_pixels(Footprint box, uvec2 size) {
    vec2 last = vec2(size - 1);
    return ivec4(clamp(ceil(box.low - 0.5), vec2(0.0), last + 1.0), clamp(floor(box.high - 0.5), vec2(-1.0), last));
}

bool is_empty(ivec4 pixels) { return any(greaterThan(pixels.xy, pixels.zw)); }

// Where a level of the pyramid starts, and its width. A texel of level 1 is 2 × 2 pixels.
uvec2 pyramid_level(uvec2 size, uint level) {
    uvec2 padded = (size + PYRAMID_TILE - 1) / PYRAMID_TILE * PYRAMID_TILE;
    uint pixels = padded.x * padded.y;
    return uvec2((pixels - (pixels >> (2 * level - 2))) / 3, padded.x >> level);
}

// Whether `depth` lies behind all of `pixels` in the pyramid of an image of `size`, which starts at texel `first`.
bool is_behind(float depth, ivec4 pixels, uvec2 size, uint first) {
    // The level at which the box spans at most 4 × 4 texels.
    ivec2 span = pixels.zw - pixels.xy;
    uint level = clamp(findMSB(max(span.x, span.y) / 3) + 1, 1, findMSB(PYRAMID_TILE));
    uvec4 texels = uvec4(pixels) >> level;
    // Anything larger is left to its parts.
    if (any(greaterThan(texels.zw - texels.xy, uvec2(3)))) return false;

    uvec2 layer = pyramid_level(size, level) + uvec2(first, 0);
    float farthest = 1.0;
    if (all(lessThan(texels.zw - texels.xy, uvec2(2)))) {
        [[unroll]] for (uint i = 0; i < 4; i++) {
            farthest = min(farthest, pass.pyramid.at[layer.x + texels[1 + (i & 2)] * layer.y + texels[i % 2 * 2]]);
        }
    } else {
        [[unroll]] for (uint i = 0; i < 16; i++) {
            uvec2 texel = min(texels.xy + uvec2(i % 4, i / 4), texels.zw);
            farthest = min(farthest, pass.pyramid.at[layer.x + texel.y * layer.y + texel.x]);
        }
    }
    return depth < farthest;
}

bool occluded(Footprint box, uvec2 size) {
    if (box.outside || box.clipped) return false;
    ivec4 pixels = covered_pixels(box, size);
    return !is_empty(pixels) && is_behind(box.depth, pixels, size, 0);
}

// Whether a caster lies beside or behind everything that the camera sees, and so shades none of it.
bool shades_nothing(View view, ivec4 texels, float depth) {
    texels += ivec4(-1, -1, 1, 1) * int(view.receiver_margin);
    ivec4 cells = clamp(texels, ivec4(0), ivec4(view.size.xyxy - 1)) >> RECEIVER_SHIFT;
    return is_behind(depth, cells, receiver_cells(view), view.first_pyramid_texel);
}

uint judge(View view, Placed placed, vec3 low, vec3 high, out Footprint box) {
    box = footprint(view.screen_from_world, view.size, placed, low, high);
    if ((view.flags & VIEW_CULLS) == 0) return SEEN;
    if (box.outside || (!box.clipped && is_empty(covered_pixels(box, view.size)))) return CULLED;
    if ((view.flags & VIEW_HAS_RECEIVERS) != 0 && !box.clipped && shades_nothing(view, covered_pixels(box, view.size), box.depth)) return CULLED;
    if (IS_REDO || (view.flags & (VIEW_HAS_HISTORY | VIEW_FROZEN)) == 0) return SEEN;
    Footprint tested = box;
    if (pass.phase == PHASE_EARLY) tested = footprint(view.history_from_world, view.size, placed, low, high);
    if ((view.flags & VIEW_FROZEN) != 0) return tested.outside ? CULLED : SEEN;
    return !occluded(tested, view.size) ? SEEN : pass.phase == PHASE_EARLY ? HIDDEN : CULLED;
}

uint judge(View view, Placed placed, vec3 low, vec3 high) {
    Footprint box;
    return judge(view, placed, low, high, box);
}

bool shows(View view, uint flags) {
    return (flags & view.layers) != 0 && ((view.flags & VIEW_SHADOW) == 0 || (flags & INSTANCE_CASTS_SHADOW) != 0);
}

uint judge_chunk(View view, Chunk chunk) {
    if (!shows(view, chunk.flags)) return CULLED;
    // The chunk's box as a cube of 2¹² units, so that the half unit of slack is small beside it.
    vec3 unit = (chunk.high - chunk.low) / 4096.0;
    vec3 corner = vec3(chunk.cell - view.origin_cell) * CELL_SIZE + (chunk.low - view.origin_offset);
    return judge(view, Placed(mat3(unit.x, 0, 0, 0, unit.y, 0, 0, 0, unit.z), corner, 1.0, 0), vec3(0.0), vec3(4096.0));
}
