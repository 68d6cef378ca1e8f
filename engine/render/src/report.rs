//! What a frame did, read back once it has finished. Nothing waits for it.

use std::ffi::CStr;
use std::sync::Arc;

use clastic_gpu::{Buffer, Device, FrameId, Memory, Replay, Timer};
use clastic_layout::*;

use crate::Capture;
use crate::capture::PendingCapture;
use crate::error::Result;
use crate::lane::Lane;
use crate::lists::Capacities;
use crate::passes::Section;
use crate::pick::{PendingPicks, Picked};
use crate::plan::{Plan, RUNS};

/// Milliseconds on the GPU, summed over cameras.
#[derive(Clone, Copy, Debug, Default)]
pub struct GpuTimes {
    /// The sum of the others.
    pub frame: f64,
    /// Uploads, and all of the cameras' work up to finished visibility buffers.
    pub geometry: f64,
    /// The shadow views' cut and rasterisation.
    pub shadows: f64,
    /// Visibility buffers to pictures, blended surfaces included, but for the two below.
    pub shading: f64,
    /// Both of its passes.
    pub ambient_occlusion: f64,
    /// With motion vectors.
    pub anti_aliasing: f64,
}

/// What one camera drew.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CameraStats {
    /// Sent to its rasterisers.
    pub triangles: u64,
    /// Sent to its rasterisers.
    pub clusters: u32,
    /// Of those, the ones that the hardware drew.
    pub hardware_clusters: u32,
    /// Sent to the rasterisers of all its shadow views.
    pub shadow_triangles: u64,
    /// The pixel error that was used: the camera's own, unless a list was full or a page was missing.
    pub effective_pixel_error: f32,
    /// The same for its shadow views: the largest of the sun's, the lights' and the host's.
    pub effective_shadow_error: f32,
    /// Clusters left out because even the roots did not fit under the camera's cap, or in the longest list.
    pub dropped_clusters: u32,
    /// Fragments of blended surfaces that were left out because their list was full. It then grows.
    pub dropped_layers: u32,
    /// Point and spot lights that reach into its view.
    pub lights: u32,
    /// Of those, the ones that should cast shadows and do not, because nearer ones took all the shadow views.
    pub lights_without_shadow: u32,
}

/// One finished frame.
#[derive(Debug, Default)]
pub struct FrameReport {
    /// Which frame it was.
    pub frame: FrameId,
    /// Its time.
    pub gpu_ms: GpuTimes,
    /// With detailed timing, or while puffin's scopes are on, each pass in order with its milliseconds.
    pub passes: Vec<(&'static str, f64)>,
    /// In the order in which they were drawn.
    pub cameras: Vec<CameraStats>,
    /// Of the cameras that asked for one, in order.
    pub captures: Vec<Capture>,
    /// Answers, from this frame and earlier ones, until they are taken out.
    pub picked: Vec<Picked>,
    /// Whether a list was full and has since grown, so that a later frame can be finer.
    pub lists_grew: bool,
}

/// The counters of a shot's runs of the cut; see [`RUNS`].
pub(crate) type States = [CutState; RUNS];

/// What the host must remember of a run of the cut in order to read its counters.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub threshold: f32,
    pub cluster_cap: u32,
    /// Without any, its counters hold nothing of this frame.
    pub has_views: bool,
}

/// A frame that has been recorded, and where its results will arrive.
pub(crate) struct PendingFrame {
    pub frame: FrameId,
    pub timer: Timer,
    pub marks: Vec<(Section, &'static CStr)>,
    /// [`States`] for each camera.
    pub counters: Buffer,
    /// For each camera, its runs and the statistics that the host knows by itself.
    pub runs: Vec<([Run; RUNS], CameraStats)>,
    pub captures: Vec<PendingCapture>,
    pub picks: PendingPicks,
    pub detailed: bool,
    /// When its recording ended on puffin's clock, if it is to be profiled.
    pub recorded_ns: Option<i64>,
    pub replay: Replay,
    /// What `replay` was recorded from, if it can run again.
    pub plans: Option<Vec<Plan>>,
}

/// Whether the run was drawn again, and the queue of the clusters that count.
pub(crate) fn final_queue(state: &CutState) -> (bool, Queue) {
    let redone = state.launches[LAUNCH_REDO as usize].arguments[0] != 0;
    (redone, state.queues[QUEUE_VISIBLE as usize + usize::from(redone)])
}

/// As `redo_threshold` in the shaders.
pub(crate) fn effective_threshold(state: &CutState, threshold: f32) -> f32 {
    match state.redo_step {
        0 => threshold,
        step if step >= REDO_STEPS - 1 => ROOT_ERROR / 2.0,
        step => {
            threshold.max(REDO_LOWEST)
                * if step % 2 == 0 { 1.0 } else { std::f32::consts::SQRT_2 }
                * (1 << (step / 2)) as f32
        }
    }
}

impl PendingFrame {
    const PASSES_PER_CAMERA: usize = 36;

    pub fn new(device: &Arc<Device>, cameras: usize) -> Result<Self> {
        Ok(Self {
            frame: FrameId::default(),
            timer: Timer::new(device, (cameras + 1) * Self::PASSES_PER_CAMERA)?,
            marks: Vec::new(),
            counters: Buffer::new(device, "statistics", (cameras * size_of::<States>()) as u64, Memory::Readback)?,
            runs: Vec::new(),
            captures: Vec::new(),
            picks: PendingPicks::new(device, cameras)?,
            detailed: false,
            recorded_ns: None,
            replay: Replay::new(device)?,
            plans: None,
        })
    }

    pub fn has_room(&self, cameras: usize) -> bool {
        self.timer.capacity() >= (cameras + 1) * Self::PASSES_PER_CAMERA
    }

    /// Overwrites `report`, tells `wanted` how full the lists were, and shows the passes in `lane`. The frame has finished.
    pub fn read(&mut self, report: &mut FrameReport, wanted: &mut Capacities, lane: &mut Lane) -> Result<()> {
        let timestamps = self.timer.read(self.marks.len() + 1)?;
        if let Some(recorded_ns) = self.recorded_ns.filter(|_| self.detailed && puffin::are_scopes_on()) {
            lane.show(self.frame, recorded_ns, self.marks.iter().map(|&(_, name)| name), timestamps);
        }
        (report.frame, report.gpu_ms) = (self.frame, GpuTimes::default());
        report.passes.clear();
        for (&(section, name), ms) in self.marks.iter().zip(timestamps.intervals_ms()) {
            let times = &mut report.gpu_ms;
            times.frame += ms;
            *match section {
                Section::Geometry => &mut times.geometry,
                Section::Shadows => &mut times.shadows,
                Section::Shading => &mut times.shading,
                Section::AmbientOcclusion => &mut times.ambient_occlusion,
                Section::AntiAliasing => &mut times.anti_aliasing,
            } += ms;
            report.passes.extend(self.detailed.then(|| (name.to_str().unwrap_or_default(), ms)));
        }

        let states: &[States] = self.counters.read(0, self.runs.len());
        report.cameras.clear();
        let unused = CutState::default();
        for (states, (runs, known)) in states.iter().zip(self.runs.drain(..)) {
            let states: [_; RUNS] = std::array::from_fn(|run| if runs[run].has_views { &states[run] } else { &unused });
            states.iter().zip(runs).for_each(|(state, run)| wanted.learn(state, run.cluster_cap));
            let (camera, queues) = (states[0], states.map(|state| final_queue(state).1));
            let triangles = |state: &CutState| u64::from(state.triangles[usize::from(final_queue(state).0)]);
            let error = |run: usize| {
                effective_threshold(states[run], runs[run].threshold).max(f32::from_bits(states[run].missing_error))
            };
            let bins = camera.queues[QUEUE_BINS as usize..].chunks(BIN_COUNT as usize);
            report.cameras.push(CameraStats {
                triangles: triangles(camera),
                clusters: queues[0].count.min(queues[0].capacity),
                hardware_clusters: bins
                    .flat_map(|bins| &bins[(BIN_COUNT - HARDWARE_BINS) as usize..])
                    .map(|bin| bin.count)
                    .sum(),
                shadow_triangles: states[1..].iter().copied().map(triangles).sum(),
                effective_pixel_error: error(0),
                effective_shadow_error: (1..RUNS).map(error).fold(0.0, f32::max),
                dropped_clusters: queues.iter().map(|queue| queue.count.saturating_sub(queue.capacity)).sum(),
                dropped_layers: camera.layer_count.saturating_sub(camera.layer_capacity),
                ..known
            });
        }
        report.picked.extend(self.picks.read());
        report.captures.clear();
        report.captures.extend(self.captures.drain(..).map(|capture| capture.read(states)));
        Ok(())
    }
}
