//! Shades the visibility buffer with a shader of our own: `material MODEL OUT.png`.

use clastic::ash::vk;
use clastic::glam::dvec3;
use clastic::gpu::{Buffer, Image, ImageKind, Memory, Pipeline, Queue};
use clastic::{Camera, Config, Device, Engine, Output, RenderError};
use clastic_examples::{Result, SIZE, arguments, look_from, spirv, world_with};

fn main() -> Result<()> {
    let [model, png] = arguments()?;
    let device = Device::new(&Default::default())?;
    let mut engine = Engine::new(&device, Config::default())?;
    let mut world = world_with(&engine, &model)?;
    let camera = Camera { size: SIZE, output: Output::Visibility, ..Camera::default() };
    let camera = look_from(&mut world, dvec3(0.8, 1.0, 2.6), camera);

    #[allow(unsafe_code, reason = "the shader follows an address")]
    // SAFETY: it is given only the address of the frame that has just been recorded.
    let material = unsafe { Pipeline::new(&device, &[(vk::ShaderStageFlags::COMPUTE, spirv!("material.comp"))]) }?;
    let picture = Image::new(&device, ImageKind::Picture, SIZE.into())?;
    let pixels = Buffer::new(&device, "the screenshot", picture.bytes(), Memory::Readback)?;
    let mut queue = Queue::new(&device)?;
    loop {
        engine.update(&mut world)?;
        queue.submit(None, |commands| {
            engine.record(commands)?;
            let frame = engine.visibility(camera).expect("the camera asks for it");
            commands.prepare_picture(&picture);
            commands.bind_images();
            commands.dispatch(&material, &[frame, picture.index().into()], [SIZE.x.div_ceil(8), SIZE.y.div_ceil(8), 1]);
            commands.barrier();
            commands.read_picture(&picture, &pixels);
            commands.host_barrier();
            Ok::<_, RenderError>(None)
        })?;
        queue.wait_for_all()?;
        if engine.is_streamed() {
            return Ok(clastic::save_png(png, SIZE, pixels.read(0, SIZE.element_product() as usize))?);
        }
    }
}
