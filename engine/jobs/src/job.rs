//! The two ends of a job: the caller's handle and the worker's view.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crossbeam::channel::Receiver;

/// The job was asked to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

/// Why a job gave no result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JobError {
    /// It was cancelled while it waited its turn, or its result was already taken.
    #[error("the job was cancelled")]
    Cancelled,
    /// It panicked with this message. The pool and other jobs carry on.
    #[error("the job failed with an internal error: {0}; please report it, with the file")]
    Panicked(String),
}

/// What a running job shares with its caller: work done, and a request to stop.
#[derive(Debug, Default)]
pub struct Progress {
    cancelled: AtomicBool,
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// Announces `amount` more work, in any unit.
    pub fn expect(&self, amount: u64) {
        self.total.fetch_add(amount, Relaxed);
    }

    /// Reports `amount` of work done, and fails if the job should stop.
    pub fn advance(&self, amount: u64) -> Result<(), Cancelled> {
        self.done.fetch_add(amount, Relaxed);
        self.check()
    }

    /// Fails if the job should stop. A job calls this, or [`Self::advance`], every few milliseconds.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    /// Asks the job to stop.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// The share of the announced work that is done, from 0 to 1.
    pub fn fraction(&self) -> f32 {
        (self.done.load(Relaxed) as f32 / self.total.load(Relaxed).max(1) as f32).min(1.0)
    }
}

/// A job's result, once there is one. Dropping the handle cancels the job.
#[must_use = "dropping a job cancels it"]
pub struct Job<T> {
    pub(crate) result: Receiver<Result<T, JobError>>,
    pub(crate) progress: Arc<Progress>,
}

impl<T> Job<T> {
    /// How far the job is, and the way to cancel it.
    pub fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }

    /// The result, if it arrives within `timeout`. A zero timeout never blocks.
    pub fn poll(&self, timeout: Duration) -> Option<Result<T, JobError>> {
        // Even with no time to wait, `recv_timeout` first spins and yields the core.
        let received = match timeout.is_zero() {
            true => self.result.try_recv().map_err(|error| error.is_disconnected()),
            false => self.result.recv_timeout(timeout).map_err(|error| error.is_disconnected()),
        };
        received.map_or_else(|disconnected| disconnected.then_some(Err(JobError::Cancelled)), Some)
    }

    /// Blocks until the result arrives. Do not call this from the pool's own threads.
    pub fn wait(self) -> Result<T, JobError> {
        self.result.recv().unwrap_or(Err(JobError::Cancelled))
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}
