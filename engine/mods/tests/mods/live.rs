//! Changes to the files while the content is watched.

use std::fs;
use std::io::Write;
use std::sync::Arc;

use clastic_mods::Show;

use crate::rig::*;

fn has_error(snapshot: &Snapshot) -> bool {
    snapshot.problems.iter().any(|problem| problem.is_error())
}

#[test]
fn a_folder_comes_changes_and_goes() {
    let rig = Rig::new();
    fs::remove_dir(rig.path("")).unwrap();
    let live = rig.start(Show::World, true);
    settled(&live, |world| world.catalog.mods.is_empty());
    rig.write("m/b.ply", rock(1));
    assert_eq!(copies(&settled(&live, |world| triangles(world, "m:b") == Some(12)), "m:b").len(), 1);

    // As editors save: a new file is renamed over the old one.
    rig.write("m/.b.tmp", rock(2));
    fs::rename(rig.path("m/.b.tmp"), rig.path("m/b.ply")).unwrap();
    let before = settled(&live, |world| triangles(world, "m:b") == Some(48));
    rig.write("m/a.ply", rock(3));
    let after = settled(&live, |world| triangles(world, "m:a") == Some(108));
    assert_eq!(copies(&before, "m:b"), copies(&after, "m:b"), "a newcomer moves nothing in the gallery");
    assert!(Arc::ptr_eq(&before.models[&id("m:b")], &after.models[&id("m:b")]));

    fs::remove_file(rig.path("m/b.ply")).unwrap();
    settled(&live, |world| world.models.len() == 1);
    fs::rename(rig.path("m"), rig.path("renamed")).unwrap();
    settled(&live, |world| triangles(world, "renamed:a") == Some(108) && world.models.len() == 1);
    rig.write("renamed/a.ply", rock(4));
    settled(&live, |world| triangles(world, "renamed:a") == Some(192));
    fs::remove_dir_all(rig.path("")).unwrap();
    settled(&live, |world| world.batches.is_empty() && world.catalog.mods.is_empty());
    rig.write("again/a.ply", rock(1));
    settled(&live, |world| world.batches.len() == 1);
}

#[test]
fn side_files_and_settings_reload_their_model() {
    let rig = Rig::new();
    rig.write("m/models/t.gltf", gltf("t.bin", Some("../Textures/Skin.PNG"))).write("m/models/t.bin", triangle(1.0));
    let live = rig.start(Show::World, true);
    let width = |world: &Snapshot| world.models.get(&id("m:models/t")).map(|asset| asset.bounds[1].x.round());
    let side = |world: &Snapshot| world.models[&id("m:models/t")].model.textures[0].size[0];
    assert_says(&settled(&live, |world| width(world) == Some(1.0)).problems, &["models/t.gltf", "Skin.PNG"]);

    rig.write("m/textures/skin.png", png(8));
    assert!(settled(&live, |world| side(world) == 8).problems.is_empty());
    rig.write("m/models/t.bin", triangle(3.0));
    settled(&live, |world| width(world) == Some(3.0));
    rig.write("m/models/t.toml", "scale = 2");
    settled(&live, |world| width(world) == Some(6.0));

    rig.write("m/textures/skin.png", &png(16)[..40]);
    assert_eq!(side(&settled(&live, has_error)), 8, "half a texture keeps the last good version");
    rig.write("m/textures/skin.png", png(16));
    assert!(settled(&live, |world| side(world) == 16).problems.is_empty());
    fs::remove_file(rig.path("m/textures/skin.png")).unwrap();
    assert!(!has_error(&settled(&live, |world| side(world) != 16 && world.problems.len() == 1)));
}

#[test]
fn a_broken_save_of_anything_keeps_the_last_good_version() {
    let rig = Rig::new();
    let files: [(&str, &[u8]); 5] = [
        ("m/a.ply", &rock(2)),
        ("m/a.toml", b"scale = 2.5"),
        ("m/mod.toml", b"id = 'mine'"),
        ("m/scene.toml", b"[[place]]\nasset = ['a', 'z:b']"),
        ("z.zip", &zip(&[("b.ply", &rock(3))])),
    ];
    files.iter().for_each(|(name, bytes)| _ = rig.write(name, bytes));
    let live = rig.start(Show::World, true);
    let good = settled(&live, |_| true);
    let unchanged = |world: &Snapshot| {
        assert!(
            world.batches.len() == 2
                && world.batches.iter().zip(&good.batches).all(|(a, b)| Arc::ptr_eq(&a.copies, &b.copies))
        );
        assert!(world.models.iter().all(|(id, asset)| Arc::ptr_eq(asset, &good.models[id])));
        true
    };
    for (name, bytes) in files {
        rig.write(name, &bytes[..bytes.len() * 2 / 3]);
        assert_says(
            &settled(&live, |world| unchanged(world) && has_error(world)).problems,
            &[name.trim_start_matches("m/")],
        );
        rig.write(name, bytes);
        settled(&live, |world| unchanged(world) && !has_error(world));
    }
}

#[test]
fn a_scene_edit_replaces_only_what_it_changes() {
    let rig = Rig::new();
    let scene = |x: u32| format!("[[place]]\nasset = 'a'\n[[place]]\nasset = 'b'\nat = [{x}, 0, 0]");
    rig.write("m/a.ply", rock(1)).write("m/b.ply", rock(1)).write("m/scene.toml", scene(1));
    let live = rig.start(Show::World, true);
    let before = settled(&live, |_| true);
    rig.write("m/scene.toml", scene(2));
    let after = settled(&live, |world| copies(world, "m:b")[0].translation.x == 2.0);
    assert!(Arc::ptr_eq(&before.batches[0].copies, &after.batches[0].copies));
    fs::remove_file(rig.path("m/scene.toml")).unwrap();
    settled(&live, |world| copies(world, "m:a")[0].translation != glam::DVec3::ZERO);
}

#[test]
fn a_model_that_is_still_being_copied_has_a_stand_in() {
    let rig = Rig::new();
    let live = rig.write("m/old.ply", rock(1)).start(Show::World, true);
    settled(&live, |_| true);
    let (bytes, mut file) = (rock(8), fs::File::create(rig.path("m/new.ply")).unwrap());
    file.write_all(&bytes[..1000]).unwrap();
    let copying = until(&live, |world| !world.pending.is_empty());
    assert!(copying.pending[0].name == "m:new" && matches!(copying.stand_ins[..], [stand_in] if !stand_in.failed));
    file.write_all(&bytes[1000..]).unwrap();
    drop(file);
    assert!(settled(&live, |world| triangles(world, "m:new") == Some(768)).stand_ins.is_empty());

    rig.write("m/bad.ply", "not a model");
    assert!(matches!(settled(&live, has_error).stand_ins[..], [stand_in] if stand_in.failed));
}

#[test]
fn a_zip_is_replaced_and_an_override_is_removed() {
    let rig = Rig::new();
    let live = rig.write("m/a.ply", rock(1)).start(Show::World, true);
    settled(&live, |_| true);
    for quads in [2, 3] {
        rig.write("z.zip", zip(&[("overrides/m/a.ply", &rock(quads))]));
        settled(&live, |world| triangles(world, "m:a").unwrap() == u64::from(12 * quads * quads));
    }
    fs::remove_file(rig.path("z.zip")).unwrap();
    settled(&live, |world| triangles(world, "m:a").unwrap() == 12);
}

#[cfg(unix)]
#[test]
fn a_mod_that_the_player_links_in_is_watched() {
    let rig = Rig::new();
    std::os::unix::fs::symlink(rig.write("../work/a.ply", rock(1)).path("../work"), rig.path("linked")).unwrap();
    let live = rig.start(Show::World, true);
    for quads in [2, 3] {
        rig.write("../work/a.ply", rock(quads));
        settled(&live, |world| triangles(world, "linked:a") == Some(u64::from(12 * quads * quads)));
    }
}

#[test]
fn half_of_a_text_model_keeps_the_last_good_version() {
    let obj = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nv 2 2 1\nf 1 2 3\nf 2 4 3\nf 3 4 5\n";
    let facet = "facet\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendfacet\n";
    let stl = format!("solid\n{}endsolid\n", facet.repeat(3));
    for (name, whole, cut) in [("m/a.obj", obj, 9), ("m/a.stl", &stl, facet.len() + 9)] {
        let rig = Rig::new();
        let live = rig.write(name, whole).start(Show::World, true);
        settled(&live, |_| true);
        rig.write(name, &whole[..whole.len() - cut]);
        let world = settled(&live, |world| !world.problems.is_empty());
        assert_says(&world.problems, &["last good version", "truncated"]);
        assert_eq!(triangles(&world, "m:a"), Some(3));
        // Some exporters write no last line break.
        rig.write(name, whole.trim_end());
        settled(&live, |world| world.problems.is_empty());
    }
}

#[test]
fn a_model_is_baked_again_when_the_cache_is_deleted_under_it() {
    let rig = Rig::new();
    let live = rig.write("m/a.ply", rock(48)).start(Show::World, true);
    let before = settled(&live, |_| true).models[&id("m:a")].clone();
    fs::remove_dir_all(rig.path("../cache")).unwrap();
    let after = settled(&live, |world| !Arc::ptr_eq(&world.models[&id("m:a")], &before));
    after.models[&id("m:a")].model.verify().unwrap();
}

#[test]
fn a_shipped_model_reads_its_pages_from_where_its_folder_has_moved() {
    let rig = Rig::new();
    let baked = rig.write("m/a.ply", rock(48)).world().models[&id("m:a")].model.file().unwrap().to_owned();
    rig.write("one/mod.toml", "id = 'shipped'").write("one/a.clastic", fs::read(baked).unwrap());
    let live = rig.start(Show::World, true);
    settled(&live, |_| true);
    fs::rename(rig.path("one"), rig.path("two")).unwrap();
    let has_moved = |world: &Snapshot| world.catalog.mods.iter().any(|each| each.path().unwrap().ends_with("two"));
    settled(&live, has_moved).models[&id("shipped:a")].model.verify().unwrap();
}
