//! Runs each example as a user would, under the validation layer, and looks at its picture.

mod include;

use std::process::Command;

use clastic_testkit::shapes;
use image::RgbImage;

/// The picture of a grey ball.
fn run(program: &str) -> RgbImage {
    let folder = tempfile::tempdir().unwrap();
    let (model, png) = (folder.path().join("ball.ply"), folder.path().join("out.png"));
    std::fs::write(&model, shapes::to_ply(&shapes::join(shapes::cube_faces(48, |point| point.normalize()), |_| 0)))
        .unwrap();
    let output = Command::new(program)
        .args([&model, &png])
        .env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
        .env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true")
        .env("VK_KHRONOS_VALIDATION_REPORT_FLAGS", "error,warn")
        .env("VK_LOADER_DEBUG", "layer")
        .output()
        .unwrap();
    let [said, logged] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    // The layer prints to standard output.
    assert!(output.status.success() && said.is_empty(), "{said}{logged}");
    assert!(logged.contains("Insert instance layer \"VK_LAYER_KHRONOS_validation\""), "validation was off: {logged}");
    image::open(png).unwrap().into_rgb8()
}

/// The pixels of `rows` and `columns` that are `wanted`.
fn count(picture: &RgbImage, columns: std::ops::Range<u32>, wanted: impl Fn([i32; 3]) -> bool) -> f64 {
    picture.enumerate_pixels().filter(|(x, _, pixel)| columns.contains(x) && wanted(pixel.0.map(i32::from))).count()
        as f64
}

/// The pixels that a ball of radius 1 covers, straight ahead in a view of 60°.
fn ball_area(distance: f64, rows: u32) -> f64 {
    std::f64::consts::PI * (f64::from(rows) / 2.0 / 30f64.to_radians().tan()).powi(2) / (distance * distance - 1.0)
}

/// The pixels of the rows' runs that start and end with a sharp step, as the outline of a ball before the sky does.
fn outlined(picture: &RgbImage, columns: std::ops::Range<u32>) -> f64 {
    let row = |y: u32| {
        let step =
            |&x: &u32| (0..3).map(|c| u32::from(picture[(x, y)][c].abs_diff(picture[(x - 1, y)][c]))).sum::<u32>() > 8;
        let mut steps = columns.clone().skip(1).filter(step);
        steps.next().zip(steps.next_back()).map_or(0, |(first, last)| last - first)
    };
    (0..picture.height()).map(row).sum::<u32>().into()
}

#[track_caller]
fn assert_about(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 0.06, "{found} for {expected}");
}

#[test]
fn minimal_frames_the_model() {
    let distance = (0.99f64 * 12.0).sqrt();
    assert_about(outlined(&run(env!("CARGO_BIN_EXE_minimal")), 0..1920), ball_area(distance, 1080));
}

#[test]
fn the_readme_shows_minimal_in_under_forty_lines() {
    let (_, code) = include_str!("../../src/bin/minimal.rs").split_once("use ").unwrap();
    assert!(include_str!("../../../README.md").contains(code) && code.lines().count() < 40);
}

#[test]
fn split_screen_shows_each_players_view() {
    let picture = run(env!("CARGO_BIN_EXE_split_screen"));
    assert_about(outlined(&picture, 0..480), ball_area(8.84f64.sqrt(), 540));
    assert_about(outlined(&picture, 480..960), ball_area(41f64.sqrt(), 540));
}

#[test]
fn material_draws_its_lines_on_the_model_alone() {
    let (picture, ball) = (run(env!("CARGO_BIN_EXE_material")), ball_area(8.4f64.sqrt(), 540));
    assert_about(count(&picture, 0..960, |[red, _, _]| red > 0), ball);
    let lines = count(&picture, 0..960, |[red, _, blue]| red > blue + 200) / ball;
    assert!((0.04..0.2).contains(&lines), "lines cover {lines} of it");
}

#[test]
fn the_hosts_floor_cuts_the_model_and_takes_its_shadow() {
    use clastic::glam::{DVec3, dvec3};
    let (picture, eye) = (run(env!("CARGO_BIN_EXE_host")), dvec3(1.2, 1.6, 3.2));
    let (turn, to_sun) = (clastic::Transform::looking_at(eye, DVec3::ZERO).rotation, clastic::Sun::default().direction);
    let to_ball =
        |from: DVec3, way: DVec3| -from.dot(way) - (from.dot(way).powi(2) - from.length_squared() + 1.0).sqrt();
    // By what a ray says: not the floor, the lit floor, and the floor in shadow.
    let (mut totals, mut wrong) = ([0; 3], [0; 3]);
    for (x, y, pixel) in picture.enumerate_pixels() {
        let ahead = dvec3(f64::from(x) - 479.5, 269.5 - f64::from(y), -270.0 / 30f64.to_radians().tan());
        let way = turn.as_dquat() * ahead.normalize();
        let to_floor = (-0.3 - eye.y) / way.y;
        let point = eye + way * to_floor;
        let on_floor = to_floor > 0.0 && point.abs().max_element() < 2.5 && to_ball(eye, way).min(to_floor) == to_floor;
        let expected = if on_floor { 1 + usize::from(to_ball(point, to_sun.as_dvec3().normalize()) > 0.0) } else { 0 };
        let [red, green, blue] = pixel.0.map(u32::from);
        let found = if 2 * green > 3 * red.max(blue) { 1 + usize::from(green < 120) } else { 0 };
        totals[expected] += 1;
        wrong[expected] += u32::from(found != expected);
    }
    assert!(
        totals.iter().zip(wrong).all(|(&total, wrong)| total > 5000 && wrong * 30 < total),
        "{wrong:?} of {totals:?}"
    );
}
