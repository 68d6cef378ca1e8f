//! Point and spot lights and the sky, against sums on the CPU.

use clastic::geometry::Material;
use clastic::glam::{DVec3, Vec3, Vec4, dvec3, vec3};
use clastic::import::ModelData;
use clastic::{Cone, Light, Parent, Placement, Transform};
use clastic_testkit::{Random, shapes};

use crate::rig::*;

#[test]
fn each_pixel_gets_every_one_of_300_lights_that_reaches_it() {
    let mut rig = Rig::new();
    let mut floor = square(80.0, 2, Vec3::ONE);
    floor.materials[0].roughness = 1.0;
    rig.show(floor, level(0.0));
    (rig.sun().color, rig.sun().sky, rig.sun().shadow_distance) = (Vec3::ZERO, 0.0, 0.0);
    rig.look(dvec3(0.0, 5.0, 4.0), DVec3::ZERO);
    let mut random = Random(3);
    let lamp = |index: u32| {
        let cone = index.is_multiple_of(3).then_some(Cone { inner_degrees: 20.0, outer_degrees: 55.0 });
        let light = Light {
            color: random.in_cube() * 0.5 + 0.5,
            range: 0.6 + 4.0 * random.fraction().powi(2),
            cone,
            casts_shadow: false,
        };
        (light, (random.in_cube() * vec3(14.0, 0.4, 14.0) + Vec3::Y * 0.8).as_dvec3())
    };
    let lamps: Vec<(Light, DVec3)> = (0..300).map(lamp).collect();
    rig.world.spawn_batch(lamps.iter().map(|&(light, at)| (light, Transform::looking_at(at, at - DVec3::Y))));

    let (capture, eye) = (rig.frame(), rig.eye());
    assert!((100..290).contains(&rig.stats().lights));
    for (ray, found) in rig.rays().into_iter().zip(capture.radiance) {
        let point = eye - ray * eye.y / ray.y;
        let arriving = |&(light, at): &(Light, DVec3)| {
            let (to_light, distance) = (at - point).as_vec3().normalize_and_length();
            let cone = light.cone.map_or(1.0, |cone| {
                let [inner, outer] = [cone.inner_degrees, cone.outer_degrees].map(|angle| angle.to_radians().cos());
                ((to_light.y - outer) / (inner - outer)).clamp(0.0, 1.0).powi(2)
            });
            light.color * cone * to_light.y * (1.0 - (distance / light.range).powi(4)).max(0.0) / distance.powi(2)
        };
        let expected: Vec3 = lamps.iter().map(arriving).sum();
        assert_near(found.truncate(), expected, 0.002 + 0.07 * expected.max_element());
    }
}

#[test]
fn a_light_follows_its_parent_and_goes_out_when_hidden_or_not_finite() {
    let mut rig = Rig::new();
    rig.show(square(8.0, 2, Vec3::ONE), Placement::default());
    rig.head_on(4.0, 33);
    rig.sun().color = Vec3::ZERO;
    let parent = rig.world.spawn((Transform::at(DVec3::Z * 1.5),));
    let lamp = rig.world.spawn((Light::default(), Transform::at(DVec3::Z * 0.5), Parent::from(parent)));
    assert_near(light_at(&rig.frame(), 16, 16), Vec3::splat(0.98), 0.02);
    rig.get::<Transform>(parent).visible = false;
    assert_eq!(light_at(&rig.frame(), 16, 16), Vec3::ZERO);
    (rig.get::<Transform>(parent).visible, rig.get::<Light>(lamp).range) = (true, f32::NAN);
    assert_eq!(light_at(&rig.frame(), 16, 16), Vec3::ZERO);
}

#[test]
fn past_the_last_shadow_view_the_farthest_lights_still_shine_and_are_counted() {
    let mut rig = Rig::new();
    rig.scatter(3, Vec3::ONE);
    rig.camera().light_shadow_size = 16;
    let light = Light { casts_shadow: true, ..Light::default() };
    rig.world.spawn_batch((0..50).map(|index| (light, Transform::at(dvec3(0.0, 2.0, -f64::from(index))))));
    assert_eq!(rig.frame().views.len(), 5 + 42 * 6);
    assert_eq!((rig.stats().lights, rig.stats().lights_without_shadow), (50, 8));
}

#[test]
fn a_mirror_shows_the_sky_that_is_drawn_and_a_matte_ball_its_mean() {
    let mut rig = Rig::new();
    (rig.sun().direction, rig.sun().color, rig.sun().shadow_distance) = (vec3(0.3, -1.0, 0.2), Vec3::splat(1e-6), 0.0);
    (rig.camera().size, rig.camera().lens) = ([33; 2].into(), clastic::Lens::Perspective { fov_degrees: 90.0 });
    // Each pixel of a cube's faces, with its solid angle.
    let mut sky = Vec::new();
    for axis in DVec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
        rig.look(DVec3::ZERO, axis);
        let texels = rig.rays().into_iter().zip(rig.frame().radiance);
        sky.extend(
            texels.map(|(ray, light)| (ray.normalize().as_vec3(), ray.length().powi(-3) as f32, light.truncate())),
        );
    }
    let gathered = |axis: Vec3, power: i32| {
        let weighted =
            sky.iter().map(|&(ray, angle, light)| light.extend(1.0) * angle * ray.dot(axis).max(0.0).powi(power));
        let sum: Vec4 = weighted.sum();
        sum.truncate() / sum.w
    };

    for (metallic, roughness, power) in [(1.0, 0.0, 2000), (0.0, 1.0, 1)] {
        let mut ball = ModelData::from(shapes::join(shapes::cube_faces(24, Vec3::normalize), |_| 0));
        ball.materials[0] = Material { base_color: Vec4::ONE, metallic, roughness, ..Material::default() };
        let ball = rig.show(ball, Placement::default());
        (rig.camera().lens, rig.camera().pixel_error) = (clastic::Lens::Perspective { fov_degrees: 5.0 }, 0.0);
        for towards in [vec3(0.0, 0.9, 0.4), vec3(1.0, 0.35, 0.0), vec3(-0.5, -0.7, -0.5)].map(Vec3::normalize) {
            rig.look(towards.as_dvec3() * 3.0, DVec3::ZERO);
            assert_near(light_at(&rig.settled(), 16, 16), gathered(towards, power), 0.02);
        }
        rig.world.despawn(ball).unwrap();
    }
}
