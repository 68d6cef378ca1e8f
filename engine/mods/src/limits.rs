//! What a mod may ask for. Each limit is checked before the memory for it is taken.

/// Files and folders in one mod.
pub const FILES: usize = 200_000;
/// Folders within folders.
pub const FOLDER_DEPTH: usize = 32;
/// A model with its side files, in bytes.
pub const MODEL_BYTES: u64 = 8 << 30;
/// A manifest, a scene or a model's settings, in bytes.
pub const TEXT_BYTES: u64 = 8 << 20;
/// What any zip may unpack to, in bytes.
pub const UNPACKED_BYTES: u64 = 256 << 20;
/// A zip may unpack to more than [`UNPACKED_BYTES`] if that is at most this many times its own size.
pub const UNPACKED_RATIO: u64 = 100;
/// Instances in all scenes together: one for each part of each placed model.
pub const INSTANCES: u64 = 8_000_000;
/// Distinct meshes in all the models that are placed.
pub const MESHES: usize = 500_000;
/// Instances that are marked as ground.
pub const GROUND_INSTANCES: u64 = 16_384;
/// Lights in one scene.
pub const LIGHTS: usize = 1024;
/// Points of a scatter's path, and circles that it avoids.
pub const SCATTER_LIST: usize = 64;
