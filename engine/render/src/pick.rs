//! What lies under a pixel. The GPU answers along with a frame, and nothing waits for it.

use std::collections::VecDeque;
use std::sync::Arc;

use clastic_gpu::{Buffer, Device, Memory};
use clastic_layout::{MAX_PICKS, NONE, Pick, Ptr};
use glam::{DVec3, UVec2, Vec3};

use crate::Slot;
use crate::error::Result;

/// The surface that a pixel showed.
#[derive(Clone, Copy, Debug)]
pub struct PickedSurface {
    /// The instance.
    pub slot: Slot,
    /// [`Scene::frames`](crate::Scene::frames) just after the frame was recorded.
    pub frame: u32,
    /// Indexes its model's materials.
    pub material: usize,
    /// In the world.
    pub position: DVec3,
    /// The triangle's, on the side that the camera saw.
    pub normal: Vec3,
}

/// The answer to [`Target::pick`](crate::Target::pick).
#[derive(Clone, Copy, Debug)]
pub struct Picked {
    /// As it was asked.
    pub asker: u64,
    /// As it was asked.
    pub pixel: UVec2,
    /// `None` for the background, a host's surface, or a pixel outside the picture.
    pub surface: Option<PickedSurface>,
}

/// The questions that one frame answers.
pub(crate) struct PendingPicks {
    buffer: Buffer,
    /// For each, who asked, from where, and in which of the scene's frames.
    asked: Vec<(u64, DVec3, u32)>,
}

impl PendingPicks {
    pub fn new(device: &Arc<Device>, cameras: usize) -> Result<Self> {
        let bytes = cameras * MAX_PICKS as usize * size_of::<Pick>();
        Ok(Self { buffer: Buffer::new(device, "picked pixels", bytes as u64, Memory::Readback)?, asked: Vec::new() })
    }

    /// Takes as many of one camera's questions as a frame answers. Returns where they are, and their number.
    pub fn admit(&mut self, waiting: &mut VecDeque<(u64, UVec2)>, eye: DVec3, frame: u32) -> (Ptr<Pick>, u32) {
        let (offset, count) = ((self.asked.len() * size_of::<Pick>()) as u64, waiting.len().min(MAX_PICKS as usize));
        for (pick, (asker, pixel)) in self.buffer.write(offset, count).iter_mut().zip(waiting.drain(..count)) {
            *pick = Pick { pixel, slot: NONE, ..Pick::default() };
            self.asked.push((asker, eye, frame));
        }
        (Ptr::new(self.buffer.address() + offset), count as u32)
    }

    /// The frame has finished.
    pub fn read(&mut self) -> impl Iterator<Item = Picked> {
        let picks: &[Pick] = self.buffer.read(0, self.asked.len());
        picks.iter().zip(self.asked.drain(..)).map(|(pick, (asker, eye, frame))| Picked {
            asker,
            pixel: pick.pixel,
            surface: (pick.slot != NONE).then(|| PickedSurface {
                slot: Slot(pick.slot),
                frame,
                material: pick.material as usize,
                position: eye + pick.position.as_dvec3(),
                normal: pick.normal,
            }),
        })
    }
}
