//! Block compression: BC7 by Basis Universal's analytic encoder, and BC5 by a port of Intel's.

use basisu::fastenc::bc7f;
use block_compression::CompressionVariant;
use block_compression::encode::compress_rgba8;
use clastic_jobs::{Cancelled, Progress};
use rayon::prelude::*;

use super::{Role, TEXELS_PER_WORK};

/// Blocks in one job: about a millisecond.
const JOB_BLOCKS: usize = 1 << 10;

/// Compresses an image of any size. Blocks that reach past its edge repeat the last texel.
pub(super) fn encode(
    [width, height]: [u32; 2],
    role: Role,
    texel: impl Fn(u32, u32) -> [u8; 4] + Sync,
    progress: &Progress,
) -> Result<Vec<u8>, Cancelled> {
    puffin::profile_function!();
    let columns = width.div_ceil(4);
    let mut blocks = vec![[0; 16]; (columns * height.div_ceil(4)) as usize];
    blocks.par_chunks_mut(JOB_BLOCKS).enumerate().try_for_each(|(job, blocks)| {
        for (block, index) in blocks.iter_mut().zip((job * JOB_BLOCKS) as u32..) {
            let (left, top, mut texels) = (index % columns * 4, index / columns * 4, [[0; 4]; 16]);
            for (out, k) in texels.iter_mut().zip(0..) {
                *out = texel((left + k % 4).min(width - 1), (top + k / 4).min(height - 1));
            }
            encode_block(&texels, role, block);
        }
        progress.advance(16 * blocks.len() as u64 / TEXELS_PER_WORK)
    })?;
    Ok(blocks.into_flattened())
}

fn encode_block(texels: &[[u8; 4]; 16], role: Role, block: &mut [u8; 16]) {
    if role == Role::Normal {
        return compress_rgba8(CompressionVariant::BC5, texels.as_flattened(), block, 4, 4, 16);
    }
    bc7f::fast_pack_bc7_auto_rgba(block, texels, bc7f::flags::DEFAULT_PARTIALLY_ANALYTICAL);
    // Mode 6 shares each endpoint's lowest bit between all channels, and the encoder spends it on colour. That would
    // leave an opaque block at 254, below a cutoff of 1.
    if role.has_alpha() && block[0].trailing_zeros() == 6 && texels.iter().all(|texel| texel[3] == 255) {
        block[7] |= 0x80;
        block[8] |= 1;
    }
}
