//! Every struct and constant that Rust and GLSL share, defined once.
//!
//! The shader build turns [`modules`] into the include file `layout.glsl`. Structs use Vulkan's scalar block layout,
//! which equals `#[repr(C)]` for a struct without padding; deriving `Pod` rules padding out.

mod cluster;
mod cut;
mod host;
mod material;
mod reflect;
mod scene;
mod shade;
mod stream;

pub use cluster::*;
pub use cut::*;
pub use host::*;
pub use material::*;
pub use reflect::{Field, Glsl, Module, Ptr, Struct};
pub use scene::*;
pub use shade::*;
pub use stream::*;

/// All definitions, each after those it uses.
pub fn modules() -> Vec<Module> {
    vec![
        cluster::module(),
        material::module(),
        stream::module(),
        scene::module(),
        cut::module(),
        host::module(),
        shade::module(),
    ]
}
