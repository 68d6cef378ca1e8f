//! puffin captures for programs that use Clastic.

use std::path::Path;

use clastic::geometry::write_atomically;
use clastic::puffin::{self, GlobalFrameView, GlobalProfiler};

/// Records every puffin scope from its creation until it is saved.
pub struct Capture(GlobalFrameView);

impl Capture {
    /// The latest frames that are kept, beside the slowest of all.
    const FRAMES: usize = 4000;

    /// Turns scopes on. The program calls [`next_frame`] between its frames.
    pub fn start() -> Self {
        let view = GlobalFrameView::default();
        view.lock().set_max_recent(Self::FRAMES);
        puffin::set_scopes_on(true);
        Self(view)
    }

    /// Writes a file that `puffin_viewer` opens.
    pub fn save(self, path: &Path) -> std::io::Result<()> {
        // Only the frame in which a scope first ran carries its name, and that frame may be long gone. The snapshot
        // puts all names in the last one, which needs a scope in order to exist.
        GlobalProfiler::lock().emit_scope_snapshot();
        {
            puffin::profile_scope!("save the capture");
        }
        next_frame();
        write_atomically(path, |mut file| self.0.lock().write(&mut file).map_err(std::io::Error::other))
    }
}

/// Ends puffin's current frame, if scopes are on.
pub fn next_frame() {
    if puffin::are_scopes_on() {
        GlobalProfiler::lock().new_frame();
    }
}
