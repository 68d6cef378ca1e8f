//! Turns a shot into data: constants for the GPU, and a plan that holds all that its commands depend on.
//!
//! Moving a camera changes only the constants. While the plans stay the same, so do the commands, and a frame runs them
//! again without recording them.

use std::mem::offset_of;
use std::sync::Arc;

use clastic_gpu::{Buffer, Commands, Device, Memory};
use clastic_layout::*;

use crate::cascades::{self, Cascades};
use crate::cut::CutPlan;
use crate::error::Result;
use crate::lists::{Capacities, Lists};
use crate::report::{Run, States};
use crate::target::Surfaces;
use crate::{DebugView, Raster, Scene, Shot, Sun, shade, view};

/// All that the host tells the GPU about one shot.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Constants {
    pub states: States,
    pub camera: View,
    pub cascades: Cascades,
    pub lighting: Lighting,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Plan {
    pub camera: CutPlan,
    pub shadows: Option<CutPlan>,
    pub shade: ShadePass,
    pub builds_pyramid: bool,
    pub has_history: bool,
    /// Indexes the frame's targets.
    pub target: usize,
    /// The buffers that the commands name by handle.
    pub serials: [Option<u64>; 4],
}

/// The buffers that all shots of a frame share.
pub(crate) struct Shared {
    pub lists: Lists,
    /// [`Constants`] for each shot.
    pub constants: Buffer,
    pub shadow_depth: Option<Buffer>,
}

impl Shared {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        Ok(Self {
            lists: Lists::new(device, Capacities::INITIAL)?,
            constants: constants_buffer(device, 1)?,
            shadow_depth: None,
        })
    }

    /// Replaces what does not suit this frame.
    pub fn fit(&mut self, device: &Arc<Device>, capacities: Capacities, sun: &Sun, shots: &[Shot]) -> Result<()> {
        if capacities != self.lists.capacities {
            self.lists = Lists::new(device, capacities)?;
        }
        if self.constants.bytes() < (shots.len() * size_of::<Constants>()) as u64 {
            self.constants = constants_buffer(device, shots.len())?;
        }
        let bytes = 4 * u64::from(CASCADE_COUNT) * u64::from(sun.shadow_size).pow(2);
        if shots.iter().any(|shot| has_shadows(shot, sun))
            && self.shadow_depth.as_ref().is_none_or(|depth| depth.bytes() != bytes)
        {
            self.shadow_depth = Some(Buffer::new(device, "shadow maps", bytes, Memory::Device)?);
        }
        Ok(())
    }
}

fn constants_buffer(device: &Arc<Device>, shots: usize) -> Result<Buffer> {
    Ok(Buffer::new(device, "frame constants", (shots * size_of::<Constants>()) as u64, Memory::Device)?)
}

fn has_shadows(shot: &Shot, sun: &Sun) -> bool {
    sun.shadow_distance > 0.0 && shot.camera.view == DebugView::Shaded
}

pub(crate) struct Planner<'a> {
    pub device: &'a Arc<Device>,
    pub shared: &'a Shared,
    pub scene: &'a Scene,
    pub sun: &'a Sun,
    pub auto_split: f32,
}

impl Planner<'_> {
    /// Writes the constants of shot number `index`, and returns them with its plan and its two runs of the cut.
    pub fn plan(
        &self,
        commands: &mut Commands,
        index: usize,
        shot: &Shot,
        surfaces: &mut Surfaces,
    ) -> Result<(Constants, Plan, [Run; 2])> {
        let Self { device, shared, scene, sun, auto_split } = *self;
        let (camera, capabilities, tables) = (&shot.camera, device.capabilities(), scene.tables());
        if camera.view == DebugView::Overdraw && surfaces.overdraw.is_none() {
            surfaces.overdraw = Some(Buffer::new(device, "overdraw", surfaces.visibility.bytes(), Memory::Device)?);
        }
        let shadow_depth = shared.shadow_depth.as_ref().filter(|_| has_shadows(shot, sun));
        let mesh_shaders = capabilities.mesh_groups.is_some() && camera.raster != Raster::Vertex;
        let cap = camera.max_clusters.unwrap_or(u32::MAX);
        let runs = [
            Run { threshold: camera.pixel_error, cluster_cap: cap },
            Run { threshold: camera.shadow_error, cluster_cap: cap.saturating_mul(CASCADE_COUNT) },
        ];

        let redo_groups = if capabilities.software { 64 } else { 4096 };
        let mut camera_view = view::camera_view(shot, capabilities, auto_split);
        surfaces.advance_history(shot, &mut camera_view);
        let constants = Constants {
            states: runs.map(|run| shared.lists.empty_state(run.cluster_cap, mesh_shaders, redo_groups)),
            camera: camera_view,
            cascades: cascades::views(shot, &camera_view, sun),
            lighting: shade::lighting(shot, sun, shadow_depth.is_some()),
        };
        let start = (index * size_of::<Constants>()) as u64;
        commands.update(&shared.constants, start, &constants);

        let address = |offset: usize| shared.constants.address() + start + offset as u64;
        let cut = |run: usize, views_offset, views: &[View], target: &Buffer| CutPlan {
            pass: CutPass {
                views: Ptr::new(address(views_offset)),
                view_count: views.len() as u32,
                state: Ptr::new(address(offset_of!(Constants, states) + run * size_of::<CutState>())),
                instances: tables.instances,
                chunks: tables.chunks,
                chunk_count: tables.chunk_count,
                meshes: tables.meshes,
                target: Ptr::new(target.address()),
                pyramid: Ptr::new(surfaces.pyramid.address()),
                ..shared.lists.pass()
            },
            size: views[0].size,
            rounds: scene.rounds(),
            mesh_shaders,
            compute: views[0].compute_below > 0.0,
            ids: views[0].pixel_words == 2,
            may_overflow: scene.clusters().all * views.len() as u64
                > shared.lists.capacities.least().min(runs[run].cluster_cap).into(),
        };
        let camera_cut = cut(0, offset_of!(Constants, camera), &[camera_view], &surfaces.visibility);
        let shadows = shadow_depth.map(|depth| cut(1, offset_of!(Constants, cascades), &constants.cascades, depth));
        let shadow_pass = shadows.map(|cut| cut.pass).unwrap_or_default();
        let buffers = [Some(&shared.constants), Some(&surfaces.visibility), shadow_depth, surfaces.overdraw.as_ref()];
        let plan = Plan {
            camera: camera_cut,
            shadows,
            shade: ShadePass {
                camera: camera_cut.pass.views,
                cascades: shadow_pass.views,
                lighting: Ptr::new(address(offset_of!(Constants, lighting))),
                instances: tables.instances,
                meshes: tables.meshes,
                visible: camera_cut.pass.visible,
                visibility: camera_cut.pass.target,
                shadow_depth: Ptr::new(shadow_pass.target.0),
                overdraw: Ptr::new(surfaces.overdraw.as_ref().map_or(0, Buffer::address)),
                shadow_state: shadow_pass.state,
                picture: surfaces.picture.index(),
                show: camera.view as u32,
            },
            builds_pyramid: surfaces.keeps_history(),
            has_history: camera_view.flags & VIEW_HAS_HISTORY != 0,
            target: shot.target,
            serials: buffers.map(|buffer| buffer.map(Buffer::serial)),
        };
        Ok((constants, plan, runs))
    }
}
