//! What all shots of a frame share, since they are drawn one after another.

use std::sync::Arc;

use clastic_gpu::{Buffer, Commands, Device, Image, ImageKind, Memory};
use clastic_layout::*;

use crate::Sun;
use crate::error::Result;
use crate::lists::{Capacities, Lists};
use crate::pipelines::Pipelines;
use crate::plan::{RUNS, Staged};
use crate::shadows::ShadowBuffers;
use crate::target::Surfaces;

/// A buffer that does not exist until it is needed, and forgets its contents when it grows.
#[derive(Default)]
pub(crate) struct Scratch(Option<Buffer>);

impl Scratch {
    pub fn reserve(&mut self, device: &Arc<Device>, name: &str, bytes: u64) -> Result<()> {
        if bytes > self.0.as_ref().map_or(0, Buffer::bytes) {
            self.0 = None;
            self.0 = Some(Buffer::new(device, name, bytes, Memory::Device)?);
        }
        Ok(())
    }

    /// Sets every word of the first `bytes`, which are reserved.
    pub fn fill(&self, commands: &mut Commands, bytes: u64, word: u32) {
        self.0.iter().for_each(|buffer| commands.fill(buffer, 0..bytes, word));
    }

    pub fn pointer<T>(&self) -> Ptr<T> {
        Ptr::new(self.0.as_ref().map_or(0, Buffer::address))
    }

    pub fn buffer(&self) -> Option<&Buffer> {
        self.0.as_ref()
    }

    pub fn serial(&self) -> Option<u64> {
        self.0.as_ref().map(Buffer::serial)
    }
}

pub(crate) struct Shared {
    pub lists: Lists,
    /// All that the host tells the GPU, for each shot in turn.
    pub constants: Buffer,
    /// For each run but the camera's.
    pub shadows: [ShadowBuffers; RUNS - 1],
    pub lamp_sets: Scratch,
    pub first_layers: Scratch,
    /// What `sky_maps` were made from.
    pub daylight: Daylight,
    sky_maps: Option<Image>,
}

impl Shared {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        Ok(Self {
            lists: Lists::new(device, Capacities::INITIAL)?,
            constants: constants_buffer(device, 0)?,
            shadows: Default::default(),
            lamp_sets: Scratch::default(),
            first_layers: Scratch::default(),
            daylight: Daylight::default(),
            sky_maps: None,
        })
    }

    /// The list of clusters that a run of the cut fills.
    pub fn list<'a>(&'a self, run: usize, surfaces: &'a Surfaces) -> &'a Buffer {
        surfaces.visible.buffer().filter(|_| run == 0).unwrap_or(&self.lists.visible[run.min(1)])
    }

    /// Replaces what does not suit this frame.
    pub fn fit(&mut self, device: &Arc<Device>, capacities: Capacities, shots: &[Staged]) -> Result<()> {
        if capacities != self.lists.capacities {
            self.lists = Lists::new(device, capacities)?;
        }
        let bytes = shots.iter().map(Staged::bytes).sum();
        if self.constants.bytes() < bytes {
            self.constants = constants_buffer(device, 2 * bytes)?;
        }
        for staged in shots {
            self.shadows
                .iter_mut()
                .zip(1..)
                .try_for_each(|(buffers, run)| buffers.reserve(device, staged.views(run)))?;
            self.lamp_sets.reserve(
                device,
                "the sets of lights",
                4 * u64::from(staged.lamp_sets().element_product()),
            )?;
            if capacities.kinds > KIND_BLENDED {
                let pixels = u64::from(staged.shot.camera.size.element_product());
                self.first_layers.reserve(device, "the layers of blended surfaces", 4 * pixels)?;
            }
        }
        Ok(())
    }

    /// Records the maps of the sky's light, unless they are from this sun already.
    pub fn update_sky(
        &mut self,
        device: &Arc<Device>,
        commands: &mut Commands,
        pipelines: &Pipelines,
        sun: &Sun,
    ) -> Result<()> {
        let size = [SKY_SIDE * (SKY_ROUGHNESSES + 1), SKY_SIDE];
        let maps = match &mut self.sky_maps {
            Some(maps) => maps,
            empty => {
                let maps = empty.insert(Image::new(device, ImageKind::Hdr, size)?);
                commands.prepare_picture(maps);
                maps
            }
        };
        let daylight =
            Daylight { to_sun: sun.direction.normalize(), sky: sun.sky, sun: sun.color, sky_maps: maps.index() };
        if std::mem::replace(&mut self.daylight, daylight) != daylight {
            commands.bind_images();
            commands.label(c"sky maps", |commands| {
                commands.dispatch(&pipelines.sky_maps, &daylight, [size[0] / 8, size[1] / 8, 1])
            });
        }
        Ok(())
    }
}

fn constants_buffer(device: &Arc<Device>, bytes: u64) -> Result<Buffer> {
    Ok(Buffer::new(device, "frame constants", bytes, Memory::Device)?)
}
