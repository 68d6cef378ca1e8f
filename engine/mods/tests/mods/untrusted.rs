//! Mods that reach too far or ask for too much.

use std::io::{Cursor, Write};

use clastic_mods::limits;
use zip::write::SimpleFileOptions;

use crate::rig::*;

#[test]
fn no_path_reaches_outside_the_mod() {
    let rig = Rig::new();
    rig.write("other/t.bin", triangle(1.0)).write("other/skin.png", png(8)).write("other/rock.ply", rock(1));
    rig.write("m/t.bin", triangle(1.0)).write("m/mod.toml", "");
    let absolute = rig.path("other/t.bin").display().to_string();
    let uris = [
        "../other/t.bin",
        "..\\other\\t.bin",
        "%2e%2e/other/t.bin",
        "x/../../other/t.bin",
        &absolute,
        &format!("file://{absolute}"),
    ];
    for (index, uri) in uris.iter().enumerate() {
        // Another name than that of the mod's own buffer, on which an importer may fall back.
        let model = gltf(&uri.replace("t.bin", "u.bin"), None);
        rig.write("other/u.bin", triangle(1.0)).write(&format!("m/{index}.gltf"), &model);
        rig.write(&format!("z{index}.zip"), zip(&[("a.gltf", model.as_bytes())]));
    }
    rig.write("m/textured.gltf", gltf("t.bin", Some("../other/skin.png")));
    rig.write("m/scene.toml", "[[place]]\nasset = '../other/rock'");

    let world = rig.world();
    assert_eq!(world.models.keys().map(|id| id.as_str()).collect::<Vec<_>>(), ["m:textured", "other:rock"]);
    assert_ne!(world.models[&id("m:textured")].model.textures[0].size, [8, 8]);
    assert_says(&world.problems, &["mod m, 0.gltf", "leads out of the mod"]);
    assert_says(&world.problems, &["scene.toml, line 2", "not a model of a mod"]);
    assert_eq!(world.problems.iter().filter(|problem| problem.is_error()).count(), 2 * uris.len() + 1);
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_within_the_mod() {
    let rig = Rig::new();
    rig.write("../secret/a.ply", rock(1)).write("m/real.ply", rock(2));
    for (link, target) in
        [("out.ply", "../../secret/a.ply"), ("folder", "../../secret"), ("loop", "."), ("in.ply", "real.ply")]
    {
        std::os::unix::fs::symlink(target, rig.path("m").join(link)).unwrap();
    }
    let _socket = std::os::unix::net::UnixListener::bind(rig.path("m/special.ply")).unwrap();
    let mut linking = zip::ZipWriter::new(Cursor::new(Vec::new()));
    linking.add_symlink("a.ply", "../secret/a.ply", SimpleFileOptions::default()).unwrap();
    let world = rig.write("z.zip", linking.finish().unwrap().into_inner()).world();

    assert_eq!(world.models.keys().map(|id| id.as_str()).collect::<Vec<_>>(), ["m:in", "m:real"]);
    for words in
        [["out.ply", "leads out"], ["folder", "leads out"], ["special.ply", "not an ordinary"], ["mod z", "a link"]]
    {
        assert_says(&world.problems, &words);
    }
}

#[test]
fn a_zip_with_an_entry_that_leads_out_is_disabled() {
    for name in ["../a.ply", "x/../../a.ply", "..\\a.ply", "/a.ply", "C:\\a.ply"] {
        let catalog = Rig::new().write("z.zip", zip(&[("b.ply", &rock(1)), (name, &rock(1))])).check();
        assert_says(catalog.all_problems(), &["disabled", name, "leads out"]);
    }
}

#[test]
fn a_zip_unpacks_to_no_more_than_it_states_and_states_no_more_than_the_limit() {
    let with_stated_size = |size: u32| {
        let mut bytes = zip(&[("a.ply", &vec![0; 1 << 20])]);
        for (signature, offset) in [(b"PK\x03\x04", 22), (b"PK\x01\x02", 24)] {
            let at = bytes.windows(4).position(|window| window == signature).unwrap() + offset;
            bytes[at..at + 4].copy_from_slice(&size.to_le_bytes());
        }
        Rig::new().write("z.zip", bytes).check()
    };
    assert_says(with_stated_size(3 << 30).all_problems(), &["disabled", "256 MiB at most"]);
    assert_says(with_stated_size(100).all_problems(), &["a.ply", "the zip cannot be read"]);
}

#[test]
fn what_is_beyond_a_limit_is_refused_before_it_is_read_or_made() {
    let rig = Rig::new();
    rig.write("m/a.ply", rock(1)).write(&format!("m/{}deep.ply", "d/".repeat(limits::FOLDER_DEPTH + 1)), rock(1));
    rig.write("m/grid.scene.toml", "[[place]]\nasset = 'a'\ngrid = { count = [6e7, 6e7, 6e7], spacing = 1 }");
    rig.write("m/nested.scene.toml", format!("place = {}", "[".repeat(100_000)));
    rig.write("m/lights.scene.toml", "[[light]]\nat = [0, 0, 0]\n".repeat(limits::LIGHTS + 1));
    // Sparse, where the file system allows.
    let mut files = vec![("m/long.scene.toml", limits::TEXT_BYTES + 1)];
    files.extend(cfg!(unix).then_some(("m/huge.ply", limits::MODEL_BYTES + 1)));
    for &(name, bytes) in &files {
        let mut file = std::fs::File::create(rig.path(name)).unwrap();
        file.write_all(b"ply\n").and_then(|()| file.set_len(bytes)).unwrap();
    }
    let world = rig.world();
    let expected = [
        ["d/d/", "folders deep"],
        ["grid.scene", "8000000 copies"],
        ["nested.scene", "line 1"],
        ["lights.scene", "1024 lights"],
    ];
    expected.iter().for_each(|words| assert_says(&world.problems, words));
    files.iter().for_each(|(name, _)| assert_says(&world.problems, &[&name[2..], "iB; split"]));
    assert_eq!(world.batches.len(), 1);
}

#[test]
fn a_model_of_many_parts_counts_each_against_the_worlds_limit() {
    let mut model: serde_json::Value = serde_json::from_str(&gltf("t.bin", None)).unwrap();
    model["nodes"] = vec![serde_json::json!({ "mesh": 0 }); 1000].into();
    model["scenes"][0]["nodes"] = (0..1000).collect();
    let rig = Rig::new();
    rig.write("m/many.gltf", model.to_string()).write("m/t.bin", triangle(1.0));
    let world =
        rig.write("m/scene.toml", "[[place]]\nasset = 'many'\ngrid = { count = [100, 100], spacing = 1 }").world();
    assert_says(&world.problems, &["scene.toml", "`m:many` is left out"]);
    assert!(world.batches.is_empty());
}
