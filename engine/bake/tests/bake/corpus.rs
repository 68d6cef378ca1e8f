//! Real models and public conformance files.

use clastic_geometry::Node;
use clastic_import::{SourceFiles, SourceModel};
use clastic_testkit::{Soup, corpus};

use crate::{assert_true_error, bake};

fn import(path: &std::path::Path) -> Option<SourceModel> {
    match SourceFiles::read(path).and_then(SourceFiles::import) {
        Ok(model) => Some(model),
        Err(error) => {
            let message = error.to_string();
            assert!(message.contains("has no triangles"), "{}: {message}", path.display());
            None
        }
    }
}

#[test]
#[ignore = "needs CLASTIC_CORPUS"]
fn real_models_bake_with_a_true_error() {
    let models: Vec<_> = corpus("models", &["gltf", "glb", "ply"]).iter().filter_map(|path| import(path)).collect();
    assert!(models.len() >= 7);
    for data in models.into_iter().map(SourceModel::into_data) {
        let soup = Soup::placed(Node::flatten(&data.nodes).map(|(mesh, place)| (&data.meshes[mesh], place)));
        let model = bake(data);
        for mesh in &model.meshes {
            assert!(mesh.root_triangles() <= 128, "{}: {} {:?}", mesh.name, mesh.root_triangles(), mesh.stalls);
        }
        assert_true_error(&soup, &model);
    }
}

#[test]
#[ignore = "needs CLASTIC_CORPUS"]
fn conformance_files_keep_their_area_or_say_why_they_cannot() {
    let mut baked = 0;
    for path in corpus("formats", SourceFiles::EXTENSIONS) {
        let Some(data) = import(&path).map(SourceModel::into_data) else { continue };
        let area = Soup::placed(Node::flatten(&data.nodes).map(|(mesh, place)| (&data.meshes[mesh], place))).area();
        let leaves = bake(data).export(clastic_geometry::Detail::Error(0.0)).unwrap();
        assert!((Soup::of_cut(&leaves.mesh).area() / area - 1.0).abs() < 0.01, "{}", path.display());
        baked += 1;
    }
    assert!(baked >= 80, "{baked}");
}
