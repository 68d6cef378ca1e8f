//! Admission by priority, within a memory budget.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crossbeam::channel::Sender;
use parking_lot::{Mutex, MutexGuard};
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

/// One step of a job.
pub type Work<T> = Box<dyn FnOnce(&Progress) -> Step<T> + Send>;

/// What one step of a job ends with.
pub enum Step<T> {
    /// The job's result.
    Done(T),
    /// More work, which waits its turn again. Among equally urgent jobs, the one that is furthest along goes first.
    Next {
        /// As in [`Priority`].
        urgency: i32,
        /// The most memory that the step will hold. It starts when that fits the pool's budget, or when no other step
        /// holds any.
        memory_bytes: u64,
        /// The step.
        work: Work<T>,
    },
}

/// A step's place in the queue. The greatest starts first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    urgency: i32,
    step: u32,
    size: u64,
    age: Reverse<u64>,
}

struct Waiting {
    memory_bytes: u64,
    run: Box<dyn FnOnce(&Pool) + Send>,
}

#[derive(Default)]
struct Queue {
    /// Steps that claim no memory, and so may pass those that wait for some.
    light: BTreeMap<Rank, Waiting>,
    heavy: BTreeMap<Rank, Waiting>,
    spawned: u64,
    /// Rayon tasks that are running a step or are about to look for one.
    runners: usize,
    held_bytes: u64,
    budget_bytes: u64,
}

impl Queue {
    /// Takes the best step that may start, and claims its memory.
    fn take(&mut self) -> Option<Waiting> {
        let fits = |bytes: u64| self.held_bytes == 0 || self.held_bytes.saturating_add(bytes) <= self.budget_bytes;
        let heavy = self.heavy.last_key_value().filter(|(_, step)| fits(step.memory_bytes)).map(|(rank, _)| rank);
        let best = if heavy > self.light.keys().next_back() { &mut self.heavy } else { &mut self.light };
        let (_, step) = best.pop_last()?;
        self.held_bytes += step.memory_bytes;
        Some(step)
    }
}

/// A queue of jobs in front of a rayon pool. Clones share both.
#[derive(Clone)]
pub struct Pool {
    threads: Arc<ThreadPool>,
    queue: Arc<Mutex<Queue>>,
}

/// What stays with a job from step to step.
struct Ticket<T> {
    name: String,
    rank: Rank,
    progress: Arc<Progress>,
    result: Sender<Result<T, JobError>>,
}

/// The end of `name`, where a path has its file: puffin would keep only the first 127 bytes.
fn scope_data(name: &str) -> &str {
    &name[name.ceil_char_boundary(name.len().saturating_sub(127))..]
}

impl Pool {
    /// The memory that running steps may claim together, until [`Self::set_memory_budget`] says otherwise.
    pub const DEFAULT_MEMORY_BUDGET: u64 = 2 << 30;

    /// Starts `threads` named workers, or one for each core if that is 0.
    pub fn new(threads: usize) -> Result<Self, ThreadPoolBuildError> {
        let builder = ThreadPoolBuilder::new().num_threads(threads).thread_name(|i| format!("clastic worker {i:02}"));
        Ok(Self::on(Arc::new(builder.build()?)))
    }

    /// Runs jobs on a pool that the host already has.
    pub fn on(threads: Arc<ThreadPool>) -> Self {
        Self {
            threads,
            queue: Arc::new(Mutex::new(Queue { budget_bytes: Self::DEFAULT_MEMORY_BUDGET, ..Queue::default() })),
        }
    }

    /// The rayon pool.
    pub fn threads(&self) -> &ThreadPool {
        &self.threads
    }

    /// Sets the memory that running steps may claim together. A step that needs more than all of it runs alone.
    pub fn set_memory_budget(&self, bytes: u64) {
        let mut queue = self.queue.lock();
        queue.budget_bytes = bytes;
        self.add_runners(&mut queue);
    }

    /// Queues `work`. Its puffin scope carries `name`.
    pub fn spawn<T: Send + 'static>(
        &self,
        name: impl Into<String>,
        priority: Priority,
        work: impl FnOnce(&Progress) -> T + Send + 'static,
    ) -> Job<T> {
        self.spawn_steps(name, priority, |progress| Step::Done(work(progress)))
    }

    /// Queues a job that learns what it needs as it goes. Its first step, `work`, claims no memory.
    pub fn spawn_steps<T: Send + 'static>(
        &self,
        name: impl Into<String>,
        Priority { urgency, size }: Priority,
        work: impl FnOnce(&Progress) -> Step<T> + Send + 'static,
    ) -> Job<T> {
        let ((sender, result), progress) = (crossbeam::channel::bounded(1), Arc::<Progress>::default());
        let age = {
            let mut queue = self.queue.lock();
            queue.spawned += 1;
            Reverse(queue.spawned)
        };
        let rank = Rank { urgency, step: 0, size, age };
        self.enqueue(Ticket { name: name.into(), rank, progress: progress.clone(), result: sender }, 0, Box::new(work));
        Job { result, progress }
    }

    fn enqueue<T: Send + 'static>(&self, ticket: Ticket<T>, memory_bytes: u64, work: Work<T>) {
        let rank = ticket.rank;
        let run = move |pool: &Pool| {
            if ticket.progress.check().is_err() {
                return;
            }
            let outcome = catch_unwind(AssertUnwindSafe(|| {
                puffin::profile_scope!("job", scope_data(&ticket.name));
                work(&ticket.progress)
            }));
            let result = match outcome {
                Ok(Step::Next { urgency, memory_bytes, work }) => {
                    let rank = Rank { urgency, step: rank.step + 1, ..rank };
                    return pool.enqueue(Ticket { rank, ..ticket }, memory_bytes, work);
                }
                Ok(Step::Done(value)) => Ok(value),
                Err(panic) => {
                    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                    Err(JobError::Panicked(text.unwrap_or("unknown panic").to_owned()))
                }
            };
            // Sending fails only if the handle is gone, and then nobody wants the result.
            let _ = ticket.result.send(result);
        };
        let mut queue = self.queue.lock();
        let line = if memory_bytes == 0 { &mut queue.light } else { &mut queue.heavy };
        line.insert(rank, Waiting { memory_bytes, run: Box::new(run) });
        self.add_runners(&mut queue);
    }

    /// Gives the waiting steps the threads that are free. Each step is a rayon task of its own, so the host's tasks get
    /// their turn in between.
    fn add_runners(&self, queue: &mut Queue) {
        let free = self.threads.current_num_threads() - queue.runners;
        for _ in 0..free.min(queue.light.len() + queue.heavy.len()) {
            queue.runners += 1;
            let pool = self.clone();
            self.threads.spawn_fifo(move || pool.run_best());
        }
    }

    fn run_best(&self) {
        let mut queue = self.queue.lock();
        let Some(Waiting { memory_bytes, run }) = queue.take() else { return queue.runners -= 1 };
        MutexGuard::unlocked(&mut queue, || run(self));
        queue.held_bytes -= memory_bytes;
        queue.runners -= 1;
        self.add_runners(&mut queue);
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
    fn steps_share_the_memory_budget_and_light_ones_pass_those_that_wait() {
        let pool = Pool::new(4).unwrap();
        pool.set_memory_budget(100);
        let ((open, gate), (log, started)) = (unbounded::<()>(), unbounded());
        let claim = |memory_bytes: u64| {
            let (gate, log) = (gate.clone(), log.clone());
            let work = Box::new(move |_: &Progress| Step::Done((log.send(memory_bytes), gate.recv())));
            pool.spawn_steps("claim", Priority::default(), move |_| Step::Next { urgency: 0, memory_bytes, work })
        };
        let fitting = [claim(60), claim(40)];
        assert_eq!(started.iter().take(2).sum::<u64>(), 100);
        let oversized = claim(500);
        assert_eq!(pool.spawn("light", Priority { urgency: -1, size: 0 }, |_| 7).wait(), Ok(7));
        open.send(()).unwrap();
        assert!(started.recv_timeout(std::time::Duration::from_millis(50)).is_err(), "one claim is still held");
        open.send(()).unwrap();
        assert_eq!(started.recv(), Ok(500));
        open.send(()).unwrap();
        assert!(fitting.into_iter().chain([oversized]).all(|job| job.wait().is_ok()));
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
