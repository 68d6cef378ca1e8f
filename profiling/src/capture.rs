//! A `.puffin` file of a run of any length.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use clastic::geometry::write_atomically;
use clastic::puffin::{FrameData, FrameIndex, FrameSinkId, GlobalProfiler, NanoSecond, ScopeCollection};
use parking_lot::Mutex;

use crate::next_frame;
use crate::scopes::ScopesOn;

const LATEST_FRAMES: usize = 4000;
const SLOWEST_FRAMES: usize = 256;
/// Of scopes in the latest frames, and again in the slowest.
const MOST_BYTES: usize = 32 << 20;

/// The frames that are kept. Unlike puffin's `FrameView` it bounds their bytes, and compresses none until it is written.
#[derive(Default)]
struct History {
    /// Only the frame in which a scope first ran carries its name, and that frame may be long gone.
    names: ScopeCollection,
    latest: VecDeque<Arc<FrameData>>,
    latest_bytes: usize,
    /// Of those before the latest.
    slowest: BTreeMap<(NanoSecond, FrameIndex), Arc<FrameData>>,
    slowest_bytes: usize,
}

impl History {
    fn add(&mut self, frame: Arc<FrameData>) {
        for name in &frame.scope_delta {
            self.names.insert(name.clone());
        }
        self.latest_bytes += frame.meta().num_bytes;
        self.latest.push_back(frame);
        while (self.latest.len() > LATEST_FRAMES || self.latest_bytes > MOST_BYTES && self.latest.len() > 1)
            && let Some(old) = self.latest.pop_front()
        {
            self.latest_bytes -= old.meta().num_bytes;
            self.slowest_bytes += old.meta().num_bytes;
            self.slowest.insert((old.duration_ns(), old.frame_index()), old);
        }
        while (self.slowest.len() > SLOWEST_FRAMES || self.slowest_bytes > MOST_BYTES)
            && let Some((_, fastest)) = self.slowest.pop_first()
        {
            self.slowest_bytes -= fastest.meta().num_bytes;
        }
    }

    /// As `FrameView::write` does, but with every name in the first frame.
    fn write(&self, mut file: impl Write) -> io::Result<()> {
        let mut frames: Vec<_> = self.slowest.values().chain(&self.latest).collect();
        frames.sort_by_key(|frame| frame.frame_index());
        file.write_all(b"PUF0")?;
        let mut names = Some(&self.names);
        frames.into_iter().try_for_each(|frame| frame.write_into(names.take(), &mut file).map_err(io::Error::other))
    }
}

/// Keeps the latest 4,000 frames and the 256 slowest before them, each set within 32 MiB of scopes. Scopes are on while
/// it lives.
#[must_use = "dropping it discards the frames"]
pub struct Capture {
    history: Arc<Mutex<History>>,
    sink: FrameSinkId,
    _scopes: ScopesOn,
}

impl Capture {
    /// Starts recording. The program calls [`next_frame`] between its frames.
    pub fn start() -> Self {
        let history = Arc::<Mutex<History>>::default();
        let shared = history.clone();
        let sink = GlobalProfiler::lock().add_sink(Box::new(move |frame| shared.lock().add(frame)));
        Self { history, sink, _scopes: ScopesOn::new() }
    }

    /// Ends the current frame, and writes a file that `puffin_viewer` opens.
    pub fn save(self, path: &Path) -> io::Result<()> {
        next_frame();
        let history = std::mem::take(&mut *self.history.lock());
        write_atomically(path, |file| history.write(file))
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        GlobalProfiler::lock().remove_sink(self.sink);
    }
}
