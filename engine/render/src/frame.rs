//! The frame, from top to bottom.

use std::collections::VecDeque;
use std::mem::offset_of;
use std::sync::Arc;

use clastic_gpu::{Buffer, Commands, Device, Memory};
use clastic_layout::*;

use crate::capture::{self, PendingCapture};
use crate::cascades::{self, Cascades};
use crate::cut::Cut;
use crate::error::Result;
use crate::lists::{Capacities, Lists};
use crate::passes::{Passes, Section};
use crate::pipelines::Pipelines;
use crate::report::{PendingFrame, Run, States};
use crate::{DebugView, FrameReport, Raster, Scene, Shot, Sun, Target, shade, view};

/// All that the host tells the GPU about one camera's frame.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Constants {
    states: States,
    camera: View,
    cascades: Cascades,
    lighting: Lighting,
}

/// Records frames. It never submits, and never waits for the GPU.
pub struct Renderer {
    /// For [`Raster::Auto`]: triangles with shorter edges than this, in pixels, are drawn in compute.
    pub auto_split: f32,
    /// Whether reports time every pass.
    pub detailed_timing: bool,
    pub(crate) device: Arc<Device>,
    pub(crate) pipelines: Arc<Pipelines>,
    constants: Buffer,
    lists: Lists,
    /// What the lists should hold.
    wanted: Capacities,
    shadow_depth: Option<Buffer>,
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
            constants: Buffer::new(device, "frame constants", size_of::<Constants>() as u64, Memory::Device)?,
            lists: Lists::new(device, Capacities::INITIAL)?,
            wanted: Capacities::INITIAL,
            shadow_depth: None,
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
        self.fit_lists(scene, sun)?;
        let mut frame = match self.spare.pop().filter(|frame| frame.has_room(shots.len())) {
            Some(frame) => frame,
            None => PendingFrame::new(&self.device, shots.len())?,
        };
        (frame.frame, frame.detailed) = (commands.frame(), self.detailed_timing);
        frame.timer.reset(commands);
        commands.barrier();

        let PendingFrame { timer, marks, counters, runs, captures, detailed, .. } = &mut frame;
        let mut passes = Passes { commands, timer, marks, section: Section::Geometry, detailed: *detailed };
        passes.pass(c"upload", |commands| scene.upload(commands, &self.pipelines))?;
        for (index, shot) in shots.iter().enumerate() {
            let (run, capture) =
                self.record_camera(&mut passes, scene, sun, (index, shot, &mut targets[shot.target]))?;
            let bytes = size_of::<States>() as u64;
            passes.commands.copy(
                (&self.constants, offset_of!(Constants, states) as u64),
                (counters, index as u64 * bytes),
                bytes,
            );
            passes.commands.barrier();
            runs.push(run);
            captures.extend(capture);
        }
        frame.timer.stamp(commands);
        commands.host_barrier();
        self.in_flight.push_back(frame);
        Ok(())
    }

    /// Makes the lists as large as earlier frames asked for, and always large enough for the roots of every instance.
    fn fit_lists(&mut self, scene: &Scene, sun: &Sun) -> Result<()> {
        let views = if sun.shadow_distance > 0.0 { CASCADE_COUNT } else { 1 };
        self.wanted.chunks = self.wanted.chunks.max(scene.tables().chunk_count * views);
        self.wanted.clusters =
            self.wanted.clusters.max((scene.clusters().roots * u64::from(views)).try_into().unwrap_or(u32::MAX));
        let capacities = self.wanted.rounded(&self.device);
        if capacities != self.lists.capacities {
            self.lists = Lists::new(&self.device, capacities)?;
        }
        Ok(())
    }

    fn record_camera(
        &mut self,
        passes: &mut Passes,
        scene: &Scene,
        sun: &Sun,
        (index, shot, target): (usize, &Shot, &mut Target),
    ) -> Result<([Run; 2], Option<PendingCapture>)> {
        let (device, camera) = (&self.device, &shot.camera);
        let capabilities = device.capabilities();
        shot.check(sun, capabilities)?;
        let surfaces = target.surfaces(device, passes.commands, camera.size.into())?;
        let shadow_bytes = 4 * u64::from(CASCADE_COUNT) * u64::from(sun.shadow_size).pow(2);
        let shadows = sun.shadow_distance > 0.0 && camera.view == DebugView::Shaded;
        if shadows && self.shadow_depth.as_ref().is_none_or(|depth| depth.bytes() != shadow_bytes) {
            self.shadow_depth = Some(Buffer::new(device, "shadow maps", shadow_bytes, Memory::Device)?);
        }
        let shadow_depth = self.shadow_depth.as_ref().filter(|_| shadows);

        let mesh_shaders = capabilities.mesh_groups.is_some() && camera.raster != Raster::Vertex;
        let cap = camera.max_clusters.unwrap_or(u32::MAX);
        let runs = [
            Run { threshold: camera.pixel_error, cluster_cap: cap },
            Run { threshold: camera.shadow_error, cluster_cap: cap.saturating_mul(CASCADE_COUNT) },
        ];
        let redo_groups = if capabilities.software { 64 } else { 4096 };
        let mut camera_view = view::camera_view(shot, capabilities, self.auto_split);
        surfaces.advance_history(shot, &mut camera_view);
        let constants = Constants {
            states: runs.map(|run| self.lists.empty_state(run.cluster_cap, mesh_shaders, redo_groups)),
            camera: camera_view,
            cascades: cascades::views(shot, &camera_view, sun),
            lighting: shade::lighting(shot, sun, shadows),
        };

        let tables = scene.tables();
        let address = |offset: usize| self.constants.address() + offset as u64;
        let cut = |run: usize, views_offset, views: &'_ [View], target: &Buffer| {
            let state = offset_of!(Constants, states) + run * size_of::<CutState>();
            let pass = CutPass {
                views: Ptr::new(address(views_offset)),
                view_count: views.len() as u32,
                state: Ptr::new(address(state)),
                instances: tables.instances,
                chunks: tables.chunks,
                chunk_count: tables.chunk_count,
                meshes: tables.meshes,
                target: Ptr::new(target.address()),
                pyramid: Ptr::new(surfaces.pyramid.address()),
                ..self.lists.pass()
            };
            Cut {
                pipelines: &self.pipelines,
                pass,
                state: (&self.constants, state as u64),
                view: views[0],
                rounds: scene.rounds(),
                mesh_shaders,
            }
        };
        let may_overflow = |views: u32, run: Run| {
            scene.clusters().all * u64::from(views) > self.lists.capacities.least().min(run.cluster_cap).into()
        };
        let keep_list = |commands: &mut Commands, views: &[View]| {
            shot.capture.then(|| capture::keep_list(device, commands, views, &self.lists.visible)).transpose()
        };

        passes.section = Section::Geometry;
        passes.pass(c"constants", |commands| {
            commands.update(&self.constants, 0, &constants);
            commands.barrier();
        });

        // Shadows come first, because shading needs the camera's list of clusters and both runs fill the same one.
        let (mut shadow_list, mut shadow_pass) = (None, CutPass::default());
        if let Some(depth) = shadow_depth {
            passes.section = Section::Shadows;
            let cut = cut(1, offset_of!(Constants, cascades), &constants.cascades, depth);
            passes.pass(c"shadow cut", |commands| {
                commands.clear(depth, 0);
                cut.select(commands, PHASE_EARLY);
            });
            passes.pass(c"shadow raster", |commands| cut.draw(commands, PHASE_EARLY));
            if may_overflow(CASCADE_COUNT, runs[1]) {
                passes.pass(c"shadow redo", |commands| cut.redo(commands));
            }
            (shadow_list, shadow_pass) = (keep_list(passes.commands, &constants.cascades)?, cut.pass);
        }

        passes.section = Section::Geometry;
        let cut = cut(0, offset_of!(Constants, camera), &[camera_view], &surfaces.visibility);
        passes.pass(c"early cut", |commands| {
            commands.clear(&surfaces.visibility, 0);
            cut.select(commands, PHASE_EARLY);
        });
        passes.pass(c"early raster", |commands| cut.draw(commands, PHASE_EARLY));
        if surfaces.keeps_history() {
            passes.pass(c"depth pyramid", |commands| cut.build_pyramid(commands));
        }
        if camera_view.flags & VIEW_HAS_HISTORY != 0 {
            passes.pass(c"late cut", |commands| cut.select(commands, PHASE_LATE));
            passes.pass(c"late raster", |commands| cut.draw(commands, PHASE_LATE));
        }
        if may_overflow(1, runs[0]) {
            passes.pass(c"redo", |commands| cut.redo(commands));
        }
        if !capabilities.atomics64 {
            passes.pass(c"ids", |commands| cut.draw_ids(commands));
        }

        passes.section = Section::Shading;
        let overdraw = (camera.view == DebugView::Overdraw)
            .then(|| Buffer::new(device, "overdraw", surfaces.visibility.bytes(), Memory::Device))
            .transpose()?;
        overdraw.as_ref().inspect(|counts| passes.pass(c"overdraw", |commands| cut.draw_counts(commands, counts)));
        let pass = ShadePass {
            camera: cut.pass.views,
            cascades: shadow_pass.views,
            lighting: Ptr::new(address(offset_of!(Constants, lighting))),
            instances: tables.instances,
            meshes: tables.meshes,
            visible: cut.pass.visible,
            visibility: cut.pass.target,
            shadow_depth: Ptr::new(shadow_pass.target.0),
            overdraw: Ptr::new(overdraw.as_ref().map_or(0, Buffer::address)),
            shadow_state: shadow_pass.state,
            picture: surfaces.picture.index(),
            show: camera.view as u32,
        };
        passes.pass(c"shade", |commands| shade::shade(commands, &self.pipelines, &pass, camera.size));

        let lists = [keep_list(passes.commands, &[camera_view])?, shadow_list];
        Ok((
            runs,
            shot.capture.then(|| PendingCapture::new(device, passes.commands, index, surfaces, lists)).transpose()?,
        ))
    }
}
