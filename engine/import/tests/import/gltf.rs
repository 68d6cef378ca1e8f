//! glTF's containers, accessors and trees.

use base64::Engine;
use clastic_geometry::{AlphaMode, Node};
use glam::{DVec3, dvec3, vec2, vec3};
use serde_json::{Value, json};

use crate::*;

/// Builds a document with one node that shows one mesh.
#[derive(Clone)]
pub struct Builder {
    pub json: Value,
    binary: Vec<u8>,
}

impl Builder {
    /// The mesh is one triangle: the origin, X and Y.
    pub fn new() -> Self {
        let json =
            json!({ "asset": { "version": "2.0" }, "nodes": [{ "mesh": 0 }], "accessors": [], "bufferViews": [] });
        let mut builder = Self { json, binary: Vec::new() };
        let positions = builder.floats(&[[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]);
        builder.json["meshes"] = json!([{ "primitives": [{ "attributes": { "POSITION": positions } }] }]);
        builder
    }

    pub fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    pub fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    /// Adds bytes to the buffer, and returns the JSON that says where they are.
    pub fn place(&mut self, bytes: &[u8]) -> Value {
        let place = json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() });
        self.binary.extend(bytes);
        place
    }

    pub fn view(&mut self, bytes: &[u8]) -> usize {
        let place = self.place(bytes);
        self.push("bufferViews", place)
    }

    pub fn accessor(&mut self, view: Option<usize>, component_type: u32, count: usize, shape: &str) -> usize {
        self.push(
            "accessors",
            json!({ "bufferView": view, "componentType": component_type, "count": count, "type": shape }),
        )
    }

    pub fn floats<const N: usize>(&mut self, values: &[[f32; N]]) -> usize {
        let view = self.view(bytemuck::cast_slice(values));
        self.accessor(Some(view), 5126, values.len(), &if N == 16 { "MAT4".into() } else { format!("VEC{N}") })
    }

    pub fn attribute<const N: usize>(&mut self, name: &str, values: &[[f32; N]]) {
        self.primitive()["attributes"][name] = self.floats(values).into();
    }

    /// The JSON and the binary chunk.
    pub fn finish(mut self) -> (Value, Vec<u8>) {
        let fallback = json!({ "byteLength": 1000, "extensions": { "EXT_meshopt_compression": { "fallback": true } } });
        self.json["buffers"] = json!([{ "byteLength": self.binary.len() }, fallback]);
        (self.json, self.binary)
    }

    pub fn import(self) -> Result<ModelData, String> {
        import(&[("a.glb", &glb(self.finish()))])
    }
}

/// Two nodes deep, with a strip and a list over the same interleaved vertices.
pub fn gltf() -> (Value, Vec<u8>) {
    let mut binary: Vec<u8> =
        SQUARE.iter().flat_map(|p| p.iter().flat_map(|x| x.to_le_bytes()).chain([255, 0, 0, 0])).collect();
    binary.extend([0, 1, 3, 2]);
    let attributes = json!({ "POSITION": 0, "TEXCOORD_0": 1 });
    let document = json!({
        "asset": { "version": "2.0" },
        "scene": 1,
        "scenes": [{ "nodes": [2] }, { "nodes": [1] }],
        "nodes": [{ "mesh": 0, "scale": [2, 2, 2] }, { "children": [0], "translation": [10000000.25, 0, 0], "mesh": 0 }, { "mesh": 0 }],
        "meshes": [{ "name": "square", "primitives": [
            { "attributes": attributes, "indices": 2, "mode": 5, "material": 0 },
            { "attributes": attributes },
            { "attributes": attributes, "mode": 1 },
        ] }],
        "materials": [{ "doubleSided": true, "alphaMode": "MASK", "pbrMetallicRoughness": { "baseColorFactor": [1, 0, 0, 1] } }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3" },
            { "bufferView": 0, "byteOffset": 12, "componentType": 5121, "normalized": true, "count": 4, "type": "VEC2" },
            { "bufferView": 1, "componentType": 5121, "count": 4, "type": "SCALAR" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 64, "byteStride": 16 }, { "buffer": 0, "byteOffset": 64, "byteLength": 4 }],
        "buffers": [{ "byteLength": 68 }],
    });
    (document, binary)
}

pub fn glb((document, binary): (Value, Vec<u8>)) -> Vec<u8> {
    let text = format!("{:<2000}", document.to_string());
    let word = |value: usize| (value as u32).to_le_bytes();
    [
        b"glTF",
        &word(2),
        &word(28 + text.len() + binary.len()),
        &word(text.len()),
        b"JSON",
        text.as_bytes(),
        &word(binary.len()),
        b"BIN\0",
        &binary,
    ]
    .concat()
}

#[test]
fn gltf_keeps_its_tree_and_its_materials_however_it_is_packed() {
    let model = import(&[("a.glb", &glb(gltf()))]).unwrap();
    let corners: Vec<DVec3> = Node::flatten(&model.nodes).map(|(_, place)| place.transform_point3(DVec3::X)).collect();
    assert_eq!(corners, [dvec3(10_000_001.25, 0.0, 0.0), dvec3(10_000_002.25, 0.0, 0.0)]);
    let [mesh] = &model.meshes[..] else { panic!("the mesh is stored once") };
    assert_eq!((mesh.positions.len(), mesh.positions[3], mesh.uvs[0][3]), (4, vec3(0.0, 1.0, 0.5), vec2(1.0, 0.0)));
    assert_eq!(mesh.triangles, [[0, 1, 3], [1, 2, 3], [0, 1, 2]]);
    assert_eq!(mesh.materials.iter().map(|run| (run.end, run.material)).collect::<Vec<_>>(), [(2, 0), (3, 1)]);
    assert!(model.materials[0].double_sided && model.materials[0].alpha == AlphaMode::Mask(0.5));
    assert!(model.warnings.iter().any(|warning| warning.contains("points and lines")));

    let (mut document, binary) = gltf();
    for uri in [
        "side%20file.bin".to_owned(),
        format!("data:application/octet-stream;base64,{}", base64::prelude::BASE64_STANDARD.encode(&binary)),
    ] {
        document["buffers"][0]["uri"] = uri.into();
        assert_eq!(
            import(&[("a.gltf", format!("\u{feff}{document:#}").as_bytes()), ("side file.bin", &binary)]).as_ref(),
            Ok(&model)
        );
    }
}

#[test]
fn a_bad_gltf_names_the_cause() {
    let cases = [
        ("/nodes/0", json!({ "children": [1] }), "its own ancestor"),
        ("/nodes/0/mesh", json!(7), "mesh 7 does not exist"),
        ("/accessors/0/count", json!(400_000_000), "mesh \"square\": accessor 0"),
        ("/accessors/0", json!({ "componentType": 5126, "count": 4_000_000_000u64, "type": "VEC3" }), "past the limit"),
        ("/accessors/2/bufferView", json!(0), "uses vertex"),
        ("/bufferViews/1/byteOffset", json!(66), "past the end"),
        ("/buffers/0", json!({ "uri": "gone.bin" }), "cannot read \"gone.bin\""),
        ("/buffers/0", json!({ "uri": "https://example.com/a.bin" }), "not a path relative to the model"),
        ("/asset/version", json!("1.0"), "not glTF 2"),
    ];
    for (pointer, value, cause) in cases {
        let (mut document, binary) = gltf();
        *document.pointer_mut(pointer).unwrap() = value;
        if cause == "uses vertex" {
            document["accessors"][2]["byteOffset"] = 12.into();
        }
        assert_refused(import(&[("a.glb", &glb((document, binary)))]), cause);
    }
    let (mut document, binary) = gltf();
    document["extensionsRequired"] = json!(["EXT_unheard_of"]);
    assert_refused(import(&[("a.glb", &glb((document, binary)))]), "requires EXT_unheard_of");
    let file = glb(gltf());
    (4..file.len()).step_by(7).for_each(|length| assert_refused(import(&[("a.glb", &file[..length])]), "truncated"));
}

#[test]
fn a_sparse_accessor_changes_zeros() {
    let mut file = Builder::new();
    let (places, values) = (file.view(&[1, 2]), file.view(bytemuck::bytes_of(&[2f32, 0.0, 0.0, 0.0, 3.0, 0.0])));
    file.json["accessors"][0]["bufferView"] = Value::Null;
    file.json["accessors"][0]["sparse"] = json!({ "count": 2, "indices": { "bufferView": places, "componentType": 5121 }, "values": { "bufferView": values } });
    assert_eq!(areas(&file.import().unwrap().meshes[0]), [3.0, 0.0]);
}

#[test]
fn what_is_ignored_is_listed() {
    let mut file = Builder::new();
    (file.json["animations"], file.json["cameras"]) = (json!([{}]), json!([{}]));
    file.json["extensionsUsed"] = json!(["KHR_materials_sheen", "KHR_materials_unlit", "ACME_sparkle"]);
    file.json["extensionsRequired"] = json!(["KHR_materials_sheen"]);
    assert_warns(&file.import().unwrap(), &["animations", "cameras", "ACME_sparkle", "KHR_materials_sheen"]);
}

#[test]
fn json_reads_with_latin_1_names_and_is_refused_by_name_as_utf_16_or_version_1() {
    let (mut document, binary) = gltf();
    (document["buffers"][0]["uri"], document["meshes"][0]["name"]) = ("a.bin".into(), "café".into());
    let text = document.to_string();
    let read = |bytes: Vec<u8>| import(&[("a.GLTF", &bytes), ("a.bin", &binary)]);
    assert_eq!(read(text.chars().map(|c| c as u8).collect()).unwrap().meshes[0].triangles.len(), 3);
    assert_refused(read(text.encode_utf16().flat_map(u16::to_le_bytes).collect()), "UTF-16");
    assert_refused(read(br#"{ "nodes": { "a": {} }, "asset": { "version": "1.0" } }"#.into()), "not glTF 2");
}

#[test]
fn a_small_file_cannot_unpack_to_a_vast_model() {
    let mut file = Builder::new();
    let view = file.view(&[0; 30_000]);
    file.primitive()["indices"] = file.accessor(Some(view), 5121, 30_000, "SCALAR").into();
    file.json["meshes"][0]["primitives"] = vec![file.primitive().clone(); 5000].into();
    assert_refused(file.import(), "far more data than a file of its size can hold");

    let mut file = Builder::new();
    file.primitive()["attributes"]["POSITION"] = file.accessor(None, 5126, 9_000_000, "VEC3").into();
    assert_refused(file.import(), "without any data");

    let mut file = Builder::new();
    let attributes = json!({ "TRANSLATION": file.accessor(None, 5126, clastic_import::limits::NODES, "VEC3") });
    file.json["nodes"][0]["extensions"] = json!({ "EXT_mesh_gpu_instancing": { "attributes": attributes } });
    assert_refused(file.import(), "nodes and instances");
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let (mut file, depth) = (Builder::new(), 30_000);
    file.json["nodes"] = (1..=depth).map(|child| json!({ "children": [child], "translation": [1, 0, 0] })).collect();
    file.push("nodes", json!({ "mesh": 0 }));
    let places: Vec<_> = Node::flatten(&file.import().unwrap().nodes).map(|(_, place)| place.translation.x).collect();
    assert_eq!(places, [f64::from(depth)]);
    let nested =
        format!(r#"{{ "asset": {{ "version": "2.0" }}, "extras": {}{} }}"#, "[".repeat(1 << 20), "]".repeat(1 << 20));
    assert_refused(import(&[("a.gltf", nested.as_bytes())]), "no triangles");
}
