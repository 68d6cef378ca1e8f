//! Shows finished frames to puffin as if the GPU were one more thread.

use std::collections::HashMap;
use std::ffi::CStr;
use std::sync::Arc;

use clastic_gpu::{Device, FrameId, HostClock, Timestamps};
use puffin::{GlobalProfiler, ScopeDetails, ScopeId, StreamInfo, ThreadInfo};

/// One renderer's row in a profile: a scope for each frame, and in it one for each pass.
pub(crate) struct Lane {
    pub name: &'static str,
    clock: HostClock,
    /// Tells it from other lanes of the same name.
    created_ns: i64,
    /// Where the last scope ended. A correction of the clock must not make the next one overlap it.
    end_ns: i64,
    ids: HashMap<&'static CStr, ScopeId>,
    scopes: StreamInfo,
}

impl Lane {
    pub fn new(device: &Arc<Device>) -> Self {
        Self {
            name: "GPU",
            clock: HostClock::new(device, puffin::now_ns),
            created_ns: puffin::now_ns(),
            end_ns: i64::MIN,
            ids: HashMap::new(),
            scopes: StreamInfo::default(),
        }
    }

    /// Adds `frame` to puffin's current one. Each of `passes` lasts from its timestamp to the next.
    pub fn show(
        &mut self,
        frame: FrameId,
        recorded_ns: i64,
        passes: impl Iterator<Item = &'static CStr>,
        timestamps: Timestamps,
    ) {
        let Self { name, clock, created_ns, end_ns, ids, scopes } = self;
        let mut times = clock.times_ns(timestamps, recorded_ns);
        let Some(start_ns) = times.next().map(|ns| ns.max(*end_ns)) else { return };
        // Held throughout, because puffin drops new names if its frame ends with no scope in it.
        let mut profiler = GlobalProfiler::lock();
        let mut id = |name: &'static CStr| {
            let details = || [ScopeDetails::from_scope_name(name.to_string_lossy())];
            *ids.entry(name).or_insert_with(|| profiler.register_user_scopes(&details())[0])
        };

        scopes.clear();
        *end_ns = start_ns;
        let (whole, _) = scopes.stream.begin_scope(|| start_ns, id(c"GPU frame"), &frame.0.to_string());
        for (pass, ns) in passes.zip(times) {
            let (scope, _) = scopes.stream.begin_scope(|| *end_ns, id(pass), "");
            *end_ns = ns.max(*end_ns);
            scopes.stream.end_scope(scope, *end_ns);
            scopes.num_scopes += 1;
        }
        scopes.stream.end_scope(whole, *end_ns);
        (scopes.num_scopes, scopes.depth, scopes.range_ns) = (scopes.num_scopes + 1, 2, (start_ns, *end_ns));
        let thread = ThreadInfo { start_time_ns: Some(*created_ns), name: (*name).to_owned() };
        profiler.report_user_scopes(thread, &scopes.as_stream_into_ref());
    }
}
