//! Turns a source into a baked model on the job pool, through a cache. Nothing here needs a GPU.

use std::path::PathBuf;

use clastic_geometry::Model;
use clastic_jobs::{Pool, Priority, Step};
#[cfg(feature = "bake")]
use {
    clastic_bake::Settings,
    clastic_import::{ModelData, SourceFiles, SourceModel},
    clastic_mods::{Baking, Cache, Loader, ModelOptions, Unbaked, open_baked},
};

use crate::{LoadCause, Loading};

/// Where a model comes from, and how it is baked.
#[derive(Default)]
pub struct Source {
    pub(crate) name: PathBuf,
    #[cfg(feature = "bake")]
    generator: Option<Box<dyn FnOnce() -> ModelData + Send>>,
    #[cfg(feature = "bake")]
    options: ModelOptions,
    /// Ignored for a file that is already baked.
    #[cfg(feature = "bake")]
    pub settings: Settings,
    /// Higher starts first. Among equals, larger files do.
    pub urgency: i32,
}

impl Source {
    /// A `.clastic` file or, with the feature `bake`, a glTF, GLB, OBJ, PLY or STL file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { name: path.into(), ..Self::default() }
    }

    /// A model that `generate` makes. The cache knows it by `name` alone, so change the name whenever the result changes.
    #[cfg(feature = "bake")]
    pub fn generated(name: &str, generate: impl FnOnce() -> ModelData + Send + 'static) -> Self {
        Self { generator: Some(Box::new(generate)), ..Self::file(name) }
    }

    /// Bakes, scales and turns it as a settings file says; see [`ModelOptions::beside`].
    #[cfg(feature = "bake")]
    pub fn with_options(self, options: ModelOptions) -> Self {
        Self { settings: options.bake.clone(), options, ..self }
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
    #[cfg(feature = "bake")]
    pub fn load(&self, source: Source) -> Loading<Model> {
        self.load_then(source, false, Ok)
    }

    /// The same pool and cache, for content folders.
    #[cfg(feature = "bake")]
    pub fn loader(&self) -> Loader {
        Loader { pool: self.pool.clone(), cache: self.cache.clone().map(Cache) }
    }

    /// A model that `streams` leaves its pages in their file.
    pub(crate) fn load_then<T: Send + 'static>(
        &self,
        source: Source,
        streams: bool,
        finish: impl FnOnce(Model) -> Result<T, LoadCause> + Send + 'static,
    ) -> Loading<T> {
        let (name, cache) = (source.name.clone(), self.cache.clone());
        let priority = Priority { urgency: source.urgency, size: name.metadata().map_or(0, |file| file.len()) };
        let start = move |_: &_| first_step(source, cache, priority.size, streams, finish);
        Loading { job: self.pool.spawn_steps(name.to_string_lossy(), priority, start), name }
    }
}

#[cfg(feature = "bake")]
fn first_step<T: Send + 'static>(
    Source { name: path, generator, options, settings, urgency }: Source,
    cache: Option<PathBuf>,
    file_bytes: u64,
    streams: bool,
    finish: impl FnOnce(Model) -> Result<T, LoadCause> + Send + 'static,
) -> Step<Result<T, LoadCause>> {
    let finish = move |mut model| {
        options.apply(&mut model);
        finish(model)
    };
    if generator.is_none() && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("clastic")) {
        return Step::Done(open_baked(&path, streams).and_then(finish));
    }
    let read = move || match generator {
        Some(generate) => Ok(Unbaked {
            digest: xxhash_rust::xxh3::xxh3_128(path.as_os_str().as_encoded_bytes()),
            import: Box::new(|| Ok(SourceModel::new(generate())?)),
        }),
        None => Ok(SourceFiles::read(&path)?.into()),
    };
    Baking { settings, cache: cache.map(Cache), urgency, streams }.steps(file_bytes, read, |model, _| finish(model))
}

#[cfg(not(feature = "bake"))]
fn first_step<T>(
    source: Source,
    _cache: Option<PathBuf>,
    _file_bytes: u64,
    _streams: bool,
    finish: impl FnOnce(Model) -> Result<T, LoadCause>,
) -> Step<Result<T, LoadCause>> {
    Step::Done(Model::open(&source.name).map_err(LoadCause::from).and_then(finish))
}
