//! Where a model's files come from.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use rayon::prelude::*;

use crate::limits;

/// Large enough that a job's set-up is negligible.
pub(crate) const CHUNK_BYTES: usize = 2 << 20;

/// A tree of files, such as a folder or an archive. The importer reads nothing except through it.
pub trait Folder: Send + Sync {
    /// The whole file at `path`, which is relative and has forward slashes. It is as the model spelled it, so it may
    /// hold `..`, and whether that may leave the tree is for the implementation to judge.
    fn read(&self, path: &str) -> io::Result<Vec<u8>>;
}

/// The file system as seen from a directory.
pub(crate) struct Directory<'a>(pub &'a Path);

impl Directory<'_> {
    /// A model made on Windows may spell a name in another case than the file has.
    fn find_in_any_case(&self, path: &str) -> Option<PathBuf> {
        path.split('/').try_fold(Path::new(".").join(self.0), |directory, part| {
            let exact = directory.join(part);
            if exact.exists() {
                return Some(exact);
            }
            let (entries, wanted) = (directory.read_dir().ok()?.flatten(), part.to_lowercase());
            entries
                .filter(|entry| entry.file_name().to_string_lossy().to_lowercase() == wanted)
                .map(|entry| entry.path())
                .min()
        })
    }
}

/// A directory that notes where each file that it is asked for is, or would be.
pub(crate) struct Noting<'a>(pub Directory<'a>, pub Sender<PathBuf>);

impl Folder for Noting<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let _ = self.1.send(self.0.find_in_any_case(path).unwrap_or_else(|| self.0.0.join(path)));
        self.0.read(path)
    }
}

impl Folder for Directory<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        read_file(&self.0.join(path)).or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => self.find_in_any_case(path).map_or(Err(error), |path| read_file(&path)),
            _ => Err(error),
        })
    }
}

/// A folder as seen from the model at `path` in it.
pub(crate) struct Beside<'a> {
    pub folder: &'a dyn Folder,
    pub path: &'a str,
}

impl Folder for Beside<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let directory = &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)];
        self.folder.read(&format!("{directory}{path}"))
    }
}

/// Reads a whole file on all threads. From the page cache, one thread spends most of its time on page faults.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    puffin::profile_function!();
    let metadata = path.metadata()?;
    // A device or a pipe might never end.
    if !metadata.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not an ordinary file"));
    }
    if metadata.len() > limits::FILE_BYTES {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            format!("it exceeds {} GiB", limits::FILE_BYTES >> 30),
        ));
    }
    let length = metadata.len() as usize;
    if length <= CHUNK_BYTES {
        return std::fs::read(path);
    }
    let mut bytes = bytemuck::allocation::try_zeroed_vec(length).map_err(|()| io::ErrorKind::OutOfMemory)?;
    bytes.par_chunks_mut(CHUNK_BYTES).enumerate().try_for_each(|(index, chunk)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((index * CHUNK_BYTES) as u64))?;
        file.read_exact(chunk)
    })?;
    Ok(bytes)
}
