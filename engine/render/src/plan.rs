//! Turns a shot into data: constants for the GPU, and a plan that holds all that its commands depend on.
//!
//! Moving a camera changes only the constants. While the plans stay the same, so do the commands, and a frame runs them
//! again without recording them.

use std::mem::offset_of;

use clastic_gpu::{Buffer, Commands, Device};
use clastic_layout::*;
use glam::{DMat4, UVec2};

use crate::cut::CutPlan;
use crate::host::SharingPlan;
use crate::lamps::Lamps;
use crate::pick::PendingPicks;
use crate::report::{Run, States};
use crate::shade::ScreenPlan;
use crate::shared::Shared;
use crate::target::Surfaces;
use crate::{CameraStats, Lights, Raster, Scene, Shot, Sun, Target, cascades, lists, view};

/// A shot runs the cut for the camera, for the sun's views, for the lamps' views, and for a host's shadow maps.
pub(crate) const RUNS: usize = 4;
pub(crate) const HOST_RUN: usize = 3;

/// A shot's part of the buffer starts with its [`States`], and has its [`Constants`] here.
const CONSTANTS: usize = size_of::<States>();

/// The fixed part of what the CPU tells the GPU about one shot. The views of each shadow run follow, then the lamps.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Constants {
    frame: Frame,
    camera: View,
    /// For a host's shader. Ours get it as push constants.
    pass: ShadePass,
}

// Shaders take a struct whose size is a multiple of sixteen to be aligned so, and these lie one after another.
const _: () = assert!(
    (size_of::<States>() | size_of::<Frame>() | size_of::<View>() | size_of::<Lamp>() | size_of::<ShadePass>())
        .is_multiple_of(16)
);

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Plan {
    pub camera: CutPlan,
    /// The other runs.
    pub shadows: [Option<CutPlan>; RUNS - 1],
    pub sharing: SharingPlan,
    pub screen: ScreenPlan,
    /// The last shot of a frame collects the requests for pages of them all.
    pub requests: Option<RequestPass>,
    /// Whether it builds pyramids: of its depth, and of its shadows' receivers.
    pub occludes: bool,
    pub has_history: bool,
    /// Indexes the frame's targets.
    pub target: usize,
    /// The buffers that the commands name by handle.
    pub serials: [Option<u64>; 4],
    pub shadow_serials: [[Option<u64>; 2]; RUNS - 1],
}

/// A shot with its views and its lights, which decide how much room it needs.
#[derive(Default)]
pub(crate) struct Staged {
    /// With this frame's jitter.
    pub shot: Shot,
    camera: View,
    cascades: Vec<View>,
    lamps: Lamps,
    host_views: Vec<View>,
}

impl Staged {
    /// Overwrites itself, and keeps its memory.
    pub fn stage(
        &mut self,
        device: &Device,
        (shot, target): (&Shot, &mut Target),
        lights: &Lights,
        frame_number: u32,
        auto_split: f32,
    ) {
        self.shot = view::jittered(shot, frame_number);
        self.camera = view::camera_view(&self.shot, device.capabilities(), auto_split);
        target.freeze(&self.shot, &mut self.camera);
        self.host_views.clear();
        self.host_views.extend(target.sharing.views(&self.shot, &self.camera));
        let shaded = shot.camera.is_shaded();
        self.cascades.clear();
        if shaded && lights.sun.shadow_distance > 0.0 {
            self.cascades.extend(cascades::views(&self.shot, &self.camera, &lights.sun));
        }
        self.lamps.find(&self.shot, &self.camera, if shaded { &lights.placed } else { &[] });
    }

    /// Those of one of the [`RUNS`].
    pub fn views(&self, run: usize) -> &[View] {
        [std::slice::from_ref(&self.camera), &self.cascades, &self.lamps.shadow_views, &self.host_views][run]
    }

    pub fn runs(&self) -> [Run; RUNS] {
        let camera = &self.shot.camera;
        std::array::from_fn(|run| Run {
            threshold: if run == 0 { camera.pixel_error } else { camera.shadow_error },
            cluster_cap: camera.max_clusters.unwrap_or(u32::MAX).saturating_mul(self.views(run).len() as u32),
            has_views: !self.views(run).is_empty(),
        })
    }

    pub fn known_stats(&self) -> CameraStats {
        let (lights, lights_without_shadow) = (self.lamps.lamps.len() as u32, self.lamps.unshadowed);
        CameraStats { lights, lights_without_shadow, ..CameraStats::default() }
    }

    /// The number of sets of lamps, and the words in each.
    pub fn lamp_sets(&self) -> UVec2 {
        let strips = self.camera.size.map(|side| side.div_ceil(LIGHT_STRIP));
        UVec2::new(LIGHT_SHELLS + strips.element_sum(), self.lamps.words())
    }

    /// Where a run's views start among its constants. The lamps are where run number [`RUNS`] would be.
    fn offset(&self, run: usize) -> usize {
        match run {
            0 => CONSTANTS + offset_of!(Constants, camera),
            _ => {
                CONSTANTS
                    + size_of::<Constants>()
                    + (1..run).map(|before| size_of_val(self.views(before))).sum::<usize>()
            }
        }
    }

    /// Of all its constants.
    pub fn bytes(&self) -> u64 {
        (self.offset(RUNS) + size_of_val(&self.lamps.lamps[..])) as u64
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Planner<'a> {
    pub device: &'a Device,
    pub shared: &'a Shared,
    pub scene: &'a Scene,
    pub sun: &'a Sun,
    /// Where the next shot's constants go.
    pub start: u64,
}

impl Planner<'_> {
    /// Writes the next shot's constants, and returns its plan.
    pub fn plan(
        &mut self,
        commands: &mut Commands,
        staged: &mut Staged,
        target: &mut Target,
        picks: &mut PendingPicks,
    ) -> Option<Plan> {
        let (Self { device, shared, scene, start, .. }, surfaces) = (*self, target.surfaces.as_mut()?);
        let previous_from_world = surfaces.advance(&staged.shot, &mut staged.camera);
        let (camera, tables) = (&staged.shot.camera, scene.tables());
        let cuts: [_; RUNS] = std::array::from_fn(|run| self.cut(staged, run, surfaces));
        let (picks, pick_count) = picks.admit(&mut target.picks, staged.shot.eye, tables.frame);
        let frame = Frame { picks, pick_count, ..self.frame(staged, &cuts, surfaces, previous_from_world) };
        let pass = ShadePass {
            camera: cuts[0].pass.views,
            frame: self.pointer(CONSTANTS + offset_of!(Constants, frame)),
            instances: tables.instances,
            looks: tables.looks,
            meshes: tables.meshes,
            finer_images: tables.finer_images,
            visible: cuts[0].pass.visible,
            visibility: cuts[0].pass.target,
        };
        surfaces.pass_address =
            surfaces.visible.buffer().map(|_| self.pointer::<ShadePass>(CONSTANTS + offset_of!(Constants, pass)).0);

        let redo_groups = if device.capabilities().software { 64 } else { 4096 };
        let blends = camera.is_shaded() && scene.has_class(CLASS_BLENDED);
        // The GPU takes these bytes slowly, so the counters of a run without views stay as they are.
        for (index, run) in staged.runs().into_iter().enumerate().filter(|(_, run)| run.has_views) {
            let mut state = shared.lists.empty_state(run.cluster_cap, cuts[0].mesh_shaders, redo_groups);
            state.finer_images = tables.finer_images;
            if blends && index == 0 {
                (state.first_layers, state.layers) =
                    (shared.first_layers.pointer(), Ptr::new(shared.lists.layers.address()));
                state.layer_capacity = shared.lists.capacities.layers;
            }
            commands.update(
                &shared.constants,
                start + (index * size_of::<CutState>()) as u64,
                std::slice::from_ref(&state),
            );
        }
        commands.update(
            &shared.constants,
            start + CONSTANTS as u64,
            &[Constants { frame, camera: staged.camera, pass }],
        );
        for run in 1..RUNS {
            commands.update(&shared.constants, start + staged.offset(run) as u64, staged.views(run));
        }
        commands.update(&shared.constants, start + staged.offset(RUNS) as u64, &staged.lamps.lamps);

        self.start += staged.bytes();
        let [camera_cut, shadows @ ..] = cuts;
        Some(Plan {
            camera: camera_cut,
            shadows: shadows.map(|cut| (cut.pass.view_count > 0).then_some(cut)),
            sharing: target.sharing.plan(camera, &camera_cut),
            screen: ScreenPlan::new(pass, camera, staged.lamp_sets(), blends, pick_count > 0),
            requests: None,
            occludes: camera.occludes(),
            has_history: staged.camera.flags & VIEW_HAS_HISTORY != 0,
            target: staged.shot.target,
            serials: [
                Some(shared.constants.serial()),
                Some(surfaces.visibility.serial()),
                surfaces.overdraw.as_ref().map(Buffer::serial),
                shared.first_layers.serial(),
            ],
            shadow_serials: shared.shadows.each_ref().map(|maps| [maps.depth.serial(), maps.receivers.serial()]),
        })
    }

    /// To byte `offset` of this shot's constants.
    fn pointer<T>(&self, offset: usize) -> Ptr<T> {
        Ptr::new(self.shared.constants.address() + self.start + offset as u64)
    }

    fn cut(&self, staged: &Staged, run: usize, surfaces: &Surfaces) -> CutPlan {
        let Self { device, shared, scene, .. } = *self;
        let (views, tables) = (staged.views(run), scene.tables());
        let (target, pyramid) = match run.checked_sub(1).map(|run| &shared.shadows[run]) {
            Some(maps) => (maps.depth.pointer(), maps.pyramid.pointer()),
            None => (Ptr::new(surfaces.visibility.address()), Ptr::new(surfaces.pyramid.address())),
        };
        let room = shared.lists.capacities.least().min(staged.runs()[run].cluster_cap);
        let blends_as_masked = run > 0 || !staged.shot.camera.is_shaded();
        CutPlan {
            pass: CutPass {
                views: self.pointer(staged.offset(run)),
                view_count: views.len() as u32,
                state: self.pointer(run * size_of::<CutState>()),
                instances: tables.instances,
                looks: tables.looks,
                chunks: tables.chunks,
                chunk_count: tables.chunk_count,
                meshes: tables.meshes,
                pages: tables.pages,
                target,
                pyramid,
                visible: Ptr::new(shared.list(run, surfaces).address()),
                ..shared.lists.pass()
            },
            size: views.first().map_or(UVec2::ZERO, |view| view.size),
            rounds: scene.rounds(),
            mesh_shaders: device.capabilities().mesh_groups.is_some()
                && staged.shot.camera.raster != Raster::Vertex
                && shared.lists.capacities.clusters <= lists::mesh_limit(device),
            compute: staged.camera.compute_below > 0.0,
            hardware: staged.camera.compute_below < GUARD_BAND as f32,
            ids: run == 0,
            masked: scene.has_class(CLASS_MASKED) || blends_as_masked && scene.has_class(CLASS_BLENDED),
            may_overflow: scene.clusters().all * views.len() as u64 > room.into(),
        }
    }

    fn frame(&self, staged: &Staged, cuts: &[CutPlan; RUNS], surfaces: &Surfaces, previous_from_world: DMat4) -> Frame {
        let (Staged { shot, lamps, .. }, tables) = (staged, self.scene.tables());
        let world_from_screen = view::screen_from_world(shot).inverse();
        let [cascades, lamp_shadows] = [1, 2].map(|run| ShadowMaps {
            views: cuts[run].pass.views,
            depth: Ptr::new(cuts[run].pass.target.0),
            state: cuts[run].pass.state,
            receivers: self.shared.shadows[run - 1].receivers.pointer(),
        });
        // Steps of the golden ratio never repeat and never bunch.
        let phase = (f64::from(tables.frame) * std::f64::consts::GOLDEN_RATIO).fract() as f32;
        Frame {
            world_from_screen: world_from_screen.as_mat4(),
            previous_from_world: previous_from_world.as_mat4(),
            previous_from_screen: (previous_from_world * world_from_screen).as_mat4(),
            daylight: self.shared.daylight,
            cascade_ends: cascades::ends(self.sun),
            cascades,
            lamp_shadows,
            lamps: self.pointer(staged.offset(RUNS)),
            lamp_sets: self.shared.lamp_sets.pointer(),
            state: cuts[0].pass.state,
            previous: tables.previous,
            shell_from_distance: lamps.shell_from_distance,
            jitter: shot.camera.jitter,
            lamp_count: lamps.lamps.len() as u32,
            shadowed_lamp_count: lamps.shadowed,
            cascade_count: staged.cascades.len() as u32,
            number: tables.frame,
            occlusion_radius: shot.camera.ambient_occlusion,
            occlusion_phase: if shot.camera.is_anti_aliased() { phase } else { 0.5 },
            exposure: shot.camera.exposure.exp2(),
            tone_curve: shot.camera.tone_map.unwrap_or_default() as u32,
            show: shot.camera.view as u32,
            ..surfaces.frame()
        }
    }
}
