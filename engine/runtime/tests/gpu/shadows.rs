//! Shadows, against ray casts of the source.

use clastic::glam::{DVec3, UVec2, Vec3, dvec3};
use clastic::hecs::Entity;
use clastic::{Cone, Light, Mesh, Sun, Transform};
use clastic_testkit::Soup;

use crate::rig::*;

/// In radians, for the camera of [`yard`].
const PIXEL: f64 = 0.0058;

/// A floor, a rock that stands in it, one that floats and one that is out of view. Returns the rocks and all triangles.
fn yard(rig: &mut Rig) -> ([Entity; 3], Soup) {
    let floor = square(60.0, 4, Vec3::splat(0.5));
    let places = [at(0.0, 0.4, 0.0), at(2.0, 1.6, -3.0), at(-6.0, 7.0, 2.0)];
    let rock = rig.upload(&ROCK);
    rig.show(floor.clone(), level(0.0));
    rig.camera().size = UVec2::new(320, 200);
    rig.look(dvec3(1.0, 3.5, 4.5), dvec3(0.0, 0.3, 0.0));
    let rocks = places.iter().map(|place| (&*ROCK_SOURCE, place.affine()));
    (places.map(|place| rig.spawn(&rock, place)), Soup::placed(rocks.chain([(&floor.meshes[0], level(0.0).affine())])))
}

/// For each pixel, whether the light reaches it, where that holds a pixel to each side and for the points in the open air
/// within 2 pixels of it. That leaves out outlines and penumbrae. `to_light` gives the whole way from a point to the light.
fn cast(rig: &mut Rig, source: &Soup, to_light: impl Fn(DVec3) -> DVec3) -> Vec<Option<bool>> {
    let eye = rig.eye();
    let expect = |ray: DVec3| {
        let lit = |shift: DVec3| {
            let ray = ray + shift * PIXEL;
            let distance = source.cast(eye, ray).filter(|&distance| distance < 12.0)?;
            let (point, aside) = (eye + ray * distance * 0.9998, shift * 2.0 * PIXEL * distance);
            let clear = |from: DVec3, way: DVec3| source.cast(from, way).is_none_or(|share| share > 1.0);
            let point = if shift != DVec3::ZERO && clear(point, aside) { point + aside } else { point };
            Some(clear(point, to_light(point)))
        };
        let answer = lit(DVec3::ZERO)?;
        DVec3::AXES.iter().flat_map(|&axis| [axis, -axis]).all(|shift| lit(shift) == Some(answer)).then_some(answer)
    };
    rig.rays().into_iter().map(expect).collect()
}

/// The shares of the lit and of the shadowed pixels that have over 90% and under 10% of the light of `open`.
fn agreement(rig: &mut Rig, expected: &[Option<bool>], open: &clastic::Capture) -> [f64; 2] {
    let capture = rig.settled();
    [true, false].map(|lit| {
        let judged = (0..expected.len()).filter(|&index| expected[index] == Some(lit));
        let agrees = |index: usize| {
            let (light, open) = (capture.radiance[index].x, open.radiance[index].x);
            if lit { light >= 0.9 * open } else { light <= 0.1 * open }
        };
        let answers: Vec<bool> = judged.map(agrees).collect();
        assert!(answers.len() > 600, "{} pixels with lit = {lit}", answers.len());
        answers.iter().filter(|&&agrees| agrees).count() as f64 / answers.len() as f64
    })
}

#[test]
fn sun_shadows_agree_with_a_ray_cast_from_noon_to_grazing_light_and_obey_the_flag() {
    let mut rig = Rig::new();
    let (rocks, source) = yard(&mut rig);
    let suns = [
        (dvec3(-0.6, 1.0, 0.25), 4),
        (dvec3(0.5, 0.35, -1.0), 2),
        (dvec3(-1.0, 0.17, 0.1), 6),
        (dvec3(-1.0, 0.05, -0.4), 4),
    ];
    for ((direction, cascades), raster) in suns.into_iter().zip(RASTERS) {
        let expected = cast(&mut rig, &source, |_| direction * 1e3);
        rig.camera().raster = raster;
        *rig.sun() = Sun {
            direction: direction.as_vec3(),
            sky: 0.0,
            shadow_size: 1024,
            shadow_distance: 0.0,
            cascades,
            ..*rig.sun()
        };
        let open = rig.settled();
        rig.sun().shadow_distance = 20.0;
        let shares = agreement(&mut rig, &expected, &open);
        println!("sun at {direction}: {shares:?}");
        assert!(shares[0] > 0.99 && shares[1] > 0.99, "{direction}: {shares:?}");

        rocks.into_iter().for_each(|rock| rig.get::<Mesh>(rock).casts_shadow = false);
        assert!(agreement(&mut rig, &expected, &open)[1] < 0.8);
        rocks.into_iter().for_each(|rock| rig.get::<Mesh>(rock).casts_shadow = true);
    }
}

#[test]
fn point_and_spot_shadows_agree_with_a_ray_cast() {
    let mut rig = Rig::new();
    let (_, source) = yard(&mut rig);
    rig.world.despawn(rig.sun).unwrap();
    rig.world.spawn((Sun { color: Vec3::ZERO, sky: 0.0, shadow_distance: 0.0, ..Sun::default() },));
    let spot = Some(Cone { inner_degrees: 40.0, outer_degrees: 50.0 });
    let lamps = [
        (dvec3(-2.0, 2.0, 1.0), None),
        (dvec3(-3.0, 5.0, -1.0), spot),
        (dvec3(2.0, 0.8, -0.5), None),
        (dvec3(4.0, 3.0, 1.0), spot),
    ];
    for ((position, cone), raster) in lamps.into_iter().zip(RASTERS) {
        let expected = cast(&mut rig, &source, |point| position - point);
        rig.camera().raster = raster;
        let light = Light { color: Vec3::splat(20.0), range: 30.0, cone, casts_shadow: false };
        let lamp = rig.world.spawn((light, Transform::looking_at(position, DVec3::ZERO)));
        let open = rig.settled();
        rig.get::<Light>(lamp).casts_shadow = true;
        let shares = agreement(&mut rig, &expected, &open);
        println!("lamp at {position}: {shares:?}");
        assert!(shares[0] > 0.99 && shares[1] > 0.99, "{position}: {shares:?}");
        assert_eq!(rig.frame().views.len(), if cone.is_some() { 2 } else { 7 });
        rig.world.despawn(lamp).unwrap();
    }
}

#[test]
fn leaving_out_casters_that_shade_nothing_in_view_changes_no_pixel() {
    let mut rig = Rig::new();
    let rocks = rig.scatter(300, Vec3::new(9.0, 2.0, 9.0));
    rocks.iter().step_by(7).for_each(|&rock| rig.get::<Mesh>(rock).tint.w = 0.5);
    rig.show(square(60.0, 4, Vec3::ONE), level(-2.0));
    for x in [-2.0, 1.5] {
        rig.world.spawn((Light { casts_shadow: true, ..Light::default() }, Transform::at(dvec3(x, 0.5, x))));
    }
    rig.sun().shadow_size = 1024;
    for (eye, pixel_error) in
        [(dvec3(0.0, 0.0, 3.0), 1.0), (dvec3(7.0, 5.0, -4.0), 0.3), (dvec3(-3.0, -1.5, 0.0), 12.0)]
    {
        rig.look(eye, DVec3::NEG_Y);
        let [(all, more), (culled, fewer)] = [false, true].map(|occlusion| {
            (rig.camera().occlusion, rig.camera().pixel_error) = (occlusion, pixel_error);
            (rig.settled(), rig.stats().shadow_triangles)
        });
        assert_eq!(difference(&all, &culled), 0, "from {eye}");
        assert!(10 * fewer < 9 * more, "{fewer} of {more} from {eye}");
    }
}

#[test]
fn shadows_stay_where_they_are_when_the_camera_moves_or_turns() {
    let mut rig = Rig::new();
    rig.show(square(60.0, 4, Vec3::ONE), at(0.0, 0.0, 0.0));
    rig.spawn(&rig.upload(&ROCK), at(1.5, 1.0, 6.0));
    rig.head_on(4.0, 128);
    // Texels are several pixels wide, so any shift of them would show.
    *rig.sun() =
        Sun { direction: Vec3::new(0.3, 0.2, 1.0), shadow_distance: 12.0, shadow_size: 128, cascades: 1, ..*rig.sun() };
    let home = rig.frame();
    assert!(home.radiance.iter().filter(|light| (0.1..0.8).contains(&light.x)).count() > 300);
    for (right, up) in [(1, 0), (2, 5), (7, 3), (13, 11)] {
        rig.get::<Transform>(rig.camera).translation = dvec3(right.into(), up.into(), 96.0 + f64::from(right)) / 32.0;
        let moved = rig.frame();
        for (x, y) in (0..110).flat_map(|y| (0..110).map(move |x| (x, y))) {
            assert_near(light_at(&moved, x, y + up), light_at(&home, x + right, y), 0.004);
        }
    }
    *rig.get(rig.camera) = Transform::at(DVec3::Z * 3.0);
    rig.get::<Transform>(rig.camera).rotation = clastic::glam::Quat::from_rotation_z(std::f32::consts::PI);
    rig.frame()
        .radiance
        .iter()
        .rev()
        .zip(&home.radiance)
        .for_each(|(turned, light)| assert_near(turned.truncate(), light.truncate(), 0.004));
}
