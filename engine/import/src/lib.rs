//! Reads glTF, GLB and PLY files into one validated [`SourceModel`].
//!
//! Input is checked once, here. What leaves this crate has finite coordinates and indices in range, which the builder
//! and the C++ under it rely on.

mod error;
mod files;
mod folder;
mod gallery;
mod gltf;
mod image;
pub mod limits;
mod ply;
mod side_files;
mod source;
mod text;

pub use error::ImportError;
pub use files::SourceFiles;
pub use folder::{Folder, read_file};
pub use image::SourceImage;
pub use source::{MaterialRun, ModelData, SourceMesh, SourceModel};
