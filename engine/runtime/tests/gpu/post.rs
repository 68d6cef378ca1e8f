//! Motion vectors, anti-aliasing, ambient occlusion and tone mapping.

use clastic::geometry::{Material, srgb_from_linear};
use clastic::glam::{DVec3, Quat, UVec2, Vec2, Vec3, Vec4, dvec3, vec2, vec3};
use clastic::{Capture, Mesh, Placement, ToneMap, Transform};
use clastic_testkit::painted::card;

use crate::rig::*;

#[test]
fn motion_vectors_lead_to_where_each_point_was_and_have_no_jitter() {
    let mut rig = Rig::new();
    let model = rig.upload(&ROCK);
    let origin = dvec3(50_000.0, 0.0, 0.0);
    let [rock, _] = [-0.8, 1.5].map(|x| rig.spawn(&model, at(origin.x + x, 0.0, 0.0)));
    rig.look(origin + DVec3::Z * 3.0, origin);
    rig.camera().anti_aliasing = true;
    rig.frame();
    assert!(rig.frame().motion.iter().all(|motion| motion.length() < 1e-3));

    (rig.camera().anti_aliasing, rig.camera().motion_vectors) = (false, true);
    let (before, old_eye, old_place) = (rig.frame(), rig.eye(), rig.get::<Transform>(rock).affine());
    rig.look(origin + dvec3(0.2, 0.1, 2.9), origin + DVec3::X * 0.1);
    let turned =
        Placement { rotation: Quat::from_rotation_y(0.2), scale: vec3(1.0, 1.1, 0.9), ..at(origin.x - 0.9, 0.05, 0.0) };
    **rig.get::<Transform>(rock) = turned;
    let (after, eye, near) = (rig.frame(), rig.eye(), rig.camera().near);
    for (index, ray) in rig.rays().into_iter().enumerate() {
        let point = eye + ray * f64::from(near / after.depth[index]).min(1e9);
        let moves = point.distance(turned.translation) < 1.4 && point.x < origin.x + 0.3;
        let point = if moves { (old_place * turned.affine().inverse()).transform_point3(point) } else { point };
        let was = before.views[0].screen_from_world.as_dmat4().project_point3(point - old_eye).as_vec3().truncate();
        let here = UVec2::new(index as u32 % after.size.x, index as u32 / after.size.x).as_vec2() + 0.5;
        assert!(
            after.motion[index].abs_diff_eq(was - here, 0.03),
            "{} for {} at {here}",
            after.motion[index],
            was - here
        );
    }
    assert!(rig.frame().motion.iter().all(|motion| motion.length() < 1e-3));
}

fn rms(a: &[Vec4], b: &[Vec4]) -> f32 {
    (a.iter().zip(b).map(|(a, b)| a.distance_squared(*b)).sum::<f32>() / a.len() as f32).sqrt()
}

fn mean_of_jitters(rig: &mut Rig) -> Vec<Vec4> {
    rig.camera().anti_aliasing = false;
    let frames: Vec<Capture> = (0..16)
        .map(|step| {
            rig.camera().jitter = vec2((step % 4) as f32, (step / 4) as f32) / 4.0 - 0.375;
            rig.frame()
        })
        .collect();
    rig.camera().jitter = Vec2::ZERO;
    (0..frames[0].radiance.len())
        .map(|index| frames.iter().map(|frame| frame.radiance[index]).sum::<Vec4>() / 16.0)
        .collect()
}

#[test]
fn anti_aliasing_nears_many_samples_holds_still_and_leaves_no_ghost() {
    let mut rig = Rig::new();
    let rocks = rig.scatter(60, vec3(3.0, 2.0, 1.0));
    (rig.camera().size, rig.sun().shadow_distance) = (UVec2::new(120, 80), 0.0);
    rig.look(DVec3::Z * 6.0, DVec3::ZERO);
    rig.settled();
    let truth = mean_of_jitters(&mut rig);
    let aliasing = rms(&rig.frame().radiance, &truth);

    // It arrives from the side, and then stands.
    rig.camera().anti_aliasing = true;
    let errors: Vec<f32> = (-24..24)
        .map(|step| {
            rig.get::<Transform>(rig.camera).translation.x = 0.031 * f64::from(step.min(0));
            rms(&rig.frame().radiance, &truth) / aliasing
        })
        .collect();
    let flicker = rms(&rig.frame().radiance, &rig.frame().radiance) / aliasing;
    println!("moving {}, still {}, flicker {flicker}", errors[24], errors[47]);
    assert!(errors[24] < 0.8 && errors[47] < 0.5 && flicker < 0.15, "{} {} {flicker}", errors[24], errors[47]);

    rocks.into_iter().for_each(|rock| rig.world.despawn(rock).unwrap());
    rig.camera().sky = false;
    assert!(rig.frame().radiance.iter().all(|light| light.max_element() < 1e-5));
}

#[test]
fn ambient_occlusion_darkens_a_corner_and_leaves_open_ground_and_sunlight_alone() {
    let mut rig = Rig::new();
    rig.show(square(40.0, 2, Vec3::splat(0.5)), level(0.0));
    rig.show(square(40.0, 2, Vec3::splat(0.5)), at(0.0, 0.0, -2.0));
    rig.camera().size = UVec2::splat(256);
    rig.look(dvec3(0.0, 2.5, 2.0), dvec3(0.0, 0.0, -2.0));
    let mut shares = |color: Vec3, sky: f32| {
        (rig.sun().color, rig.sun().sky, rig.sun().shadow_distance) = (color, sky, 0.0);
        let [without, with] = [0.0, 1.0].map(|radius| {
            rig.camera().ambient_occlusion = radius;
            rig.frame()
        });
        [40, 130, 220].map(|y| light_at(&with, 128, y).y / light_at(&without, 128, y).y)
    };
    // A wall hides half of the sky from its foot.
    let [wall, corner, ground] = shares(Vec3::ZERO, 1.0);
    assert!(wall > 0.98 && ground > 0.98 && (0.45..0.8).contains(&corner), "{wall} {corner} {ground}");
    assert_eq!(shares(Vec3::ONE, 0.0), [1.0; 3]);
}

#[test]
fn exposure_and_tone_curves_make_the_picture_and_can_be_left_out() {
    let mut rig = Rig::new();
    rig.head_on(4.0, 8);
    let panel = rig.show(
        card(2.0, Material { base_color: Vec4::ONE, unlit: true, ..Material::default() }, Vec::new()),
        Placement::default(),
    );
    for (light, exposure, curve, shown) in [
        (vec3(0.1, 0.2, 4.0), 1.0, ToneMap::Clip, vec3(0.2, 0.4, 1.0)),
        // What a dielectric of this base colour reflects of an even white light.
        (vec3(0.1, 0.3, 0.7) + 0.04, 0.0, ToneMap::Neutral, vec3(0.1, 0.3, 0.7)),
        (Vec3::splat(2.0), -1.0, ToneMap::Neutral, Vec3::splat(1.0 - 0.24 * 0.24 / 0.44)),
        (Vec3::splat(1.0 / 0.6), 0.0, ToneMap::Aces, Vec3::splat(2.54 / 3.16)),
    ] {
        (rig.get::<Mesh>(panel).tint, rig.camera().exposure, rig.camera().tone_map) =
            (light.extend(1.0), exposure, Some(curve));
        let [r, g, b, _] = rig.frame().pixels[4 * 8 + 4].map(f32::from);
        assert_near(vec3(r, g, b), shown.map(srgb_from_linear) * 255.0, 1.0);
    }
    rig.camera().tone_map = None;
    let capture = rig.frame();
    assert!(capture.pixels.is_empty() && capture.motion.is_empty() && rig.runner.engine.picture(rig.camera).is_none());
    assert_eq!((capture.radiance[0], capture.radiance[4 * 8 + 4].w), (Vec4::ZERO, 1.0));
}
