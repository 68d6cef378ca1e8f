//! Turns a source into a baked model on the job pool, through a cache. Nothing here needs a GPU.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clastic_bake::{BUILDER_VERSION, BakeError, Settings};
use clastic_geometry::{FORMAT_VERSION, FormatError, Model, write_atomically};
use clastic_import::{ImportError, ModelData, SourceFiles, SourceModel, read_file};
use clastic_jobs::{Job, JobError, Pool, Priority, Progress};
use clastic_render::RenderError;
use xxhash_rust::xxh3::xxh3_128;

type Generator = Box<dyn FnOnce() -> ModelData + Send>;

/// Where a model comes from, and how it is baked.
pub struct Source {
    name: PathBuf,
    generator: Option<Generator>,
    /// Ignored for a file that is already baked.
    pub settings: Settings,
    /// Higher starts first. Among equals, larger files do.
    pub urgency: i32,
}

impl Source {
    /// A `.glb`, `.gltf`, `.ply` or `.clastic` file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { name: path.into(), generator: None, settings: Settings::default(), urgency: 0 }
    }

    /// A model that `generate` makes. The cache knows it by `name` alone, so change the name whenever the result changes.
    pub fn generated(name: &str, generate: impl FnOnce() -> ModelData + Send + 'static) -> Self {
        Self { generator: Some(Box::new(generate)), ..Self::file(name) }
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
    /// Starts a job that reads a baked file, finds the source in the cache, or bakes it.
    pub fn load(&self, source: Source) -> Loading<Model> {
        self.load_then(source, Ok)
    }

    pub(crate) fn load_then<T: Send + 'static>(
        &self,
        source: Source,
        finish: impl FnOnce(Model) -> Result<T, LoadCause> + Send + 'static,
    ) -> Loading<T> {
        let (name, cache) = (source.name.clone(), self.cache.clone());
        let priority = Priority { urgency: source.urgency, size: name.metadata().map_or(0, |file| file.len()) };
        let job = self
            .pool
            .spawn(name.to_string_lossy(), priority, move |progress| finish(load(source, cache.as_deref(), progress)?));
        Loading { name, job }
    }
}

fn load(source: Source, cache: Option<&Path>, progress: &Progress) -> Result<Model, LoadCause> {
    let Source { name, generator, settings, .. } = source;
    let (content, import): (u128, Box<dyn FnOnce() -> Result<SourceModel, ImportError>>) = match generator {
        Some(generate) => (xxh3_128(name.as_os_str().as_encoded_bytes()), Box::new(|| SourceModel::new(generate()))),
        None if name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("clastic")) => {
            return Ok(Model::read(&read_file(&name).map_err(ImportError::Io)?)?);
        }
        None => {
            let files = SourceFiles::read(&name)?;
            (files.digest(), Box::new(|| files.import()))
        }
    };
    let key = xxh3_128(format!("{content} {settings:?} {BUILDER_VERSION} {FORMAT_VERSION}").as_bytes());
    let entry = cache.map(|folder| folder.join(format!("{key:032x}.clastic")));
    // An entry that is missing or damaged is simply baked again.
    if let Some(model) = entry.as_ref().and_then(|entry| Model::read(&read_file(entry).ok()?).ok()) {
        return Ok(model);
    }
    let model = clastic_bake::bake(import()?, &settings, progress)?;
    entry.inspect(|entry| store(entry, |file| model.write(file)));
    Ok(model)
}

/// Writes a cache entry. A failure costs only time on the next run, so it is logged and no more.
pub(crate) fn store(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    if let Err(error) =
        path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| write_atomically(path, write))
    {
        log::warn!("cannot write {} to the cache: {error}", path.display());
    }
}
