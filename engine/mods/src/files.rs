//! The files of one mod. A mod is listed once and then read only through that list, so no path can lead out of it.

use std::collections::btree_map::Entry::{Occupied, Vacant};
use std::collections::{BTreeMap, VecDeque};
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use xxhash_rust::xxh3::xxh3_64;

use crate::archive::Archive;
use crate::assets::OVERRIDES;
use crate::{Problem, limits, names};

/// The name of a mod's manifest.
pub(crate) const MANIFEST: &str = "mod.toml";

/// Changes whenever a file does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub hash: u64,
    changed: Option<SystemTime>,
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        // Programs can set the time of modification back, as unpacking does, but not Unix's time of change.
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            SystemTime::UNIX_EPOCH.checked_add(Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32))
        };
        #[cfg(not(unix))]
        let changed = file.modified().ok().max(file.created().ok());
        let nanoseconds = |time| since_epoch(time).as_nanos().to_le_bytes();
        let fields = [u128::from(file.len()).to_le_bytes(), nanoseconds(file.modified().ok()), nanoseconds(changed)];
        Self { hash: xxh3_64(fields.as_flattened()), changed }
    }

    /// Whether the file's clock has ticked since it changed, so that any later change gives another stamp.
    pub fn is_reliable(&self) -> bool {
        // FAT counts in steps of two seconds, and exFAT in hundredths.
        let coarse = since_epoch(self.changed).subsec_nanos().is_multiple_of(10_000_000);
        let tick = Duration::from_millis(if coarse { 2000 } else { 20 });
        self.changed.is_none_or(|changed| changed.elapsed().is_ok_and(|age| age > tick))
    }

    /// Fails with [`io::ErrorKind::Interrupted`] unless the file at `path` still has this stamp.
    pub fn check(&self, path: &Path) -> io::Result<()> {
        if path.metadata().is_ok_and(|file| Self::of(&file) == *self) { Ok(()) } else { Err(in_flux()) }
    }
}

fn since_epoch(time: Option<SystemTime>) -> Duration {
    time.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok()).unwrap_or_default()
}

fn in_flux() -> io::Error {
    io::Error::new(io::ErrorKind::Interrupted, "it is being written; try again when that has finished")
}

/// Where a file's bytes are.
#[derive(Clone)]
pub(crate) enum Store {
    Disk(PathBuf),
    Zip(Arc<Archive>, usize),
    Memory(&'static [u8]),
    /// A new file at this path is still being written.
    Arriving(PathBuf),
    /// It is never read, for this reason.
    Refused(&'static str),
}

#[derive(Clone)]
pub(crate) struct Entry {
    /// Its path in the mod, as it is spelled there.
    pub name: String,
    pub bytes: u64,
    pub stamp: Stamp,
    pub store: Store,
}

impl Entry {
    /// Fails with [`io::ErrorKind::Interrupted`] if the file is no longer the one that was listed.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        match &self.store {
            Store::Disk(path) => self.unchanged(path, || clastic_import::read_file(path))?,
            Store::Zip(archive, index) => self.unchanged(&archive.path, || archive.read(*index))?,
            Store::Memory(bytes) => Ok(bytes.to_vec()),
            Store::Arriving(_) => Err(in_flux()),
            Store::Refused(reason) => Err(io::Error::new(io::ErrorKind::InvalidInput, *reason)),
        }
    }

    /// Runs `read`, provided that the file at `path` has the listed stamp both before and after.
    pub fn unchanged<T>(&self, path: &Path, read: impl FnOnce() -> T) -> io::Result<T> {
        self.stamp.check(path)?;
        let result = read();
        self.stamp.check(path).map(|()| result)
    }
}

/// How much of a folder belongs to a mod.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    Whole,
    /// Its own files, without its folders and archives, which are other mods.
    Top,
    /// What lies nearest, for a folder that was not made to be a mod and may hold anything.
    Nearby,
}

#[derive(Clone, Default)]
pub(crate) struct Files {
    /// The folder or the zip, or the name of built-in content.
    pub place: PathBuf,
    /// By [`names::key`].
    pub entries: BTreeMap<String, Entry>,
    /// What was left out.
    pub problems: Vec<Problem>,
}

impl Files {
    pub fn new(place: &Path) -> Self {
        Self { place: place.into(), ..Self::default() }
    }

    pub fn in_memory(name: &str, contents: &[(&str, &'static [u8])]) -> Self {
        let mut files = Self::new(name.as_ref());
        for &(name, bytes) in contents {
            let stamp = Stamp { hash: xxh3_64(bytes), changed: None };
            files.add(Entry { name: name.into(), bytes: bytes.len() as u64, stamp, store: Store::Memory(bytes) });
        }
        files
    }

    /// Lists the folder at `root`, which is a canonical path.
    pub fn in_folder(root: &Path, extent: Extent) -> Result<Self, Problem> {
        const NEARBY_FILES: usize = 20_000;
        let (mut files, mut count) = (Self::new(root), 0);
        let mut folders = VecDeque::from([(root.to_path_buf(), String::new())]);
        while let Some((folder, prefix)) = folders.pop_front() {
            let listed = match list(&folder) {
                Ok(listed) => listed,
                Err(problem) if prefix.is_empty() => return Err(problem),
                Err(problem) => {
                    files.problems.push(problem.in_file(prefix));
                    continue;
                }
            };
            count += listed.len();
            check_count(count)?;
            for (name, path, file) in listed {
                let name = prefix.clone() + &name;
                if extent == Extent::Top && (names::is_archive(&name.to_lowercase()) || path.is_dir()) {
                    continue;
                } else if !file.is_dir() {
                    files.add_from_disk(name, path, file);
                } else if let Err(error) = names::key(&format!("{name}/file")) {
                    files.problems.push(Problem::error(error).in_file(name));
                } else {
                    folders.push_back((path, name + "/"));
                }
            }
            if extent == Extent::Nearby && count > NEARBY_FILES {
                break;
            }
        }
        Ok(files)
    }

    fn add_from_disk(&mut self, name: String, path: PathBuf, file: Metadata) {
        let stamp = Stamp::of(&file);
        let target = match file.is_symlink() {
            true => (path.canonicalize().ok().filter(|target| target.starts_with(&self.place)))
                .and_then(|target| Some((target.metadata().ok()?, target))),
            false => Some((file, path)),
        };
        let reason = match target {
            Some((file, path)) if file.is_file() => {
                return self.add(Entry { name, bytes: file.len(), stamp: Stamp::of(&file), store: Store::Disk(path) });
            }
            Some(_) => "it is not an ordinary file or folder; put a copy in its place",
            None => "it is a link that leads out of the mod; put a copy in its place",
        };
        self.refuse(name, stamp, reason);
    }

    /// Lists a file that is never read.
    pub fn refuse(&mut self, name: String, stamp: Stamp, reason: &'static str) {
        self.add(Entry { name, bytes: 0, stamp, store: Store::Refused(reason) });
    }

    pub fn add(&mut self, entry: Entry) {
        let message = match names::key(&entry.name).map(|key| self.entries.entry(key)) {
            Ok(Vacant(free)) => {
                free.insert(entry);
                return;
            }
            Ok(Occupied(taken)) => format!("Windows cannot tell it from {}; rename one of them", taken.get().name),
            Err(_) if entry.name.contains(':') => names::BadPath::Forbidden.to_string(),
            Err(error) => error.to_string(),
        };
        self.problems.push(Problem::warning(format!("ignored, because {message}")).in_file(entry.name));
    }

    /// Zipping and unzipping often wrap a mod in one more folder, with at most a readme or a picture beside it. This
    /// takes that away, if it holds the manifest or overrides, or has the key `wrapper`.
    pub fn unwrapped(mut self, wrapper: Option<&str>) -> Self {
        let Some((top, _)) = self.entries.keys().find_map(|key| key.split_once('/')) else { return self };
        let prefix = format!("{top}/");
        let inner = || self.entries.keys().filter_map(|key| key.strip_prefix(&prefix));
        let has_manifest = inner().any(|key| key == MANIFEST);
        let is_mod = has_manifest || wrapper == Some(top) || inner().any(|key| key.starts_with(OVERRIDES));
        // Without a manifest to mark the top of the mod, a picture beside the folder may be a texture.
        let is_note = |key: &str| match names::split_extension(key).1 {
            _ if key.contains('/') => false,
            "png" | "jpg" | "jpeg" => has_manifest,
            extension => ["", "txt", "md", "pdf", "html", "url"].contains(&extension),
        };
        if is_mod && prefix != OVERRIDES && self.entries.keys().all(|key| key.starts_with(&prefix) || is_note(key)) {
            let strip = |(key, mut entry): (String, Entry)| {
                entry.name.drain(..entry.name.find(['/', '\\']).map_or(0, |slash| slash + 1));
                Some((key.strip_prefix(&prefix)?.to_owned(), entry))
            };
            self.entries = self.entries.into_iter().filter_map(strip).collect();
        }
        self
    }

    /// Hides changes that are under way. A file that `is_busy` stays as it was `before`, even if it has gone for the
    /// moment; a new one is [`Store::Arriving`].
    pub fn hold_back(&mut self, before: Option<&Self>, is_busy: impl Fn(&Path) -> bool) {
        for entry in self.entries.values_mut() {
            if let Store::Disk(path) = &entry.store
                && is_busy(path)
            {
                (entry.stamp, entry.store) = (Stamp::default(), Store::Arriving(path.clone()));
            }
        }
        for (key, entry) in before.iter().flat_map(|before| &before.entries) {
            if matches!(&entry.store, Store::Disk(path) | Store::Arriving(path) if is_busy(path)) {
                self.entries.insert(key.clone(), entry.clone());
            }
        }
    }
}

pub(crate) fn check_count(count: usize) -> Result<(), Problem> {
    let too_many = || format!("it has more than {} files; split it into several mods", limits::FILES);
    if count > limits::FILES { Err(Problem::error(too_many())) } else { Ok(()) }
}

/// The name, path and metadata of what a folder holds, by name, without clutter. Links are not followed.
pub(crate) fn list(folder: &Path) -> Result<Vec<(String, PathBuf, Metadata)>, Problem> {
    let found = folder.read_dir().map_err(|error| Problem::error(format!("cannot read the folder: {error}")))?;
    let describe = |found: std::fs::DirEntry| {
        let name = Some(found.file_name().to_string_lossy().into_owned()).filter(|name| !names::is_clutter(name))?;
        Some((name, found.path(), found.metadata().ok()?))
    };
    let mut listed: Vec<_> = found.flatten().filter_map(describe).take(limits::FILES + 1).collect();
    listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(listed)
}
