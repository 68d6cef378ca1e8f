//! What each setting promises.

use std::collections::BTreeSet;

use clastic_bake::{BakeError, Settings};
use clastic_geometry::{Detail, Model};
use clastic_import::SourceModel;
use clastic_testkit::{Soup, shapes};
use glam::{Vec2, vec3};

use crate::{bake, bake_with, cuts};

#[test]
fn tiles_with_locked_borders_meet_to_the_bit_at_any_two_levels() {
    let settings = Settings { lock_borders: true, position_step: Some(1e-4), ..Settings::default() };
    let mut borders = BTreeSet::new();
    for corner in [Vec2::ZERO, Vec2::X] {
        let cuts = cuts(&bake_with(shapes::terrain(64, 1, corner), &settings));
        assert!(cuts.len() >= 3);
        for cut in cuts {
            let shared =
                Soup::of_cut(&cut.mesh).open_edges().into_iter().filter(|edge| edge.iter().all(|end| end.x == 1.0));
            borders
                .insert(shared.map(|edge| edge.map(|end| end.to_array().map(f64::to_bits))).collect::<BTreeSet<_>>());
        }
    }
    assert_eq!(borders.iter().map(BTreeSet::len).collect::<Vec<_>>(), [64]);
}

#[test]
fn no_level_passes_the_cap_on_error_and_the_stall_is_counted() {
    let model = bake_with(shapes::rock(40, 1), &Settings { max_error: Some(0.01), ..Settings::default() });
    let roots = model.export(Detail::Triangles(0)).unwrap();
    assert!(
        roots.error <= 0.01 && roots.mesh.triangles.len() < 12_000,
        "{} at {}",
        roots.mesh.triangles.len(),
        roots.error
    );
    assert!(model.meshes[0].stalls.error_cap > 0);
}

#[test]
fn with_no_weights_the_visual_error_is_the_geometric_one() {
    let equal = |model: Model| model.meshes[0].groups.iter().all(|group| group.visual_error == group.geometric_error);
    assert!(equal(bake_with(
        shapes::rock(24, 1),
        &Settings { normal_weight: 0.0, uv_weight: 0.0, color_weight: 0.0, ..Settings::default() }
    )));
    assert!(!equal(bake(shapes::rock(24, 1))));
}

#[test]
fn precision_and_group_size_are_as_asked() {
    let mut source = shapes::rock(40, 1);
    let normal = vec3(0.123, 0.456, -0.789).normalize();
    source.normals = vec![normal; source.positions.len()];
    let model = bake_with(
        source,
        &Settings { position_step: Some(1e-5), normal_bits: 16, group_size: 6, ..Settings::default() },
    );
    let leaves = model.export(Detail::Error(0.0)).unwrap();
    assert!(leaves.error < 1e-5 && leaves.mesh.attributes[0].normal.distance(normal) < 1e-4);
    assert!(model.meshes[0].groups.iter().all(|group| group.clusters.len() <= 8));
}

#[test]
fn a_setting_out_of_range_is_named() {
    let cases = [
        (Settings { group_size: 200, ..Settings::default() }, "group size"),
        (Settings { uv_weight: f32::NAN, ..Settings::default() }, "weights"),
        (Settings { position_step: Some(1e-12), ..Settings::default() }, "position step of at least"),
    ];
    for (settings, text) in cases {
        let result =
            clastic_bake::bake(SourceModel::new(shapes::rock(2, 1).into()).unwrap(), &settings, &Default::default());
        assert!(matches!(&result, Err(BakeError::Settings(message)) if message.contains(text)), "{text}");
    }
}
