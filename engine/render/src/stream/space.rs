//! The page pool's room: blocks that are added as they are needed and given back when they are empty.

use range_alloc::RangeAllocator;

use crate::model::PAGE_PADDING;

/// Each new block is as large as all before it, within these bounds and a sixteenth of the cap.
const BLOCK_BYTES: [u64; 2] = [512 << 10, 32 << 20];

/// Where a page lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub block: u32,
    pub offset: u32,
}

struct Block {
    ranges: RangeAllocator<u32>,
    free_bytes: u32,
}

#[derive(Default)]
pub(crate) struct Space {
    /// The most that the blocks may come to.
    pub cap: u64,
    /// What they do come to.
    pub bytes: u64,
    /// The blocks that came or went since this was last emptied.
    pub changed: Vec<u32>,
    blocks: Vec<Option<Block>>,
    /// The search for room starts where the last one ended.
    last_used: usize,
}

impl Space {
    /// The size of the buffer that block number `block` needs, if it exists.
    pub fn block_bytes(&self, block: u32) -> Option<u64> {
        Some(u64::from(self.blocks[block as usize].as_ref()?.ranges.initial_range().end) + PAGE_PADDING)
    }

    /// Room in a block that exists.
    pub fn take(&mut self, bytes: u32) -> Option<Place> {
        let place = (self.last_used..self.blocks.len()).chain(0..self.last_used).find_map(|index| {
            let block = self.blocks[index].as_mut().filter(|block| block.free_bytes >= bytes)?;
            let offset = block.ranges.allocate_range(bytes).ok()?.start;
            block.free_bytes -= bytes;
            Some(Place { block: index as u32, offset })
        })?;
        self.last_used = place.block as usize;
        Some(place)
    }

    /// Adds a block that holds at least `bytes`, if the cap allows it.
    pub fn grow(&mut self, bytes: u32) -> bool {
        let usual = self.bytes.min(self.cap / 16).clamp(BLOCK_BYTES[0], BLOCK_BYTES[1]).min(self.cap);
        let size = (usual - usual % PAGE_PADDING).max(u64::from(bytes) + PAGE_PADDING);
        if self.bytes + size > self.cap {
            return false;
        }
        let index = self.blocks.iter().position(Option::is_none).unwrap_or(self.blocks.len());
        self.blocks.resize_with(self.blocks.len().max(index + 1), || None);
        let free_bytes = (size - PAGE_PADDING) as u32;
        self.blocks[index] = Some(Block { ranges: RangeAllocator::new(0..free_bytes), free_bytes });
        self.bytes += size;
        self.changed.push(index as u32);
        true
    }

    pub fn give_back(&mut self, place: Place, bytes: u32) {
        let size = self.block_bytes(place.block).unwrap_or(0);
        let emptied = self.blocks[place.block as usize].take_if(|block| {
            block.ranges.free_range(place.offset..place.offset + bytes);
            block.free_bytes += bytes;
            block.free_bytes == block.ranges.initial_range().end
        });
        if emptied.is_some() {
            self.bytes -= size;
            self.changed.push(place.block);
        }
    }
}
