//! Real models and public conformance files.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::*;

#[test]
#[ignore = "needs CLASTIC_CORPUS"]
fn every_sample_has_its_listed_triangles_and_images_that_decode() {
    let root = PathBuf::from(std::env::var_os("CLASTIC_CORPUS").unwrap());
    let list = std::fs::read_to_string(root.join("CREDITS.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = list.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    assert!(rows.len() > 90);
    for row in rows {
        // The list counts every scene, and only the default one is read.
        let (path, listed) = (row[0], if row[0].contains("MultipleScenes") { 2 } else { row[1].parse().unwrap() });
        let model =
            SourceFiles::read(&root.join(path)).and_then(SourceFiles::import).map_err(|error| error.to_string());
        if listed == 0 {
            assert_refused(model.map(|model| model.into_data()), "has no triangles");
            continue;
        }
        let model = model.unwrap_or_else(|error| panic!("{path}: {error}")).into_data();
        // A mesh in several poses is listed once.
        let distinct: BTreeMap<_, _> = model.meshes.iter().map(|mesh| (&mesh.name, mesh.triangles.len())).collect();
        let counts = [distinct.values().sum(), model.meshes.iter().map(|mesh| mesh.triangles.len()).sum::<usize>()];
        assert!(counts.contains(&listed), "{path}: {counts:?} triangles, not {listed}");
        model.images.iter().for_each(|image| assert!(image.decode().is_ok(), "{path}: {}", image.name));
        assert!(model.warnings.iter().all(|warning| warning.contains("ignored")), "{path}: {:?}", model.warnings);
        println!("{path} {:?}", model.warnings);
    }
}
