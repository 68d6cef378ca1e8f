//! Instances, morph targets and skins.

use clastic_geometry::Node;
use glam::{DVec3, Mat4, Vec3, dvec3, vec3};
use serde_json::json;

use crate::gltf::Builder;
use crate::*;

/// Every vertex that the model shows, in the model's space.
#[track_caller]
fn assert_shows(model: &ModelData, expected: &[[f64; 3]]) {
    let shown: Vec<DVec3> = Node::flatten(&model.nodes)
        .flat_map(|(mesh, place)| {
            let mesh = &model.meshes[mesh];
            mesh.positions.iter().map(move |position| place.transform_point3(mesh.origin + position.as_dvec3()))
        })
        .collect();
    let near = shown.iter().zip(expected).all(|(shown, &expected)| shown.abs_diff_eq(expected.into(), 1e-5));
    assert!(near && shown.len() == expected.len(), "{shown:?}");
}

const QUARTER_TURN_ABOUT_Z: [f32; 4] = [0.0, 0.0, std::f32::consts::FRAC_1_SQRT_2, std::f32::consts::FRAC_1_SQRT_2];

pub fn instanced() -> Builder {
    let mut file = Builder::new();
    let attributes = json!({
        "TRANSLATION": file.floats(&[[0.0; 3], [0.0, 0.0, 1.0]]),
        "ROTATION": file.floats(&[[0.0, 0.0, 0.0, 1.0], QUARTER_TURN_ABOUT_Z]),
        "SCALE": file.floats(&[[1.0; 3], [3.0, 1.0, 1.0]]),
    });
    file.json["nodes"][0] = json!({ "mesh": 0, "scale": [1, 1, 10], "extensions": { "EXT_mesh_gpu_instancing": { "attributes": attributes } } });
    file
}

#[test]
fn instances_share_a_mesh_and_lie_within_their_node() {
    let model = instanced().import().unwrap();
    assert_eq!(model.meshes.len(), 1);
    let (first, second) =
        ([[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], [[0.0, 0.0, 10.0], [0.0, 3.0, 10.0], [-1.0, 0.0, 10.0]]);
    assert_shows(&model, &[first, second].concat());
}

pub fn morphed() -> Builder {
    let mut file = Builder::new();
    file.attribute("NORMAL", &[[0.0, 0.0, 1.0]; 3]);
    file.attribute("TANGENT", &[[1.0, 0.0, 0.0, -1.0]; 3]);
    let (up, out) = (file.floats(&[[0.0, 2.0, 0.0]; 3]), file.floats(&[[0.0, 0.0, 4.0]; 3]));
    file.primitive()["targets"] = json!([{ "POSITION": up, "TANGENT": up }, { "POSITION": out }]);
    file.json["meshes"][0]["weights"] = json!([0.5, 0.25]);
    file.push("nodes", json!({ "mesh": 0, "weights": [0, 1] }));
    file
}

#[test]
fn morph_targets_take_the_weights_of_the_node_or_else_of_the_mesh() {
    let model = morphed().import().unwrap();
    let (first, second) =
        ([[0.0, 1.0, 1.0], [1.0, 1.0, 1.0], [0.0, 2.0, 1.0]], [[0.0, 0.0, 4.0], [1.0, 0.0, 4.0], [0.0, 1.0, 4.0]]);
    assert_shows(&model, &[first, second].concat());
    assert_eq!(model.meshes[0].tangents[0].to_array(), [1.0, 1.0, 0.0, -1.0]);
}

/// One joint stays at the origin. Its child, bound at X, has made a quarter turn. The whole stands far away.
pub fn skinned() -> Builder {
    let mut file = Builder::new();
    let joints = file.view(&[0, 1, 9, 9].repeat(3));
    file.primitive()["attributes"]["JOINTS_0"] = file.accessor(Some(joints), 5121, 3, "VEC4").into();
    file.attribute("WEIGHTS_0", &[[0.0, 1.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0], [0.25, 0.25, 0.0, 0.0]]);
    file.attribute("NORMAL", &[[1.0, 0.0, 0.0]; 3]);
    let binds = file.floats(&[Mat4::IDENTITY, Mat4::from_translation(Vec3::NEG_X)].map(|bind| bind.to_cols_array()));
    file.json["skins"] = json!([{ "joints": [1, 2], "inverseBindMatrices": binds }]);
    file.json["nodes"] = json!([
        { "mesh": 0, "skin": 0, "translation": [55, 55, 55] },
        { "children": [2], "translation": [0, 0, 1e8] },
        { "translation": [1, 0, 0], "rotation": QUARTER_TURN_ABOUT_Z },
    ]);
    file
}

#[test]
fn a_skinned_mesh_follows_its_joints_and_not_its_node() {
    let model = skinned().import().unwrap();
    assert_shows(&model, &[[1.0, -1.0, 1e8], [1.0, 0.0, 1e8], [0.0, 0.0, 1e8]]);
    assert!(model.meshes[0].normals[0].abs_diff_eq(vec3(0.0, 1.0, 0.0), 1e-6));
    assert_eq!(model.meshes[0].origin, dvec3(0.0, 0.0, 1e8));

    let mut file = skinned();
    file.json["skins"][0]["joints"] = json!([1]);
    assert_refused(file.import(), "a joint that its skin does not have");
}
