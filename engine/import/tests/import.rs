//! Files that the tests write themselves, with values that can be checked by eye.

use base64::Engine;
use clastic_geometry::{AlphaMode, Node};
use clastic_import::{ModelData, SourceFiles};
use glam::{DVec3, Vec3, dvec3, vec2, vec3};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

/// Imports the first of `files`, with the others beside it.
fn import(files: &[(&str, &[u8])]) -> Result<ModelData, String> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let model = SourceFiles::read(&folder.path().join(files[0].0)).and_then(SourceFiles::import);
    model.map(|model| model.into_data()).map_err(|error| error.to_string())
}

fn assert_refused(result: Result<ModelData, String>, cause: &str) {
    assert!(
        result.as_ref().is_err_and(|message| message.contains(cause)),
        "expected \"{cause}\", got {:?}",
        result.err()
    );
}

const SQUARE: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.5]];
const PLY_HEADER: &str = "comment a quad and a triangle\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n\
                          property uchar red\nproperty uchar green\nproperty uchar blue\n\
                          element face 2\nproperty list uchar int vertex_indices\nproperty short flags\nend_header\n";

fn ascii_ply() -> String {
    format!(
        "ply\nformat ascii 1.0\n{PLY_HEADER}0 0 0 9 8 7\n1 0 0 9 8 7\n1 1 0 9 8 7\n0 1 5e-1 9 8 7\n4 0 1 2 3 0\n3 3 2 1 0\n"
    )
}

fn binary_ply(big_endian: bool) -> Vec<u8> {
    let mut file = format!("ply\nformat binary_{}_endian 1.0\n{PLY_HEADER}", if big_endian { "big" } else { "little" })
        .into_bytes();
    let word = |bits: u32| if big_endian { bits.to_be_bytes() } else { bits.to_le_bytes() };
    SQUARE.iter().for_each(|vertex| file.extend(vertex.iter().flat_map(|x| word(x.to_bits())).chain([9, 8, 7])));
    for face in [&[0, 1, 2, 3][..], &[3, 2, 1]] {
        file.extend([face.len() as u8].into_iter().chain(face.iter().flat_map(|&index| word(index))).chain([0, 0]));
    }
    file
}

#[test]
fn ply_reads_alike_in_every_encoding_and_as_windows_saves_it() {
    let clean = import(&[("a.ply", ascii_ply().as_bytes())]).unwrap();
    assert_eq!(clean.meshes[0].positions, SQUARE.map(Vec3::from));
    assert_eq!(clean.meshes[0].triangles, [[0, 1, 2], [0, 2, 3], [3, 2, 1]]);
    assert_eq!(clean.meshes[0].colors, [[9, 8, 7, 255]; 4]);
    let windows = format!("\u{feff}{}", ascii_ply().replace("7\n", "7 \n\n").replace('\n', "\r\n").trim_end());
    for file in [binary_ply(false), binary_ply(true), windows.into_bytes()] {
        assert_eq!(import(&[("a.PLY", &file)]).as_ref(), Ok(&clean));
    }
}

#[test]
fn ply_doubles_keep_their_precision_far_from_the_origin() {
    let file = "ply\nformat ascii 1.0\nelement vertex 3\nproperty double x\nproperty double y\nproperty double z\nproperty float s\n\
                property float t\nelement face 1\nproperty list uchar int vertex_index\nend_header\n\
                5000000.001 0 0 0 0.25\n5000000.002 0 0 0 0\n5000000.001 1 0 0 0\n3 0 1 2\n";
    let mesh = &import(&[("a.ply", file.as_bytes())]).unwrap().meshes[0];
    assert!((mesh.origin + mesh.positions[1].as_dvec3()).distance(dvec3(5_000_000.002, 0.0, 0.0)) < 1e-8);
    assert_eq!(mesh.uvs[0][0], vec2(0.0, 0.75));
}

#[test]
fn a_bad_ply_names_the_cause() {
    let cases = [
        ("1 1 0 9", "1 one 0 9", "line 17: \"one\" is not a number"),
        ("1 1 0 9", "1 nan 0 9", "mesh \"a\": vertex 2"),
        ("1 1 0 9", "1 1e38 0 9", "mesh \"a\": vertex 2"),
        ("3 3 2 1", "3 3 4 1", "triangle 2 uses vertices [3, 4, 1], but there are only 4"),
        ("3 3 2 1", "3 3 -1 1", "triangle 2"),
        ("face 2", "face 99999999999999", "truncated"),
        ("face 2", "face 0", "no triangles"),
        ("float y", "half y", "line 6 of the header"),
        ("ply\n", "solid\n", "not a PLY file"),
    ];
    for (from, to, cause) in cases {
        assert_refused(import(&[("a.ply", ascii_ply().replace(from, to).as_bytes())]), cause);
    }
    let file = binary_ply(false);
    (3..file.len()).for_each(|length| assert_refused(import(&[("a.ply", &file[..length])]), "truncated"));
    assert_refused(import(&[("a.txt", &file)]), "not a model format");
}

/// Two nodes deep, with a strip and a list over the same interleaved vertices.
fn gltf() -> (Value, Vec<u8>) {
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

fn glb((document, binary): (Value, Vec<u8>)) -> Vec<u8> {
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

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_mutated_file_is_refused_or_valid(kind in 0..3usize, edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let (name, mut file) = [("a.ply", ascii_ply().into_bytes()), ("a.ply", binary_ply(true)), ("a.glb", glb(gltf()))][kind].clone();
        for (place, byte) in edits {
            // A digit for a digit keeps the syntax, and so reaches the checks behind it.
            let at = place.index(file.len());
            file[at] = if file[at].is_ascii_digit() { b'0' + byte % 10 } else { byte };
        }
        for mesh in import(&[(name, &file)]).iter().flat_map(|model| &model.meshes) {
            prop_assert!(mesh.positions.iter().all(|position| position.is_finite()));
            prop_assert!(mesh.triangles.as_flattened().iter().all(|&vertex| (vertex as usize) < mesh.positions.len()));
        }
    }
}
