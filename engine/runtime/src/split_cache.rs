//! Remembers, for each device and driver, where the hardware rasteriser overtakes the compute one.

use std::path::{Path, PathBuf};

use clastic_gpu::Capabilities;
use xxhash_rust::xxh3::xxh3_64;

/// Rises when a change to the rasterisers calls for a new measurement.
const RASTERISERS: u32 = 2;

pub(crate) fn path(cache: &Path, device: &Capabilities) -> PathBuf {
    let identity = format!("{} {RASTERISERS} {device:?}", env!("CARGO_PKG_VERSION"));
    cache.join(format!("raster-split-{:016x}.txt", xxh3_64(identity.as_bytes())))
}

pub(crate) fn read(path: &Path) -> Option<f32> {
    std::fs::read_to_string(path).ok()?.trim().parse().ok().filter(|split: &f32| split.is_finite())
}

/// A failure only means that the next run measures again.
pub(crate) fn write(path: &Path, split: f32) {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let _ = folder.and_then(|()| clastic_geometry::write_atomically(path, |file| writeln!(file, "{split}")));
}
