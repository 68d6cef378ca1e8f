//! An [`Engine`] with a device and a queue of its own, for a program that has no other use for Vulkan.

use std::time::{Duration, Instant};

use clastic_gpu::{Canvas, Device, DeviceOptions, Overlay, Queue, Swapchain, vk};
use clastic_render::{Capture, RenderError};
use hecs::{Entity, World};
#[cfg(feature = "window")]
use {
    raw_window_handle::{HasDisplayHandle, HasWindowHandle},
    std::sync::Arc,
};

use crate::{Config, Engine};

/// What a frame cost the calling thread, apart from waiting for the GPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct CpuTimes {
    /// [`Engine::update`].
    pub systems: Duration,
    /// [`Engine::record`].
    pub record: Duration,
    /// Beginning, ending and submitting the command buffer, and presenting.
    pub submit: Duration,
}

/// Draws frames, two in flight, to a window or to memory.
pub struct Runner {
    // Dropped first, which waits for the frames that use the rest.
    queue: Queue,
    window: Option<Swapchain>,
    /// Loads models and reports on frames.
    pub engine: Engine,
}

impl Runner {
    /// Without a window.
    pub fn headless(options: &DeviceOptions, config: Config) -> Result<Self, RenderError> {
        let device = Device::new(options)?;
        Ok(Self { queue: Queue::new(&device)?, window: None, engine: Engine::new(&device, config)? })
    }

    /// Shows the first camera's picture in `window`, which is `size` pixels large.
    #[cfg(feature = "window")]
    pub fn windowed(
        window: Arc<impl HasDisplayHandle + HasWindowHandle + Send + Sync + 'static>,
        size: [u32; 2],
        options: &DeviceOptions,
        config: Config,
    ) -> Result<Self, RenderError> {
        let display =
            window.display_handle().map_err(|error| clastic_gpu::GpuError::Unsupported(error.to_string()))?.as_raw();
        let mut runner = Self::headless(&DeviceOptions { display: Some(display), ..options.clone() }, config)?;
        runner.window = Some(Swapchain::new(runner.engine.device(), window, size)?);
        Ok(runner)
    }

    /// Call this when the window's size changes. The camera's own size is yours to set; its picture is stretched to fit.
    pub fn resize(&mut self, size: [u32; 2]) {
        self.window.iter_mut().for_each(|window| window.resize(size));
    }

    /// Draws a frame of `world`. It returns once the frame is submitted.
    pub fn frame(&mut self, world: &mut World) -> Result<CpuTimes, RenderError> {
        self.run(world, |_| false, None)
    }

    /// As [`Self::frame`], and then `overlay` draws on the window at its own resolution: over the picture, or over black if the
    /// world has no camera. It is not called without a window, or while that is minimised.
    ///
    /// What it draws with is in use until [`Queue::FRAMES_IN_FLIGHT`] more frames have begun, or until [`Self::finish`].
    pub fn frame_with_overlay(
        &mut self,
        world: &mut World,
        mut overlay: impl FnMut(Canvas),
    ) -> Result<CpuTimes, RenderError> {
        self.run(world, |_| false, Some(&mut overlay))
    }

    /// The format for an overlay's pipelines, if there is a window: 8-bit `UNORM`, holding sRGB values.
    pub fn window_format(&self) -> Option<vk::Format> {
        self.window.as_ref().map(Swapchain::format)
    }

    /// Blocks until every frame has finished, so that [`Engine::report`] is of the last.
    pub fn finish(&mut self) -> Result<(), RenderError> {
        Ok(self.queue.wait_for_all()?)
    }

    /// Draws frames until they stop changing: pages and textures are in, occlusion has its history, lists have grown,
    /// and the device is measured.
    pub fn settle(&mut self, world: &mut World) -> Result<(), RenderError> {
        loop {
            self.frame(world)?;
            self.finish()?;
            if self.engine.is_streamed() && !self.engine.report()?.lists_grew && self.engine.auto_split().is_some() {
                return Ok(());
            }
            self.engine.wait_for_reads();
        }
    }

    /// Draws one frame, waits for it, and returns what `camera` saw.
    pub fn capture_next(&mut self, world: &mut World, camera: Entity) -> Result<Capture, RenderError> {
        self.run(world, |entity| entity == camera, None)?;
        self.finish()?;
        self.engine.report()?.captures.pop().ok_or_else(|| RenderError::Invalid("the entity has no camera".into()))
    }

    /// Draws one frame, waits for it, and returns what each camera saw, in the order of [`Engine::cameras`].
    pub fn capture_all(&mut self, world: &mut World) -> Result<Vec<Capture>, RenderError> {
        self.run(world, |_| true, None)?;
        self.finish()?;
        Ok(std::mem::take(&mut self.engine.report()?.captures))
    }

    /// [`Self::settle`], then [`Self::capture_next`].
    pub fn capture(&mut self, world: &mut World, camera: Entity) -> Result<Capture, RenderError> {
        self.settle(world)?;
        self.capture_next(world, camera)
    }

    fn run(
        &mut self,
        world: &mut World,
        capture: impl Fn(Entity) -> bool,
        overlay: Option<Overlay>,
    ) -> Result<CpuTimes, RenderError> {
        {
            puffin::profile_scope!("wait for the GPU");
            self.queue.wait_for_room()?;
        }
        let (engine, start) = (&mut self.engine, Instant::now());
        engine.update(world)?;
        engine.request_captures(capture);
        let (systems, mut record) = (start.elapsed(), Duration::ZERO);

        puffin::profile_scope!("submit");
        self.queue.submit_with_overlay(self.window.as_mut(), overlay, |commands| {
            let start = Instant::now();
            engine.record(commands)?;
            record = start.elapsed();
            let engine: &Engine = engine;
            Ok::<_, RenderError>(engine.cameras().first().and_then(|&camera| engine.picture(camera)))
        })?;
        Ok(CpuTimes { systems, record, submit: start.elapsed() - systems - record })
    }
}
