//! Keeps each wanted model loaded: starts a job when its files change, and holds the last good version meanwhile.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clastic_geometry::Model;
use clastic_import::MAY_BE_TRUNCATED;
use clastic_jobs::Job;
use parking_lot::Mutex;

use crate::catalog::ModelFile;
use crate::files::Store;
use crate::loader::Load;
use crate::reads::{self, Reads};
use crate::selection::Selection;
use crate::{Asset, AssetId, Catalog, Loader, ModelOptions, Pending, Problem, Snapshot, names};

/// A changed model that fails may only be waiting for the rest of a copy, so its failure counts after this long.
const PATIENCE: Duration = Duration::from_millis(700);
const IMAGES: [&str; 9] = ["png", "jpg", "jpeg", "webp", "ktx2", "tga", "bmp", "tif", "tiff"];

/// Makes a model ready for the host, on the job pool.
pub(crate) type Prepare<T> = Arc<dyn Fn(&AssetId, &Model) -> Result<T, String> + Send + Sync>;

/// A mod's place and a key in it.
type FileId = (PathBuf, String);

enum State<T> {
    Running(Job<Result<(Asset<T>, u128), Problem>>),
    /// Its files are being written.
    Waiting,
    /// It has failed, but [`PATIENCE`] runs until then.
    Doubtful(Problem, Instant),
    Failed(Problem),
    Loaded(Version<T>),
}

/// One attempt to load a file.
struct Attempt<T> {
    options: Result<Arc<ModelOptions>, Problem>,
    reads: Arc<Mutex<Reads>>,
    /// Whether it follows a change, and was not there from the start.
    live: bool,
    state: State<T>,
}

struct Version<T> {
    asset: Arc<Asset<T>>,
    /// That of the baked model; `None` once the file that its pages were in has gone.
    key: Option<u128>,
}

/// A model's last good version, and what it was made from.
struct Good<T> {
    version: Version<T>,
    file: FileId,
    options: Result<Arc<ModelOptions>, Problem>,
    reads: Arc<Mutex<Reads>>,
}

pub(crate) struct Shelf<T> {
    loader: Loader,
    prepare: Prepare<T>,
    attempts: HashMap<FileId, Attempt<T>>,
    good: BTreeMap<AssetId, Good<T>>,
    /// Whether the first scan is behind it.
    pub live: bool,
}

impl<T: Send + Sync + 'static> Shelf<T> {
    pub fn new(loader: Loader, prepare: Prepare<T>) -> Self {
        Self { loader, prepare, attempts: HashMap::new(), good: BTreeMap::new(), live: false }
    }

    /// Cancels and forgets the attempts whose files have changed. `retry` adds those that were denied one.
    pub fn forget_stale(&mut self, catalog: &Catalog, retry: bool) {
        let mut earlier = std::mem::take(&mut self.attempts);
        for file in catalog.models.values().flatten() {
            let is_current = |(_, attempt): &(FileId, Attempt<T>)| {
                let reads = attempt.reads.lock();
                attempt.options == file.content.options
                    && reads::changed(&reads.stamps, &file.files).next().is_none()
                    && !(retry && reads.denied)
            };
            self.attempts.extend(earlier.remove_entry(&file_id(file)).filter(is_current));
        }
    }

    /// Forgets the attempts whose pages were in a file that has gone, as when the cache is emptied. Returns whether there
    /// were any.
    pub fn forget_lost(&mut self) -> bool {
        let mut lost = false;
        for good in self.good.values_mut() {
            if good.version.key.is_some() && good.version.asset.model.file().is_some_and(|file| !file.exists()) {
                good.version.key = None;
                if self.attempts.get(&good.file).is_some_and(|attempt| Arc::ptr_eq(&attempt.reads, &good.reads)) {
                    lost |= self.attempts.remove(&good.file).is_some();
                }
            }
        }
        lost
    }

    /// Whether it should be polled again soon.
    pub fn is_working(&self) -> bool {
        self.attempts.values().any(|attempt| matches!(attempt.state, State::Running(_) | State::Doubtful(..)))
    }

    /// Whether an attempt has met a file that is not as it was listed.
    pub fn is_waiting(&self) -> bool {
        self.attempts.values().any(|attempt| matches!(attempt.state, State::Waiting))
    }

    /// Takes the results that have arrived. Returns whether there were any.
    pub fn poll(&mut self) -> bool {
        let mut news = false;
        for attempt in self.attempts.values_mut() {
            attempt.state = match &attempt.state {
                State::Doubtful(problem, until) if *until <= Instant::now() => State::Failed(problem.clone()),
                State::Running(job) => match job.poll(Duration::ZERO).map(|result| result?) {
                    None => continue,
                    Some(_) if attempt.reads.lock().interrupted => State::Waiting,
                    Some(Ok((asset, key))) => State::Loaded(Version { asset: Arc::new(asset), key: Some(key) }),
                    Some(Err(problem)) if attempt.live => State::Doubtful(problem, Instant::now() + PATIENCE),
                    Some(Err(problem)) => State::Failed(problem),
                },
                _ => continue,
            };
            news = true;
        }
        news
    }

    /// Starts the jobs that `selection` needs, and tells `snapshot` how its models stand. Returns those that are broken.
    pub fn fill(&mut self, snapshot: &mut Snapshot<T>, selection: &Selection) -> BTreeSet<AssetId> {
        puffin::profile_function!();
        let (wanted, ground) = (selection.models(), selection.ground());
        self.good.retain(|id, _| wanted.contains(id));
        let (catalog, mut earlier, mut failed) =
            (snapshot.catalog.clone(), std::mem::take(&mut self.attempts), BTreeSet::new());
        // Idle threads take the first jobs before the rest are queued.
        for &id in ground.iter().chain(wanted.difference(&ground)) {
            // A broken override gives way to the one before it, unless a good version of it is already showing.
            let works = catalog.models[id].iter().rev().any(|file| {
                let mut attempt =
                    earlier.remove(&file_id(file)).unwrap_or_else(|| self.start(id, file, ground.contains(id)));
                self.accept(id, file, &mut attempt);
                let mut pend = |progress| snapshot.pending.push(Pending { name: id.to_string(), progress });
                match &attempt.state {
                    State::Running(job) => pend(Some(job.progress().clone())),
                    State::Waiting | State::Doubtful(..) => pend(None),
                    State::Failed(problem) => snapshot.problems.push(file.blame(problem.clone())),
                    State::Loaded(loaded) => {
                        let warnings = loaded.asset.model.warnings.iter();
                        snapshot.problems.extend(warnings.map(|warning| file.blame(Problem::warning(warning))));
                    }
                }
                let has_failed = matches!(attempt.state, State::Failed(_));
                self.attempts.insert(file_id(file), attempt);
                !has_failed || self.good.get(id).is_some_and(|good| good.file == file_id(file))
            });
            failed.extend((!works).then(|| id.clone()));
        }
        snapshot.models = self.good.iter().map(|(id, good)| (id.clone(), good.version.asset.clone())).collect();
        failed
    }

    fn start(&self, id: &AssetId, file: &ModelFile, is_ground: bool) -> Attempt<T> {
        let (prepare, id) = (self.prepare.clone(), id.clone());
        let finish = move |model: Model, key| {
            let prepared = prepare(&id, &model).map_err(Problem::error)?;
            let parts = model.nodes.iter().filter(|node| node.mesh.is_some()).count() as u64;
            Ok((Asset { bounds: model.bounds(), parts, prepared, model }, key))
        };
        // What the modder has just saved goes before whatever is still left from the start, and ground before
        // what stands on it.
        let urgency = 4 * i32::from(self.live) + 2 * i32::from(is_ground);
        let Load { job, reads } = self.loader.load(file, urgency, finish);
        let state = if matches!(file.entry().store, Store::Arriving(_)) { State::Waiting } else { State::Running(job) };
        Attempt { options: file.content.options.clone(), reads, live: self.live, state }
    }

    /// Makes what `attempt` has loaded the good version, unless it is the same or is spoilt.
    fn accept(&mut self, id: &AssetId, file: &ModelFile, attempt: &mut Attempt<T>) {
        let State::Loaded(loaded) = &mut attempt.state else { return };
        if let Some(good) = self.good.get(id) {
            if Arc::ptr_eq(&good.reads, &attempt.reads) {
                return;
            } else if good.version.is_same(loaded) && good.options == attempt.options {
                loaded.asset = good.version.asset.clone();
            } else if let Some(warning) = good.spoilt(file, &loaded.asset.model) {
                let problem =
                    Problem::error(format!("keeping the last good version, because with the new files {warning}"));
                return attempt.state = State::Failed(problem);
            }
        }
        let version = Version { asset: loaded.asset.clone(), key: loaded.key };
        let (options, reads) = (attempt.options.clone(), attempt.reads.clone());
        self.good.insert(id.clone(), Good { version, file: file_id(file), options, reads });
    }
}

impl<T> Version<T> {
    /// A shipped file keeps its key when its folder is renamed, but its pages are then elsewhere.
    fn is_same(&self, other: &Self) -> bool {
        self.key == other.key && self.asset.model.file() == other.asset.model.file()
    }
}

impl<T> Good<T> {
    /// A model loads, with a warning, even when a texture is damaged or its text is cut short. This finds a new warning
    /// that says the latter, or that can only have come from saving an image.
    fn spoilt<'a>(&self, file: &ModelFile, new: &'a Model) -> Option<&'a String> {
        let reads = self.reads.lock();
        let changed: Vec<&str> = reads::changed(&reads.stamps, &file.files).collect();
        let is_image =
            |key: &&str| IMAGES.contains(&names::split_extension(key).1) && file.files.entries.contains_key(*key);
        let only_images = self.file == file_id(file) && !changed.is_empty() && changed.iter().all(is_image);
        let old = &self.version.asset.model.warnings;
        let spoils = |warning: &&String| match warning.starts_with(MAY_BE_TRUNCATED) {
            true => self.file == file_id(file),
            false => only_images && new.warnings.len() > old.len(),
        };
        new.warnings.iter().filter(|warning| !old.contains(warning)).find(spoils)
    }
}

fn file_id(file: &ModelFile) -> FileId {
    (file.files.place.clone(), file.key.clone())
}
