//! The part of glTF 2.0's JSON that we read. Transforms stay in `f64`, so that far-away nodes keep their place.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

macro_rules! objects {
    ($($name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(super) struct $name { $($(#[$attribute])* pub $field: $type,)* }
    )*};
}

objects! {
    Document {
        asset: Asset,
        extensions_used: Vec<String>,
        extensions_required: Vec<String>,
        scene: Option<usize>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<BufferView>,
        buffers: Vec<Buffer>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        images: Vec<Image>,
        samplers: Vec<Sampler>,
        animations: Vec<IgnoredAny>,
        skins: Vec<IgnoredAny>,
    }
    Asset {
        version: String,
    }
    Scene {
        nodes: Vec<usize>,
    }
    Node {
        children: Vec<usize>,
        mesh: Option<usize>,
        matrix: Option<[f64; 16]>,
        translation: Option<[f64; 3]>,
        rotation: Option<[f64; 4]>,
        scale: Option<[f64; 3]>,
    }
    Mesh {
        name: Option<String>,
        primitives: Vec<Primitive>,
    }
    Primitive {
        attributes: BTreeMap<String, usize>,
        indices: Option<usize>,
        material: Option<usize>,
        mode: Option<u32>,
        targets: Vec<IgnoredAny>,
    }
    Accessor {
        buffer_view: Option<usize>,
        byte_offset: usize,
        component_type: u32,
        normalized: bool,
        count: usize,
        #[serde(rename = "type")]
        shape: String,
        sparse: Option<Sparse>,
    }
    Sparse {
        count: usize,
        indices: SparsePart,
        values: SparsePart,
    }
    SparsePart {
        buffer_view: usize,
        byte_offset: usize,
        component_type: u32,
    }
    BufferView {
        buffer: usize,
        byte_offset: usize,
        byte_length: usize,
        byte_stride: Option<usize>,
    }
    Buffer {
        uri: Option<String>,
        byte_length: usize,
    }
    Material {
        pbr_metallic_roughness: Pbr,
        normal_texture: Option<IgnoredAny>,
        occlusion_texture: Option<IgnoredAny>,
        emissive_texture: Option<IgnoredAny>,
        emissive_factor: [f32; 3],
        alpha_mode: String,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
    }
    Pbr {
        base_color_factor: Option<[f32; 4]>,
        base_color_texture: Option<TextureInfo>,
        metallic_factor: Option<f32>,
        roughness_factor: Option<f32>,
        metallic_roughness_texture: Option<IgnoredAny>,
    }
    TextureInfo {
        index: usize,
        tex_coord: u32,
    }
    Texture {
        source: Option<usize>,
        sampler: Option<usize>,
    }
    Image {
        uri: Option<String>,
        buffer_view: Option<usize>,
    }
    Sampler {
        wrap_s: u32,
        wrap_t: u32,
    }
}
