//! The folder of baked models.
//!
//! An entry is named by the hash of what it was baked from, appears by rename, and is never changed. So processes share
//! the folder without a lock, and one that is killed leaves at most a temporary file. The time of modification records
//! an entry's last use.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use clastic_geometry::{FormatError, Model, write_atomically};
use clastic_import::ImportError;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::values::Within;
use crate::{Problem, parse_toml};

const DEFAULT_GIGABYTES: f64 = 10.0;
/// A use is recorded when the last record is older than this, so a warm start seldom writes.
const USE_PRECISION: Duration = Duration::from_secs(10 * 60);
/// Another process may still be reading what was used as recently as this.
const SPARED: Duration = Duration::from_secs(70 * 60);
/// The subfolder for [`Hint`]s.
const HINTS: &str = "sources";

/// What this process has done with each cache folder, through however many [`Cache`]s.
static USES: Mutex<BTreeMap<PathBuf, Uses>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Uses {
    /// Their models may go on reading from them.
    loaded: BTreeSet<u128>,
    /// What may be written before the folder is measured again.
    allowance_bytes: u64,
}

/// Turns a baked file on disk into a model. One that `streams` leaves its pages in the file; any other is read and
/// checked whole.
pub fn open_baked<E: From<ImportError> + From<FormatError>>(path: &Path, streams: bool) -> Result<Model, E> {
    Ok(if streams {
        Model::open(path)
    } else {
        Model::read(&clastic_import::read_file(path).map_err(ImportError::Io)?)
    }?)
}

/// Says which entry a mod's model had when its files had these stamps, so that a warm start need not read them.
#[derive(Serialize, Deserialize)]
pub(crate) struct Hint {
    /// By key; `None` for a file that was looked for and missing.
    pub stamps: BTreeMap<String, Option<u64>>,
    pub entry: u128,
}

/// `cache.toml`, which a user may put in the folder.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Limit {
    gigabytes: Within<0, 1_000_000>,
}

/// A folder of baked models. It keeps to 10 GB, or to the `gigabytes` of a `cache.toml` in it, by deleting what was
/// used longest ago. It spares whatever this process has loaded, and whatever anyone has used in the last hour.
#[derive(Clone, Debug)]
pub struct Cache(pub PathBuf);

impl Cache {
    fn entry_path(&self, key: u128) -> PathBuf {
        self.0.join(format!("{key:032x}.clastic"))
    }

    fn hint_path(&self, key: u128) -> PathBuf {
        self.0.join(HINTS).join(format!("{key:032x}.json"))
    }

    fn with_uses<T>(&self, work: impl FnOnce(&mut Uses) -> T) -> T {
        work(USES.lock().entry(self.0.clone()).or_default())
    }

    /// `None` if the entry is missing or damaged, and so must be baked again.
    pub(crate) fn load(&self, key: u128, streams: bool) -> Option<Model> {
        self.with_uses(|uses| uses.loaded.insert(key));
        let path = self.entry_path(key);
        record_use(&path);
        open_baked::<Problem>(&path, streams).ok()
    }

    pub(crate) fn has(&self, key: u128) -> bool {
        self.entry_path(key).is_file()
    }

    /// Deletes `file` if it is an entry, so that its source is baked again when it is next loaded.
    pub fn discard(&self, file: &Path) {
        let key = file.file_stem().and_then(|stem| u128::from_str_radix(stem.to_str()?, 16).ok());
        if key.is_some_and(|key| std::path::absolute(self.entry_path(key)).is_ok_and(|entry| entry == file)) {
            let _ = std::fs::remove_file(file);
        }
    }

    pub(crate) fn store(&self, key: u128, model: &Model) {
        self.put(&self.entry_path(key), |file| model.write(file));
    }

    pub(crate) fn hint(&self, key: u128) -> Option<Hint> {
        let path = self.hint_path(key);
        record_use(&path);
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()
    }

    pub(crate) fn store_hint(&self, key: u128, hint: &Hint) {
        self.put(&self.hint_path(key), |file| Ok(serde_json::to_writer(file, hint)?));
    }

    /// Writes a file whole or not at all. A failure costs only time on the next run, so it is just logged.
    fn put(&self, path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
        if let Err(error) = folder.and_then(|()| write_atomically(path, write)) {
            log::warn!("cannot write {} to the cache: {error}", path.display());
        }
        let bytes = path.metadata().map_or(0, |file| disk_bytes(&file));
        // Measuring a large folder after every small entry would take longer than baking them.
        let spend = |uses: &mut Uses| {
            let left = uses.allowance_bytes.checked_sub(bytes + 1);
            uses.allowance_bytes = left.unwrap_or_else(|| self.limit_bytes() / 32);
            left.is_none()
        };
        if self.with_uses(spend) {
            self.trim();
        }
    }

    /// Fails unless entries can be written, for a caller whose whole purpose is to write them.
    pub fn check_writable(&self) -> io::Result<()> {
        std::fs::create_dir_all(&self.0)?;
        tempfile::tempfile_in(&self.0).map(drop)
    }

    fn limit_bytes(&self) -> u64 {
        let path = self.0.join("cache.toml");
        let limit = std::fs::read(&path).ok().and_then(|bytes| {
            parse_toml::<Limit>(&bytes).map_err(|problem| log::warn!("{}", problem.in_file(path.display()))).ok()
        });
        (limit.map_or(DEFAULT_GIGABYTES, |limit| limit.gigabytes.0) * 1e9) as u64
    }

    /// The folder may hold a user's own files, so only those with names like ours count or go.
    fn trim(&self) {
        puffin::profile_function!();
        let (mut total, mut idle) = (0, Vec::new());
        for found in [self.0.clone(), self.0.join(HINTS)].iter().flat_map(std::fs::read_dir).flatten().flatten() {
            let (name, Ok(file)) = (found.file_name().to_string_lossy().into_owned(), found.metadata()) else {
                continue;
            };
            let key = name
                .strip_suffix(".clastic")
                .or(name.strip_suffix(".json").filter(|_| found.path().starts_with(self.0.join(HINTS))));
            let key = key.filter(|key| key.len() == 32).and_then(|key| u128::from_str_radix(key, 16).ok());
            let idle_time = Some(age(&file)).filter(|&age| age > SPARED);
            if let Some(key) = key {
                total += disk_bytes(&file);
                idle.extend(idle_time.map(|age| (age, key, disk_bytes(&file), found.path())));
            } else if name.starts_with(".tmp") && name.len() == 10 && idle_time.is_some() {
                // Left by a process that was killed.
                let _ = std::fs::remove_file(found.path());
            }
        }
        idle.sort_unstable();
        // The rest is the allowance until the next trim.
        let target = self.limit_bytes() / 32 * 31;
        while let Some((_, key, bytes, path)) = idle.pop().filter(|_| total > target) {
            if self.with_uses(|uses| !uses.loaded.contains(&key) && std::fs::remove_file(path).is_ok()) {
                total -= bytes;
            }
        }
    }
}

fn disk_bytes(file: &std::fs::Metadata) -> u64 {
    file.len().next_multiple_of(4096)
}

fn age(file: &std::fs::Metadata) -> Duration {
    file.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// A read-only cache cannot record it, but then nothing is deleted from it either.
fn record_use(path: &Path) {
    if path.metadata().is_ok_and(|file| age(&file) > USE_PRECISION) {
        let _ = File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
    }
}
