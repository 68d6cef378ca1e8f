//! A model on its way, and how that can fail.

use std::path::PathBuf;
use std::time::Duration;

use clastic_geometry::FormatError;
use clastic_jobs::{Job, JobError, Progress};
use clastic_render::RenderError;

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
#[non_exhaustive]
pub enum LoadCause {
    /// Reading the source.
    #[cfg(feature = "bake")]
    Import(#[from] clastic_import::ImportError),
    /// Building the hierarchy.
    #[cfg(feature = "bake")]
    Bake(#[from] clastic_bake::BakeError),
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
    pub(crate) name: PathBuf,
    pub(crate) job: Job<Result<T, LoadCause>>,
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
