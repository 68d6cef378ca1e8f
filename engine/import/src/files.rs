//! A model's bytes, read before they are parsed so that a cache can be asked first.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_128;

use crate::error::Result;
use crate::{ImportError, SourceModel, gltf, ply};

/// Large enough that a job's set-up is negligible.
const CHUNK_BYTES: usize = 2 << 20;

/// Reads a whole file on all threads. From the page cache, one thread spends most of its time on page faults.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    puffin::profile_function!();
    let length = path.metadata()?.len() as usize;
    if length <= CHUNK_BYTES {
        return std::fs::read(path);
    }
    let mut bytes = vec![0; length];
    bytes.par_chunks_mut(CHUNK_BYTES).enumerate().try_for_each(|(index, chunk)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((index * CHUNK_BYTES) as u64))?;
        file.read_exact(chunk)
    })?;
    Ok(bytes)
}

enum Format {
    Ply,
    Gltf(Box<gltf::Container>),
}

/// A model file and the side files that it names.
pub struct SourceFiles {
    name: String,
    bytes: Vec<u8>,
    format: Format,
}

impl SourceFiles {
    /// Reads the file at `path`, whose extension gives its format.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_file(path).map_err(ImportError::Io)?;
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("ply") => Format::Ply,
            Some("gltf" | "glb") => {
                Format::Gltf(Box::new(gltf::Container::open(&bytes, path.parent().unwrap_or(Path::new("")))?))
            }
            _ => return Err(ImportError::UnknownFormat),
        };
        Ok(Self { name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), bytes, format })
    }

    /// A hash of everything that [`Self::import`] depends on.
    pub fn digest(&self) -> u128 {
        puffin::profile_function!();
        let mut files = vec![self.name.as_bytes(), &self.bytes];
        if let Format::Gltf(container) = &self.format {
            files.extend(container.side_files());
        }
        let hash_all = |hashes: Vec<u128>| xxh3_128(bytemuck::cast_slice(&hashes));
        hash_all(files.iter().map(|file| hash_all(file.par_chunks(CHUNK_BYTES).map(xxh3_128).collect())).collect())
    }

    /// Parses and validates the model.
    pub fn import(self) -> Result<SourceModel> {
        puffin::profile_function!();
        SourceModel::new(match self.format {
            Format::Ply => ply::read(&self.bytes, self.name)?,
            Format::Gltf(container) => container.read(&self.bytes)?,
        })
    }
}
