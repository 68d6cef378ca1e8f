//! Walking and tumbling over baked models, compared with the functions that made them.

use std::time::Duration;

use clastic::Transform;
use clastic::bake::Settings;
use clastic::geometry::{AlphaMode, Material};
use clastic::glam::{Vec2, Vec3, dvec3, vec3};
use clastic::import::{ModelData, SourceMesh, SourceModel};
use clastic::mods::Random;
use clastic_testkit::shapes;

use super::*;

const FRAME: f64 = 1.0 / 60.0;
const SPEED: f64 = 4.0;

impl Baked for Model {
    fn baked(&self) -> &Model {
        self
    }
}

fn bake(mesh: SourceMesh, material: Material) -> Arc<Model> {
    let source = SourceModel::new(ModelData { materials: vec![material], ..mesh.into() }).unwrap();
    Arc::new(clastic::bake::bake(source, &Settings::default(), &Default::default()).unwrap())
}

/// A square of 80 metres.
fn ground(quads: u32, height: impl Fn(f64, f64) -> f64) -> Arc<Model> {
    let point = |uv: Vec2| {
        let (x, z) = (uv.x * 80.0 - 40.0, 40.0 - uv.y * 80.0);
        vec3(x, height(x.into(), z.into()) as f32, z)
    };
    bake(shapes::sheet(quads, quads, point), Material::default())
}

fn hills(x: f64, z: f64) -> f64 {
    (x / 4.0).sin() + (z / 3.0).cos() + 0.05 * (x * 3.0).sin() * (z * 2.0).sin()
}

fn cube(material: Material) -> Arc<Model> {
    bake(shapes::join(shapes::cube_faces(1, |point| point), |_| 0), material)
}

fn at(translation: DVec3, scale: Vec3) -> Placement {
    Placement { translation, scale, ..Placement::default() }
}

struct Rig {
    physics: Physics,
    world: World,
    walker: Walker,
    frame_seconds: f64,
}

impl Rig {
    fn new(solids: &[(&Arc<Model>, Placement)], eye: DVec3) -> Self {
        let mut physics = Physics::new().unwrap();
        physics.set_solids(solids.iter().copied());
        Self { physics, world: World::new(), walker: Walker::with_eye_at(eye), frame_seconds: FRAME }
    }

    /// Plays for `seconds`, on a machine where jobs take no time.
    fn play(&mut self, seconds: f64, stride: Stride, mut each_frame: impl FnMut(&Self)) {
        for _ in 0..(seconds / self.frame_seconds).round() as u32 {
            self.physics.update(&mut self.world, Some(self.walker.eye()), self.frame_seconds);
            while self.physics.cells.is_busy() || self.physics.bodies.is_busy() {
                std::thread::sleep(Duration::from_micros(200));
                self.physics.update(&mut self.world, Some(self.walker.eye()), 0.0);
            }
            self.walker.advance(&self.physics, stride, self.frame_seconds);
            each_frame(self);
        }
    }

    fn walk(&mut self, seconds: f64, direction: DVec3) -> DVec3 {
        self.play(seconds, Stride { velocity: direction * SPEED, jump: false }, |_| {});
        self.feet()
    }

    fn feet(&self) -> DVec3 {
        self.walker.eye() - DVec3::Y * Walker::EYE_HEIGHT
    }

    fn throw(&mut self, model: &Arc<Model>, from: DVec3, velocity: DVec3) -> Entity {
        let placement = at(from, vec3(0.2, 0.15, 0.18));
        let entity = self.world.spawn((Transform::from(placement),));
        self.physics.throw(entity, model.clone(), placement, velocity, DVec3::ZERO);
        entity
    }

    fn placement(&self, entity: Entity) -> Placement {
        **self.world.get::<&Transform>(entity).unwrap()
    }
}

#[test]
fn the_walker_follows_hills_at_its_own_pace_whatever_the_frame_rate() {
    let ground = ground(240, hills);
    for frame_seconds in [1.0 / 240.0, FRAME, 0.2] {
        let mut rig = Rig { frame_seconds, ..Rig::new(&[(&ground, Placement::default())], dvec3(-25.0, 5.0, -20.0)) };
        let (start, direction) = (rig.walk(2.0, DVec3::ZERO), dvec3(0.8, 0.0, 0.6));
        assert!(rig.walker.is_standing() && start.with_y(0.0).distance(dvec3(-25.0, 0.0, -20.0)) < 0.05, "{start}");
        let mut least_travel = f64::MAX;
        for _ in 0..15 {
            let before = rig.feet();
            rig.play(1.0, Stride { velocity: direction * SPEED, jump: false }, |rig| {
                let gap = rig.feet().y - hills(rig.feet().x, rig.feet().z);
                assert!((-surface::ERROR..0.15).contains(&gap), "{gap} at {}", rig.feet());
            });
            least_travel = least_travel.min((rig.feet() - before).dot(direction));
        }
        assert!((0.8 * SPEED..=SPEED).contains(&least_travel), "{least_travel} at {frame_seconds}");
        // Of 115,200 in the source.
        assert!(rig.physics.counts().0 < 20_000, "{:?}", rig.physics.counts());
    }
}

#[test]
fn walls_stop_it_and_steps_do_not_even_when_stretched_mirrored_and_double_sided() {
    let (ground, cube) = (ground(1, |_, _| 0.0), cube(Material { double_sided: true, ..Material::default() }));
    let (step, wall) = (at(dvec3(6.0, 0.0, 0.0), vec3(3.0, 0.35, 9.0)), at(dvec3(8.0, 0.0, 0.0), vec3(-0.1, 4.0, 9.0)));
    let mut rig = Rig::new(&[(&ground, Placement::default()), (&cube, step), (&cube, wall)], dvec3(0.0, 1.7, 0.0));
    let stopped = rig.walk(4.0, DVec3::X);
    assert!(stopped.distance(dvec3(7.58, 0.35, 0.0)) < 0.05, "{stopped}");
    let slid = rig.walk(1.0, dvec3(0.6, 0.0, 0.8));
    assert!(slid.x < 7.6 && slid.z > 2.5, "{slid}");

    let mut top = 0f64;
    rig.play(1.0, Stride { jump: true, ..Stride::default() }, |rig| top = top.max(rig.feet().y));
    assert!((top - 0.35 - 1.1).abs() < 0.05, "{top}");

    // The wall is taken away.
    rig.physics.set_solids([(&ground, Placement::default()), (&cube, step)]);
    assert!(rig.walk(2.0, DVec3::X).x > 12.0);
}

#[test]
fn a_cliff_cannot_be_walked_or_jumped_up_nor_can_the_corner_of_two() {
    for notch in [0.0, 1.0] {
        let ground = ground(80, |x, z| (x + notch * z.abs()).max(0.0) * 60f64.to_radians().tan());
        let mut rig = Rig::new(&[(&ground, Placement::default())], dvec3(-3.0, 1.7, 0.0));
        for jump in [false, notch == 0.0] {
            let stride = Stride { velocity: DVec3::X * SPEED, jump };
            rig.play(5.0, stride, |rig| assert!(rig.feet().y < if jump { 1.8 } else { 0.6 }, "{}", rig.feet()));
        }
    }
}

#[test]
fn it_slides_off_a_cliff_and_can_jump_out_of_the_gully_between_two() {
    for degrees in [55f64, 70.0, 85.0] {
        let height = move |x: f64, _| x.abs() * degrees.to_radians().tan();
        let mut rig = Rig::new(&[(&ground(8, height), Placement::default())], dvec3(2.0, height(2.0, 0.0) + 6.0, 0.0));
        let rest = rig.walk(4.0, DVec3::ZERO);
        assert!(rig.walker.is_standing() && rest.x.abs() < 0.15 && rest.y > 0.0, "{rest} at {degrees}");
        rig.play(0.3, Stride { jump: true, ..Stride::default() }, |_| {});
        assert!(rig.feet().y > rest.y + 0.9, "{} at {degrees}", rig.feet());
        // The narrowest holds the body fast, and is left in leaps.
        rig.play(3.0, Stride { velocity: DVec3::Z * SPEED, jump: degrees > 80.0 }, |_| {});
        assert!(rig.feet().z > 5.0, "{} at {degrees}", rig.feet());
    }
}

#[test]
fn rubble_does_not_slow_it() {
    let (ground, rock, mut random) = (ground(1, |_, _| 0.0), bake(shapes::rock(12, 1), Material::default()), Random(1));
    let stone = |_| {
        let (spot, size) = (random.in_cube() * vec3(12.0, 0.0, 2.0), random.between(0.15, 0.3));
        (&rock, at(spot.as_dvec3(), size + random.in_cube() * 0.04))
    };
    let solids: Vec<_> = (0..400).map(stone).chain([(&ground, Placement::default())]).collect();
    let (mut rig, mut highest) = (Rig::new(&solids, dvec3(-13.0, 1.7, 0.0)), 0f64);
    rig.play(6.0, Stride { velocity: DVec3::X * SPEED, jump: false }, |rig| highest = highest.max(rig.feet().y));
    assert!(rig.feet().x > 10.0 && (0.2..0.4).contains(&highest), "{} {highest}", rig.feet());
}

#[test]
fn leaves_and_pebbles_are_not_solid() {
    let blade = |i: u32| shapes::sheet(1, 2, move |uv| vec3(i as f32 * 0.02, uv.y * 2.0, uv.x * 4.0 - 2.0));
    let blades = |count, material| bake(shapes::join((0..count).map(blade), |_| 0), material);
    let (two_sided, masked) = (
        Material { double_sided: true, ..Material::default() },
        Material { alpha: AlphaMode::Mask(0.5), ..Material::default() },
    );
    let ground = ground(1, |_, _| 0.0);
    for (name, model, scale, is_solid) in [
        ("grass", blades(30, two_sided.clone()), 1.0, false),
        ("cards", blades(2, masked.clone()), 1.0, false),
        ("a thin wall", blades(1, two_sided), 1.0, true),
        ("planks", blades(30, Material::default()), 1.0, true),
        ("a masked crate", cube(masked), 1.0, true),
        ("a pebble", cube(Material::default()), 0.1, false),
    ] {
        let obstacle = at(dvec3(3.0, 0.0, 0.0), Vec3::splat(scale));
        let mut rig = Rig::new(&[(&ground, Placement::default()), (&model, obstacle)], dvec3(0.0, 1.7, 0.0));
        rig.play(2.0, Stride { velocity: DVec3::X * SPEED, jump: false }, |rig| assert!(rig.feet().y < 0.06, "{name}"));
        assert_eq!(rig.feet().x < 3.0, is_solid, "{name}");
    }
}

#[test]
fn it_waits_for_the_ground_and_ends_on_top_of_it_wherever_that_appears() {
    let (ground, mut rig) = (ground(1, |_, _| 0.0), Rig::new(&[], dvec3(0.0, 1.7, 0.0)));
    let hovering = rig.walk(1.0, DVec3::X);
    assert!((hovering.y - 0.05).abs() < 1e-9 && hovering.x > 3.0, "{hovering}");
    for height in [-90.0, 30.0, 31.0] {
        rig.physics.set_solids([(&ground, at(DVec3::Y * height, Vec3::ONE))]);
        let feet = rig.walk(5.0, DVec3::ZERO);
        assert!(rig.walker.is_standing() && (feet.y - height).abs() < 0.05, "{feet} on {height}");
    }
}

#[test]
fn a_rock_tumbles_down_a_slope_and_stays_where_it_stops_while_the_player_is_away() {
    let height = |x: f64, _| (-x).max(0.0) * 0.6;
    let (ground, rock) = (ground(8, height), bake(shapes::rock(12, 1), Material::default()));
    let mut rig = Rig::new(&[(&ground, Placement::default())], dvec3(-30.0, 20.0, 30.0));
    let entity = rig.throw(&rock, dvec3(-10.0, 8.0, 0.0), dvec3(2.0, -30.0, 0.0));
    let (mut turned, mut last) = (0.0, rig.placement(entity));
    rig.play(25.0, Stride::default(), |rig| {
        let now = rig.placement(entity);
        assert!(now.translation.y > height(now.translation.x, 0.0), "{now:?}");
        turned += std::mem::replace(&mut last, now).rotation.angle_between(now.rotation);
    });
    assert!(
        turned > 30.0 && last.translation.x > 0.0 && (0.1..0.25).contains(&last.translation.y),
        "{turned} {last:?}"
    );
    assert!(!rig.physics.cells.cover(last.translation, 0.0));

    rig.walker = Walker::with_eye_at(last.translation + dvec3(1.0, 2.0, 0.0));
    rig.walk(2.0, DVec3::ZERO);
    assert!(rig.placement(entity).translation.distance(last.translation) < 0.02);
}

#[test]
fn the_oldest_rocks_go_and_so_do_those_that_leave_the_world() {
    let flat = bake(shapes::sheet(1, 1, |uv| uv.extend(0.0)), Material::default());
    let mut rig = Rig::new(&[], DVec3::ZERO);
    let thrown: Vec<_> = (0..bodies::MOST + 2).map(|i| rig.throw(&flat, DVec3::Y * i as f64, DVec3::ZERO)).collect();
    rig.walk(0.1, DVec3::ZERO);
    assert!(thrown.iter().enumerate().all(|(i, &entity)| rig.world.contains(entity) == (i >= 2)));
    assert!(rig.physics.catch(thrown[5]));
    rig.walk(20.0, DVec3::ZERO);
    assert_eq!((rig.world.len(), rig.physics.counts().1), (1, 0));
}
