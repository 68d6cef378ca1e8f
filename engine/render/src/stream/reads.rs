//! Jobs that read and decode in the background, and whose results are taken in the order in which they began.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clastic_jobs::{Job, Pool, Priority};

use crate::RenderError;
use crate::error::Result;

/// Decoding keeps up with any disk on this many.
const MOST_THREADS: usize = 16;

/// The threads that streaming uses. Clones share them.
#[derive(Clone)]
pub(crate) struct Workers(Arc<OnceLock<std::result::Result<Pool, String>>>);

impl Workers {
    pub fn new(pool: Option<Pool>) -> Self {
        Self(Arc::new(pool.map_or(OnceLock::new(), |pool| Ok(pool).into())))
    }

    fn pool(&self) -> Result<&Pool> {
        let start = || {
            // One core is left to the frame.
            let count =
                std::thread::available_parallelism().map_or(1, |cores| (cores.get() - 1).clamp(1, MOST_THREADS));
            let builder =
                rayon::ThreadPoolBuilder::new().num_threads(count).thread_name(|i| format!("clastic stream {i:02}"));
            builder
                .build()
                .map(|threads| Pool::on(Arc::new(threads)))
                .map_err(|error| format!("cannot start threads: {error}"))
        };
        self.0.get_or_init(start).as_ref().map_err(|error| RenderError::Invalid(error.clone()))
    }
}

enum Stage<T> {
    Running(Job<Result<T>>),
    Ended(Result<T>),
}

impl<T> Stage<T> {
    fn has_ended(&mut self, timeout: Duration) -> bool {
        if let Self::Running(job) = self
            && let Some(result) = job.poll(timeout)
        {
            *self = Self::Ended(result.unwrap_or_else(|error| Err(RenderError::Invalid(error.to_string()))));
        }
        matches!(self, Self::Ended(_))
    }
}

/// Jobs that give a `T`, each with a `K` that says what it is for.
pub(crate) struct Reads<K, T> {
    workers: Workers,
    queue: VecDeque<(K, u64, Stage<T>)>,
    /// What they will upload.
    pub bytes: u64,
}

impl<K, T: Send + 'static> Reads<K, T> {
    pub fn new(workers: Workers) -> Self {
        Self { workers, queue: VecDeque::new(), bytes: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// `name` labels the job for puffin.
    pub fn start(&mut self, key: K, name: String, bytes: u64, work: impl FnOnce() -> Result<T> + Send + 'static) {
        let job = self.workers.pool().map(|pool| pool.spawn(name, Priority::default(), |_| work()));
        self.queue.push_back((key, bytes, job.map_or_else(|error| Stage::Ended(Err(error)), Stage::Running)));
        self.bytes += bytes;
    }

    /// The oldest, if it has ended and has at most `most_bytes`.
    pub fn take(&mut self, most_bytes: u64) -> Option<(K, Result<T>)> {
        let ready =
            |(_, bytes, stage): &mut (K, u64, Stage<T>)| *bytes <= most_bytes && stage.has_ended(Duration::ZERO);
        let (key, bytes, Stage::Ended(result)) = self.queue.pop_front_if(ready)? else { return None };
        self.bytes -= bytes;
        Some((key, result))
    }

    pub fn wait(&mut self) {
        for (_, _, stage) in &mut self.queue {
            while !stage.has_ended(Duration::from_secs(1)) {}
        }
    }
}
