//! Background jobs on a rayon work-stealing pool, with results over crossbeam channels.
//!
//! rayon has no priorities and never pre-empts, so a [`Pool`] holds jobs in its own queue and admits a bounded number at
//! a time, within a memory budget. Inside a job, rayon's parallel iterators spread over the whole pool.
//!
//! ```
//! use clastic_jobs::{Pool, Priority};
//! use rayon::prelude::*;
//!
//! let pool = Pool::new(2)?;
//! let job = pool.spawn("sum", Priority::default(), |_| (1..=100u32).into_par_iter().sum::<u32>());
//! assert_eq!(job.wait()?, 5050);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod job;
mod pool;

pub use job::{Cancelled, Job, JobError, Progress};
pub use pool::{Pool, Priority, Step, Work};
