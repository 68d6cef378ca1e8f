//! Materials, and the way to their textures.

use glam::{Vec2, Vec3, Vec4};

crate::reflect::shared! {
    constants {
        /// A material's map: base colour and alpha.
        MAP_BASE_COLOR: u32 = 0;
        /// A material's map: roughness in green, metal in blue.
        MAP_METALLIC_ROUGHNESS: u32 = 1;
        /// A material's map: a normal's tangent and bitangent parts.
        MAP_NORMAL: u32 = 2;
        /// A material's map: occlusion in red.
        MAP_OCCLUSION: u32 = 3;
        /// A material's map: emitted colour.
        MAP_EMISSIVE: u32 = 4;
        /// The number of maps. A material's flags have bit `n` set if it has map `n`.
        MAP_COUNT: u32 = 5;

        /// Material flag: it shows its base colour, whatever the light.
        MATERIAL_UNLIT: u32 = 1 << MAP_COUNT;
        /// Material flag: its alpha is its opacity.
        MATERIAL_BLENDS: u32 = 2 << MAP_COUNT;

        /// The sampler that filters linearly and clamps both ways.
        SAMPLER_CLAMP: u32 = 8;
    }

    /// A material's use of a texture.
    struct Map {
        /// The columns of the affine map from a vertex's UV to the texture's.
        transform: [Vec2; 3],
        /// Indexes the bindless images: the texture's smallest levels, which are always there.
        image: u32,
        /// Twice the index of its sampler, plus its UV set.
        sampling: u32,
    }

    /// The surface properties of some triangles, as in glTF. Colours are linear.
    struct Material {
        /// Multiplies the map, the vertex colours and the tint.
        base_color: Vec4,
        /// Multiplies the map.
        emissive: Vec3,
        /// A bit for each map, and `MATERIAL_` bits.
        flags: u32,
        /// Multiplies the map.
        metallic: f32,
        /// Multiplies the map.
        roughness: f32,
        /// The strength of a clear layer on top.
        clearcoat: f32,
        /// That layer's roughness.
        clearcoat_roughness: f32,
        /// The share of the diffuse light that passes through instead.
        transmission: f32,
        /// Multiplies the normal map's slopes.
        normal_scale: f32,
        /// How much of the occlusion map counts.
        occlusion_strength: f32,
        /// There is no surface where alpha is below this. At 0, alpha is not looked at.
        alpha_cutoff: f32,
        /// Indexed by `MAP_` constants.
        maps: [Map; MAP_COUNT as usize],
    }
}
