//! Culling and the cut. A camera and its shadow views go through the same commands; only the views differ.

use std::mem::offset_of;

use clastic_gpu::{Buffer, Commands};
use clastic_layout::*;

use crate::pipelines::{Pipelines, rows};

/// Testing the instances of this many chunks takes no longer than a pass that culls the chunks first.
const FEW_CHUNKS: u32 = 1024;

/// One run of the cut and the rasterisers, over views of one size.
pub(crate) struct Cut<'a> {
    pub pipelines: &'a Pipelines,
    pub pass: CutPass,
    /// The buffer that `pass.state` points into, and the offset there.
    pub state: (&'a Buffer, u64),
    /// The first of the views.
    pub view: View,
    /// Steps down the deepest BVH.
    pub rounds: u32,
    pub mesh_shaders: bool,
}

impl Cut<'_> {
    pub fn arguments(&self, launch: u32) -> (&Buffer, u64) {
        (self.state.0, self.state.1 + (offset_of!(CutState, launches) + launch as usize * size_of::<Launch>()) as u64)
    }

    /// Fills the bins of the early or the late phase.
    pub fn select(&self, commands: &mut Commands, phase: u32) {
        let (pipelines, pass) = (self.pipelines, CutPass { phase, ..self.pass });
        let every_chunk = |per_group| rows(pass.chunk_count.div_ceil(per_group), pass.view_count);
        if phase == PHASE_EARLY && pass.chunk_count * pass.view_count <= FEW_CHUNKS {
            commands.dispatch(&pipelines.instances, &CutPass { step: 1, ..pass }, every_chunk(1));
        } else {
            if phase == PHASE_EARLY {
                commands.dispatch(&pipelines.chunks, &pass, every_chunk(64));
                commands.compute_barrier();
            } else {
                commands.dispatch_indirect(&pipelines.deferred, &pass, self.arguments(QUEUE_DEFERRED));
            }
            commands.dispatch_indirect(&pipelines.instances, &pass, self.arguments(QUEUE_CHUNKS + phase));
        }
        for step in 0..self.rounds {
            commands.compute_barrier();
            commands.dispatch_indirect(
                &pipelines.traverse,
                &CutPass { step, ..pass },
                self.arguments(QUEUE_ITEMS + phase * MAX_ROUNDS + step),
            );
        }
        commands.barrier();
    }

    /// If a list was full, clears the target and draws the finest cut that fits. Otherwise every launch is empty.
    pub fn redo(&self, commands: &mut Commands) {
        let pass = CutPass { phase: PHASE_REDO, ..self.pass };
        commands.dispatch_indirect(&self.pipelines.redo, &pass, self.arguments(LAUNCH_REDO));
        commands.compute_barrier();
        commands.dispatch_indirect(&self.pipelines.redo, &CutPass { step: 1, ..pass }, self.arguments(LAUNCH_REDO));
        commands.barrier();
        self.draw(commands, PHASE_REDO);
    }

    /// Builds the depth pyramid, for this frame's late phase and the next frame's early one.
    pub fn build_pyramid(&self, commands: &mut Commands) {
        let [x, y] = self.view.size.to_array().map(|side| side.div_ceil(PYRAMID_TILE));
        commands.dispatch(&self.pipelines.pyramid, &self.pass, [x, y, 1]);
        commands.compute_barrier();
    }
}
