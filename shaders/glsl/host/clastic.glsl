// Clastic's visibility buffer, for a host's own compute or fragment shader.
//
// Include this straight after `#version 460`, and pass the address that `Engine::visibility` returns. Every name that it
// declares starts with `clastic` in some case. Those that go on with `_own_` are not for you.

#ifdef CLASTIC_IMAGE_SET
#define IMAGE_SET CLASTIC_IMAGE_SET
#endif
#define EVERY_ATTRIBUTE

#include "common.glsl"

ShadePass pass;

#include "pixels.glsl"
#include "surface.glsl"

// Positions are relative to the camera, along the world's axes. `_dx` and `_dy` are changes to the next pixel.
struct ClasticSurface {
    vec3 position, position_dx, position_dy;
    vec3 mesh_position;  // in its mesh's own space, so it moves with the entity
    vec3 normal;         // interpolated, on the side that the camera sees
    vec3 face_normal;    // the triangle's, likewise
    mat3 tangent_space;  // takes a normal map's vectors to the world; normalise the result
    vec2 uv[2], uv_dx[2], uv_dy[2];
    vec4 color;          // of the vertices, linear
    vec4 tint;           // the entity's
    uint tag;            // the entity's
    uint material;       // indexes its model's materials
};

Surface current;

// Reversed, and 0 where nothing is. With shared depth, it is the nearer of ours and the host's.
float clastic_depth(uint64_t frame, ivec2 pixel) {
    pass = ShadePassPtr(frame).at[0];
    return depth_at(clamp_pixel(pixel));
}

// Returns false where no surface of ours is.
bool clastic_surface(uint64_t frame, ivec2 pixel, out ClasticSurface found) {
    pass = ShadePassPtr(frame).at[0];
    uint id = id_at(clamp_pixel(pixel));
    if (id == NONE || pixel != clamp_pixel(pixel)) return false;
    current = load_surface(id, pixel, ray_at(pixel));
    found.position = current.position, found.position_dx = current.moves[0], found.position_dy = current.moves[1];
    found.mesh_position = current.mesh_position;
    found.normal = current.normal, found.face_normal = current.face_normal, found.tangent_space = current.tangent_space;
    for (int set = 0; set < 2; set++) {
        found.uv[set] = current.uvs[set][0], found.uv_dx[set] = current.uvs[set][1], found.uv_dy[set] = current.uvs[set][2];
    }
    found.color = current.color, found.tint = current.tint, found.tag = current.tag, found.material = current.material_index;
    return true;
}

#ifdef CLASTIC_IMAGE_SET
#include "images.glsl"
#include "material.glsl"

// Linear. The base colour includes the vertex colours and the tint.
struct ClasticMaterial {
    vec3 base_color, emissive, normal;
    float metallic, roughness, occlusion;
};

// The model's own material, with its maps, at the surface that `clastic_surface` last found.
ClasticMaterial clastic_material() {
    Finish finish = find_finish(current);
    return ClasticMaterial(finish.base, finish.emissive, finish.normal, finish.metallic, finish.roughness, finish.occlusion);
}
#endif
