//! A device, a world and a camera. Any message from the validation layer fails the test.

use std::sync::{Arc, LazyLock};

use clastic::geometry::Model;
use clastic::glam::{DMat4, DVec3, Quat, UVec2, Vec3, dvec3, dvec4};
use clastic::hecs::{self, Entity, World};
use clastic::import::{ModelData, SourceMesh, SourceModel};
use clastic::*;
use clastic_testkit::{Random, shapes};

/// Every picture test draws with each of these. The last mixes compute with hardware.
pub const RASTERS: [Raster; 4] = [Raster::Compute, Raster::Mesh, Raster::Vertex, Raster::Split(3.0)];

pub static ROCK_SOURCE: LazyLock<SourceMesh> = LazyLock::new(|| shapes::rock(56, 1));
/// Small groups give it a BVH with several levels.
pub static ROCK: LazyLock<Model> = LazyLock::new(|| bake_with(ROCK_SOURCE.clone(), 6));

/// In one page, which as the page of its root is resident from the first frame.
pub fn bake_with(data: impl Into<ModelData>, group_size: u32) -> Model {
    bake_pages(data, group_size, geometry::Page::MAX_BYTES)
}

pub fn bake_pages(data: impl Into<ModelData>, group_size: u32, page_bytes: u32) -> Model {
    let settings = bake::Settings { group_size, page_bytes, ..Default::default() };
    bake::bake(SourceModel::new(data.into()).unwrap(), &settings, &Default::default()).unwrap()
}

pub fn bake(data: impl Into<ModelData>) -> Model {
    bake_with(data, 24)
}

/// A square of `side` in the XY plane, facing +Z, in one colour.
pub fn square(side: f32, quads: u32, color: Vec3) -> ModelData {
    let mut data = ModelData::from(shapes::sheet(quads, quads, |uv| ((uv - 0.5) * side).extend(0.0)));
    data.materials[0].base_color = color.extend(1.0);
    data
}

struct Silence(ValidationLog);

impl Drop for Silence {
    fn drop(&mut self) {
        let messages = self.0.take();
        assert!(std::thread::panicking() || messages.is_empty(), "validation: {messages:#?}");
    }
}

pub struct Rig {
    pub world: World,
    pub runner: Runner,
    pub camera: Entity,
    pub sun: Entity,
    /// Dropped last, so that it also hears of leaks.
    _silence: Silence,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(DeviceOptions::default())
    }

    /// On a device with neither mesh shaders nor 64-bit atomics.
    pub fn old_device() -> Self {
        Self::with(DeviceOptions { mesh_shaders: false, atomics64: false, ..DeviceOptions::default() })
    }

    pub fn with(mut options: DeviceOptions) -> Self {
        if options.validation == Validation::Off {
            options.validation = Validation::Standard;
        }
        let mut world = World::new();
        let camera = Camera { size: UVec2::new(211, 133), raster: Raster::Compute, ..Camera::default() };
        Self {
            camera: world.spawn((camera, Transform::at(dvec3(0.0, 0.0, 3.0)))),
            sun: world.spawn((Sun { shadow_size: 256, shadow_distance: 40.0, ..Sun::default() },)),
            world,
            runner: Runner::headless(&options, Config::default()).unwrap(),
            _silence: Silence(options.log),
        }
    }

    pub fn upload(&self, model: &Model) -> Arc<GpuModel> {
        Arc::new(GpuModel::new(self.runner.engine.device(), model).unwrap())
    }

    pub fn spawn(&mut self, model: &Arc<GpuModel>, placement: Placement) -> Entity {
        self.world.spawn((Mesh::new(model), Transform::from(placement)))
    }

    /// `count` rocks of many sizes and turns within `reach` of the origin, some of them mirrored.
    pub fn scatter(&mut self, count: usize, reach: Vec3) -> Vec<Entity> {
        let (rock, mut random) = (self.upload(&ROCK), Random(9));
        let mut placement = |index: usize| Placement {
            translation: (random.in_cube() * reach).as_dvec3(),
            rotation: Quat::from_scaled_axis(random.in_cube() * 3.0),
            scale: (random.in_cube() * 0.3 + 1.0)
                * (0.1 + random.fraction().powi(3))
                * if index.is_multiple_of(3) { -1.0 } else { 1.0 },
            visible: true,
        };
        (0..count).map(|index| self.spawn(&rock, placement(index))).collect()
    }

    pub fn get<T: hecs::Component>(&mut self, entity: Entity) -> &mut T {
        self.world.query_one_mut::<&mut T>(entity).unwrap()
    }

    pub fn camera(&mut self) -> &mut Camera {
        self.get(self.camera)
    }

    pub fn sun(&mut self) -> &mut Sun {
        self.get(self.sun)
    }

    pub fn look(&mut self, eye: DVec3, target: DVec3) {
        *self.get(self.camera) = Transform::looking_at(eye, target);
    }

    /// Looks down −Z at `metres` × `metres` with `side` × `side` pixels, in the light of a white sun from behind.
    pub fn head_on(&mut self, metres: f32, side: u32) {
        *self.sun() = Sun { direction: Vec3::Z, color: Vec3::ONE, sky: 0.0, shadow_distance: 0.0, ..*self.sun() };
        let lens = Lens::Orthographic { height: metres, far: 20.0 };
        *self.camera() = Camera { size: UVec2::splat(side), lens, sky: false, ..*self.camera() };
    }

    pub fn show(&mut self, data: impl Into<ModelData>, placement: Placement) -> Entity {
        self.spawn(&self.upload(&bake(data)), placement)
    }

    pub fn eye(&mut self) -> DVec3 {
        self.get::<Transform>(self.camera).translation
    }

    /// Draws exactly one frame.
    pub fn frame(&mut self) -> Capture {
        self.runner.capture_next(&mut self.world, self.camera).unwrap()
    }

    pub fn settled(&mut self) -> Capture {
        self.runner.capture(&mut self.world, self.camera).unwrap()
    }

    pub fn stats(&mut self) -> CameraStats {
        self.runner.engine.report().unwrap().cameras[0]
    }

    /// Runs commands of the test's own between two frames, and waits for them.
    pub fn submit(&mut self, record: impl FnOnce(&mut Commands, &Engine)) {
        self.runner.finish().unwrap();
        let engine = &self.runner.engine;
        let submitted = gpu::Queue::new(engine.device()).unwrap().submit(None, |commands| {
            commands.barrier();
            record(commands, engine);
            commands.host_barrier();
            Ok::<_, gpu::GpuError>(None)
        });
        submitted.unwrap();
    }

    /// For each pixel of a perspective camera, the ray through its centre, of unit length along the camera's axis.
    pub fn rays(&mut self) -> Vec<DVec3> {
        let Camera { size, lens: Lens::Perspective { fov_degrees }, .. } = *self.camera() else {
            panic!("a perspective camera")
        };
        let turn = DMat4::from_quat(self.get::<Transform>(self.camera).rotation.as_dquat());
        let pixel = 2.0 * (f64::from(fov_degrees).to_radians() / 2.0).tan() / f64::from(size.y);
        let ray = |index: u32| {
            let offset = (UVec2::new(index % size.x, index / size.x).as_dvec2() + 0.5 - size.as_dvec2() / 2.0) * pixel;
            (turn * dvec4(offset.x, -offset.y, -1.0, 0.0)).truncate()
        };
        (0..size.element_product()).map(ray).collect()
    }
}

pub fn at(x: f64, y: f64, z: f64) -> Placement {
    Placement { translation: dvec3(x, y, z), ..Placement::default() }
}

/// Turns a [`square`] to face up.
pub fn level(y: f64) -> Placement {
    Placement { rotation: Quat::from_rotation_x(-std::f32::consts::FRAC_PI_2), ..at(0.0, y, 0.0) }
}

/// The light at a pixel.
pub fn light_at(capture: &Capture, x: u32, y: u32) -> Vec3 {
    capture.radiance[(y * capture.size.x + x) as usize].truncate()
}

#[track_caller]
pub fn assert_near(found: Vec3, expected: Vec3, tolerance: f32) {
    assert!(found.abs_diff_eq(expected, tolerance), "{found} for {expected}");
}

pub fn covered(capture: &Capture) -> usize {
    capture.depth.iter().filter(|&&depth| depth > 0.0).count()
}

/// The pixels that one covers and the other does not.
pub fn coverage_difference(a: &Capture, b: &Capture) -> usize {
    a.depth.iter().zip(&b.depth).filter(|&(&a, &b)| (a > 0.0) != (b > 0.0)).count()
}

/// The pixels that differ in any way.
pub fn difference(a: &Capture, b: &Capture) -> usize {
    (0..a.pixels.len()).filter(|&index| a.pixels[index] != b.pixels[index] || a.depth[index] != b.depth[index]).count()
}
