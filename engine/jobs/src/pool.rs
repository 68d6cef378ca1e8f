//! Admission by priority.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use crate::{Job, JobError, Progress};

/// Which waiting job starts next: the most urgent, then the largest, then the oldest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priority {
    /// Higher goes first.
    pub urgency: i32,
    /// An estimate of the work, in any unit. Starting large jobs first lets small ones fill the gaps at the end.
    pub size: u64,
}

type Work = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Queue {
    waiting: BTreeMap<(Priority, Reverse<u64>), Work>,
    spawned: u64,
    running: usize,
}

/// A queue of jobs in front of a rayon pool. Clones share both.
#[derive(Clone)]
pub struct Pool {
    threads: Arc<ThreadPool>,
    queue: Arc<Mutex<Queue>>,
}

impl Pool {
    /// Starts `threads` named workers, or one for each core if that is 0.
    pub fn new(threads: usize) -> Result<Self, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|i| format!("clastic worker {i:02}"));
        Ok(Self::on(Arc::new(builder.build()?)))
    }

    /// Runs jobs on a pool that the host already has.
    pub fn on(threads: Arc<ThreadPool>) -> Self {
        Self { threads, queue: Arc::default() }
    }

    /// The rayon pool.
    pub fn threads(&self) -> &ThreadPool {
        &self.threads
    }

    /// Queues `work`. Its puffin scope carries `name`.
    pub fn spawn<T: Send + 'static>(
        &self,
        name: impl Into<String>,
        priority: Priority,
        work: impl FnOnce(&Progress) -> T + Send + 'static,
    ) -> Job<T> {
        let (sender, result) = crossbeam::channel::bounded(1);
        let (name, progress) = (name.into(), Arc::new(Progress::default()));
        let job = Job { result, progress: progress.clone() };
        let run = move || {
            if progress.check().is_ok() {
                let outcome = catch_unwind(AssertUnwindSafe(|| {
                    puffin::profile_scope!("job", &name);
                    work(&progress)
                }));
                // Sending fails only if the handle is gone, and then nobody wants the result.
                let _ = sender.send(outcome.map_err(|panic| {
                    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                    JobError::Panicked(text.unwrap_or("unknown panic").to_owned())
                }));
            }
        };

        let mut queue = self.queue.lock();
        queue.spawned += 1;
        let key = (priority, Reverse(queue.spawned));
        queue.waiting.insert(key, Box::new(run));
        if queue.running < self.threads.current_num_threads() {
            queue.running += 1;
            self.admit();
        }
        job
    }

    /// Runs the best waiting job. Each is a rayon task of its own, so the host's tasks get their turn in between.
    fn admit(&self) {
        let pool = self.clone();
        self.threads.spawn_fifo(move || {
            let mut queue = pool.queue.lock();
            match queue.waiting.pop_last() {
                Some((_, run)) => {
                    drop(queue);
                    run();
                    pool.admit();
                }
                None => queue.running -= 1,
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Cancelled;
    use crossbeam::channel::{bounded, unbounded};
    use rayon::prelude::*;

    #[test]
    fn waiting_jobs_start_by_urgency_then_size_then_age() {
        let pool = Pool::new(1).unwrap();
        let ((open, gate), (log, order)) = (bounded::<()>(0), unbounded());
        let blocker = pool.spawn("gate", Priority::default(), move |_| [gate.recv(), gate.recv()]);
        open.send(()).unwrap();
        let jobs =
            [("small", 0, 1), ("large", 0, 9), ("later", 0, 1), ("urgent", 1, 0)].map(|(name, urgency, size)| {
                let log = log.clone();
                pool.spawn(name, Priority { urgency, size }, move |_| log.send(name).unwrap())
            });
        open.send(()).unwrap();
        assert_eq!(blocker.wait(), Ok([Ok(()); 2]));
        jobs.into_iter().for_each(|job| job.wait().unwrap());
        assert_eq!(order.try_iter().collect::<Vec<_>>(), ["urgent", "large", "small", "later"]);
    }

    #[test]
    fn a_panic_fails_its_own_job_only() {
        let pool = Pool::new(2).unwrap();
        let bad =
            pool.spawn("bad", Priority::default(), |_| (0..64).into_par_iter().for_each(|i| assert!(i != 9, "nine")));
        assert_eq!(bad.wait(), Err(JobError::Panicked("nine".into())));
        assert_eq!(pool.spawn("good", Priority::default(), |_| 7).wait(), Ok(7));
    }

    #[test]
    fn a_running_job_reports_progress_and_stops_when_cancelled() {
        let (started, has_started) = bounded(1);
        let job =
            Pool::new(1).unwrap().spawn("endless", Priority::default(), move |progress| -> Result<(), Cancelled> {
                progress.expect(4);
                progress.advance(1)?;
                started.send(()).unwrap();
                loop {
                    progress.check()?;
                }
            });
        has_started.recv().unwrap();
        assert_eq!(job.progress().fraction(), 0.25);
        job.progress().cancel();
        assert_eq!(job.wait(), Ok(Err(Cancelled)));
    }

    #[test]
    fn jobs_run_on_the_hosts_pool() {
        let host = Arc::new(ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "host".into()).build().unwrap());
        let job =
            Pool::on(host).spawn("name", Priority::default(), |_| std::thread::current().name().map(str::to_owned));
        assert_eq!(job.wait(), Ok(Some("host".into())));
    }
}
