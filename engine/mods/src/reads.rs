//! An importer's view of a mod, which notes the files that a model depends on.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};

use clastic_import::Folder;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_128;

use crate::files::{Entry, Files};
use crate::{limits, names};

/// What one attempt to load a model has read so far.
#[derive(Default)]
pub(crate) struct Reads {
    /// By key; `None` for a file that was looked for and missing.
    pub stamps: BTreeMap<String, Option<u64>>,
    bytes: u64,
    /// A file was so new that it could change again without its stamp changing.
    pub racy: bool,
    /// A file was being written, so the result is worthless.
    pub interrupted: bool,
    /// The system refused a file, which may pass without its stamp changing.
    pub denied: bool,
}

/// The keys among `stamps` whose files have come, gone or changed.
pub(crate) fn changed<'a>(
    stamps: &'a BTreeMap<String, Option<u64>>,
    files: &'a Files,
) -> impl Iterator<Item = &'a str> {
    let differs =
        |&(key, stamp): &(&String, &Option<u64>)| files.entries.get(key).map(|entry| entry.stamp.hash) != *stamp;
    stamps.iter().filter(differs).map(|(key, _)| key.as_str())
}

pub(crate) struct Reader<'a> {
    pub files: &'a Files,
    pub reads: &'a Mutex<Reads>,
}

impl Reader<'_> {
    /// Calls `read` on the entry at `path`.
    pub fn with_entry<T>(&self, path: &str, read: impl FnOnce(&Entry) -> io::Result<T>) -> io::Result<T> {
        let key = names::key(path).map_err(|error| io::Error::new(ErrorKind::InvalidInput, error))?;
        let (entry, mut reads) = (self.files.entries.get(&key), self.reads.lock());
        reads.stamps.insert(key, entry.map(|entry| entry.stamp.hash));
        let entry = entry.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "the mod has no such file; copy it in"))?;
        reads.racy |= !entry.stamp.is_reliable();
        reads.bytes = reads.bytes.saturating_add(entry.bytes);
        if reads.bytes > limits::MODEL_BYTES {
            let message = format!("a model's files may total {} GiB; split the model", limits::MODEL_BYTES >> 30);
            return Err(io::Error::new(ErrorKind::InvalidInput, message));
        }
        drop(reads);
        read(entry).inspect_err(|error| match error.kind() {
            ErrorKind::Interrupted => self.reads.lock().interrupted = true,
            ErrorKind::InvalidInput | ErrorKind::InvalidData => {}
            _ => self.reads.lock().denied = true,
        })
    }
}

impl Folder for Reader<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.with_entry(path, Entry::read)
    }
}

/// A folder that hashes what is read through it.
pub(crate) struct Hashing<'a> {
    folder: &'a dyn Folder,
    hashes: Mutex<BTreeMap<String, Option<u128>>>,
}

impl<'a> Hashing<'a> {
    pub fn new(folder: &'a dyn Folder) -> Self {
        Self { folder, hashes: Mutex::default() }
    }

    /// A hash of every path that was asked for, of its bytes, and of `salt`.
    pub fn digest(self, salt: &str) -> u128 {
        xxh3_128(format!("{salt} {:?}", self.hashes.into_inner()).as_bytes())
    }
}

impl Folder for Hashing<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let bytes = self.folder.read(path);
        let hash = bytes.as_deref().ok().map(xxh3_128);
        self.hashes.lock().insert(path.into(), hash);
        bytes
    }
}
