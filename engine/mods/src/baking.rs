//! The steps from a source to a baked model: read it, ask the cache, import it, bake it.

use clastic_bake::{BUILDER_VERSION, BakeError, Settings};
use clastic_geometry::{FORMAT_VERSION, Model};
use clastic_import::{ImportError, SourceFiles, SourceModel};
use clastic_jobs::{Progress, Step};
use xxhash_rust::xxh3::xxh3_128;

use crate::Cache;

/// Peak memory while a file is read and parsed, for each of its bytes.
const IMPORT_BYTES_PER_BYTE: u64 = 4;
/// Peak memory of the builder.
const BAKE_BYTES_PER_TRIANGLE: u64 = 100;
/// Peak memory of a decoded image with its mip levels, for each byte of a typical JPEG.
const BAKE_BYTES_PER_IMAGE_BYTE: u64 = 24;

/// A source that has been read, but not yet parsed.
pub struct Unbaked<E> {
    /// A hash of everything that `import` depends on.
    pub digest: u128,
    /// Called only if the cache has no entry for it.
    pub import: Box<dyn FnOnce() -> Result<SourceModel, E>>,
}

impl<E: From<ImportError>> From<SourceFiles> for Unbaked<E> {
    fn from(files: SourceFiles) -> Self {
        Self { digest: files.digest(), import: Box::new(|| Ok(files.import()?)) }
    }
}

/// How one source is baked.
pub struct Baking {
    /// For the builder.
    pub settings: Settings,
    /// Where the result is looked for and kept.
    pub cache: Option<Cache>,
    /// That of the job's steps.
    pub urgency: i32,
    /// Whether the model leaves its pages in the cache, to read them as they are needed.
    pub streams: bool,
}

impl Baking {
    /// Joins what identifies a source to all else that decides the result.
    pub(crate) fn key(&self, source: impl std::fmt::Display) -> u128 {
        xxh3_128(format!("{source} {:?} {BUILDER_VERSION} {FORMAT_VERSION}", self.settings).as_bytes())
    }

    /// The rest of a job that calls `read` for a source of about `source_bytes`, and ends by giving `finish` the model
    /// and its key in the cache. Importing and baking each wait for their share of the pool's memory budget.
    pub fn steps<T: 'static, E: From<BakeError> + 'static>(
        self,
        source_bytes: u64,
        read: impl FnOnce() -> Result<Unbaked<E>, E> + Send + 'static,
        finish: impl FnOnce(Model, u128) -> Result<T, E> + Send + 'static,
    ) -> Step<Result<T, E>> {
        step(self.urgency, source_bytes.saturating_mul(IMPORT_BYTES_PER_BYTE), move |_| {
            let Unbaked { digest, import } = read()?;
            let key = self.key(digest);
            if let Some(model) = self.cache.as_ref().and_then(|cache| cache.load(key, self.streams)) {
                return Ok(Step::Done(finish(model, key)));
            }
            let source = import()?;
            let triangles: usize = source.data().meshes.iter().map(|mesh| mesh.triangles.len()).sum();
            let images: usize = source.data().images.iter().map(|image| image.encoded.len()).sum();
            let memory_bytes = triangles as u64 * BAKE_BYTES_PER_TRIANGLE + images as u64 * BAKE_BYTES_PER_IMAGE_BYTE;
            Ok(step(self.urgency, memory_bytes, move |progress| {
                let model = clastic_bake::bake(source, &self.settings, progress)?;
                self.cache.as_ref().inspect(|cache| cache.store(key, &model));
                let stored = self.cache.filter(|_| self.streams).and_then(|cache| cache.load(key, true));
                let model = stored.unwrap_or(model);
                Ok(Step::Done(finish(model, key)))
            }))
        })
    }
}

/// A step that can fail. It claims at least a byte, so that it waits behind imported sources that wait for memory.
fn step<T, E>(
    urgency: i32,
    memory_bytes: u64,
    work: impl FnOnce(&Progress) -> Result<Step<Result<T, E>>, E> + Send + 'static,
) -> Step<Result<T, E>> {
    let work = Box::new(|progress: &Progress| work(progress).unwrap_or_else(|error| Step::Done(Err(error))));
    Step::Next { urgency, memory_bytes: memory_bytes.max(1), work }
}
