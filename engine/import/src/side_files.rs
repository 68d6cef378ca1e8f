//! The files that a model names. Every path from inside a model is judged here.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};

use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Result, ensure, invalid};
use crate::{Folder, limits};

/// What came of reading each path, as the model spelled it.
pub(crate) type Files = BTreeMap<String, io::Result<Vec<u8>>>;

#[derive(Default)]
pub(crate) struct SideFiles {
    files: Files,
    /// They go into the model as they are, and may be most of its size, so they are kept where they can be moved from.
    pub images: Files,
    /// Those that were found beside the model instead.
    moved: BTreeSet<String>,
    /// Of them all.
    pub bytes: u64,
    /// The length of each file, and the hash of each whose length had been seen.
    seen: BTreeSet<(usize, Option<u128>)>,
    repeated_bytes: u64,
}

/// `path` with forward slashes and no empty or `.` parts, unless it is absolute or a URL.
fn relative(path: &str) -> io::Result<String> {
    if path.starts_with(['/', '\\']) || path.contains(':') {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a path relative to the model"));
    }
    Ok(path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"))
}

impl SideFiles {
    /// Reads `path` unless it has been read. Only a limit is an error here; [`Self::get`] tells the rest.
    pub fn fetch(&mut self, folder: &dyn Folder, path: &str) -> Result<()> {
        self.keep(path, false, || folder.read(&relative(path)?))
    }

    /// The same, but exporters write where a texture or a material library was on the artist's machine, so one that is
    /// not there is looked for beside the model.
    pub fn search(&mut self, folder: &dyn Folder, path: &str) -> Result<()> {
        self.look_for(folder, path, false)
    }

    /// The same, into [`Self::images`].
    pub fn search_image(&mut self, folder: &dyn Folder, path: &str) -> Result<()> {
        self.look_for(folder, path, true)
    }

    fn look_for(&mut self, folder: &dyn Folder, path: &str, is_image: bool) -> Result<()> {
        let (name, mut moved) = (path.rsplit(['/', '\\']).next().filter(|&name| name != path), false);
        self.keep(path, is_image, || {
            relative(path).and_then(|path| folder.read(&path)).or_else(|error| {
                let beside = name.and_then(|name| folder.read(&relative(name).ok()?).ok());
                moved = beside.is_some();
                beside.ok_or(error)
            })
        })?;
        self.moved.extend(moved.then(|| path.into()));
        Ok(())
    }

    /// Where `path` was found, with its last slash: what the paths within that file are relative to.
    pub fn directory<'a>(&self, path: &'a str) -> &'a str {
        &path[..path.rfind(['/', '\\']).filter(|_| !self.moved.contains(path)).map_or(0, |slash| slash + 1)]
    }

    fn keep(&mut self, path: &str, is_image: bool, read: impl FnOnce() -> io::Result<Vec<u8>>) -> Result<()> {
        let count = self.files.len() + self.images.len();
        let files = if is_image { &mut self.images } else { &mut self.files };
        if !files.contains_key(path) {
            ensure!(count < limits::SIDE_FILES, "the model names more than {} files", limits::SIDE_FILES);
            let file = read();
            self.bytes += file.as_ref().map_or(0, |bytes| bytes.len() as u64);
            ensure!(self.bytes <= limits::FILE_BYTES, "the model's files exceed {} GiB", limits::FILE_BYTES >> 30);
            // One file has endless spellings, and each would take memory.
            if let Ok(bytes) = &file
                && !self.seen.insert((bytes.len(), None))
                && !self.seen.insert((bytes.len(), Some(xxh3_128(bytes))))
            {
                self.repeated_bytes += bytes.len() as u64;
                ensure!(
                    self.repeated_bytes <= limits::REPEATED_BYTES,
                    "the model names the same file in too many ways"
                );
            }
            files.insert(path.into(), file);
        }
        Ok(())
    }

    /// The bytes of a path that was fetched.
    pub fn get(&self, path: &str) -> Result<&[u8]> {
        match self.files.get(path) {
            Some(Ok(bytes)) => Ok(bytes),
            Some(Err(error)) => Err(invalid!("cannot read \"{path}\": {error}")),
            None => Err(invalid!("cannot read \"{path}\"")),
        }
    }

    /// Every file in a fixed order, empty where it could not be read.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.files.values().chain(self.images.values()).map(|file| file.as_deref().unwrap_or_default())
    }
}
