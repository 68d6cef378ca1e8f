//! The job that loads one of a mod's models.

use std::sync::Arc;

use clastic_bake::BakeError;
use clastic_geometry::{FormatError, Model};
use clastic_import::{ImportError, SourceFiles, SourceModel};
use clastic_jobs::{Job, JobError, Pool, Priority, Step};
use parking_lot::Mutex;

use crate::cache::Hint;
use crate::catalog::ModelFile;
use crate::files::{Entry, Store};
use crate::reads::{self, Hashing, Reader, Reads};
use crate::{Baking, Cache, Problem, Unbaked, open_baked};

macro_rules! problem_from {
    ($($error:ty),*) => {$(
        impl From<$error> for Problem {
            fn from(error: $error) -> Self {
                Self::error(error)
            }
        }
    )*};
}
problem_from!(ImportError, BakeError, FormatError, JobError, std::io::Error);

/// Where models are baked and kept.
#[derive(Clone)]
pub struct Loader {
    /// Where the work runs.
    pub pool: Pool,
    /// With none, each run bakes again.
    pub cache: Option<Cache>,
}

/// A job with what it has read. Dropping it cancels the job.
pub(crate) struct Load<T> {
    pub job: Job<Result<T, Problem>>,
    pub reads: Arc<Mutex<Reads>>,
}

impl Loader {
    /// `finish` gets the model with its options applied, and a number that is the same for the same baked model.
    pub(crate) fn load<T: Send + 'static>(
        &self,
        file: &ModelFile,
        urgency: i32,
        finish: impl FnOnce(Model, u128) -> Result<T, Problem> + Send + 'static,
    ) -> Load<T> {
        let reads = Arc::<Mutex<Reads>>::default();
        reads.lock().stamps.insert(file.key.clone(), Some(file.entry().stamp.hash));
        let task = Task { file: file.clone(), reads: reads.clone(), cache: self.cache.clone() };
        // Asking the cache is quick, so it goes before any reading or baking.
        let priority = Priority { urgency: urgency + 1, size: file.entry().bytes };
        let job = self.pool.spawn_steps(format!("{}:{}", file.mod_id, file.key), priority, move |_| {
            task.start(urgency, finish).unwrap_or_else(|problem| Step::Done(Err(problem)))
        });
        Load { job, reads }
    }
}

#[derive(Clone)]
struct Task {
    file: ModelFile,
    reads: Arc<Mutex<Reads>>,
    cache: Option<Cache>,
}

impl Task {
    fn start<T: 'static>(
        self,
        urgency: i32,
        finish: impl FnOnce(Model, u128) -> Result<T, Problem> + Send + 'static,
    ) -> Result<Step<Result<T, Problem>>, Problem> {
        let options = self.file.content.options.clone()?;
        let baking = Baking { settings: options.bake.clone(), cache: self.cache.clone(), urgency, streams: true };
        let finish = move |mut model: Model, key| {
            options.apply(&mut model);
            finish(model, key)
        };
        if self.file.is_baked() {
            let model = self.reader().with_entry(&self.file.key, open_shipped)??;
            return Ok(Step::Done(finish(model, self.file.entry().stamp.hash.into())));
        }

        let hint_key =
            baking.key(format_args!("{:?} {:?} {}", self.file.files.place, self.file.key, self.importer_id()));
        if let Some(cache) = &self.cache
            && let Some(hint) = cache.hint(hint_key)
            && reads::changed(&hint.stamps, &self.file.files).next().is_none()
            && let Some(model) = cache.load(hint.entry, true)
        {
            self.reads.lock().stamps = hint.stamps;
            return Ok(Step::Done(finish(model, hint.entry)));
        }
        let reading = self.clone();
        Ok(baking.steps(
            self.file.entry().bytes,
            move || reading.read(),
            move |model, entry| {
                let reads = self.reads.lock();
                let hint = (!reads.racy && !reads.denied).then(|| Hint { stamps: reads.stamps.clone(), entry });
                drop(reads);
                self.cache.zip(hint).inspect(|(cache, hint)| cache.store_hint(hint_key, hint));
                finish(model, entry)
            },
        ))
    }

    fn reader(&self) -> Reader<'_> {
        Reader { files: &self.file.files, reads: &self.reads }
    }

    fn importer_id(&self) -> String {
        let importer = self.file.content.importer.as_ref();
        importer.map(|importer| format!("{:?} {}", importer.extensions(), importer.version())).unwrap_or_default()
    }

    fn read(&self) -> Result<Unbaked<Problem>, Problem> {
        let (reader, path) = (self.reader(), self.file.entry().name.replace('\\', "/"));
        let source = match &self.file.content.importer {
            None => SourceFiles::read_from(&reader, &path)?.into(),
            Some(importer) => {
                let folder = Hashing::new(&reader);
                let build = importer.read(&folder, &path)?;
                Unbaked {
                    digest: folder.digest(&self.importer_id()),
                    import: Box::new(|| Ok(SourceModel::new(build()?)?)),
                }
            }
        };
        // An importer carries on without a texture that it cannot read.
        match self.reads.lock().interrupted {
            true => Err(Problem::error("a side file is being written; try again when that has finished")),
            false => Ok(source),
        }
    }
}

fn open_shipped(entry: &Entry) -> std::io::Result<Result<Model, Problem>> {
    match &entry.store {
        Store::Disk(path) => entry.unchanged(path, || open_baked(path, true)),
        _ => Ok(Model::read(&entry.read()?).map_err(Problem::from)),
    }
}
