//! The most that a model may hold. A file that claims more is refused before anything is allocated for it.

/// Triangles in a mesh, and vertices.
pub const TRIANGLES: usize = 1 << 29;
/// Materials in a model.
pub const MATERIALS: usize = 1 << 16;
/// Nodes in a model, each GPU instance counted as one. They may nest to any depth.
pub const NODES: usize = 1 << 22;
/// The magnitude of a coordinate. Its square still fits an `f32`.
pub const COORDINATE: f32 = 1e15;
/// Texels in the largest levels of all a model's textures: sixteen of the largest size, or 256 of 4096².
pub const TEXELS: u64 = 1 << 32;
/// Side files that a model names.
pub const SIDE_FILES: usize = 1 << 16;
/// Bytes in one file, and in all a model's side files together.
pub const FILE_BYTES: u64 = 1 << 35;
/// Bytes in side files that are copies of others.
pub const REPEATED_BYTES: u64 = 1 << 28;

/// The indices and attribute values that a glTF model of `bytes` may unpack to, through compression and through
/// accessors that are used many times. A triangle takes about five, and Draco packs it into about two bytes.
pub const fn unpacked_values(bytes: usize) -> usize {
    bytes.saturating_mul(64).saturating_add(1 << 25)
}
