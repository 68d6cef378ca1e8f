//! Scene files and the gallery.

use clastic_mods::Instance;
use clastic_testkit::shapes;
use glam::{DAffine3, DVec3, Vec3, Vec3Swizzles, dvec3, vec3};

use crate::rig::*;

fn world_of(scene: &str) -> Snapshot {
    Rig::new().write("m/a.ply", rock(1)).write("m/b.ply", rock(2)).write("m/s.scene.toml", scene).world()
}

#[test]
fn a_place_and_a_grid_put_copies_where_they_say() {
    let world = world_of(
        "[[place]]\nasset = 'a'\nat = [1, 2, 3]\nturn = 90\nscale = [1, 2, -1]\ntint = '#ff0080'\nshadow = false\n\
         [[place]]\nasset = 'm:b'\nat = [10, 0, 0]\ngrid = { count = [3, 2, 1], spacing = [2, 5, 9] }",
    );
    let [a] = copies(&world, "m:a")[..] else { panic!() };
    assert_eq!((a.translation, a.scale, a.casts_shadow), (dvec3(1.0, 2.0, 3.0), vec3(1.0, 2.0, -1.0), false));
    assert!((a.rotation * Vec3::Z).abs_diff_eq(Vec3::X, 1e-6) && a.tint.abs_diff_eq(vec3(1.0, 0.0, 0.216), 1e-3));
    let grid: Vec<_> = copies(&world, "m:b").iter().map(|copy| copy.translation.as_ivec3().to_array()).collect();
    assert_eq!(grid, [[8, 0, 0], [10, 0, 0], [12, 0, 0], [8, 5, 0], [10, 5, 0], [12, 5, 0]]);
}

#[test]
fn a_scatter_fills_its_ring_evenly_and_depends_only_on_its_seed() {
    let scatter = |seed: u32| {
        let options = format!("count = 8000, inner_radius = 10, radius = 20, sizes = [1, 3], tilt = 10, seed = {seed}");
        copies(&world_of(&format!("[[place]]\nasset = ['a', 'b']\nat = [5, 1, 0]\nscatter = {{ {options} }}")), "m:a")
    };
    let found = scatter(1);
    assert!(found.len() == 4000 && found == scatter(1) && found != scatter(2));
    let distance = |copy: &Instance| copy.translation.distance(dvec3(5.0, 1.0, 0.0));
    let upright = |copy: &Instance| (copy.rotation * Vec3::Y).angle_between(Vec3::Y).to_degrees() < 10.1;
    assert!(
        found.iter().all(|copy| (10.0..=20.0).contains(&distance(copy))
            && (1.0..=3.0).contains(&copy.scale.x)
            && upright(copy))
    );
    // Half of the ring's area lies within √250.
    assert!(found.iter().filter(|copy| distance(copy) < 250f64.sqrt()).count().abs_diff(2000) < 120);
}

#[test]
fn what_is_on_the_ground_follows_another_mods_ground() {
    let rig = Rig::new();
    let slope = shapes::sheet(60, 60, |at| vec3(at.x * 20.0 - 10.0, at.x * 4.0 + at.y * 2.0, at.y * 20.0 - 10.0));
    rig.write("land/slope.ply", shapes::to_ply(&slope));
    rig.write("land/scene.toml", "[[place]]\nasset = 'slope'\nat = [100, 7, 0]\nscale = 2\nis_ground = true");
    let scene = "[camera]\nat = [100, 2, 0]\nlook_at = [100, 2, -1]\non_ground = true\n\
                 [[light]]\nat = [110, 1, 0]\non_ground = true\n\
                 [[place]]\nasset = 'a'\nat = [100, 0.5, 0]\non_ground = true\nscatter = { count = 3000, radius = 30 }";
    let world = rig.write("m/a.ply", rock(1)).write("m/scene.toml", scene).world();

    let height = |point: DVec3| {
        let at = (point.xz() - glam::dvec2(80.0, -20.0)) / 40.0;
        if at.min_element() < 0.0 || at.max_element() > 1.0 { 0.0 } else { 7.0 + 8.0 * at.x + 4.0 * at.y }
    };
    let found = copies(&world, "m:a");
    assert!(
        found.len() == 3000
            && found.iter().all(|copy| (copy.translation.y - 0.5 - height(copy.translation)).abs() < 0.02)
    );
    let start = world.start.unwrap();
    assert!(
        (start.eye.y - 15.0).abs() < 0.02
            && start.target.y == start.eye.y
            && (world.lights[0].position.y - 16.0).abs() < 0.02
    );
}

#[test]
fn lights_add_up_and_the_last_mods_sun_and_camera_count() {
    let rig = Rig::new();
    rig.write(
        "a/scene.toml",
        "sun.sky = 2\ncamera = { at = [1, 1, 1], look_at = [0, 0, 0] }\n[[light]]\nat = [0, 3, 0]",
    );
    rig.write(
        "b/scene.toml",
        "sun.sky = 0.5\n[[light]]\nat = [0, 0, 0]\nlook_at = [0, 0, 5]\nbeam = [20, 40]\nbrightness = 4",
    );
    let world = rig.world();
    assert_eq!((world.sun.unwrap().sky, world.start.unwrap().eye), (Some(0.5), DVec3::ONE));
    let lights: Vec<_> = world.lights.iter().map(|light| (light.cone_degrees, light.color.x, light.target.z)).collect();
    assert_eq!(lights, [(None, 10.0, 0.0), (Some([10.0, 20.0]), 4.0, 5.0)]);
}

#[test]
fn unplaced_models_of_any_size_and_origin_stand_apart_in_front_of_the_start() {
    let rig = Rig::new();
    rig.write("m/placed.ply", rock(1));
    rig.write("m/scene.toml", "camera = { at = [0, 2, 0], look_at = [9, 2, 0] }\n[[place]]\nasset = 'placed'");
    for power in -6..6 {
        let mut mesh = shapes::rock(2, 3);
        mesh.positions.iter_mut().for_each(|position| *position = (*position + 50.0) * 10f32.powi(power));
        rig.write(&format!("m/{power}.ply"), shapes::to_ply(&mesh));
    }
    let world = rig.world();
    assert_eq!(copies(&world, "m:placed").len(), 1);
    let mut middles: Vec<DVec3> = Vec::new();
    for name in (-6..6).map(|power| format!("m:{power}")) {
        let [Instance { translation, rotation, scale, .. }] = copies(&world, &name)[..] else { panic!() };
        let placed = DAffine3::from_scale_rotation_translation(scale.into(), rotation.as_dquat(), translation);
        let [low, high] = world.models[&id(&name)].bounds.map(|corner| placed.transform_point3(corner));
        let middle = low.midpoint(high);
        assert!((0.99..2.01).contains(&(high - low).abs().max_element()) && low.y.abs() < 1e-3, "{low} {high}");
        assert!(
            (3.0..15.0).contains(&middle.x) && middles.iter().all(|other| other.distance(middle) > 2.0),
            "{middle}"
        );
        middles.push(middle);
    }
}

#[test]
fn a_mistake_names_its_line_and_its_remedy() {
    for (line, remedy) in [
        ("sacle = 2", "did you mean `scale`?"),
        ("colour = 2", "use asset, at"),
        ("at = [1, 2]", "three numbers"),
        ("at = [1,5, 2, 3]", "three numbers"),
        ("at = [nan, 0, 0]", "out of range"),
        ("scale = 0", "none that is 0"),
        ("scale = 0,5", "write 0.5"),
        ("scale = .5", "as in 0.5"),
        ("shadow = False", "small letters"),
        ("scale = '2'", "without quotes"),
        ("tint = “#ffffff”", "straight quotes"),
        ("tint = [255, 128, 0]", "from 0 to 1"),
        ("scatter = { count = 5 }", "`radius` is missing"),
        ("scatter = { count = 1e12, radius = 1 }", "use 0 to 8000000"),
        ("scatter = { count = 5, raduis = 1 }", "did you mean `radius`?"),
        ("asset = 'b'", "keep only one"),
    ] {
        let world = world_of(&format!("[[place]]\nasset = 'a'\n{line}\n"));
        assert_says(&world.problems, &["mod m, s.scene.toml, line 3:", remedy]);
    }
    assert_says(&world_of("```toml\n[[place]]").problems, &["line 1", "backticks"]);
    assert_says(&world_of("[[place]]\nasset = 's.scene'").problems, &["line 2", "is a scene"]);
    assert_says(&world_of("[[place]]\nasset = 'xy'").problems, &["line 2", "add its file"]);
    assert_says(&world_of("[place]\nasset = 'a'").problems, &["line 1", "two brackets"]);
    assert_says(&world_of("[[place]]\nasset = \"rocks\\granite\"").problems, &["line 2", "write /"]);

    let world = world_of("[[place]]\nasset = 'a'\n[[place]]\nasset = 'm:bb'\n[[place]]\nasset = 'elsewhere:thing'");
    assert_says(&world.problems, &["line 4", "did you mean `m:b`?"]);
    assert_says(&world.problems, &["line 6", "install the mod elsewhere"]);
    assert_eq!(copies(&world, "m:a")[0].translation, DVec3::ZERO, "the rest of the scene is shown");
}

#[test]
fn a_scatter_follows_its_path_in_clumps_and_keeps_out_of_circles() {
    let scatter = |options: &str| {
        let scene = format!("[[place]]\nasset = 'a'\nat = [5, 0, 0]\nscatter = {{ count = 4000, {options} }}");
        copies(&world_of(&scene), "m:a")
    };
    let path = "radius = 1, along = [[0, 0], [30, 0], [30, 0], [30, 10]]";
    let found = scatter(&format!("{path}, shade = 0.5"));
    let from_path = |at: DVec3| at.distance(at.clamp(dvec3(5.0, 0.0, 0.0), dvec3(35.0, 0.0, 10.0)));
    assert!(found.iter().all(|copy| from_path(copy.translation) <= 1.0 && (0.5..=1.0).contains(&copy.tint.x)));
    assert!(found.iter().all(|copy| copy.translation.z <= 1.0 || copy.translation.x >= 34.0));
    // The first 20 metres are half of the path.
    assert!(found.iter().filter(|copy| copy.translation.x < 25.0).count().abs_diff(2000) < 120);
    assert!(found.iter().filter(|copy| copy.tint.x < 0.75).count().abs_diff(2000) < 120);

    let is_clear = |copy: &&Instance| copy.translation.distance(dvec3(15.0, 0.0, 0.0)) >= 3.0;
    let kept = scatter(&format!("{path}, avoid = [[10, 0, 3]]"));
    assert!(kept.len() == found.iter().filter(is_clear).count() && kept.iter().all(|copy| is_clear(&copy)));

    let mut clumps: Vec<DVec3> = Vec::new();
    for copy in scatter("radius = 10000, clumps = { count = 7, radius = 2 }") {
        if clumps.iter().all(|clump| clump.distance(copy.translation) > 4.0) {
            clumps.push(copy.translation);
        }
    }
    assert_eq!(clumps.len(), 7);
}

#[test]
fn a_site_keeps_copies_to_heights_and_slopes_and_leans_them() {
    let rig = Rig::new();
    // Level at 0 where x is negative, and rising at 45° from there.
    let ramp = shapes::sheet(20, 20, |at| vec3(at.x * 20.0 - 10.0, (at.x * 20.0 - 10.0).max(0.0), at.y * 20.0 - 10.0));
    rig.write("m/ramp.ply", shapes::to_ply(&ramp)).write("m/a.ply", rock(1));
    let on = |site: &str| {
        let row = "asset = 'a'\non_ground = true\ngrid = { count = [10, 1], spacing = 2 }";
        let scene = format!("[[place]]\nasset = 'ramp'\nis_ground = true\n[[place]]\n{row}\nsite = {{ {site} }}");
        let found = copies(&rig.write("m/scene.toml", scene).world(), "m:a");
        let lean = |copy: &Instance| (copy.rotation * Vec3::Y).x.asin().to_degrees().round() as i32;
        found.iter().map(|copy| (copy.translation.x as i32, lean(copy))).collect::<Vec<_>>()
    };
    assert_eq!(on("heights = [2, 6]"), [(3, 0), (5, 0)]);
    assert_eq!(on("steepest = 40"), [-9, -7, -5, -3, -1].map(|x| (x, 0)));
    assert_eq!(on("steepest = 50, heights = [-1, 2], lean = true")[4..], [(-1, 0), (1, -45)]);
    assert_says(&world_of("[[place]]\nasset = 'a'\nsite = { lean = true }").problems, &["add `on_ground = true`"]);
}
