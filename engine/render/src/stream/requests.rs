//! Brings each frame's requests for pages back to the host, without waiting for it.

use std::collections::VecDeque;
use std::sync::Arc;

use clastic_gpu::{Buffer, Commands, Device, FrameId, Memory, Pipeline};
use clastic_layout::{PageSlot, Ptr, Request, RequestPass};

use crate::error::Result;
use crate::pipelines::rows;

/// A list starts with its count.
const HEADER_BYTES: u64 = 16;

pub(crate) struct List {
    pub frame: FrameId,
    /// Whether its frame's view differed from the one before.
    pub view_changed: bool,
    buffer: Buffer,
}

impl List {
    pub fn requests(&self) -> &[Request] {
        let room = (self.buffer.bytes() - HEADER_BYTES) as usize / size_of::<Request>();
        self.buffer.read(HEADER_BYTES, room.min(self.buffer.read::<u32>(0, 1)[0] as usize))
    }
}

#[derive(Default)]
pub(crate) struct Requests {
    in_flight: VecDeque<List>,
    spare: Vec<Buffer>,
    /// Atomics on the host's memory would each cross the bus.
    counter: Option<Buffer>,
}

impl Requests {
    /// Records the pass that lists this frame's requests.
    pub fn collect(
        &mut self,
        device: &Arc<Device>,
        commands: &mut Commands,
        pipeline: &Pipeline,
        (pages, page_count): (Ptr<PageSlot>, u32),
        view_changed: bool,
    ) -> Result<()> {
        let bytes = HEADER_BYTES + u64::from(page_count) * size_of::<Request>() as u64;
        let buffer = match self.spare.pop().filter(|buffer| buffer.bytes() >= bytes) {
            Some(buffer) => buffer,
            None => Buffer::new(device, "requests for pages", bytes + bytes / 4, Memory::Readback)?,
        };
        let counter = match &mut self.counter {
            Some(counter) => counter,
            empty => empty.insert(Buffer::new(device, "requests for pages", 4, Memory::Device)?),
        };
        let (requests, request_count) = (Ptr::new(buffer.address() + HEADER_BYTES), Ptr::new(counter.address()));
        commands.clear(counter, 0);
        commands.barrier();
        let pass = RequestPass { pages, requests, request_count, page_count, padding: 0 };
        commands.dispatch(pipeline, &pass, rows(page_count.div_ceil(256), 1));
        commands.barrier();
        commands.copy((counter, 0), (&buffer, 0), 4);
        self.in_flight.push_back(List { frame: commands.frame(), view_changed, buffer });
        Ok(())
    }

    /// Calls `take` with the list of each frame up to `finished`, in order.
    pub fn read(&mut self, finished: FrameId, mut take: impl FnMut(&List)) {
        while let Some(list) = self.in_flight.pop_front_if(|list| list.frame <= finished) {
            take(&list);
            self.spare.push(list.buffer);
        }
    }
}
