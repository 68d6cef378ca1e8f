//! What materials, lights and alpha cost, on one field of rocks. Each scene's picture is saved among the work.

use std::sync::Arc;

use anyhow::Result;
use clastic::geometry::Material;
use clastic::glam::{Quat, Vec2, Vec3, Vec4, dvec3};
use clastic::hecs::{Entity, World};
use clastic::import::ModelData;
use clastic::{Cone, GpuMaterial, Light, Mesh, Placement, Runner, Source, Transform};
use clastic_testkit::{Random, painted, shapes};

use crate::setup::{Setup, Timing, runner};
use crate::table::{figures, heading};

/// A rock with `count` materials to choose from, each with its own three maps.
fn painted_rock(count: u32) -> ModelData {
    let mut data = ModelData::from(shapes::rock(160, 1));
    let material = |index: u32| Material {
        base_color: Vec4::ONE,
        base_color_texture: painted::map(3 * index),
        metallic_roughness_texture: painted::map(3 * index + 1),
        normal_texture: painted::map(3 * index + 2),
        ..Material::default()
    };
    data.materials = (0..count).map(material).collect();
    for index in 0..count {
        let tint = Random(index.into()).in_cube() * 50.0 + 130.0;
        let wave = move |uv: Vec2| (uv * (20.0 + (index % 23) as f32)).map(f32::sin);
        data.images.extend([
            painted::image(128, |uv| (tint + 30.0 * wave(uv).x).extend(255.0).as_u8vec4().to_array()),
            painted::image(128, |uv| [255, (170.0 + 60.0 * wave(uv).y) as u8, 0, 255]),
            painted::image(128, |uv| (wave(uv) * 30.0 + 128.0).extend(248.0).extend(255.0).as_u8vec4().to_array()),
        ]);
    }
    data
}

struct Bench<'a> {
    setup: &'a Setup,
    runner: Runner,
    world: World,
    camera: Entity,
}

impl Bench<'_> {
    fn time(&mut self, name: &str) -> Result<()> {
        let Timing { gpu_ms, cpu_ms, .. } = self.setup.time(&mut self.runner, &mut self.world, |_, _| Ok(()))?;
        figures(name, [gpu_ms.shading, gpu_ms.shadows, gpu_ms.geometry, cpu_ms]);
        let capture = self.runner.capture(&mut self.world, self.camera)?;
        Ok(capture.save_png(self.setup.work.join(format!("{name}.png")))?)
    }

    /// Times the scene with `lights` added.
    fn time_lights(&mut self, name: &str, lights: impl Iterator<Item = (Light, Transform)>) -> Result<()> {
        let lamps: Vec<Entity> = self.world.spawn_batch(lights).collect();
        self.time(name)?;
        Ok(lamps.into_iter().try_for_each(|lamp| self.world.despawn(lamp))?)
    }
}

pub fn run(setup: &Setup) -> Result<()> {
    let (runner, mut random, most) = (runner(None)?, Random(1), setup.count(1000));
    let rock = runner.engine.load(Source::generated("rock", move || painted_rock(most))).wait()?;
    let material = |material| Ok(Arc::new(GpuMaterial::new(runner.engine.device(), material, Some(&rock))?));
    let materials: Vec<_> = rock.materials().iter().map(material).collect::<Result<_>>()?;

    let (mut world, camera) = setup.world(Transform::looking_at(dvec3(0.0, 7.0, 4.0), dvec3(0.0, 0.0, -8.0)));
    let side = setup.side(100);
    let mut place = |index: u32| Placement {
        translation: dvec3(f64::from(index % side) - f64::from(side / 2), 0.0, -f64::from(index / side)) * 0.7
            + (random.in_cube() * 0.15).as_dvec3(),
        rotation: Quat::from_rotation_y(random.fraction() * 6.3),
        scale: Vec3::splat(0.45),
        visible: true,
    };
    let rocks: Vec<Entity> =
        world.spawn_batch((0..side * side).map(|index| (Mesh::new(&rock), Transform::from(place(index))))).collect();

    let mut bench = Bench { setup, runner, world, camera };
    heading(["Milliseconds", "Shading", "Shadows", "Geometry", "CPU"]);
    for count in [1, 10, 100].into_iter().filter(|&count| count < most).chain([most]) {
        for &rock in &rocks {
            bench.world.get::<&mut Mesh>(rock)?.material =
                Some(materials[(random.fraction() * count as f32) as usize].clone());
        }
        bench.time(&format!("{count} materials"))?;
    }
    let mut lamp = |range: f32, cone: Option<Cone>, casts_shadow: bool| {
        let at = random.in_cube().as_dvec3() * dvec3(12.0, 0.3, 12.0) + dvec3(0.0, 1.3, -13.0);
        let light = Light { color: random.in_cube().abs() * 1.5, range, cone, casts_shadow };
        (light, Transform::looking_at(at, at + dvec3(0.0, -1.0, -1.0)))
    };
    bench.time_lights("256 unshadowed lights", (0..256).map(|_| lamp(3.0, None, false)))?;
    let cone = Some(Cone { inner_degrees: 30.0, outer_degrees: 45.0 });
    bench.time_lights(
        "4 spot and 4 point lights with shadows",
        (0..8).map(|index| lamp(6.0, cone.filter(|_| index % 2 == 0), true)),
    )?;

    rocks
        .iter()
        .step_by(10)
        .try_for_each(|&rock| bench.world.get::<&mut Mesh>(rock).map(|mut mesh| mesh.tint.w = 0.5))?;
    bench.time("A tenth of the rocks blended")
}
