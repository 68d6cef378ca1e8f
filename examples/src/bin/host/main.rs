//! An engine that owns its device, and lets Clastic draw among its own meshes: `host MODEL OUT.png`.
//!
//! Its floor cuts through the model, and lies in the model's shadow. `vulkan.rs` and `floor.rs` stand for the engine.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "this is bare Vulkan")]

mod floor;
mod vulkan;

use std::time::Duration;

use clastic::ash::vk;
use clastic::glam::{DVec3, dcamera, dvec3};
use clastic::*;
use clastic_examples::{Result, SIZE, arguments, look_from, world_with};

use floor::Floor;
use vulkan::{FRAMES_IN_FLIGHT, Vulkan};

fn main() -> Result<()> {
    let [model, png] = arguments()?;
    // `Vulkan::new` asks `Features::wanted` before it creates its device.
    let mut vulkan = unsafe { Vulkan::new() }?;
    let floor = unsafe { Floor::new(&mut vulkan) }?;
    let device = unsafe {
        Device::from_host(&HostDevice {
            entry: &vulkan.entry,
            instance: &vulkan.instance,
            physical: vulkan.physical,
            device: &vulkan.device,
            features: &vulkan.features,
            queue_family: vulkan.queue_family,
            debug_utils: false,
        })
    }?;
    let drawn = unsafe { draw(&vulkan, &floor, &device, &model) };

    // Clastic's objects go first, once the GPU is done with them.
    unsafe { vulkan.device.device_wait_idle() }?;
    device.release(Duration::from_secs(10)).map_err(|_| "something of Clastic's is still alive")?;
    let saved = drawn.and_then(|()| Ok(save_png(png, SIZE, unsafe { floor.pixels(&vulkan) }?)?));
    unsafe { floor.destroy(&vulkan) };
    unsafe { vulkan.destroy() };
    saved
}

unsafe fn draw(vulkan: &Vulkan, floor: &Floor, device: &std::sync::Arc<Device>, model: &str) -> Result<()> {
    let mut engine = Engine::new(device, Config::default())?;
    let mut world = world_with(&engine, model)?;
    let eye = dvec3(1.2, 1.6, 3.2);
    let camera = look_from(&mut world, eye, Camera { size: SIZE, tone_map: None, ..Camera::default() });

    let lend = |image: &vulkan::Image| {
        let (layout, area) = (vk::ImageLayout::GENERAL, image.size.into());
        let host = HostDepth { image: image.raw, format: floor::DEPTH, layout, layer: 0, area, reversed: true };
        unsafe { DepthImage::new(device, host) }
    };
    let looking_from = |place| dcamera::rh::view::look_at_mat4(place, DVec3::ZERO, DVec3::Y);
    let light_from_world = dcamera::rh::proj::vulkan::orthographic(-4.0, 4.0, -4.0, 4.0, 5.0, -5.0)
        * looking_from(Sun::default().direction.as_dvec3());
    let shadow_map = ShadowMap { image: lend(&floor.shadow_map)?, clip_from_world: light_from_world };
    world.insert(camera, (SharedDepth::new(&lend(&floor.depth)?), ShadowMaps(vec![shadow_map])))?;

    let mut in_flight = [None; FRAMES_IN_FLIGHT];
    for slot in (0..FRAMES_IN_FLIGHT).cycle() {
        let buffer = unsafe { vulkan.wait_and_begin(slot) }?;
        if let Some(frame) = in_flight[slot] {
            unsafe { device.frame_finished(frame) };
        }
        let is_last = in_flight[slot].is_some() && engine.is_streamed();
        engine.update(&mut world)?;
        let clip_from_view = engine.clip_from_view(camera).ok_or("no camera")?;
        let matrices = [clip_from_view * looking_from(eye).as_mat4(), light_from_world.as_mat4()];

        // The floor's depth comes first, so that Clastic skips what it hides.
        unsafe { floor.clear(vulkan, buffer) };
        unsafe { floor.draw(vulkan, buffer, matrices) };
        let mut commands = unsafe { Commands::new(device, buffer) };
        let recorded = engine.record(&mut commands);
        in_flight[slot] = Some(commands.frame());
        if let Some(radiance) = engine.radiance(camera) {
            unsafe { floor.take_light(vulkan, buffer, radiance.raw()) };
        }
        // Now the depth buffer holds the model too, which hides part of the floor.
        unsafe { floor.draw(vulkan, buffer, matrices) };
        unsafe { floor.read_back(vulkan, buffer) };
        // A frame is submitted even if recording failed, since it may hold uploads.
        unsafe { vulkan.submit(slot) }?;
        recorded?;
        if is_last {
            break;
        }
    }
    Ok(())
}
