//! The thread that turns requests into reads, so that the frame's own thread need not.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use crate::RenderError;
use crate::error::Result;

/// Runs its work once after any number of nudges. Dropping it ends the thread.
pub(crate) struct Planner(Option<(SyncSender<()>, JoinHandle<()>)>);

impl Planner {
    pub fn new<T: Send + Sync + 'static>(shared: &Arc<T>, work: fn(&T)) -> Result<Self> {
        let (shared, (nudges, nudged)) = (shared.clone(), sync_channel(1));
        let thread = std::thread::Builder::new()
            .name("clastic stream planner".into())
            .spawn(move || nudged.iter().for_each(|()| work(&shared)));
        let thread = thread.map_err(|error| RenderError::Invalid(format!("cannot start threads: {error}")))?;
        Ok(Self(Some((nudges, thread))))
    }

    pub fn nudge(&self) {
        // If the channel is full, a nudge is waiting already.
        self.0.iter().for_each(|(nudges, _)| _ = nudges.try_send(()));
    }
}

impl Drop for Planner {
    fn drop(&mut self) {
        if let Some((nudges, thread)) = self.0.take() {
            drop(nudges);
            let _ = thread.join();
        }
    }
}
