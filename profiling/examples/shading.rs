//! What materials, lights and alpha cost: one field of rocks with 1 to 1,000 materials, with lights, and among trees.
//!
//!     cargo run --release -p clastic-profiling --example shading -- [FOLDER]
//!
//! With a folder, it also saves each scene's picture there.

use std::sync::Arc;

use anyhow::Result;
use clastic::geometry::Material;
use clastic::glam::{DVec3, Quat, Vec2, Vec3, Vec4, dvec3};
use clastic::hecs::{Entity, World};
use clastic::import::ModelData;
use clastic::{Camera, Cone, Config, GpuMaterial, Light, Mesh, Placement, Runner, Source, Sun, Transform};
use clastic_testkit::{Random, median, painted, shapes};

const FRAMES: usize = 100;
const MATERIALS: u32 = 1000;

/// A rock with a thousand materials to choose from, each with its own three maps.
fn painted_rock() -> ModelData {
    let mut data = ModelData::from(shapes::rock(160, 1));
    let material = |index: u32| Material {
        base_color: Vec4::ONE,
        base_color_texture: painted::map(3 * index),
        metallic_roughness_texture: painted::map(3 * index + 1),
        normal_texture: painted::map(3 * index + 2),
        ..Material::default()
    };
    data.materials = (0..MATERIALS).map(material).collect();
    for index in 0..MATERIALS {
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

struct Bench {
    runner: Runner,
    world: World,
    camera: Entity,
}

impl Bench {
    fn time(&mut self, name: &str) -> Result<()> {
        self.runner.settle(&mut self.world)?;
        let mut frames = Vec::new();
        for _ in 0..FRAMES {
            let cpu = self.runner.frame(&mut self.world)?;
            let gpu = self.runner.engine.report()?.gpu_ms;
            frames.push([gpu.geometry, gpu.shadows, gpu.shading, (cpu.systems + cpu.record).as_secs_f64() * 1e3]);
        }
        let [geometry, shadows, shading, cpu] =
            [0, 1, 2, 3].map(|column| median(frames.iter().map(|frame| frame[column])));
        let stats = self.runner.engine.report()?.cameras[0];
        println!(
            "{name}: geometry {geometry:.3}, shadows {shadows:.3}, shading {shading:.3}, CPU {cpu:.3} ms; {} triangles, {} lights in view",
            stats.triangles, stats.lights
        );
        if let Some(folder) = std::env::args().nth(1) {
            let capture = self.runner.capture(&mut self.world, self.camera)?;
            let (pixels, size) = (capture.pixels.as_flattened(), capture.size);
            image::save_buffer(format!("{folder}/{name}.png"), pixels, size.x, size.y, image::ColorType::Rgba8)?;
        }
        Ok(())
    }

    /// Times the scene with `lights` added.
    fn time_lights(&mut self, name: &str, lights: impl Iterator<Item = (Light, Transform)>) -> Result<()> {
        let lamps: Vec<Entity> = self.world.spawn_batch(lights).collect();
        self.time(name)?;
        Ok(lamps.into_iter().try_for_each(|lamp| self.world.despawn(lamp))?)
    }
}

fn main() -> Result<()> {
    let (runner, mut world, mut random) =
        (Runner::headless(&Default::default(), Config::default())?, World::new(), Random(1));
    let rock = runner.engine.load(Source::generated("rock", painted_rock)).wait()?;
    let tree = runner.engine.load(Source::generated("tree", || painted::tree(20_000, 0.12, 1))).wait()?;
    let material = |material| Ok(Arc::new(GpuMaterial::new(runner.engine.device(), material, Some(&rock))?));
    let materials: Vec<_> = rock.materials().iter().map(material).collect::<Result<_>>()?;
    println!("{}", runner.engine.device().capabilities().name);

    world.spawn((Sun::default(),));
    let camera = world.spawn((Camera::default(), Transform::looking_at(dvec3(0.0, 7.0, 4.0), dvec3(0.0, 0.0, -8.0))));
    let mut place = |index: u32, spacing: f64, scale: f32| Placement {
        translation: dvec3(f64::from(index % 100) - 50.0, 0.0, -f64::from(index / 100)) * spacing
            + (random.in_cube() * 0.15).as_dvec3(),
        rotation: Quat::from_rotation_y(random.fraction() * 6.3),
        scale: Vec3::splat(scale),
        visible: true,
    };
    let rocks: Vec<Entity> = world
        .spawn_batch((0..10_000).map(|index| (Mesh::new(&rock), Transform::from(place(index, 0.7, 0.45)))))
        .collect();
    let trees: Vec<_> = (0..10_000).map(|index| (Mesh::new(&tree), Transform::from(place(index, 3.0, 1.0)))).collect();

    let mut bench = Bench { runner, world, camera };
    for count in [1, 10, 100, MATERIALS] {
        for &rock in &rocks {
            bench.world.get::<&mut Mesh>(rock)?.material =
                Some(materials[(random.fraction() * count as f32) as usize].clone());
        }
        bench.time(&format!("materials-{count}"))?;
    }
    let mut lamp = |range: f32, cone: Option<Cone>, casts_shadow: bool| {
        let at = random.in_cube().as_dvec3() * dvec3(12.0, 0.3, 12.0) + dvec3(0.0, 1.3, -13.0);
        let light = Light { color: random.in_cube().abs() * 1.5, range, cone, casts_shadow };
        (light, Transform::looking_at(at, at + dvec3(0.0, -1.0, -1.0)))
    };
    bench.time_lights("lights-256", (0..256).map(|_| lamp(3.0, None, false)))?;
    let cone = Some(Cone { inner_degrees: 30.0, outer_degrees: 45.0 });
    bench.time_lights("shadowed-8", (0..8).map(|index| lamp(6.0, cone.filter(|_| index % 2 == 0), true)))?;

    rocks
        .iter()
        .step_by(10)
        .try_for_each(|&rock| bench.world.get::<&mut Mesh>(rock).map(|mut mesh| mesh.tint.w = 0.5))?;
    bench.time("blended-tenth")?;
    bench.world.spawn_batch(trees);
    bench.time("forest")?;
    *bench.world.get::<&mut Transform>(camera)? = Transform::looking_at(dvec3(1.5, 1.7, 2.0), DVec3::Y * 2.5);
    bench.time("forest-near")
}
