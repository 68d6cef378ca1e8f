//! Picking, rays and the frozen cut, against ray casts of the source triangles.

use clastic::glam::{DVec3, UVec2, Vec3, dvec3, vec3};
use clastic::hecs::Entity;
use clastic::*;
use clastic_testkit::{Random, Soup, shapes};

use crate::rig::*;

/// Each rock's source triangles, in the world.
fn truths(rig: &mut Rig, rocks: &[Entity]) -> Vec<(Entity, Soup)> {
    rocks.iter().map(|&rock| (rock, Soup::placed([(&*ROCK_SOURCE, rig.get::<Transform>(rock).affine())]))).collect()
}

fn nearest(truths: &[(Entity, Soup)], origin: DVec3, direction: DVec3) -> Option<(Entity, f64)> {
    let hits = truths.iter().filter_map(|(rock, soup)| Some((*rock, soup.cast(origin, direction)?)));
    hits.min_by(|a, b| a.1.total_cmp(&b.1))
}

fn pick(rig: &mut Rig, x: u32, y: u32) -> Option<Hit> {
    rig.runner.engine.pick(rig.camera, UVec2::new(x, y));
    rig.frame();
    let [answer] = rig.runner.engine.take_picks().unwrap()[..] else { panic!("one answer") };
    answer.hit
}

#[test]
fn picks_name_what_a_ray_through_the_pixel_meets() {
    for mut rig in [Rig::new(), Rig::old_device()] {
        let rocks = rig.scatter(9, vec3(2.0, 1.0, 1.0));
        let truths = truths(&mut rig, &rocks);
        rig.camera().pixel_error = 0.0;
        rig.settled();
        let (size, eye, rays) = (rig.camera().size, rig.eye(), rig.rays());
        // More than one frame answers.
        let pixels: Vec<_> =
            (0..size.element_product()).step_by(47).map(|i| UVec2::new(i % size.x, i / size.x)).collect();
        pixels.iter().for_each(|&pixel| rig.runner.engine.pick(rig.camera, pixel));
        for _ in 0..3 {
            rig.runner.frame(&mut rig.world).unwrap();
        }
        rig.runner.finish().unwrap();
        let picks = rig.runner.engine.take_picks().unwrap();
        assert!(picks.iter().map(|pick| pick.pixel).eq(pixels));

        let (mut hits, mut wrong) = (0, 0);
        for Pick { pixel, hit, .. } in picks {
            let ray = rays[(pixel.y * size.x + pixel.x) as usize];
            match (hit, nearest(&truths, eye, ray)) {
                (Some(hit), Some((rock, distance))) if hit.entity == rock => {
                    assert!(hit.position.distance(eye + ray * distance) < 5e-3 && hit.normal.dot(ray.as_vec3()) < 0.01);
                    hits += 1;
                }
                (None, None) => {}
                _ => wrong += 1,
            }
        }
        assert!(hits > 50 && wrong <= 1, "{hits} hits, and {wrong} that are wrong");
    }
}

#[test]
fn a_pick_finds_glass_and_its_material_and_nothing_that_has_gone() {
    let mut rig = Rig::new();
    rig.head_on(4.0, 64);
    let halves = [-1.0, 0.0].map(|x| shapes::sheet(2, 2, move |uv| vec3(uv.x + x, uv.y - 0.5, 0.0)));
    let mut data = import::ModelData::from(shapes::join(halves, |half| half));
    data.materials.resize(2, Default::default());
    data.materials[1].base_color.x = 0.1;
    let wall = rig.show(data, at(0.0, 0.0, 0.0));
    let pane = rig.show(square(0.3, 1, Vec3::ONE), at(0.0, 0.0, 1.0));
    rig.get::<Mesh>(pane).tint.w = 0.3;

    let named = |hit: Option<Hit>| hit.map(|hit| (hit.entity, hit.material));
    assert_eq!(named(pick(&mut rig, 20, 32)), Some((wall, 0)));
    assert_eq!(named(pick(&mut rig, 44, 32)), Some((wall, 1)));
    assert_eq!(named(pick(&mut rig, 32, 32)), Some((pane, 0)));
    assert_eq!([pick(&mut rig, 2, 2), pick(&mut rig, 32, 9999)], [None, None]);

    // Another entity takes its id and its slot before the answer is read.
    rig.runner.engine.pick(rig.camera, UVec2::new(20, 32));
    rig.frame();
    let model = rig.get::<Mesh>(wall).model.clone();
    rig.world.despawn(wall).unwrap();
    let heir = rig.spawn(&model, at(0.0, 0.0, 0.0));
    rig.frame();
    assert_eq!(rig.runner.engine.take_picks().unwrap()[0].hit, None);
    assert_eq!(named(pick(&mut rig, 20, 32)), Some((heir, 0)));
}

#[test]
fn rays_meet_the_source_within_their_error() {
    let mut rig = Rig::new();
    let rocks = rig.scatter(9, vec3(2.0, 1.0, 1.0));
    let (truths, mut random, mut hits) = (truths(&mut rig, &rocks), Random(4), 0);
    for _ in 0..150 {
        let origin = (random.in_cube() * 4.0).as_dvec3();
        let ray = Ray::new(origin, random.in_cube().as_dvec3() - origin);
        let (found, truth) = (cast_ray(&rig.world, ray, 1).unwrap(), nearest(&truths, origin, ray.direction));
        assert_eq!(found.map(|hit| hit.entity), truth.map(|(rock, _)| rock));
        let Some((hit, (_, distance))) = found.zip(truth) else { continue };
        assert!(hit.position.distance(ray.at(distance)) < 2e-3 && hit.normal.as_dvec3().dot(ray.direction) < 0.0);
        assert_eq!(cast_ray(&rig.world, Ray { reach: distance * 0.99, ..ray }, 1).unwrap(), None);
        assert_eq!(cast_ray(&rig.world, ray, 2).unwrap(), None);
        if let Some(rough) = cast_ray(&rig.world, Ray { error: 0.03, ..ray }, 1).unwrap() {
            assert!(truths.iter().any(|(_, soup)| soup.distance(rough.position) <= 0.03));
        }
        hits += 1;
    }
    assert!(hits > 40, "{hits} hits");
}

#[test]
fn no_ray_slips_through_a_vertex_or_an_edge() {
    let mut rig = Rig::new();
    rig.show(square(2.0, 16, Vec3::ONE), at(0.0, 0.0, 0.0));
    for step in 0..31 * 31 {
        let target = dvec3(f64::from(step % 31 - 15), f64::from(step / 31 - 15), 0.0) / 16.0;
        for direction in [DVec3::NEG_Z, dvec3(0.3, -0.7, 1.1)] {
            let hit = cast_ray(&rig.world, Ray::new(target - direction, direction), 1).unwrap();
            assert!(hit.is_some_and(|hit| hit.position.distance(target) < 1e-9), "{target} along {direction}");
        }
    }
}

#[test]
fn a_frozen_cut_keeps_its_levels_and_its_frustum() {
    let mut rig = Rig::new();
    let rock = rig.upload(&ROCK);
    rig.spawn(&rock, at(0.0, 0.0, 0.0));
    rig.spawn(&rock, at(0.0, 0.0, 6.0));
    (rig.camera().occlusion, rig.camera().freeze_cut) = (false, true);
    let near = rig.settled().views.remove(0).clusters;
    // From here both rocks are in view. A cluster that covers no pixel is still left out.
    rig.look(dvec3(12.0, 0.0, 3.0), dvec3(0.0, 0.0, 3.0));
    let frozen = rig.settled().views.remove(0).clusters;
    let kept = frozen.iter().filter(|cluster| near.contains(cluster)).count();
    assert!(kept * 10 >= 9 * near.len().max(frozen.len()), "{kept} of {} and {}", near.len(), frozen.len());

    rig.camera().freeze_cut = false;
    let thawed = rig.settled().views.remove(0).clusters;
    assert!(thawed.len() * 2 < near.len() && thawed.iter().any(|cluster| cluster.slot != near[0].slot));
}
