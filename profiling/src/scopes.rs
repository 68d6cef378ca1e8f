//! puffin's switch and its frames, which are global.

use clastic::puffin::{self, GlobalProfiler};
use parking_lot::Mutex;

/// How many [`ScopesOn`] exist, and whether scopes were on before the first.
static HOLDERS: Mutex<(usize, bool)> = Mutex::new((0, false));

/// Keeps scopes on. When the last one goes, they are as they were before the first.
pub(crate) struct ScopesOn(());

impl ScopesOn {
    /// For a sink that has just been added.
    pub fn new() -> Self {
        let (count, were_on) = &mut *HOLDERS.lock();
        if *count == 0 {
            *were_on = puffin::are_scopes_on();
        }
        *count += 1;
        puffin::set_scopes_on(true);
        // puffin sends each name once, and the sink may have missed some. The scope keeps the frame that repeats them
        // from being dropped as empty.
        {
            puffin::profile_scope!("start profiling");
        }
        GlobalProfiler::lock().emit_scope_snapshot();
        Self(())
    }
}

impl Drop for ScopesOn {
    fn drop(&mut self) {
        let (count, were_on) = &mut *HOLDERS.lock();
        *count -= 1;
        if *count == 0 {
            puffin::set_scopes_on(*were_on);
        }
    }
}

/// Ends puffin's current frame, if scopes are on. Scopes pile up until this or puffin's own `new_frame` is called.
pub fn next_frame() {
    if puffin::are_scopes_on() {
        GlobalProfiler::lock().new_frame();
    }
}
