//! The world that the view options describe: what is shown, the sun and the camera.

use anyhow::Result;
use clastic::glam::{DVec3, Quat, Vec3, dvec3};
use clastic::hecs::{Entity, World};
use clastic::{Camera, Engine, Mesh, Placement, Source, Sun, Transform};

use crate::cli::ViewArgs;
use crate::noise::Random;
use crate::{output, rocks};

pub struct Stage {
    pub world: World,
    pub camera: Entity,
    /// From the camera to what it looks at.
    pub focus_distance: f64,
}

/// How a scene wants to be seen.
pub struct Framing {
    pub eye: DVec3,
    pub target: DVec3,
    pub near: f32,
    pub sun: Sun,
}

/// The factor by which a model of these bounds is too small or too large for settings made for metres.
fn unit([low, high]: [DVec3; 2]) -> f32 {
    let diagonal = (low.distance(high) as f32).max(1e-12);
    diagonal / diagonal.clamp(1.0, 50.0)
}

/// The near plane for a model of these bounds.
pub fn near(bounds: [DVec3; 2]) -> f32 {
    Camera::default().near * unit(bounds)
}

impl Stage {
    pub fn new(args: &ViewArgs, engine: &Engine) -> Result<Self> {
        let mut world = World::new();
        let framing = match &args.source {
            Some(path) => show_model(args, Source::file(path), engine, &mut world)?,
            None => rocks::spawn(engine, &mut world)?,
        };
        world.spawn((args.sun(framing.sun),));
        let (eye, target) = (args.eye.unwrap_or(framing.eye), args.target.unwrap_or(framing.target));
        let camera = world.spawn((args.camera(framing.near), Transform::looking_at(eye, target)));
        Ok(Self { world, camera, focus_distance: eye.distance(target).max(f64::from(framing.near)) })
    }

    /// The camera's settings and its place.
    pub fn camera(&mut self) -> (&mut Camera, &mut Transform) {
        self.world.query_one_mut::<(&mut Camera, &mut Transform)>(self.camera).expect("the stage keeps its camera")
    }
}

fn show_model(args: &ViewArgs, source: Source, engine: &Engine, world: &mut World) -> Result<Framing> {
    let model = output::wait(&engine.load(source))?;
    output::warn(model.warnings());
    let side = f64::from(args.grid - 1);
    let cell = |i: f64, j: f64| dvec3((i - side / 2.0) * args.spacing, 0.0, -j * args.spacing);
    let at = |index: u32| Placement {
        translation: cell((index % args.grid).into(), (index / args.grid).into()),
        ..Placement::default()
    };
    let mut placements: Vec<Placement> = (0..args.grid * args.grid).map(at).collect();
    if args.jumble {
        let mut random = Random(1);
        for index in 0..placements.len() {
            placements[index].translation += (random.in_cube() * Vec3::new(0.5, 0.1, 0.5)).as_dvec3() * args.spacing;
            placements[index].rotation = Quat::from_scaled_axis(random.in_cube() * std::f32::consts::PI);
            placements[index].scale = (random.in_cube() * 0.2 + 1.0) * random.between(0.5, 1.4);
            placements.swap(index, random.below(index + 1));
        }
    }
    world.spawn_batch(placements.into_iter().map(|placement| (Mesh::new(&model), Transform::from(placement))));

    let bounds @ [low, high] = model.bounds();
    let (low, high) = (low + cell(0.0, side), high + cell(side, 0.0));
    let narrowest = (args.fov.to_radians() / 2.0).tan() * (f64::from(args.size.x) / f64::from(args.size.y)).min(1.0);
    let (target, distance) = (low.midpoint(high), low.distance(high) / 2.0 / narrowest.atan().sin());
    let sun = Sun { shadow_distance: Sun::default().shadow_distance * unit(bounds), ..Sun::default() };
    Ok(Framing { eye: target + dvec3(0.35, 0.35, 1.0).normalize() * distance, target, near: near(bounds), sun })
}
