//! Reads glTF, GLB, OBJ, PLY and STL files into one validated [`SourceModel`].
//!
//! Input is checked once, here. What leaves this crate has finite coordinates and indices in range, which the builder
//! and the C++ under it rely on.

mod assemble;
mod error;
mod files;
mod folder;
mod gallery;
mod gltf;
mod image;
pub mod limits;
mod obj;
mod ply;
mod polygon;
mod side_files;
mod source;
mod stl;
mod text;

pub use error::{ImportError, MAY_BE_TRUNCATED};
pub use files::SourceFiles;
pub use folder::{Folder, read_file};
pub use image::SourceImage;
pub use source::{MaterialRun, ModelData, SourceMesh, SourceModel};
