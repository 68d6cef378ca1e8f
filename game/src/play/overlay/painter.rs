//! Draws egui's triangles on the window, through `egui-ash-renderer`.
#![allow(unsafe_code, reason = "the renderer needs a command pool, and must outlive the frames that it drew in")]

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use clastic::gpu::{Canvas, Queue, vk};
use clastic::{Device, Runner};
use egui::epaint::{ClippedPrimitive, ColorImage, ImageData, ImageDelta, TextureId};
use egui::{TextureOptions, TexturesDelta};
use egui_ash_renderer::allocator::DefaultAllocator;
use egui_ash_renderer::{DynamicRendering, Options, RenderMode, Renderer};

pub struct Painter {
    renderer: Renderer<DefaultAllocator>,
    /// For uploads.
    pool: vk::CommandPool,
    /// The renderer updates a part of a texture from the `UNDEFINED` layout, which lets a driver discard the rest, and while
    /// frames still read it. So parts are applied to these copies, and whole textures are sent.
    textures: HashMap<TextureId, ColorImage>,
    // Dropped after the renderer, which holds only its handle.
    device: Arc<Device>,
}

impl Painter {
    pub fn new(runner: &Runner) -> Result<Self> {
        let device = runner.engine.device().clone();
        let mode = RenderMode::DynamicRendering(DynamicRendering {
            color_attachment_format: runner.window_format().context("the overlay needs a window")?,
            depth_attachment_format: None,
            stencil_attachment_format: None,
        });
        let options = Options { in_flight_frames: Queue::FRAMES_IN_FLIGHT, ..Options::default() };
        let (instance, physical) = device.instance();
        let renderer = Renderer::with_default_allocator(instance, physical, device.raw().clone(), mode, options)?;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue().0);
        // SAFETY: plain creation, for the device's own queue family.
        let pool = unsafe { device.raw().create_command_pool(&info, None) }?;
        Ok(Self { renderer, pool, textures: HashMap::new(), device })
    }

    /// Call this between frames. It waits for the GPU if anything has changed, as when a glyph is first used.
    pub fn update_textures(&mut self, mut delta: TexturesDelta) -> Result<()> {
        for (id, changes) in std::mem::take(&mut delta.set) {
            let whole = self.textures.entry(id).or_default();
            changes.into_iter().for_each(|change| apply(whole, change));
            let whole = ImageDelta::full(whole.clone(), TextureOptions::LINEAR);
            self.renderer.set_texture(*self.device.queue().1.lock(), self.pool, id, &whole)?;
        }
        // The only texture is the font atlas, which lasts as long as the overlay.
        delta.clear();
        Ok(())
    }

    pub fn paint(&mut self, canvas: Canvas, pixels_per_point: f32, primitives: &[ClippedPrimitive]) -> Result<()> {
        Ok(self.renderer.cmd_draw(canvas.commands, canvas.extent, pixels_per_point, primitives)?)
    }
}

fn apply(whole: &mut ColorImage, ImageDelta { image: ImageData::Color(part), pos, .. }: ImageDelta) {
    let Some([x, y]) = pos else { return *whole = Arc::unwrap_or_clone(part) };
    for (row, pixels) in part.pixels.chunks(part.width().max(1)).enumerate() {
        whole.pixels[(y + row) * whole.size[0] + x..][..pixels.len()].copy_from_slice(pixels);
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        // SAFETY: the lock gives sole access to the queue. Once that is idle, nothing uses the pool or the renderer's
        // objects. A lost device cannot be waited for, and its objects are destroyed all the same.
        unsafe {
            let _ = self.device.raw().queue_wait_idle(*self.device.queue().1.lock());
            self.device.raw().destroy_command_pool(self.pool, None);
        }
    }
}
