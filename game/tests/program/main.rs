//! The program, run as a user would run it.

mod mods;
#[cfg(target_os = "linux")]
mod screen;
#[cfg(target_os = "linux")]
mod window;

use std::process::{Command, Output};

use clastic_testkit::shapes;
use serde_json::Value;
use tempfile::TempDir;

/// A folder with `rock.ply` in it, and a cache and a mods folder of its own.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        std::fs::create_dir(folder.0.path().join("mods")).unwrap();
        folder.write("rock.ply", &shapes::to_ply(&shapes::rock(30, 1)));
        folder
    }

    fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, bytes)).unwrap();
    }

    /// Puts a copy of the base content in the folder `mods`, with recipes that bake in a moment. It takes the place of
    /// the built-in one.
    fn write_coarse_base(&self, mods: &str) {
        for (path, bytes) in clastic_content::BASE {
            let detail = if path.ends_with(".recipe") { "detail = 0.04\n" } else { "" };
            self.write(&format!("{mods}/base/{path}"), &[detail.as_bytes(), bytes].concat());
        }
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_clastic"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
            .env("CLASTIC_CACHE", "cache")
            .env("CLASTIC_MODS", "mods")
            .env("CLASTIC_VALIDATE", "standard")
            .env_remove("DISPLAY")
            .env_remove("WAYLAND_DISPLAY");
        command
    }

    /// Runs a command that must succeed and print these keys.
    fn json(&self, line: &str, keys: &str) -> Value {
        let output = self.command(line).arg("--json").output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        keys.split_whitespace()
            .for_each(|key| assert!(report.pointer(&format!("/{key}")).is_some(), "{line} prints no {key}"));
        report
    }

    fn picture(&self, name: &str) -> image::RgbaImage {
        image::load_from_memory(&self.read(name)).unwrap().into_rgba8()
    }
}

#[track_caller]
fn assert_fails(output: Output, causes: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), message.lines().count(), output.stdout.len()), (Some(1), 1, 0), "{message}");
    assert!(causes.iter().all(|cause| message.contains(cause)), "{message}");
}

const SUMMARY: &str = "source_triangles levels root_triangles file_bytes resident_bytes warnings";
const FRAME: &str = "device instances triangles clusters shadow_triangles effective_pixel_error resident_bytes";

#[test]
fn a_model_bakes_inspects_and_exports_to_meshes_that_bake_again() {
    let folder = Folder::new();
    let baked =
        folder.json("bake rock.ply -o rock.clastic --threads 3", &format!("{SUMMARY} dag_seconds total_seconds"));
    assert!(
        baked["source_triangles"] == 10_800
            && baked["threads"] == 3
            && baked["file_bytes"] == folder.read("rock.clastic").len()
    );
    assert_eq!(
        folder.json("inspect rock.clastic", &format!("{SUMMARY} stalled_groups")),
        folder.json("inspect rock.ply", "")
    );

    for (detail, most) in
        [("--triangles 3000", 3000), ("--error 0.05", 2000), ("--eye 0,0,60 --pixel-error 1", 2000), ("", 10_800)]
    {
        for name in ["cut.ply", "cut.glb"] {
            let export = folder.json(&format!("export rock.clastic -o {name} {detail}"), "triangles error");
            assert!((8..=most).contains(&export["triangles"].as_u64().unwrap()), "{detail}: {export}");
            assert_eq!(folder.json(&format!("inspect {name}"), "")["source_triangles"], export["triangles"]);
        }
    }
}

#[test]
fn every_rasteriser_renders_the_same_mask_of_a_grid() {
    let folder = Folder::new();
    let masks = ["auto", "mesh", "vertex", "compute"].map(|raster| {
        let line = format!("render rock.ply -o a.png --size 160x90 --grid 3 --spacing 3 --eye -2,5,6 --target 0,0,-3 --view mask --raster {raster}");
        assert_eq!(folder.json(&line, FRAME)["instances"], 9);
        folder.picture("a.png")
    });
    let white = masks[0].pixels().filter(|pixel| pixel.0 == [255; 4]).count();
    assert!(masks[0].dimensions() == (160, 90) && (800..4000).contains(&white), "{white}");
    assert!(masks.iter().all(|mask| mask.pixels().zip(masks[0].pixels()).filter(|(a, b)| a != b).count() <= 1));

    folder.json("render rock.ply -o a.png --size 64x64 --view mask --samples 8 --raster mesh", "");
    assert!(folder.picture("a.png").pixels().filter(|pixel| (1..255).contains(&pixel[0])).count() > 30);
}

#[test]
fn bench_reports_times_and_saves_a_capture_with_names() {
    let folder = Folder::new();
    let keys = "gpu_ms/frame gpu_ms/geometry gpu_ms/shadows gpu_ms/shading cpu_ms/systems cpu_ms/record cpu_ms/submit frame_ms_p99 pass_ms/shade";
    let report = folder.json(
        "bench rock.ply --size 64x48 --frames 3 --sway --moving 1 --passes --raster mesh -o a.png --profile a.puffin",
        &format!("{FRAME} {keys}"),
    );
    assert!(report["shadow_triangles"].as_u64() > Some(0) && folder.picture("a.png").dimensions() == (64, 48));
    let capture = clastic::puffin::FrameView::read(&mut &folder.read("a.puffin")[..]).unwrap();
    let names: String =
        capture.scope_collection().scopes_by_id().values().map(|scope| format!("{} ", scope.name())).collect();
    assert!(["job", "::simplify", "InstanceSystem::update", "pass"].iter().all(|name| names.contains(name)), "{names}");

    let modes = &folder
        .json("bench rock.ply --size 64x48 --frames 1 --compare --no-shadows --raster compute", "modes/5/time_ratio")["modes"];
    assert!(
        modes[0]["triangles"].as_u64() > modes[1]["triangles"].as_u64() && modes[0]["effective_pixel_error"] == 0.0
    );
}

#[test]
fn bench_follows_a_camera_path_to_its_end() {
    let folder = Folder::new();
    folder.write("path.toml", b"keys = [[0, 0, 0, 30, 180, 0], [0.05, 5, 1, 0, 90, 0]]");
    let options = "rock.ply --size 64x48 --view mask --raster compute";
    assert_eq!(folder.json(&format!("bench {options} --path path.toml -o a.png"), "")["frames"], 4);
    folder.json(&format!("render {options} --eye 5,1,0 --target 0,1,0 -o b.png"), "");
    assert!(
        folder.picture("a.png") == folder.picture("b.png") && folder.picture("a.png").pixels().any(|p| p[0] == 255)
    );

    folder.write("path.toml", b"keys = [[0, 0, 0]]");
    for (name, cause) in [("path.toml", "key 1 has 3 numbers"), ("gone.toml", "cannot read"), ("rock.ply", "line 1")] {
        assert_fails(folder.command(&format!("bench rock.ply --path {name}")).output().unwrap(), &[name, cause]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_profile_server_says_where_it_listens_or_that_its_port_is_taken() {
    let folder = Folder::new();
    let output = folder.command("inspect rock.ply --profile-server=0").output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && message.contains("puffin_viewer --url 127.0.0.1:"), "{message}");

    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let output = folder.command(&format!("--profile-server={} inspect rock.ply", address.port())).output().unwrap();
    assert_fails(output, &["--profile-server", &address.to_string(), "already in use"]);
}

#[test]
fn with_no_arguments_and_no_display_it_writes_the_generated_scene_and_says_where() {
    let folder = Folder::new();
    folder.write("clastic.png", b"someone's own");
    folder.write_coarse_base("mods");
    let output = folder.command("--size 96x54 --raster compute --no-shadows").output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("clastic-2.png"), "{output:?}");
    assert_eq!(folder.read("clastic.png"), b"someone's own");
    assert!(
        folder.picture("clastic-2.png").pixels().map(|pixel| pixel.0).collect::<std::collections::BTreeSet<_>>().len()
            > 1000
    );
}

#[test]
fn a_missing_truncated_or_wrong_file_gives_one_message_and_writes_nothing() {
    let folder = Folder::new();
    folder.json("bake rock.ply -o rock.clastic", "");
    let (ply, baked) = (folder.read("rock.ply"), folder.read("rock.clastic"));
    let mut flipped = baked.clone();
    flipped[baked.len() - 9] ^= 1;
    let cases: [(&str, &[u8], &str); 7] = [
        ("cut.ply", &ply[..ply.len() / 2], "truncated"),
        ("cut.clastic", &baked[..baked.len() / 2], "truncated"),
        ("flipped.clastic", &flipped, "damaged"),
        ("wrong.clastic", &ply, "not a .clastic file"),
        ("wrong.ply", &baked, "not a PLY file"),
        ("wrong.glb", &ply, "not valid glTF"),
        ("notes.txt", b"hello", "not a model format"),
    ];
    cases.iter().for_each(|(name, bytes, _)| folder.write(name, bytes));
    for (name, cause) in cases.iter().map(|&(name, _, cause)| (name, cause)).chain([("gone.glb", "cannot read")]) {
        for command in ["inspect", "export -o out.ply", "render -o out.png", "bake -o out.clastic"] {
            let cause = if command.starts_with("bake") && name.ends_with(".clastic") { "baked already" } else { cause };
            assert_fails(folder.command(&format!("{command} {name}")).output().unwrap(), &[name, cause]);
        }
    }
    assert!(["out.ply", "out.png", "out.clastic"].iter().all(|name| !folder.0.path().join(name).exists()));

    assert_fails(
        folder.command("export rock.ply -o ./rock.ply --triangles 50").output().unwrap(),
        &["would replace the model"],
    );
    assert_fails(folder.command("bake rock.ply -o rock.ply").output().unwrap(), &["must end in .clastic"]);
    assert_fails(
        folder.command("bake rock.ply -o no/such/folder.clastic").output().unwrap(),
        &["folder.clastic", "cannot write"],
    );
    assert_eq!(folder.read("rock.ply"), ply);
}

#[test]
fn a_device_without_what_is_needed_gives_one_message() {
    let folder = Folder::new();
    let render = |more: &str| folder.command(&format!("render rock.ply -o a.png --size 32x32 {more}"));
    assert_fails(render("--raster mesh --without mesh-shaders").output().unwrap(), &["VK_EXT_mesh_shader"]);
    assert_fails(render("--device abacus").output().unwrap(), &["no suitable Vulkan device"]);
    assert_fails(
        render("").env("VK_DRIVER_FILES", "none.json").env_remove("CLASTIC_VALIDATE").output().unwrap(),
        &["Vulkan is not available", "install"],
    );
}

#[test]
fn bad_usage_exits_with_2() {
    for line in [
        "render rock.ply",
        "render -o a.png --size 0x9",
        "bench --eye 1,2",
        "export rock.ply -o a.ply --error 1 --triangles 9",
        "bake rock.ply",
        "bake mods -o a.clastic",
        "bake mods --lock-borders",
        "--raster fast",
        "--raster mesh render -o a.png",
    ] {
        assert_eq!(Folder::new().command(line).output().unwrap().status.code(), Some(2), "{line}");
    }
}

#[test]
fn the_cache_follows_the_content_and_survives_damage() {
    let folder = Folder::new();
    let entries =
        || folder.0.path().join("cache").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();
    let first = folder.json("inspect rock.ply", "");
    std::fs::write(&entries()[0], b"CLASTIC").unwrap();
    assert_eq!((folder.json("inspect rock.ply", ""), entries().len()), (first, 1));
    folder.write("rock.ply", &shapes::to_ply(&shapes::rock(10, 1)));
    assert_eq!(folder.json("inspect rock.ply", "")["source_triangles"], 1200);
}
