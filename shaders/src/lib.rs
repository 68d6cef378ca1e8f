//! Clastic's shaders as SPIR-V, compiled from `glsl/` when this package is built.
//!
//! Each is named after its file. The structs that they share with the host are defined in `clastic-layout`.

include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
