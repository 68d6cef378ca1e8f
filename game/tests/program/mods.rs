//! The commands that read mods.

use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use super::*;

const SMALL: &str = "-o a.png --size 96x64 --raster compute --no-shadows";

fn cached(folder: &Folder) -> usize {
    let entries = folder.0.path().join("cache").read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "clastic")).count()
}

#[test]
fn mods_gives_the_order_the_winners_and_every_problem() {
    let folder = Folder::new();
    let rock = folder.read("rock.ply");
    ["a/overrides/base/rocks/granite.ply", "b/overrides/base/rocks/granite.ply", "b/scan.ply"]
        .iter()
        .for_each(|name| folder.write(&format!("other/{name}"), &rock));
    folder.write_coarse_base("other");
    folder.write("other/a/mod.toml", b"after = ['b']");
    let mods = &folder.json("mods --mods other", "mods/0/id mods/0/enabled mods/0/assets mods/0/problems")["mods"];
    assert_eq!([&mods[0]["id"], &mods[1]["id"], &mods[2]["id"]], ["base", "b", "a"]);
    assert_eq!(mods[1]["assets"], json!(["b:scan", "base:rocks/granite"]));
    assert_eq!(mods[1]["overrides"], json!([{ "asset": "base:rocks/granite", "winner": "a" }]));

    folder.write("other/b/cut.ply", &rock[..999]);
    folder.write("other/c/mod.toml", b"\"\\u001b[2J\\nerror: forged\" = 1");
    let output = folder.command("--mods other mods").output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(1));
    for words in ["base:rocks/granite is overridden by a", "but a wins", "cut.ply: ", "mod.toml, line 1: disabled"] {
        assert!(text.contains(words), "{words}: {text}");
    }
    assert!(!text.contains('\u{1b}') && !text.contains("\nerror: forged"), "{text}");
    assert_fails(folder.command("mods --mods nowhere").output().unwrap(), &["nowhere", "no such mods folder"]);
}

#[test]
fn the_content_in_the_repository_has_no_problem() {
    fn copy(from: &Path, to: &str, folder: &Folder) {
        for entry in from.read_dir().unwrap().map(Result::unwrap) {
            let (from, to) = (entry.path(), format!("{to}/{}", entry.file_name().display()));
            if from.is_dir() { copy(&from, &to, folder) } else { folder.write(&to, &std::fs::read(from).unwrap()) }
        }
    }
    let folder = Folder::new();
    folder.write_coarse_base("mods");
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../content/example"), "mods/example", &folder);
    let output = folder.command("mods --json").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let summary = |each: &Value| json!([each["id"], each["path"].is_string(), each["problems"], each["warnings"]]);
    let mods: Value = report["mods"].as_array().unwrap().iter().map(summary).collect();
    assert_eq!(mods, json!([["base", true, [], []], ["example", true, [], []]]));
}

#[test]
fn a_source_is_a_model_with_its_settings_an_asset_id_or_a_scene_file() {
    let folder = Folder::new();
    folder.write("mods/m/rocks/a.ply", &folder.read("rock.ply"));
    folder.write("mods/broken/mod.toml", b"oops");
    folder.write("view.toml", b"[[place]]\nasset = ['rock', 'm:rocks/a']\ngrid = { count = [3, 2], spacing = 3 }");
    let covered = |source: &str| {
        folder.json(&format!("render {source} {SMALL} --view mask --eye 0,0,9 --target 0,0,0"), "");
        folder.picture("a.png").pixels().filter(|pixel| pixel[0] == 255).count()
    };
    let plain = covered("rock.ply");
    assert!(plain > 50 && covered("M:Rocks/A") == plain);
    ["rock.toml", "mods/m/rocks/a.toml"].iter().for_each(|name| folder.write(name, b"scale = 2"));
    let doubled = covered("rock.ply");
    assert!((plain * 7 / 2..plain * 5).contains(&doubled) && covered("m:rocks/a") == doubled, "{plain} {doubled}");

    assert_eq!(folder.json(&format!("render m:rocks/a --grid 3 {SMALL}"), "")["instances"], 9);
    assert_eq!(folder.json(&format!("render view.toml {SMALL}"), "")["instances"], 6);
    folder.write("typo.toml", b"[[place]]\nassets = 'rock'");
    for (source, causes) in [
        ("m:rock/a", &["did you mean `m:rocks/a`?"][..]),
        ("broken:a", &["mod broken, mod.toml, line 1"]),
        ("typo.toml", &["typo.toml, line 2", "did you mean `asset`?"]),
        ("gone.toml", &["gone.toml", "cannot read"]),
    ] {
        assert_fails(folder.command(&format!("render {source} {SMALL}")).output().unwrap(), causes);
    }
}

#[test]
fn the_game_shows_a_dropped_model_and_survives_a_broken_mod() {
    let folder = Folder::new();
    // An empty mod with the base game's id takes its place, which saves baking the canyon.
    folder.write("mods/base/mod.toml", b"");
    folder.write("mods/scan/scan.ply", &folder.read("rock.ply"));
    folder.write("mods/broken.zip", b"PK");
    let output = folder.command(&format!("render {SMALL} --view mask")).output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("broken.zip"), "{output:?}");
    assert!(folder.picture("a.png").pixels().filter(|pixel| pixel[0] == 255).count() > 200);
}

#[test]
fn baking_a_folder_fills_the_cache_whether_it_is_killed_or_has_company() {
    let folder = Folder::new();
    for seed in 0..8 {
        folder.write(&format!("mods/m{}/{seed}.ply", seed % 2), &shapes::to_ply(&shapes::rock(24, seed + 1)));
    }
    let start = || folder.command("bake mods --json --threads 2").stdout(Stdio::piped()).spawn().unwrap();
    let mut doomed = start();
    while cached(&folder) == 0 && doomed.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    doomed.kill().and_then(|()| doomed.wait()).unwrap();
    for output in [start(), start()].map(|child| child.wait_with_output().unwrap()) {
        assert!(output.status.success() && serde_json::from_slice::<Value>(&output.stdout).unwrap()["models"] == 8);
    }
    assert_eq!(folder.json("bake mods/m1", "total_seconds threads mods/0/assets")["models"], 4);
    assert_eq!(
        (folder.json("inspect mods/m0/2.ply", "")["source_triangles"].as_u64(), cached(&folder)),
        (Some(6912), 8)
    );

    assert_fails(
        folder.command("bake mods").env("CLASTIC_CACHE", "rock.ply").output().unwrap(),
        &["cannot write to the cache"],
    );
}

#[test]
fn bake_fails_when_the_cache_cannot_take_a_model_though_render_goes_on_without_it() {
    let folder = Folder::new();
    folder.write("stones/rock.ply", &folder.read("rock.ply"));
    folder.json("bake stones", "");
    // As on a full disk, the folder can be written to and the entry cannot.
    let entries = std::fs::read_dir(folder.0.path().join("cache")).unwrap().map(|entry| entry.unwrap().path());
    for entry in Vec::from_iter(entries.filter(|path| path.is_file())) {
        std::fs::remove_file(&entry).and_then(|()| std::fs::create_dir(&entry)).unwrap();
    }
    let output = folder.command("bake stones").output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("free some space"));
    assert!(folder.json("render rock.ply -o a.png --size 32x24 --raster compute --no-shadows", "")["triangles"] != 0);
}

#[test]
fn bake_takes_settings_from_beside_the_model_and_then_from_its_options() {
    let folder = Folder::new();
    let bake = |options: &str| {
        folder.json(&format!("bake rock.ply -o rock.clastic {options}"), "");
        folder.read("rock.clastic")
    };
    let (plain, fine) = (bake(""), bake("--normal-bits 14"));
    folder.write("rock.toml", b"scale = 5\n[bake]\nnormal_bits = 14");
    assert!(plain != fine && bake("") == fine && bake("--normal-bits 9") == plain);
}
