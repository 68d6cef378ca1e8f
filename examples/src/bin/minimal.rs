//! From a model file to a picture: `minimal MODEL OUT.png`.

use clastic::glam::dvec3;
use clastic::{Camera, Config, Mesh, Runner, Source, Sun, Transform, hecs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, model, png] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give a model, and a PNG file to write".into());
    };
    let mut runner = Runner::headless(&Default::default(), Config::default())?;
    let model = runner.engine.load(Source::file(model)).wait()?;

    let [low, high] = model.bounds();
    let center = low.midpoint(high);
    let eye = center + dvec3(0.3, 0.3, 0.9) * low.distance(high);

    let mut world = hecs::World::new();
    world.spawn((Mesh::new(&model), Transform::default()));
    world.spawn((Sun::default(),));
    let camera = world.spawn((Camera::default(), Transform::looking_at(eye, center)));

    Ok(runner.capture(&mut world, camera)?.save_png(png)?)
}
