//! Damaged manifests, scenes, settings and zips give messages, and never harm another mod.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::rig::*;

const MANIFEST: &str =
    "id = 'm'\nversion = '1.2.3'\nafter = ['good']\n[dependencies]\ngood = '>=0, <2'\n[conflicts]\nx = '*'\n";
const SETTINGS: &str = "scale = 0.5\nup = 'z'\norigin = 'bottom'\n[bake]\ngroup_size = 8\nposition_step = 0.01\n";
const SCENE: &str = "[camera]\nat = [0, 2, 5]\nlook_at = [0, 0, 0]\non_ground = true\n\
    [sun]\ndirection = [1, 2, 0]\ncolor = '#ffeedd'\nbrightness = 1.5\n\
    [[light]]\nat = [0, 3, 0]\nbeam = [20, 40]\nrange = 9\n\
    [[place]]\nasset = 'a'\nscale = 9\nis_ground = true\ngrid = { count = [2, 2], spacing = 3 }\n\
    [[place]]\nasset = ['a', 'good:b']\nturn = [1, 2, 3]\non_ground = true\n\
    scatter = { count = 9, radius = 5, sizes = [1, 2], tilt = 9, stretch = 0.5, seed = 4 }\n";

/// Replaces short runs of `original`.
fn mutations(original: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    let words = ["", "0", "-1", "nan", "inf", "1e30", "1e-300", "é", "..", ":", "[", "'", "\n", "\\", "\0"];
    let insert = prop_oneof![select(words.to_vec()).prop_map(Vec::from), prop::collection::vec(any::<u8>(), 1..5)];
    prop::collection::vec((any::<Index>(), any::<bool>(), 0..4usize, insert), 1..3).prop_map(move |edits| {
        let mut bytes = original.clone();
        for (place, on_a_digit, length, insert) in edits {
            // Changing a number often leaves a file that parses, and so reaches further.
            let digits: Vec<usize> = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
            let (at, length) = if on_a_digit { (*place.get(&digits), 1) } else { (place.index(bytes.len()), length) };
            bytes.splice(at..(at + length).min(bytes.len()), insert);
        }
        bytes
    })
}

fn mutated_file() -> impl Strategy<Value = (&'static str, Vec<u8>)> {
    let named = |name: &'static str, bytes: Vec<u8>| mutations(bytes).prop_map(move |bytes| (name, bytes));
    let archive = zip(&[("z/mod.toml", b"version = '1'"), ("z/deep/c.ply", &rock(1))]);
    prop_oneof![
        1 => named("m/mod.toml", MANIFEST.into()),
        1 => named("m/a.toml", SETTINGS.into()),
        3 => named("m/scene.toml", SCENE.into()),
        2 => named("z.zip", archive),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 400, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_mutated_file_gives_a_usable_world((name, bytes) in mutated_file()) {
        let mut rig = Rig::new();
        rig.loader.cache = None;
        rig.write("good/b.ply", rock(2)).write("m/a.ply", rock(1)).write("m/scene.toml", SCENE);
        let world = rig.write(name, bytes).world();
        prop_assert_eq!(triangles(&world, "good:b"), Some(48));
        for problem in &world.problems {
            prop_assert!(problem.mod_id.as_deref().is_some_and(|id| id != "good") && !problem.message.contains("internal error"), "{problem}");
        }
        let mut copies = world.batches.iter().flat_map(|batch| batch.copies.iter());
        prop_assert!(copies.all(|copy| copy.translation.is_finite() && copy.scale.is_finite() && copy.rotation.is_normalized()));
        prop_assert!(world.start.is_none_or(|start| start.eye.is_finite() && start.target.is_finite()));
        prop_assert!(world.sun.and_then(|sun| sun.direction).is_none_or(|direction| direction.is_normalized()));
        prop_assert!(world.lights.iter().all(|light| light.color.is_finite() && light.range > 0.0));
    }
}
