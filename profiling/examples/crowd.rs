//! Frames of a scene that owes nothing to a grid: thousands of distinct meshes, a million entities placed, turned and
//! scaled at random, and a moving camera.
//!
//!     cargo run --release -p clastic-profiling --example crowd -- [ENTITIES [MESHES]]

use std::time::Instant;

use anyhow::Result;
use clastic::glam::{DVec3, Quat, dvec3, vec3};
use clastic::hecs::{Entity, World};
use clastic::{Camera, Config, Mesh, Placement, Runner, Source, Sun, Transform};
use clastic_testkit::{Random, median, shapes};

const FRAMES: u32 = 200;

/// Flies across the scene while `movers` move, and prints medians.
fn fly(runner: &mut Runner, world: &mut World, camera: Entity, movers: &[Entity]) -> Result<()> {
    let (mut geometry, mut cpu) = (Vec::new(), Vec::new());
    for frame in 0..FRAMES {
        let eye = dvec3(0.0, 9.0, 0.1 * f64::from(frame));
        *world.query_one_mut::<&mut Transform>(camera)? =
            Transform::looking_at(eye, eye + dvec3(0.004 * f64::from(frame), -0.3, -1.0));
        for &mover in movers {
            world.query_one_mut::<&mut Transform>(mover)?.translation += DVec3::X * 0.002;
        }
        let times = runner.frame(world)?;
        cpu.push((times.systems + times.record).as_secs_f64() * 1e3);
        geometry.push(runner.engine.report()?.gpu_ms.geometry);
    }
    let triangles = runner.engine.report()?.cameras[0].triangles;
    println!(
        "{} moving: geometry {:.3} ms, systems + record {:.3} ms, {triangles} triangles",
        movers.len(),
        median(geometry),
        median(cpu)
    );
    Ok(())
}

fn main() -> Result<()> {
    let argument = |index: usize, default: u32| std::env::args().nth(index).map_or(Ok(default), |text| text.parse());
    let (entities, meshes) = (argument(1, 1_000_000)?, argument(2, 3000)?.max(1));
    let mut runner = Runner::headless(&Default::default(), Config::default())?;
    let shape = |seed: u32| {
        if seed.is_multiple_of(4) {
            shapes::torus(20 + seed % 50, seed.into())
        } else {
            shapes::rock(8 + seed % 40, seed.into())
        }
    };
    let loading: Vec<_> = (0..meshes)
        .map(|seed| runner.engine.load(Source::generated(&format!("shape {seed}"), move || shape(seed).into())))
        .collect();
    let models = loading.into_iter().map(|model| model.wait()).collect::<Result<Vec<_>, _>>()?;

    let (mut world, mut random, reach) = (World::new(), Random(1), (entities as f32).sqrt());
    world.spawn((Sun::default(),));
    let camera = world.spawn((Camera::default(), Transform::default()));
    let start = Instant::now();
    let bundle = |_| {
        let placement = Placement {
            translation: (random.in_cube() * vec3(reach, 1.0, reach)).as_dvec3(),
            rotation: Quat::from_scaled_axis(random.in_cube() * 3.0),
            scale: (random.in_cube() * 0.3 + 1.0) * (0.2 + random.fraction().powi(4)),
            visible: true,
        };
        (Mesh::new(&models[(random.fraction() * meshes as f32) as usize]), Transform::from(placement))
    };
    let spawned: Vec<Entity> = world.spawn_batch((0..entities).map(bundle)).collect();
    let (in_hecs, in_system) = (start.elapsed(), runner.frame(&mut world)?.systems);
    println!("{}: {entities} entities of {meshes} meshes", runner.engine.device().capabilities().name);
    println!("spawning: {in_hecs:.0?} in hecs, {in_system:.0?} in the render system");

    runner.settle(&mut world)?;
    fly(&mut runner, &mut world, camera, &[])?;
    fly(&mut runner, &mut world, camera, &spawned.iter().copied().step_by(10).collect::<Vec<_>>())
}
