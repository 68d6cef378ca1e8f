//! What a host says about its content: where it is, and how its own formats are read.

use std::path::PathBuf;
use std::sync::Arc;

use clastic_import::{Folder, ModelData, SourceFiles};

use crate::Problem;

/// The extension of a model that is already baked.
pub(crate) const BAKED: &str = "clastic";

/// The slow half of an [`Importer`]'s work.
pub type Build = Box<dyn FnOnce() -> Result<ModelData, Problem>>;

/// Reads a model format of the host's own. Its models are checked, baked, cached and reloaded like any other.
pub trait Importer: Send + Sync {
    /// The extensions that it reads, in lower case and without a dot. They take precedence over Clastic's.
    fn extensions(&self) -> &[&str];

    /// Part of the cache's key. Raise it whenever the same files would give another model.
    fn version(&self) -> u32;

    /// Reads the file at `path` and any side files through `folder`, which is the mod's root and notes them all. The
    /// returned function makes the model, and is called only if the cache has none for those files.
    fn read(&self, folder: &dyn Folder, path: &str) -> Result<Build, Problem>;
}

/// A content folder that is compiled into the program.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    /// The name that its folder would have.
    pub name: &'static str,
    /// The path and the bytes of each file.
    pub files: &'static [(&'static str, &'static [u8])],
}

/// Where content comes from.
#[derive(Clone, Default)]
pub struct Library {
    /// Holds content folders and zips. It need not exist yet. Nothing is ever written to it.
    pub mods_folder: Option<PathBuf>,
    /// Loads first. A mod with the same id takes its place.
    pub built_in: Vec<BuiltIn>,
    /// The host's own formats.
    pub importers: Vec<Arc<dyn Importer>>,
}

impl Library {
    /// The content in `mods_folder`.
    pub fn new(mods_folder: impl Into<PathBuf>) -> Self {
        Self { mods_folder: Some(mods_folder.into()), ..Self::default() }
    }

    /// Every extension of a model. Of two files that differ in nothing else, the one that comes first here is used.
    pub(crate) fn extensions(&self) -> impl Iterator<Item = &str> {
        let hosts = self.importers.iter().flat_map(|importer| importer.extensions());
        hosts.chain(SourceFiles::EXTENSIONS).copied().chain([BAKED])
    }

    pub(crate) fn importer(&self, extension: &str) -> Option<Arc<dyn Importer>> {
        self.importers.iter().find(|importer| importer.extensions().contains(&extension)).cloned()
    }
}
