//! A zipped mod. Entries are read into memory as they are needed; nothing is unpacked to disk.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zip::ZipArchive;

use crate::files::{Entry, Files, Stamp, Store, check_count};
use crate::{Problem, limits, names};

/// A file that each clone opens for itself. Jobs then read in parallel, and the zip is not held open between reads,
/// which on Windows would stop its author from replacing it.
struct Reopened {
    path: PathBuf,
    file: Option<BufReader<File>>,
}

impl Reopened {
    fn file(&mut self) -> io::Result<&mut BufReader<File>> {
        let file = self.file.take().map_or_else(|| File::open(&self.path).map(BufReader::new), Ok)?;
        Ok(self.file.insert(file))
    }
}

impl Clone for Reopened {
    fn clone(&self) -> Self {
        Self { path: self.path.clone(), file: None }
    }
}

impl Read for Reopened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file()?.read(buffer)
    }
}

impl Seek for Reopened {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file()?.seek(to)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.file()?.stream_position()
    }
}

pub(crate) struct Archive {
    pub path: PathBuf,
    zip: ZipArchive<Reopened>,
}

fn damaged(error: impl std::fmt::Display) -> String {
    format!("the zip cannot be read ({error}); copy it again, or zip the folder again without a password")
}

impl Archive {
    /// Lists the zip at `path`, whose metadata is `file`.
    pub fn list(path: &Path, file: &std::fs::Metadata) -> Result<Files, Problem> {
        let unreadable = |error| Problem::error(damaged(error));
        let opened = ZipArchive::new(Reopened { path: path.into(), file: None }).map_err(unreadable)?;
        check_count(opened.len())?;
        let archive = Arc::new(Self { path: path.into(), zip: opened.clone() });
        let allowed = limits::UNPACKED_BYTES.max(file.len().saturating_mul(limits::UNPACKED_RATIO));
        let (mut files, stamp, mut unpacked) = (Files::new(path), Stamp::of(file), 0u64);
        for index in 0..opened.len() {
            let entry = opened.by_index_data(index).map_err(unreadable)?;
            // macOS writes UTF-8 without saying so.
            let name = match std::str::from_utf8(entry.name_raw()) {
                Ok(name) => name.to_owned(),
                Err(_) => entry.name().map_err(unreadable)?.into_owned(),
            };
            unpacked = unpacked.saturating_add(entry.size());
            if unpacked > allowed {
                let limit = allowed >> 20;
                return Err(Problem::error(format!(
                    "a zip of its size may unpack to {limit} MiB at most; use a folder"
                )));
            }
            if names::key(&name) == Err(names::BadPath::Outside) {
                return Err(Problem::error(format!(
                    "the zip's entry \"{name}\" leads out of the mod; zip the folder again"
                )));
            }
            if name.ends_with(['/', '\\']) || name.split(['/', '\\']).any(names::is_clutter) {
                continue;
            }
            let name = name.trim_start_matches("./").to_owned();
            match entry.is_symlink() {
                true => files.refuse(name, stamp, "it is a link; zip a copy in its place"),
                false => {
                    files.add(Entry { name, bytes: entry.size(), stamp, store: Store::Zip(archive.clone(), index) })
                }
            }
        }
        let stem = names::key(&path.file_stem().unwrap_or_default().to_string_lossy()).ok();
        Ok(files.unwrapped(stem.as_deref()))
    }

    /// Unpacks an entry, and never more of it than the size that was listed.
    pub fn read(&self, index: usize) -> io::Result<Vec<u8>> {
        let mut zip = self.zip.clone();
        let unpack = |zip: &mut ZipArchive<Reopened>| -> io::Result<Vec<u8>> {
            let entry = zip.by_index(index)?;
            let (size, mut bytes) = (entry.size(), Vec::new());
            bytes.try_reserve_exact(size as usize)?;
            // Asking for one more byte reaches the end, where the checksum is compared.
            match entry.take(size + 1).read_to_end(&mut bytes)? as u64 == size {
                true => Ok(bytes),
                false => Err(io::Error::other("an entry does not have its stated size")),
            }
        };
        unpack(&mut zip).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, damaged(error)))
    }
}
