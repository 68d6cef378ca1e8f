//! Culling and the cut. A camera and its shadow views go through the same commands; only the views differ.

use std::mem::offset_of;

use clastic_gpu::{Buffer, Commands};
use clastic_layout::*;
use glam::UVec2;

use crate::pipelines::{Pipelines, rows};

/// Testing the instances of this many chunks takes no longer than a pass that culls the chunks first.
const FEW_CHUNKS: u32 = 1024;

/// For each workgroup. With this many, the largest target needs fewer workgroups than every device allows along x.
const CLEARED_PIXELS: u32 = 8192;

/// One run of the cut and the rasterisers, over views of one size: all that its commands depend on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct CutPlan {
    pub pass: CutPass,
    pub size: UVec2,
    /// Steps down the deepest BVH.
    pub rounds: u32,
    pub mesh_shaders: bool,
    /// Whether the compute rasterisers take part.
    pub compute: bool,
    /// Whether the hardware does.
    pub hardware: bool,
    /// Whether the target holds ids beside depth.
    pub ids: bool,
    /// Whether there can be masked clusters.
    pub masked: bool,
    /// Whether the scene has enough clusters to fill a list.
    pub may_overflow: bool,
}

/// Records a [`CutPlan`].
pub(crate) struct Cut<'a> {
    pub plan: &'a CutPlan,
    pub pipelines: &'a Pipelines,
    /// The buffer that holds the plan's counters.
    pub constants: &'a Buffer,
}

impl Cut<'_> {
    pub fn arguments(&self, launch: u32) -> (&Buffer, u64) {
        let within = offset_of!(CutState, launches) + launch as usize * size_of::<Launch>();
        (self.constants, self.plan.pass.state.0 - self.constants.address() + within as u64)
    }

    /// Fills the bins of the early or the late phase, which may be the `last` of the run. The early one empties the target.
    pub fn select(&self, commands: &mut Commands, phase: u32, last: bool) {
        let (pipelines, pass) = (self.pipelines, CutPass { phase, ..self.plan.pass });
        let every_chunk = |per_group| rows(pass.chunk_count.div_ceil(per_group), pass.view_count);
        if phase == PHASE_EARLY {
            let few = pass.chunk_count * pass.view_count <= FEW_CHUNKS;
            match few {
                true => commands.dispatch(&pipelines.instances, &CutPass { step: 1, ..pass }, every_chunk(1)),
                false => commands.dispatch(&pipelines.chunks, &pass, every_chunk(64)),
            }
            let pixels = self.plan.size.element_product() * pass.view_count;
            commands.dispatch(&pipelines.clear, &pass, [pixels.div_ceil(CLEARED_PIXELS), 1, 1]);
            if !few {
                commands.compute_barrier();
                commands.dispatch_indirect(&pipelines.instances, &pass, self.arguments(QUEUE_CHUNKS + phase));
            }
        } else {
            commands.dispatch_indirect(&pipelines.deferred, &pass, self.arguments(QUEUE_DEFERRED));
            commands.dispatch_indirect(&pipelines.instances, &pass, self.arguments(QUEUE_CHUNKS + phase));
        }
        for step in 0..self.plan.rounds {
            commands.compute_barrier();
            commands.dispatch_indirect(
                &pipelines.traverse,
                &CutPass { step, ..pass },
                self.arguments(QUEUE_ITEMS + phase * MAX_ROUNDS + step),
            );
        }
        // If a list was full, the last phase starts again from nothing, with the finest cut that fits.
        for step in (0..2).filter(|_| last && self.plan.may_overflow) {
            commands.compute_barrier();
            commands.dispatch_indirect(&pipelines.redo, &CutPass { step, ..pass }, self.arguments(LAUNCH_REDO));
        }
        commands.barrier();
    }

    /// Builds the depth pyramid, for this frame's late phase and the next frame's early one.
    pub fn build_pyramid(&self, commands: &mut Commands) {
        self.reduce(commands, self.plan.pass.target, self.plan.size);
    }

    /// Builds each view's pyramid from its image of `size` in `source`.
    pub fn reduce(&self, commands: &mut Commands, source: Ptr<u32>, size: UVec2) {
        let [x, y] = size.to_array().map(|side| side.div_ceil(PYRAMID_TILE));
        let pass = CutPass { target: source, ..self.plan.pass };
        commands.dispatch(&self.pipelines.pyramid, &pass, [x, y, pass.view_count]);
        commands.compute_barrier();
    }
}
