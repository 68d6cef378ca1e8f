//! A model's bytes, read before they are parsed so that a cache can be asked first.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Result, ensure};
use crate::folder::{Beside, CHUNK_BYTES, Directory, Noting};
use crate::gallery::Gallery;
use crate::side_files::SideFiles;
use crate::{Folder, ImportError, SourceModel, gltf, obj, ply, read_file, stl};

enum Format {
    Ply(ply::Header),
    Obj(obj::Library),
    Stl,
    Gltf(Box<gltf::Container>),
}

/// A model file and the side files that it names.
pub struct SourceFiles {
    name: String,
    bytes: Vec<u8>,
    side: SideFiles,
    format: Format,
}

impl SourceFiles {
    /// The extensions of the formats that are read, in lower case. A file's own may be in any case.
    pub const EXTENSIONS: &[&str] = &["glb", "gltf", "obj", "ply", "stl"];

    /// Reads the file at `path`, whose extension gives its format, and its side files from wherever it says they are.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_file(path).map_err(ImportError::Io)?;
        Self::open(path, bytes, &Directory(path.parent().unwrap_or(Path::new(""))))
    }

    /// The side files that [`Self::read`] looks for, found or not, up to where it fails. It reads them all to find out.
    pub fn side_paths(path: &Path) -> Vec<PathBuf> {
        let (sender, paths) = std::sync::mpsc::channel();
        let folder = Noting(Directory(path.parent().unwrap_or(Path::new(""))), sender);
        let _ = read_file(path).map(|bytes| Self::open(path, bytes, &folder));
        paths.try_iter().collect()
    }

    /// Reads the file at `path` in `folder`, and every side file through `folder` too. `path` has forward slashes.
    pub fn read_from(folder: &dyn Folder, path: &str) -> Result<Self> {
        let bytes = folder.read(path).map_err(ImportError::Io)?;
        Self::open(Path::new(path), bytes, &Beside { folder, path })
    }

    fn open(path: &Path, bytes: Vec<u8>, beside: &dyn Folder) -> Result<Self> {
        ensure!(!bytes.is_empty(), "the file is empty; it is truncated, or is still being copied");
        let mut side = SideFiles::default();
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("ply") => Format::Ply(ply::open(&bytes, beside, &mut side)?),
            Some("obj") => Format::Obj(obj::open(&bytes, beside, &mut side)?),
            Some("stl") => Format::Stl,
            Some("gltf" | "glb") => Format::Gltf(Box::new(gltf::Container::open(&bytes, beside, &mut side)?)),
            _ => return Err(ImportError::UnknownFormat),
        };
        Ok(Self { name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), bytes, side, format })
    }

    /// A hash of everything that [`Self::import`] depends on.
    pub fn digest(&self) -> u128 {
        puffin::profile_function!();
        let mut files = vec![self.name.as_bytes(), &self.bytes];
        files.extend(self.side.contents());
        let hash_all = |hashes: Vec<u128>| xxh3_128(bytemuck::cast_slice(&hashes));
        hash_all(files.iter().map(|file| hash_all(file.par_chunks(CHUNK_BYTES).map(xxh3_128).collect())).collect())
    }

    /// Parses and validates the model.
    pub fn import(mut self) -> Result<SourceModel> {
        puffin::profile_function!();
        let gallery = Gallery::new(std::mem::take(&mut self.side.images));
        SourceModel::new(match self.format {
            Format::Ply(header) => ply::read(&self.bytes, self.name, &header, gallery)?,
            Format::Obj(library) => obj::read(&self.bytes, self.name, &library, gallery)?,
            Format::Stl => stl::read(&self.bytes, self.name)?,
            Format::Gltf(container) => container.read(&self.bytes, &self.side, gallery)?,
        })
    }
}
