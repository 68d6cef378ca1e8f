//! The frame, from top to bottom.

use std::collections::VecDeque;
use std::sync::Arc;

use clastic_gpu::{Commands, Device};
use clastic_layout::*;

use crate::capture::{self, PendingCapture};
use crate::cut::Cut;
use crate::error::Result;
use crate::lists::Capacities;
use crate::passes::{Passes, Section};
use crate::pipelines::Pipelines;
use crate::plan::{Constants, Plan, Planner, Shared};
use crate::report::{PendingFrame, States};
use crate::target::Surfaces;
use crate::{FrameReport, Scene, Shot, Sun, Target, shade};

/// Records frames. It never submits, and never waits for the GPU.
pub struct Renderer {
    /// For [`Raster::Auto`](crate::Raster::Auto): triangles with shorter edges than this, in pixels, are drawn in compute.
    pub auto_split: f32,
    /// Whether reports time every pass.
    pub detailed_timing: bool,
    pub(crate) device: Arc<Device>,
    pub(crate) pipelines: Arc<Pipelines>,
    shared: Shared,
    /// Of the frame that is being recorded.
    plans: Vec<(Constants, Plan)>,
    /// What the lists should hold.
    wanted: Capacities,
    in_flight: VecDeque<PendingFrame>,
    spare: Vec<PendingFrame>,
    report: FrameReport,
}

impl Renderer {
    /// Creates the pipelines.
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        Self::with_pipelines(device, Arc::new(Pipelines::new(device)?))
    }

    pub(crate) fn with_pipelines(device: &Arc<Device>, pipelines: Arc<Pipelines>) -> Result<Self> {
        Ok(Self {
            auto_split: 8.0,
            detailed_timing: false,
            device: device.clone(),
            pipelines,
            shared: Shared::new(device)?,
            plans: Vec::new(),
            wanted: Capacities::INITIAL,
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            report: FrameReport::default(),
        })
    }

    /// The latest frame that has finished.
    pub fn report(&mut self) -> Result<&mut FrameReport> {
        let finished = self.device.finished();
        while let Some(mut frame) = self.in_flight.pop_front_if(|frame| frame.frame <= finished) {
            let before = self.wanted.rounded(&self.device);
            frame.read(&mut self.report, &mut self.wanted)?;
            self.report.lists_grew = self.wanted.rounded(&self.device) != before;
            self.spare.push(frame);
        }
        Ok(&mut self.report)
    }

    /// Records the scene's changes, and then each shot in turn. It begins and ends with a full barrier.
    pub fn record(
        &mut self,
        commands: &mut Commands,
        scene: &mut Scene,
        sun: &Sun,
        shots: &[Shot],
        targets: &mut [Target],
    ) -> Result<()> {
        puffin::profile_function!();
        self.report()?;
        shots.iter().try_for_each(|shot| shot.check(sun, self.device.capabilities()))?;
        // Whatever earlier frames asked for, the lists always hold the roots of every instance.
        let views = if sun.shadow_distance > 0.0 { CASCADE_COUNT } else { 1 };
        self.wanted.chunks = self.wanted.chunks.max(scene.tables().chunk_count * views);
        self.wanted.clusters =
            self.wanted.clusters.max((scene.clusters().roots * u64::from(views)).try_into().unwrap_or(u32::MAX));
        self.shared.fit(&self.device, self.wanted.rounded(&self.device), sun, shots)?;

        let mut frame = match self.spare.pop().filter(|frame| frame.has_room(shots.len())) {
            Some(frame) => frame,
            None => PendingFrame::new(&self.device, shots.len())?,
        };
        frame.frame = commands.frame();
        frame.timer.reset(commands);
        commands.barrier();
        frame.timer.stamp(commands, 0);
        commands.label(c"upload", |commands| scene.upload(commands, &self.pipelines))?;

        let planner = Planner { device: &self.device, shared: &self.shared, scene, sun, auto_split: self.auto_split };
        self.plans.clear();
        for (index, shot) in shots.iter().enumerate() {
            let surfaces = targets[shot.target].fit(&self.device, commands, shot.camera.size.into())?;
            let (constants, plan, runs) = planner.plan(commands, index, shot, surfaces)?;
            self.plans.push((constants, plan));
            frame.runs.push(runs);
        }
        commands.barrier();
        self.run_plans(commands, &mut frame, shots, targets)?;
        self.in_flight.push_back(frame);
        Ok(())
    }

    /// Runs the commands that `frame` holds, and records them first unless they are from the same plans.
    fn run_plans(
        &self,
        commands: &mut Commands,
        frame: &mut PendingFrame,
        shots: &[Shot],
        targets: &[Target],
    ) -> Result<()> {
        let PendingFrame { timer, marks, counters, captures, detailed, replay, plans, .. } = frame;
        let (wanted, capturing) = (self.plans.iter().map(|(_, plan)| plan), shots.iter().any(|shot| shot.capture));
        let stale = capturing
            || *detailed != self.detailed_timing
            || plans.as_ref().is_none_or(|plans| !plans.iter().eq(wanted.clone()));
        let record = |commands: &mut Commands| {
            // A capture's buffers belong to one frame.
            (*plans, *detailed) = ((!capturing).then(|| wanted.copied().collect()), self.detailed_timing);
            *marks = vec![(Section::Geometry, c"upload")];
            let mut passes = Passes { commands, timer, marks, section: Section::Geometry, detailed: *detailed };
            for (index, (constants, plan)) in self.plans.iter().enumerate() {
                let Some(surfaces) = &targets[plan.target].0 else { continue };
                captures.extend(self.draw(
                    &mut passes,
                    plan,
                    surfaces,
                    shots[index].capture.then_some((index, constants)),
                )?);
                let (bytes, from) =
                    (size_of::<States>() as u64, plan.camera.pass.state.0 - self.shared.constants.address());
                passes.commands.copy((&self.shared.constants, from), (counters, index as u64 * bytes), bytes);
            }
            timer.stamp(commands, marks.len());
            commands.host_barrier();
            Ok(())
        };
        #[allow(unsafe_code, reason = "old commands name old objects")]
        // SAFETY: a frame is taken from the spare ones only once it has finished, and is dropped if recording fails.
        // Equal plans name the same buffers, which are therefore alive.
        unsafe {
            replay.run(commands, stale.then_some(record))
        }
    }

    /// One shot, from an empty target to its picture.
    fn draw(
        &self,
        passes: &mut Passes,
        plan: &Plan,
        surfaces: &Surfaces,
        capture: Option<(usize, &Constants)>,
    ) -> Result<Option<PendingCapture>> {
        let cut = |plan| Cut { plan, pipelines: &self.pipelines, constants: &self.shared.constants };
        let keep_list = |commands: &mut Commands, views: fn(&Constants) -> &[View]| {
            let keep = |(_, constants)| {
                capture::keep_list(&self.device, commands, views(constants), &self.shared.lists.visible)
            };
            capture.map(keep).transpose()
        };

        // Shadows come first, because shading needs the camera's list of clusters and both runs fill the same one.
        let mut shadow_list = None;
        if let (Some(shadows), Some(depth)) = (plan.shadows.as_ref().map(cut), &self.shared.shadow_depth) {
            passes.section = Section::Shadows;
            passes.pass(c"shadow cut", |commands| {
                commands.clear(depth, 0);
                shadows.select(commands, PHASE_EARLY, true);
            });
            passes.pass(c"shadow raster", |commands| shadows.draw(commands, PHASE_EARLY));
            shadow_list = keep_list(passes.commands, |constants| &constants.cascades)?;
        }

        passes.section = Section::Geometry;
        let camera = cut(&plan.camera);
        passes.pass(c"early cut", |commands| {
            commands.clear(&surfaces.visibility, 0);
            camera.select(commands, PHASE_EARLY, !plan.has_history);
        });
        passes.pass(c"early raster", |commands| camera.draw(commands, PHASE_EARLY));
        if plan.builds_pyramid {
            passes.pass(c"depth pyramid", |commands| camera.build_pyramid(commands));
        }
        if plan.has_history {
            passes.pass(c"late cut", |commands| camera.select(commands, PHASE_LATE, true));
            passes.pass(c"late raster", |commands| camera.draw(commands, PHASE_LATE));
        }
        if !self.device.capabilities().atomics64 {
            passes.pass(c"ids", |commands| camera.draw_ids(commands));
        }

        passes.section = Section::Shading;
        if let Some(counts) = surfaces.overdraw.as_ref().filter(|_| plan.shade.show == SHOW_OVERDRAW) {
            passes.pass(c"overdraw", |commands| camera.draw_counts(commands, counts));
        }
        passes.pass(c"shade", |commands| shade::shade(commands, &self.pipelines, &plan.shade, plan.camera.size));

        let lists = [keep_list(passes.commands, |constants| std::slice::from_ref(&constants.camera))?, shadow_list];
        capture.map(|(index, _)| PendingCapture::new(&self.device, passes.commands, index, surfaces, lists)).transpose()
    }
}
