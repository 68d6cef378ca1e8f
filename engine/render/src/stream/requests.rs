//! Brings each frame's requests for pages back to the host, without waiting for it.

use std::collections::VecDeque;
use std::mem::offset_of;
use std::sync::Arc;

use clastic_gpu::{Buffer, Commands, Device, FrameId, Memory};
use clastic_layout::{Ptr, Request, RequestList};
use parking_lot::Mutex;

use crate::error::Result;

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

/// Its locks are held only to move a list in or out.
pub(crate) struct Requests {
    /// A [`RequestList`]. Its count is on the device, since atomics on the host's memory would each cross the bus.
    head: Buffer,
    in_flight: Mutex<VecDeque<List>>,
    spare: Mutex<Vec<Buffer>>,
}

impl Requests {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        let head = Buffer::new(device, "requests for pages", size_of::<RequestList>() as u64, Memory::Device)?;
        Ok(Self { head, in_flight: Mutex::new(VecDeque::with_capacity(8)), spare: Mutex::new(Vec::with_capacity(8)) })
    }

    pub fn pointer(&self) -> Ptr<RequestList> {
        Ptr::new(self.head.address())
    }

    /// Gives this frame an empty list. A barrier must come before the pass that fills it.
    pub fn begin(
        &self,
        device: &Arc<Device>,
        commands: &mut Commands,
        page_count: u32,
        view_changed: bool,
    ) -> Result<List> {
        let bytes = HEADER_BYTES + u64::from(page_count) * size_of::<Request>() as u64;
        let spare = self.spare.lock().pop().filter(|buffer| buffer.bytes() >= bytes);
        let buffer =
            spare.map_or_else(|| Buffer::new(device, "requests for pages", bytes + bytes / 4, Memory::Readback), Ok)?;
        commands.update(
            &self.head,
            0,
            &[RequestList { requests: Ptr::new(buffer.address() + HEADER_BYTES), count: 0, padding: 0 }],
        );
        Ok(List { frame: commands.frame(), view_changed, buffer })
    }

    /// Sends the list on its way. A barrier must come after the pass that filled it.
    pub fn end(&self, commands: &mut Commands, list: List) {
        commands.copy((&self.head, offset_of!(RequestList, count) as u64), (&list.buffer, 0), 4);
        self.in_flight.lock().push_back(list);
    }

    /// Calls `take` with the list of each frame up to `finished`, in order.
    pub fn read(&self, finished: FrameId, mut take: impl FnMut(&List)) {
        let next = || self.in_flight.lock().pop_front_if(|list| list.frame <= finished);
        while let Some(list) = next() {
            take(&list);
            self.spare.lock().push(list.buffer);
        }
    }
}
