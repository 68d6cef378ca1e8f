//! Discovery, manifests, load order and overrides.

use std::sync::Arc;

use clastic_mods::{BuiltIn, Show};

use crate::rig::*;

#[test]
fn folders_zips_and_loose_files_need_no_manifest() {
    let rig = Rig::new();
    rig.write("My Scans/Big Rocks/Café.PLY", rock(1)).write("bare.ply", rock(2));
    rig.write("flat.zip", zip(&[("a.ply", &rock(3)), ("__MACOSX/._a.ply", b"junk")]));
    rig.write("Wrapped.ZIP", zip(&[("wrapped\\deep\\b.ply", &rock(4))]));
    rig.write("download-1.2.zip", zip(&[("x/mod.toml", b"id = 'named'"), ("x/c.ply", &rock(5))]));
    rig.write("unpacked/unpacked/mod.toml", "version = '2.1'").write("unpacked/unpacked/d.ply", rock(6));
    let world = rig.world();
    let found: Vec<_> = world.models.iter().map(|(id, asset)| (id.as_str(), asset.prepared)).collect();
    let expected = [
        ("flat:a", 108),
        ("loose:bare", 48),
        ("my_scans:big rocks/café", 12),
        ("named:c", 300),
        ("unpacked:d", 432),
        ("wrapped:deep/b", 192),
    ];
    assert_eq!((&found[..], &world.problems[..]), (&expected[..], &[][..]));
}

#[test]
fn the_load_order_follows_the_manifests_and_then_the_ids() {
    let mut rig = Rig::new();
    rig.library.built_in.push(BuiltIn { name: "game", files: &[("mod.toml", b"version = '1.4.0'")] });
    rig.write("a/mod.toml", "[dependencies]\nd = '>=1.2, <2'\ngame = '1'");
    rig.write("b/mod.toml", "[optional_dependencies]\ne = '*'\nabsent = '3'");
    rig.write("c/mod.toml", "after = ['absent']").write("d/mod.toml", "version = '1.5'");
    rig.write("e/mod.toml", "version = '0.1.0-beta'").write("f/mod.toml", "before = 'C'");
    let catalog = rig.check();
    assert_eq!((enabled(&catalog), catalog.all_problems().count()), (vec!["game", "d", "a", "e", "b", "f", "c"], 0));
}

#[test]
fn a_broken_mod_disables_itself_and_its_dependants_only() {
    let rig = Rig::new();
    let mods: [(&str, &str, &[&str]); 11] = [
        ("listed", "dependencies = ['good']", &["line 1", "[heading]"]),
        ("typo", "id = 'typo'\n\nverison = '1'", &["mod.toml, line 3", "did you mean `version`?"]),
        ("child", "dependencies.typo = '*'", &["needs typo, which is disabled"]),
        ("grandchild", "dependencies.child = '*'", &["needs child, which is disabled"]),
        ("lonely", "dependencies.godo = '*'", &["not installed", "did you mean `good`?"]),
        ("picky", "dependencies.good = '2'", &["needs good ^2", "version 1.0.0"]),
        ("choosy", "optional_dependencies.good = '<1'", &["needs good <1"]),
        ("hen", "dependencies.egg = '*'", &["needs egg, which in turn"]),
        ("egg", "dependencies.hen = '*'", &["needs hen, which in turn"]),
        ("rival", "conflicts.good = '1'", &["conflicts with good"]),
        ("vague", "[dependencies]\ngood = 'newest'", &["line 2", "not a range of versions"]),
    ];
    mods.iter().for_each(|(name, manifest, _)| _ = rig.write(&format!("{name}/mod.toml"), manifest));
    rig.write("good/mod.toml", "version = '1'\nconflicts = { lonely = '*', fan = '9' }");
    rig.write("fan/mod.toml", "optional_dependencies.typo = '*'");
    rig.write("knot/mod.toml", "before = 'good'\ndependencies.good = '*'");
    rig.write("good - Copy/mod.toml", "id = 'good'\nversion = '1'")
        .write("cut.zip", &zip(&[("a.ply", &rock(2))])[..200]);

    let catalog = rig.check();
    assert_eq!(enabled(&catalog), ["fan", "good", "knot"]);
    for (name, _, words) in mods {
        assert_says(catalog.all_problems(), &[&[&*format!("mod {name},"), "disabled"], words].concat());
    }
    assert_says(catalog.all_problems(), &["mod knot", "cannot load before good"]);
    assert_says(catalog.all_problems(), &["good - Copy", "same id"]);
    assert_says(catalog.all_problems(), &["mod cut, cut.zip", "copy it again"]);
}

#[test]
fn the_last_override_that_works_wins() {
    let rig = Rig::new();
    rig.write("owner/rocks/big.ply", rock(1)).write("a/overrides/owner/rocks/big.ply", rock(2));
    rig.write("b/Overrides/Owner/Rocks/Big.ply", rock(3)).write("b/overrides/owner/rocks/bgi.ply", rock(1));
    let world = rig.world();
    assert_eq!((triangles(&world, "owner:rocks/big"), world.models.len()), (Some(108), 1));
    assert_says(&world.problems, &["mod b", "bgi.ply", "overrides nothing", "did you mean `owner:rocks/big`?"]);
    assert_eq!(rig.check().providers(&id("owner:rocks/big")), ["owner", "a", "b"]);

    rig.write("b/Overrides/Owner/Rocks/Big.ply", &rock(3)[..500]);
    assert_eq!(triangles(&rig.world(), "owner:rocks/big"), Some(48));
    let catalog = rig.check();
    assert_eq!((catalog.providers(&id("owner:rocks/big")), enabled(&catalog).len()), (vec!["owner", "a"], 3));
    assert_says(catalog.all_problems(), &["mod b, Overrides/Owner/Rocks/Big.ply", "truncated"]);
}

#[test]
fn a_working_mod_takes_the_place_of_built_in_content_with_its_id() {
    let mut rig = Rig::new();
    rig.library.built_in.push(BuiltIn { name: "game", files: Vec::leak(vec![("a.ply", &*rock(1).leak())]) });
    rig.write("game/a.ply", rock(2)).write("game/mod.toml", "oops");
    assert_eq!(triangles(&rig.world(), "game:a"), Some(12));
    rig.write("game/mod.toml", "");
    let world = rig.world();
    assert_eq!((triangles(&world, "game:a"), world.catalog.mods.len(), world.problems.len()), (Some(48), 1, 0));
}

#[test]
fn settings_scale_and_turn_a_source_or_a_baked_file_alike() {
    let rig = Rig::new();
    rig.write("m/source.gltf", gltf("t.bin", None)).write("m/t.bin", triangle(4.0));
    let mut baked = Vec::new();
    rig.world().models[&id("m:source")].model.write(&mut baked).unwrap();
    let settings = "scale = 0.5\nup = 'x'\norigin = 'bottom'\n[bake]\nnormal_bits = 12";
    rig.write("m/shipped.clastic", &baked)
        .write("m/shipped.toml", settings)
        .write("m/source.gltf.toml", settings.replace("scale = 0.5", "height = 2"));
    rig.write("z.zip", zip(&[("shipped.clastic", &baked), ("shipped.toml", settings.as_bytes())]));

    let world = rig.world();
    for asset in ["m:source", "m:shipped", "z:shipped"].map(|name| &world.models[&id(name)]) {
        let [low, high] = asset.bounds;
        assert!(
            low.abs_diff_eq([-0.25, 0.0, 0.0].into(), 1e-3) && high.abs_diff_eq([0.25, 2.0, 0.0].into(), 1e-3),
            "{low} {high}"
        );
    }
    let normal_scale = |name| world.models[&id(name)].model.meshes[0].quantizer.normal_scale;
    assert_ne!(normal_scale("m:source"), normal_scale("m:shipped"));
}

#[test]
fn files_that_their_author_expects_to_work_are_not_ignored_in_silence() {
    let rig = Rig::new();
    rig.write("m/rock.ply", rock(1)).write("m/rock.clastic", "").write("m/mod.toml.txt", "").write("m/garden.toml", "");
    rig.write("m/statue.ply", rock(1)).write("m/statue.toml", "[[place]]\nasset = 'statue'");
    rig.write("m/tile.ply", rock(1)).write("m/tile.toml", "[bake]\nlock_border = true");
    rig.write("fbx/scan.fbx", "").write("packed.rar", "");
    let catalog = rig.check();
    for words in [
        ["rock.clastic", "already `m:rock`"],
        ["mod.toml.txt", "remove that ending"],
        ["garden.toml", ".scene.toml"],
        ["statue.toml", "this is a scene"],
        ["tile.toml, line 2", "did you mean `lock_borders`?"],
        ["mod fbx", ".glb"],
        ["packed.rar", "unpack it"],
    ] {
        assert_says(catalog.all_problems(), &words);
    }
    assert_eq!(catalog.all_problems().count(), 7);
}

#[test]
fn text_saved_on_windows_reads_like_clean_text() {
    let manifest = "id = \"café\"\nversion = \"1.2\" # für später\n";
    let scene = "[[place]]\nasset = 'Rocks\\Größe.PLY'\nat = [1, 2, 3]\n";
    let saves: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for save in saves {
        let rig = Rig::new();
        rig.write("m/MOD.TOML", save(manifest))
            .write("m/A.Scene.toml", save(scene))
            .write("m/rocks/größe.ply", rock(1));
        let world = rig.world();
        assert_eq!((world.catalog.mods[0].version.to_string(), &world.problems[..]), ("1.2.0".into(), &[][..]));
        assert_eq!(copies(&world, "café:rocks/größe")[0].translation.to_array(), [1.0, 2.0, 3.0]);
    }
}

#[test]
fn one_asset_or_scene_file_is_shown_without_the_rest() {
    let rig = Rig::new();
    rig.write("m/a.ply", rock(1)).write("m/b.ply", "broken").write("m/bad.scene.toml", "[[plaec]]");
    rig.write("m/alone.scene.toml", "standalone = true\n[[place]]\nasset = 'a'");
    rig.write("../elsewhere/view.toml", "[[place]]\nasset = ['m:a', 'own']").write("../elsewhere/own.ply", rock(2));
    let show = |show| settled(&rig.start(show, false), |_| true);
    let summary = |snapshot: Snapshot| (snapshot.models.len(), snapshot.batches.len(), snapshot.problems.len());

    let model = show(Show::Asset(id("m:a.ply")));
    assert_eq!((model.subject.clone(), summary(Arc::clone(&model))), (Some(id("m:a")), (1, 0, 0)));
    assert_eq!(summary(show(Show::Asset(id("m:alone.scene")))), (1, 1, 0));
    assert_eq!(summary(show(Show::SceneFile(rig.path("m/alone.scene.toml")))), (1, 1, 0));
    assert_eq!(summary(show(Show::SceneFile(rig.path("../elsewhere/view.toml")))), (2, 2, 0));
    assert!(rig.world().batches.is_empty(), "a standalone scene and its models stay out of the world");
    assert_says(&show(Show::Asset(id("m:bad.scene"))).problems, &["bad.scene.toml, line 1", "did you mean `place`?"]);
    assert_says(&show(Show::Asset(id("m:alone.scen3.x"))).problems, &["did you mean `m:alone.scene`?"]);
}

#[test]
fn a_wrapping_folder_is_seen_through_whatever_its_name_and_beside_a_readme() {
    let (rig, model) = (Rig::new(), rock(1));
    rig.write("m/a.ply", &model).write("unzipped/unzipped/overrides/m/a.ply", &model);
    rig.write("garden (1).zip", zip(&[("garden/overrides/m/a.ply", &model), ("desktop.ini", b"")]));
    rig.write("x.zip", zip(&[("README.txt", b""), ("fox/mod.toml", b"id = 'fox'"), ("fox/b.ply", &model)]));
    rig.write("plain/rocks/c.ply", &model).write("plain/README.txt", "");
    let catalog = rig.check();
    assert_eq!(catalog.providers(&id("m:a")), ["m", "garden__1_", "unzipped"]);
    assert_eq!([catalog.providers(&id("fox:b")), catalog.providers(&id("plain:rocks/c"))], [["fox"], ["plain"]]);
    assert_eq!(catalog.all_problems().count(), 0);
}

#[test]
fn a_model_in_another_format_is_pointed_out_unless_it_has_been_exported() {
    let rig = Rig::new();
    rig.write("m/a.ply", rock(1)).write("m/A.blend", "").write("m/tree.FBX", "").write("dropped.usdz", "");
    let catalog = rig.check();
    ["tree.FBX", "dropped.usdz"].iter().for_each(|name| assert_says(catalog.all_problems(), &[name, ".glb"]));
    assert_eq!(catalog.all_problems().count(), 2);
}
