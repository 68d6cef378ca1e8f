//! The frame, from top to bottom.

use std::collections::VecDeque;
use std::sync::Arc;

use clastic_gpu::{Commands, Device};
use clastic_layout::*;

use crate::capture::PendingCapture;
use crate::cut::Cut;
use crate::error::Result;
use crate::lane::Lane;
use crate::lists::{Capacities, mesh_limit};
use crate::passes::{Passes, Section};
use crate::pipelines::{Pipelines, rows};
use crate::plan::{HOST_RUN, Plan, Planner, RUNS, Staged};
use crate::report::{PendingFrame, States};
use crate::shade::Screen;
use crate::shared::Shared;
use crate::{FrameReport, Lights, Scene, Shot, Target};

/// Records frames. It never submits, and never waits for the GPU.
pub struct Renderer {
    /// For [`Raster::Auto`](crate::Raster::Auto): triangles with shorter edges than this, in pixels, are drawn in compute.
    pub auto_split: f32,
    /// Whether reports time every pass even while puffin's scopes are off.
    pub detailed_timing: bool,
    pub(crate) device: Arc<Device>,
    pub(crate) pipelines: Arc<Pipelines>,
    pub(crate) lane: Lane,
    shared: Shared,
    /// Of the frame that is being recorded.
    staged: Vec<Staged>,
    plans: Vec<Plan>,
    last_lights: Lights,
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
            lane: Lane::new(device),
            shared: Shared::new(device)?,
            staged: Vec::new(),
            plans: Vec::new(),
            last_lights: Lights::default(),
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
            frame.read(&mut self.report, &mut self.wanted, &mut self.lane)?;
            self.report.lists_grew = self.wanted.rounded(mesh_limit(&self.device)) != self.shared.lists.capacities;
            self.spare.push(frame);
        }
        Ok(&mut self.report)
    }

    /// Records the scene's changes, and then each shot in turn. It begins and ends with a full barrier.
    pub fn record(
        &mut self,
        commands: &mut Commands,
        scene: &mut Scene,
        lights: &Lights,
        shots: &[Shot],
        targets: &mut [Target],
    ) -> Result<()> {
        self.report()?;
        let errors = || self.report.cameras.iter().map(|camera| camera.effective_pixel_error).collect::<Vec<_>>();
        puffin::profile_function!(format!("effective pixel errors {:?}", errors()));
        shots.iter().try_for_each(|shot| shot.check(&lights.sun, self.device.capabilities()))?;
        shots.iter().try_for_each(|shot| targets[shot.target].sharing.check(&shot.camera))?;
        let mut frame = match self.spare.pop().filter(|frame| frame.has_room(shots.len())) {
            Some(frame) => frame,
            None => PendingFrame::new(&self.device, shots.len())?,
        };
        frame.frame = commands.frame();
        frame.timer.reset(commands);
        commands.barrier();
        frame.timer.stamp(commands, 0);
        let motion = shots.iter().any(|shot| shot.camera.has_motion());
        let changed = scene.has_changed()
            || self.differs_from_last(lights, shots)
            || targets.iter().any(|target| target.sharing.changed);
        commands.label(c"upload", |commands| scene.upload(commands, &self.pipelines, motion))?;

        self.staged.resize_with(shots.len(), Staged::default);
        for (staged, shot) in self.staged.iter_mut().zip(shots) {
            staged.stage(&self.device, (shot, &mut targets[shot.target]), lights, scene.frames(), self.auto_split);
        }
        self.wanted.allow_for(scene, &self.staged);
        let fitted = self.shared.fit(&self.device, self.wanted.rounded(mesh_limit(&self.device)), &self.staged);
        // A later frame that needs less must not ask for as much.
        fitted.inspect_err(|_| self.wanted = self.shared.lists.capacities)?;
        for shot in shots {
            targets[shot.target].fit(&self.device, commands, &shot.camera, self.shared.lists.capacities.clusters)?;
        }
        if shots.iter().any(|shot| shot.camera.is_shaded()) {
            self.shared.update_sky(&self.device, commands, &self.pipelines, &lights.sun)?;
        }

        let mut planner = Planner { device: &self.device, shared: &self.shared, scene, sun: &lights.sun, start: 0 };
        self.plans.clear();
        for staged in &mut self.staged {
            let target = &mut targets[staged.shot.target];
            self.plans.extend(planner.plan(commands, staged, target, &mut frame.picks));
            frame.runs.push((staged.runs(), staged.known_stats()));
        }
        if let Some(last) = self.plans.last_mut() {
            last.requests = Some(scene.streamer.request_pass());
        }
        scene.streamer.with_requests(commands, changed, |commands| {
            commands.barrier();
            self.run_plans(commands, &mut frame, shots, targets)
        })?;
        frame.timer.stamp(commands, frame.marks.len());
        commands.host_barrier();
        frame.recorded_ns = puffin::are_scopes_on().then(puffin::now_ns);
        self.in_flight.push_back(frame);
        self.last_lights.sun = lights.sun;
        self.last_lights.placed.clone_from(&lights.placed);
        Ok(())
    }

    fn differs_from_last(&self, lights: &Lights, shots: &[Shot]) -> bool {
        *lights != self.last_lights
            || !shots.iter().map(Shot::steady).eq(self.staged.iter().map(|last| last.shot.steady()))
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
        let capturing = shots.iter().any(|shot| shot.capture);
        let every_pass = self.detailed_timing || puffin::are_scopes_on();
        let stale = capturing || *detailed != every_pass || plans.as_ref() != Some(&self.plans);
        let record = |commands: &mut Commands| {
            // A capture's buffers belong to one frame.
            (*plans, *detailed) = ((!capturing).then(|| self.plans.clone()), every_pass);
            *marks = vec![(Section::Geometry, c"upload")];
            commands.bind_images();
            let mut passes = Passes { commands, timer, marks, section: Section::Geometry, detailed: *detailed };
            for (index, (plan, staged)) in self.plans.iter().zip(&self.staged).enumerate() {
                let mut capture = staged.shot.capture.then(|| PendingCapture::new(index, plan.camera.size));
                self.draw(&mut passes, plan, &targets[plan.target], capture.as_mut().map(|capture| (capture, staged)))?;
                captures.extend(capture);
                let (bytes, from) =
                    (size_of::<States>() as u64, plan.camera.pass.state.0 - self.shared.constants.address());
                passes.commands.barrier();
                passes.commands.copy((&self.shared.constants, from), (counters, index as u64 * bytes), bytes);
            }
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
        target: &Target,
        mut capture: Option<(&mut PendingCapture, &Staged)>,
    ) -> Result<()> {
        let (Self { device, pipelines, shared, .. }, Some(surfaces)) = (self, &target.surfaces) else { return Ok(()) };
        let cut = |plan| Cut { plan, pipelines, constants: &shared.constants };
        let (camera, screen) = (cut(&plan.camera), Screen { plan: &plan.screen, size: plan.camera.size, pipelines });
        let shadows =
            || (1..RUNS).filter_map(|run| Some((run, cut(plan.shadows[run - 1].as_ref()?), &shared.shadows[run - 1])));
        let take_depth = |passes: &mut Passes| {
            if target.sharing.reads_depth() {
                passes.pass(c"host depth in", |commands| target.sharing.take_depth(commands, &plan.sharing, pipelines));
            }
        };
        let mut keep_list = |commands: &mut Commands, run: usize| match &mut capture {
            Some((capture, staged)) => {
                capture.keep_list(device, commands, run, (staged.views(run), shared.list(run, surfaces)))
            }
            None => Ok(()),
        };

        passes.section = Section::Geometry;
        passes.pass(c"early cut", |commands| camera.select(commands, PHASE_EARLY, !plan.has_history));
        passes.pass(c"early raster", |commands| camera.draw(commands, PHASE_EARLY));
        take_depth(passes);
        if plan.occludes {
            passes.pass(c"depth pyramid", |commands| camera.build_pyramid(commands));
        }
        if plan.has_history {
            passes.pass(c"late cut", |commands| camera.select(commands, PHASE_LATE, true));
            passes.pass(c"late raster", |commands| camera.draw(commands, PHASE_LATE));
            // A redo starts from an empty buffer.
            if plan.camera.may_overflow {
                take_depth(passes);
            }
        }
        if !device.capabilities().atomics64 {
            passes.pass(c"ids", |commands| camera.draw_ids(commands));
        }
        if target.sharing.writes_depth() {
            passes.pass(c"host depth out", |commands| target.sharing.give_depth(commands, &plan.sharing));
        }
        keep_list(passes.commands, 0)?;

        passes.section = Section::Shading;
        if let Some(counts) = &surfaces.overdraw {
            passes.pass(c"overdraw", |commands| camera.draw_counts(commands, counts));
        }
        if plan.screen.blends {
            passes.pass(c"blended raster", |commands| {
                shared.first_layers.fill(commands, 4 * u64::from(plan.camera.size.element_product()), 0);
                commands.barrier();
                camera.draw_layers(commands);
            });
        }
        screen.pick(passes);
        screen.sort_lamps(passes);

        // Shadows come after the camera, so that they can leave out the casters that shade nothing that it sees.
        passes.section = Section::Shadows;
        if shadows().next().is_some() {
            passes.pass(c"shadow receivers", |commands| {
                shadows().for_each(|(_, cut, buffers)| buffers.clear_receivers(commands, &cut));
                commands.barrier();
                let ours = || shadows().filter(|&(run, ..)| run != HOST_RUN);
                if plan.occludes && ours().next().is_some() {
                    screen.run(commands, &pipelines.receivers);
                    ours().for_each(|(_, cut, buffers)| buffers.build_pyramids(commands, &cut));
                }
            });
        }
        for (run, cut, _) in shadows() {
            let names = [
                [c"shadow cut", c"shadow raster"],
                [c"light shadow cut", c"light shadow raster"],
                [c"host shadow cut", c"host shadow raster"],
            ][run - 1];
            passes.pass(names[0], |commands| cut.select(commands, PHASE_EARLY, true));
            passes.pass(names[1], |commands| cut.draw(commands, PHASE_EARLY));
            if run == HOST_RUN {
                passes.pass(c"host shadows out", |commands| target.sharing.give_shadows(commands, cut.plan));
            }
            keep_list(passes.commands, run)?;
        }

        // It runs beside the next pass, with no barrier of its own.
        if let Some(pass) = &plan.requests {
            passes.commands.label(c"requests", |commands| {
                commands.dispatch(&pipelines.requests, pass, rows(pass.page_count.div_ceil(256), 1))
            });
        }
        screen.make_picture(passes);
        capture.map_or(Ok(()), |(capture, _)| capture.keep_target(device, passes.commands, target))
    }
}
