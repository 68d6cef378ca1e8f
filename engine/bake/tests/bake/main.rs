//! The builder and the file format, on generated meshes.

mod corpus;
mod file;
mod hierarchy;
mod pitfalls;
mod settings;
mod tangents;
mod textures;

use clastic_bake::Settings;
use clastic_geometry::{Detail, Export, Model};
use clastic_import::{ModelData, SourceModel};
use clastic_jobs::Progress;
use clastic_testkit::Soup;
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 8, ..Config::default() }
}

fn bake_with(data: impl Into<ModelData>, settings: &Settings) -> Model {
    clastic_bake::bake(SourceModel::new(data.into()).unwrap(), settings, &Progress::default()).unwrap()
}

fn bake(data: impl Into<ModelData>) -> Model {
    bake_with(data, &Settings::default())
}

/// Cuts from the leaves to the roots, each with at most a third of the triangles of the one before.
fn cuts(model: &Model) -> Vec<Export> {
    let mut cuts = vec![model.export(Detail::Error(0.0)).unwrap()];
    loop {
        let count = cuts[cuts.len() - 1].mesh.triangles.len();
        let next = model.export(Detail::Triangles(count as u64 / 3)).unwrap();
        if next.mesh.triangles.len() == count {
            return cuts;
        }
        cuts.push(next);
    }
}

/// The stated error of every cut covers its measured distance, and no cut opens a closed source.
fn assert_true_error(source: &Soup, model: &Model) {
    let closed = source.open_edges().is_empty();
    for Export { mesh, error } in cuts(model) {
        let (cut, count) = (Soup::of_cut(&mesh), mesh.triangles.len());
        let distances = source.distances(&cut, 5000);
        let (p999, max) = (distances[distances.len() * 999 / 1000], distances[distances.len() - 1]);
        assert!(
            p999 <= error + 1e-9 && max <= 1.5 * error + 1e-9,
            "{count} triangles: stated {error}, p999 {p999}, max {max}"
        );
        assert!(!closed || cut.open_edges().is_empty(), "{count} triangles have open edges");
    }
}
