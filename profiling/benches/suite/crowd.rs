//! Spawning and moving: in a grid, and in a crowd of thousands of meshes that are placed, turned and scaled at random.

use anyhow::Result;
use clastic::glam::{DVec3, Quat, dvec3, vec3};
use clastic::hecs::{Entity, World};
use clastic::{Mesh, Placement, Source, Transform};
use clastic_testkit::{Random, shapes};

use crate::frames::{MILLION, at, bench, cpu_ms};
use crate::setup::{Setup, runner};
use crate::table::{figures, heading};

/// The seconds of the first update; then, with a tenth moving, the CPU's milliseconds and those added on the GPU.
fn crowd(setup: &Setup) -> Result<[f64; 3]> {
    let (mut runner, entities, meshes) = (runner(None)?, setup.count(1_000_000), setup.count(3000));
    let shape = |seed: u32| match seed % 4 {
        0 => shapes::torus(20 + seed % 50, seed.into()),
        _ => shapes::rock(8 + seed % 40, seed.into()),
    };
    let load = |seed| runner.engine.load(Source::generated(&format!("shape {seed}"), move || shape(seed).into()));
    let models =
        Vec::from_iter((0..meshes).map(load)).into_iter().map(|model| model.wait()).collect::<Result<Vec<_>, _>>()?;

    let ((mut world, camera), mut random, reach) =
        (setup.world(Transform::default()), Random(1), (entities as f32).sqrt());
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
    let first = runner.frame(&mut world)?.systems;

    let mut fly = |movers: Vec<Entity>| {
        setup.time(&mut runner, &mut world, |world: &mut World, frame| {
            let eye = dvec3(0.0, 9.0, 0.2 * f64::from(frame));
            *world.query_one_mut::<&mut Transform>(camera)? =
                Transform::looking_at(eye, eye + dvec3(0.04 * eye.z, -0.3, -1.0));
            for &mover in &movers {
                world.query_one_mut::<&mut Transform>(mover)?.translation += DVec3::X * 0.002;
            }
            Ok(())
        })
    };
    let (still, moving) = (fly(Vec::new())?, fly(spawned.into_iter().step_by(10).collect())?);
    Ok([first.as_secs_f64(), moving.cpu_ms, moving.gpu_ms.geometry - still.gpu_ms.geometry])
}

pub fn run(setup: &Setup) -> Result<()> {
    let still = bench(setup, MILLION, u32::MAX, 120, "")?;
    let moving = bench(setup, MILLION, u32::MAX, 120, &format!("--moving {}", setup.count(100_000)))?;
    let added = at(&moving, "gpu_ms/geometry") - at(&still, "gpu_ms/geometry");
    let (grid, crowd) = ([at(&still, "cpu_ms/first_systems") / 1e3, cpu_ms(&moving), added], crowd(setup)?);
    heading(["", "Grid", "Crowd"]);
    let rows =
        ["The first update after spawning, s", "CPU for a frame with a tenth moving, ms", "GPU time that they add, ms"];
    rows.iter().enumerate().for_each(|(row, name)| figures(name, [grid[row], crowd[row]]));
    Ok(())
}
