//! Turns a source into a baked model on the job pool, through a cache. Nothing here needs a GPU.

use std::path::PathBuf;
use std::time::Duration;

use clastic_bake::{BakeError, Settings};
use clastic_geometry::{FormatError, Model};
use clastic_import::{ImportError, ModelData, SourceFiles, SourceModel};
use clastic_jobs::{Job, JobError, Pool, Priority, Progress, Step};
use clastic_mods::{Baking, Cache, Loader, ModelOptions, Unbaked, open_baked};
use clastic_render::RenderError;
use xxhash_rust::xxh3::xxh3_128;

type Generator = Box<dyn FnOnce() -> ModelData + Send>;

/// Where a model comes from, and how it is baked.
pub struct Source {
    pub(crate) name: PathBuf,
    generator: Option<Generator>,
    options: ModelOptions,
    /// Ignored for a file that is already baked.
    pub settings: Settings,
    /// Higher starts first. Among equals, larger files do.
    pub urgency: i32,
}

impl Source {
    /// A `.clastic` file, or a model with one of [`SourceFiles::EXTENSIONS`].
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self {
            name: path.into(),
            generator: None,
            options: ModelOptions::default(),
            settings: Settings::default(),
            urgency: 0,
        }
    }

    /// A model that `generate` makes. The cache knows it by `name` alone, so change the name whenever the result changes.
    pub fn generated(name: &str, generate: impl FnOnce() -> ModelData + Send + 'static) -> Self {
        Self { generator: Some(Box::new(generate)), ..Self::file(name) }
    }

    /// Bakes, scales and turns it as a settings file says; see [`ModelOptions::beside`].
    pub fn with_options(self, options: ModelOptions) -> Self {
        Self { settings: options.bake.clone(), options, ..self }
    }
}

/// Why a model did not load.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", name.display())]
pub struct LoadError {
    /// The file, or the generated model's name.
    pub name: PathBuf,
    /// What went wrong.
    pub cause: LoadCause,
}

/// The step at which a model failed.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub enum LoadCause {
    /// Reading the source.
    Import(#[from] ImportError),
    /// Building the hierarchy.
    Bake(#[from] BakeError),
    /// Reading a baked file.
    Format(#[from] FormatError),
    /// Preparing it for the GPU.
    Render(#[from] RenderError),
    /// The job itself.
    Job(#[from] JobError),
}

/// A model on its way. Dropping this cancels the work.
#[must_use = "dropping it cancels the work"]
pub struct Loading<T> {
    name: PathBuf,
    job: Job<Result<T, LoadCause>>,
}

impl<T> Loading<T> {
    /// How far it is, and the way to cancel it.
    pub fn progress(&self) -> &Progress {
        self.job.progress()
    }

    /// The result, if it arrives within `timeout`. A zero timeout never blocks.
    pub fn poll(&self, timeout: Duration) -> Option<Result<T, LoadError>> {
        self.job.poll(timeout).map(|result| Self::flatten(self.name.clone(), result))
    }

    /// Blocks until the result arrives.
    pub fn wait(self) -> Result<T, LoadError> {
        Self::flatten(self.name, self.job.wait())
    }

    fn flatten(name: PathBuf, result: Result<Result<T, LoadCause>, JobError>) -> Result<T, LoadError> {
        result.unwrap_or_else(|error| Err(error.into())).map_err(|cause| LoadError { name, cause })
    }
}

/// Loads models in the background.
#[derive(Clone)]
pub struct Baker {
    /// Where the work runs.
    pub pool: Pool,
    /// The folder that keeps baked models, if any.
    pub cache: Option<PathBuf>,
}

impl Baker {
    /// Starts a job that reads a baked file, finds the source in the cache, or bakes it. The model is all in memory.
    pub fn load(&self, source: Source) -> Loading<Model> {
        self.load_then(source, false, Ok)
    }

    /// The same pool and cache, for content folders.
    pub fn loader(&self) -> Loader {
        Loader { pool: self.pool.clone(), cache: self.cache.clone().map(Cache) }
    }

    pub(crate) fn load_then<T: Send + 'static>(
        &self,
        source: Source,
        streams: bool,
        finish: impl FnOnce(Model) -> Result<T, LoadCause> + Send + 'static,
    ) -> Loading<T> {
        let Source { name, generator, options, settings, urgency } = source;
        let (path, baking) = (name.clone(), Baking { settings, cache: self.loader().cache, urgency, streams });
        let finish = move |mut model| {
            options.apply(&mut model);
            finish(model)
        };
        let size = name.metadata().map_or(0, |file| file.len());
        let job = self.pool.spawn_steps(name.to_string_lossy(), Priority { urgency, size }, move |_| {
            if generator.is_none()
                && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("clastic"))
            {
                return Step::Done(open_baked(&path, streams).and_then(finish));
            }
            let read = move || match generator {
                Some(generate) => Ok(Unbaked {
                    digest: xxh3_128(path.as_os_str().as_encoded_bytes()),
                    import: Box::new(|| Ok(SourceModel::new(generate())?)),
                }),
                None => Ok(SourceFiles::read(&path)?.into()),
            };
            baking.steps(size, read, |model, _| finish(model))
        });
        Loading { name, job }
    }
}
