//! The game, played in a real window.

use std::fs::File;

use clastic::glam::vec3;
use clastic::import::SourceMesh;
use image::RgbImage;

use super::screen::{HOME, Screen};
use super::*;

const FAST: &str = "--json --raster compute --no-shadows --ao 0 --taa off";
/// Places in the panel.
const ASSETS_TAB: [i16; 2] = [122, 17];
const FIRST_ASSET: [i16; 2] = [30, 86];
const GREY: [bool; 3] = [true; 3];
const RED: [bool; 3] = [true, false, false];
const GREEN: [bool; 3] = [false, true, false];
const MAGENTA: [bool; 3] = [true, false, true];

/// Writes a model in which these channels are bright and the others empty.
fn write_model(folder: &Folder, stem: &str, mesh: &SourceMesh, color: [bool; 3]) {
    let [r, g, b] = color.map(|is_bright| if color == GREY { 0.1 } else { f32::from(is_bright) });
    let mut text = format!("mtllib {}.mtl\nusemtl paint\n", stem.rsplit('/').next().unwrap());
    text.extend(mesh.positions.iter().map(|point| format!("v {} {} {}\n", point.x, point.y, point.z)));
    text.extend(mesh.triangles.iter().map(|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1)));
    folder.write(&format!("{stem}.mtl"), format!("newmtl paint\nKd {r} {g} {b}\n").as_bytes());
    folder.write(&format!("{stem}.obj"), text.as_bytes());
}

/// A base game of grey ground, a red boulder straight ahead, and green rocks to throw.
fn small_game() -> Folder {
    let folder = Folder::new();
    let square = shapes::sheet(1, 1, |uv| vec3(uv.x - 0.5, 0.0, 0.5 - uv.y) * 200.0);
    write_model(&folder, "mods/base/ground", &square, GREY);
    write_model(&folder, "mods/base/boulder", &shapes::rock(8, 1), RED);
    write_model(&folder, "mods/base/rocks/granite", &shapes::rock(8, 1), GREEN);
    let scene = "camera = { at = [0, 1.7, 6], look_at = [0, 1, -6] }
        place = [
            { asset = 'ground', is_ground = true },
            { asset = 'boulder', at = [0, 1, -6], scale = [1.5, 2, 1] },
            { asset = 'rocks/granite', at = [0, 0, 50] },
        ]";
    folder.write("mods/base/field.scene.toml", scene.as_bytes());
    folder
}

fn start(folder: &Folder, command: &mut Command) -> Screen {
    Screen::start(command.stdout(File::create(folder.0.path().join("report")).unwrap()))
}

/// Waits for the game to end well, which includes that validation had nothing to say.
fn report(folder: &Folder, screen: Screen) -> Value {
    assert_eq!(screen.wait_for_exit().code(), Some(0));
    serde_json::from_slice(&folder.read("report")).unwrap()
}

/// The share of the picture that has a colour, and the middle of that as a share of the width.
fn blob(picture: &RgbImage, color: [bool; 3]) -> (f64, f64) {
    let has_color = |pixel: &image::Rgb<u8>| {
        let of = |full: bool| pixel.0.into_iter().zip(color).filter(move |&(_, is)| is == full).map(|(v, _)| v);
        of(true).min() > of(false).max().map(|brightest| brightest.saturating_mul(2).saturating_add(30))
    };
    let columns: Vec<f64> = picture.enumerate_pixels().filter(|p| has_color(p.2)).map(|(x, ..)| x.into()).collect();
    let (count, width) = (columns.len() as f64, f64::from(picture.width()));
    (count / width / f64::from(picture.height()), columns.iter().sum::<f64>() / count / width)
}

fn shows(color: [bool; 3]) -> impl Fn(&RgbImage) -> bool {
    move |picture| blob(picture, color).0 > 0.002
}

fn is_centred(picture: &RgbImage) -> bool {
    shows(RED)(picture) && (blob(picture, RED).1 - 0.5).abs() < 0.02
}

/// The dark pixels at the start of the last row.
fn panel_width(picture: &RgbImage) -> usize {
    picture.rows().next_back().unwrap().take_while(|pixel| pixel.0.iter().all(|&value| value < 45)).count()
}

#[test]
fn a_player_walks_resizes_drops_in_a_mod_and_quits_and_bench_replays_the_walk() {
    let folder = small_game();
    let mut screen = start(&folder, &mut folder.command(&format!("--size 320x240 {FAST}")));
    let far = blob(&screen.see("a boulder", is_centred), RED).0;

    screen.tap('p');
    screen.hold('w', true);
    screen.see("a boulder that fills half the view", |picture| blob(picture, RED).0 > 0.5);
    screen.hold('w', false);
    screen.hold('s', true);
    screen.see("a far boulder again", |picture| (0.002..far).contains(&blob(picture, RED).0));
    screen.hold('s', false);
    screen.tap('p');
    screen.tap(HOME);

    // A picture of the old size would be off centre, and one that was only stretched would have as much red.
    screen.resize(640, 240);
    screen.see("a wider view", |picture| is_centred(picture) && (blob(picture, RED).0 / far - 0.5).abs() < 0.05);

    screen.minimise(true);
    folder.write("mods/broken/mod.toml", b"oops");
    write_model(&folder, "mods/statues/statue", &shapes::rock(8, 1), MAGENTA);
    screen.minimise(false);
    screen.see("the mod's model", shows(MAGENTA));

    screen.close();
    // Three of the base game's, and the statue.
    assert_eq!(report(&folder, screen)["instances"], 4);

    let replay = folder.json("bench --path clastic-path.toml --frames 3 --size 32x24 --raster compute", "");
    assert!(replay["frames"] == 3 && replay["triangles"].as_u64() > Some(0));
    let path: std::collections::HashMap<String, Vec<[f64; 6]>> =
        clastic::mods::parse_toml(&folder.read("clastic-path.toml")).unwrap();
    assert!(path["keys"].iter().all(|key| key[2] > 1.55), "it sank into the ground");
    assert!(path["keys"].iter().any(|key| key[3] < 0.0) && path["keys"].last().unwrap()[3] > 5.0);
}

#[test]
fn a_player_throws_a_rock_moves_the_boulder_and_places_an_asset_from_the_list() {
    let folder = small_game();
    write_model(&folder, "mods/a/statue", &shapes::rock(8, 1), MAGENTA);
    folder.write("mods/a/out_of_sight.scene.toml", b"place = [{ asset = 'statue', at = [9, 0, 50] }]");
    let mut screen = start(&folder, &mut folder.command(&format!("--size 480x320 {FAST}")));
    screen.see("a boulder", is_centred);

    // The first click captures the mouse.
    screen.click([400, 100]);
    screen.move_mouse([200, 0]);
    screen.see("a turn to the right", |picture| blob(picture, RED).1 < 0.4);
    screen.tap(HOME);
    screen.see("a turn back", is_centred);
    // By the time the panel has come and gone, the game knows what is under the crosshair.
    for is_open in [true, false] {
        screen.tap('\t');
        screen.see("the panel, or none", |picture| (panel_width(picture) > 0) == is_open);
    }
    screen.tap('g');
    screen.move_mouse([0, 200]);
    screen.see("the boulder in hand, at the player's feet", |picture| blob(picture, RED).0 > 0.1);
    screen.tap('x');
    screen.see("no boulder", |picture| blob(picture, RED).0 == 0.0);

    screen.tap('\t');
    let frame_page = screen.see("the panel", |picture| panel_width(picture) > 0);
    screen.click(ASSETS_TAB);
    screen.see("the assets", |picture| picture[(122, 10)] != frame_page[(122, 10)]);
    screen.click(FIRST_ASSET);
    screen.see("the statue in hand", |picture| shows(MAGENTA)(picture) && panel_width(picture) == 0);
    screen.click([400, 100]);
    screen.move_mouse([-150, 0]);
    screen.see("the statue, left behind", |picture| blob(picture, MAGENTA).1 > 0.65);

    screen.click([400, 100]);
    screen.see("a thrown rock", |picture| blob(picture, GREEN).0 > 0.0);
    screen.close();
    // The scenes placed four, of which one was discarded.
    assert_eq!(report(&folder, screen)["instances"], 5);
}

#[test]
fn the_overlay_doubles_on_a_high_dpi_screen_and_escape_backs_out_of_it_and_then_of_the_game() {
    let folder = Folder::new();
    write_model(&folder, "ball", &shapes::rock(8, 1), RED);
    let mut command = folder.command(&format!("ball.obj --size 800x300 {FAST}"));
    let mut screen = start(&folder, command.env("WINIT_X11_SCALE_FACTOR", "2"));
    assert_eq!(screen.see("the model", is_centred).dimensions(), (800, 300));
    screen.tap('\t');
    screen.see("a panel of 306 points", |picture| panel_width(picture) == 612);
    screen.tap('\x1b');
    screen.see("no panel", |picture| panel_width(picture) == 0);
    screen.tap('\x1b');
    assert_eq!(report(&folder, screen)["instances"], 1);
}
