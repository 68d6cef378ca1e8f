//! Numbers as bytes that Huffman coding suits: one byte for each, and more in a side channel for the few that are large.

/// A value below this is its own byte.
const SHORT: u32 = 192;
/// A value below this is one byte and one spilled byte; the rest are 255 and four spilled bytes.
const MEDIUM: u32 = SHORT + (255 - SHORT) * 256;

/// Values with like statistics, which so share a Huffman table.
#[derive(Default)]
pub(crate) struct Stream {
    pub bytes: Vec<u8>,
    /// The low bytes of large values. They are close to random, so they are stored as they are.
    pub spill: Vec<u8>,
}

/// Interleaves the signs, so that values near zero are small.
#[inline(always)]
pub(crate) fn zigzag(value: i32) -> u32 {
    (value << 1 ^ value >> 31) as u32
}

#[inline(always)]
pub(crate) fn unzigzag(value: u32) -> i32 {
    (value >> 1) as i32 ^ -((value & 1) as i32)
}

impl Stream {
    pub fn extend(&mut self, values: &[u32]) {
        let lead = |value: u32| if value < SHORT { value } else { (SHORT + ((value - SHORT) >> 8)).min(255) };
        self.bytes.extend(values.iter().map(|&value| lead(value) as u8));
        for &value in values.iter().filter(|&&value| value >= SHORT) {
            match value {
                ..MEDIUM => self.spill.push((value - SHORT) as u8),
                _ => self.spill.extend(value.to_le_bytes()),
            }
        }
    }
}

/// Replaces `values` with those of a stream. Fails unless `spill` is exactly what `bytes` asks for.
pub(crate) fn expand(bytes: &[u8], mut spill: &[u8], values: &mut Vec<u32>) -> Option<()> {
    values.clear();
    values.extend(bytes.iter().map(|&byte| u32::from(byte)));
    for (block, values) in bytes.chunks(64).zip(values.chunks_mut(64)) {
        // A large value's byte has both top bits set. The product gathers one bit from each of eight bytes.
        let gather =
            |word: u64| ((word & word << 1 & 0x8080_8080_8080_8080) >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let (words, rest) = block.as_chunks();
        let mut large = rest.iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(u32::from(byte) >= SHORT));
        large = words.iter().rev().fold(large, |bits, &word| bits << 8 | gather(u64::from_le_bytes(word)));
        while large != 0 {
            let value = &mut values[large.trailing_zeros() as usize];
            large &= large - 1;
            *value = match *value {
                255 => u32::from_le_bytes(*spill.split_off(..4)?.first_chunk()?),
                lead => SHORT + ((lead - SHORT) << 8 | u32::from(*spill.split_off_first()?)),
            };
        }
    }
    spill.is_empty().then_some(())
}
