//! Rays and collision meshes on the CPU.

use anyhow::Result;
use clastic::geometry::Detail;
use clastic::glam::dvec3;
use clastic::{Mesh, Ray, Source, Transform, cast_ray};
use clastic_testkit::{Random, median};

use crate::setup::{Setup, runner, timed};
use crate::table::{figures, heading};

pub fn run(setup: &Setup) -> Result<()> {
    let runner = runner(Some(&setup.work.join("cache")))?;
    let rock = runner.engine.load(Source::file(setup.mesh("rock-1m")?)).wait()?;
    heading(["Milliseconds", "At the finest level", "Within 1 cm"]);
    let errors = [0.0, 0.01];
    for side in [1, setup.side(110), setup.side(1000)] {
        let (mut world, _) = setup.world(Transform::default());
        let place = |index: u32| Transform::at(dvec3((index % side).into(), 0.0, (index / side).into()) * 1.6);
        world.spawn_batch((0..side * side).map(|index| (Mesh::new(&rock), place(index))));
        let mut random = Random(1);
        let mut cast = |error: f64| {
            let origin = random.in_cube().as_dvec3() + dvec3(-2.0, 2.0, -2.0);
            let ray = Ray { error, ..Ray::new(origin, random.in_cube().as_dvec3() * 0.3 - origin) };
            Ok(timed(|| Ok(cast_ray(&world, ray, 1)?))?.0 * 1e3)
        };
        let times = errors.map(|error| (0..41).map(|_| cast(error)).collect::<Result<Vec<_>>>().map(median));
        figures(format_args!("A ray among {} rocks", side * side), times.into_iter().collect::<Result<Vec<_>>>()?);
    }
    let times = errors.map(|error| Ok(timed(|| Ok(rock.baked().collision_mesh(Detail::Error(error))?))?.0 * 1e3));
    figures("A rock's collision mesh", times.into_iter().collect::<Result<Vec<_>>>()?);
    Ok(())
}
