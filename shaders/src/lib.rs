//! Clastic's shaders as SPIR-V, compiled from `glsl/` when this package is built.
//!
//! Each is named after its file. The structs that they share with the host are defined in `clastic-layout`.

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));

/// The text of `clastic.glsl`, which gives a host's own shader the surface at each pixel of a visibility buffer.
pub const GLSL: &str = include_str!(concat!(env!("OUT_DIR"), "/clastic.glsl"));
