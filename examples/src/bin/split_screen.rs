//! Two players' views of one world, side by side: `split_screen MODEL OUT.png`.

use clastic::glam::{UVec2, dvec3};
use clastic::gpu::{Buffer, Image, ImageKind, Memory, Queue};
use clastic::{Camera, Config, Device, Engine, RenderError};
use clastic_examples::{Result, SIZE, arguments, look_from, world_with};

fn main() -> Result<()> {
    let [model, png] = arguments()?;
    let device = Device::new(&Default::default())?;
    let mut engine = Engine::new(&device, Config::default())?;
    let mut world = world_with(&engine, &model)?;
    // Each camera has its own cut, occlusion history and shadows. Instances, pages and textures are shared.
    let half = Camera { size: UVec2::new(SIZE.x / 2, SIZE.y), ..Camera::default() };
    let players = [dvec3(0.0, 1.0, 2.8), dvec3(-6.0, 2.0, 1.0)].map(|eye| look_from(&mut world, eye, half));

    let screen = Image::new(&device, ImageKind::Picture, SIZE.into())?;
    let pixels = Buffer::new(&device, "the screenshot", screen.bytes(), Memory::Readback)?;
    let mut queue = Queue::new(&device)?;
    loop {
        engine.update(&mut world)?;
        // With a `Swapchain` for `None`, the image that this returns is shown in its window.
        queue.submit(None, |commands| {
            engine.record(commands)?;
            commands.prepare_picture(&screen);
            for (picture, left) in players.iter().filter_map(|&player| engine.picture(player)).zip([0, half.size.x]) {
                commands.copy_picture(picture, &screen, [left, 0]);
                commands.barrier();
            }
            commands.read_picture(&screen, &pixels);
            commands.host_barrier();
            Ok::<_, RenderError>(Some(&screen))
        })?;
        queue.wait_for_all()?;
        if engine.is_streamed() {
            return Ok(clastic::save_png(png, SIZE, pixels.read(0, SIZE.element_product() as usize))?);
        }
    }
}
