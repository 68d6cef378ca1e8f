//! What the examples share: their arguments, and a world with a model in the middle.

use std::error::Error;

use clastic::glam::{DVec3, UVec2, Vec3};
use clastic::hecs::{Entity, World};
use clastic::{Camera, Engine, Mesh, Placement, Source, Sun, Transform};

/// Any error ends an example.
pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Of every example's picture.
pub const SIZE: UVec2 = UVec2::new(960, 540);

/// The model to show, and the PNG file to write.
pub fn arguments() -> Result<[String; 2]> {
    Ok(Vec::from_iter(std::env::args().skip(1)).try_into().map_err(|_| "give a model, and a PNG file to write")?)
}

/// A sun, and the model within a metre of the origin.
pub fn world_with(engine: &Engine, model: &str) -> Result<World> {
    let model = engine.load(Source::file(model)).wait()?;
    let [low, high] = model.bounds();
    let scale = 2.0 / (high - low).max_element();
    let (translation, scale) = (-low.midpoint(high) * scale, Vec3::splat(scale as f32));
    let mut world = World::new();
    world.spawn((Mesh::new(&model), Transform::from(Placement { translation, scale, ..Placement::default() })));
    world.spawn((Sun::default(),));
    Ok(world)
}

/// Adds a camera that looks at the origin.
pub fn look_from(world: &mut World, eye: DVec3, camera: Camera) -> Entity {
    world.spawn((camera, Transform::looking_at(eye, DVec3::ZERO)))
}

/// The SPIR-V of a file in `shaders`.
#[macro_export]
macro_rules! spirv {
    ($name:literal) => {
        &include!(concat!(env!("OUT_DIR"), "/", $name))[..]
    };
}
