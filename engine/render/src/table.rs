//! Tables that stay on the GPU, and the batches of changes that wait to be scattered into them.

use std::ops::RangeInclusive;
use std::sync::Arc;

use bytemuck::Pod;
use clastic_gpu::{Buffer, Commands, Device, FrameId, Memory, Pipeline};
use clastic_layout::{Ptr, UpdatePass};
use glam::Vec4;

use crate::error::Result;
use crate::pipelines::rows;

/// An upload buffer that has not been needed for this many frames is freed.
const IDLE_FRAMES: u64 = 240;

/// A buffer that keeps its contents as it grows, and is zero where nothing was written.
#[derive(Default)]
pub(crate) struct Table(pub Option<Buffer>);

impl Table {
    pub fn reserve<T>(
        &mut self,
        device: &Arc<Device>,
        commands: &mut Commands,
        name: &str,
        count: usize,
    ) -> Result<()> {
        let (needed, held) = ((count.max(1) * size_of::<T>()) as u64, self.0.as_ref().map_or(0, Buffer::bytes));
        if needed > held {
            let grown = Buffer::new(device, name, needed.max(2 * held), Memory::Device)?;
            commands.barrier();
            self.0.as_ref().inspect(|old| commands.copy((old, 0), (&grown, 0), held));
            commands.clear(&grown, held);
            commands.barrier();
            self.0 = Some(grown);
        }
        Ok(())
    }

    /// Null until it is first reserved.
    pub fn pointer<T>(&self) -> Ptr<T> {
        Ptr::new(self.0.as_ref().map_or(0, Buffer::address))
    }
}

/// Upload buffers to use again, each with the last frame that read it.
#[derive(Default)]
pub(crate) struct Spares(Vec<(Buffer, FrameId)>);

impl Spares {
    /// One of such a size that the GPU is done with.
    pub fn take(&mut self, device: &Device, bytes: RangeInclusive<u64>) -> Option<Buffer> {
        let finished = device.finished();
        let index =
            self.0.iter().rposition(|(buffer, last_use)| *last_use <= finished && bytes.contains(&buffer.bytes()))?;
        Some(self.0.remove(index).0)
    }

    pub fn give(&mut self, buffer: Buffer, last_use: FrameId) {
        self.0.push((buffer, last_use));
    }

    /// Frees the oldest, if it has long been idle. One to a frame keeps that from being felt.
    pub fn trim(&mut self, frame: FrameId) {
        if self.0.first().is_some_and(|(_, last_use)| last_use.0 + IDLE_FRAMES <= frame.0) {
            self.0.remove(0);
        }
    }
}

/// Where a batch waits.
enum Room {
    Mapped(Buffer),
    /// The device had no memory to give. The changes must not be lost, so the frame tries again.
    Host(Vec<Vec4>),
}

/// Changes for the next frame, in memory that the GPU reads.
#[derive(Default)]
pub(crate) struct Batches {
    /// In order, each with its count.
    waiting: Vec<(Room, u32)>,
    spare: Spares,
}

fn upload_buffer(device: &Arc<Device>, bytes: u64) -> Result<Buffer> {
    Ok(Buffer::new(device, "a frame's changes", (bytes + bytes / 4).max(4096), Memory::Upload)?)
}

impl Batches {
    /// Room for one more batch, of values that are a multiple of sixteen bytes.
    pub fn push<T: Pod>(&mut self, device: &Arc<Device>, count: usize) -> &mut [T] {
        let bytes = (count * size_of::<T>()) as u64;
        let buffer = self.spare.take(device, bytes..=4 * bytes + 4096).or_else(|| upload_buffer(device, bytes).ok());
        let room =
            buffer.map_or_else(|| Room::Host(vec![Vec4::ZERO; bytes as usize / size_of::<Vec4>()]), Room::Mapped);
        match &mut self.waiting.push_mut((room, count as u32)).0 {
            Room::Mapped(buffer) => buffer.write(0, count),
            Room::Host(values) => bytemuck::cast_slice_mut(values),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Runs `pipeline` on all batches in turn, with a barrier after each, or on none. Returns whether there were any.
    pub fn scatter(
        &mut self,
        device: &Arc<Device>,
        commands: &mut Commands,
        pipeline: &Pipeline,
        tables: UpdatePass,
    ) -> Result<bool> {
        for (room, _) in &mut self.waiting {
            if let Room::Host(values) = room {
                let mut buffer = upload_buffer(device, size_of_val(&values[..]) as u64)?;
                buffer.write(0, values.len()).copy_from_slice(values);
                *room = Room::Mapped(buffer);
            }
        }
        let (frame, any) = (commands.frame(), !self.is_empty());
        self.spare.trim(frame);
        for (room, update_count) in self.waiting.drain(..) {
            let Room::Mapped(buffer) = room else { continue };
            let pass = UpdatePass { updates: buffer.address(), update_count, ..tables };
            commands.dispatch(pipeline, &pass, rows(update_count.div_ceil(64), 1));
            commands.barrier();
            self.spare.give(buffer, frame);
        }
        Ok(any)
    }
}
