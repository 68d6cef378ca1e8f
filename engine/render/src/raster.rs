//! Draws a batch's bins: one draw for the hardware, and a dispatch for each compute rasteriser.

use clastic_gpu::{Buffer, Commands, vk};
use clastic_layout::*;

use crate::cut::Cut;
use crate::pipelines::Rasterisers;
use crate::view;

impl Cut<'_> {
    /// Draws into the views' own target. Without 64-bit atomics a camera gets only depth; [`Self::draw_ids`] follows.
    pub fn draw(&self, commands: &mut Commands, phase: u32) {
        let wide = self.pipelines.wide.as_ref().filter(|_| self.plan.ids);
        let pass = CutPass { phase, step: WRITE_DEPTH, ..self.plan.pass };
        self.launch_solid(commands, wide.unwrap_or(&self.pipelines.narrow), pass);
        commands.barrier();
    }

    /// Draws both phases again, and writes ids where their depth won.
    pub fn draw_ids(&self, commands: &mut Commands) {
        self.draw_again(commands, CutPass { step: WRITE_IDS, ..self.plan.pass });
    }

    /// Draws both phases again, and counts fragments in `counts`.
    pub fn draw_counts(&self, commands: &mut Commands, counts: &Buffer) {
        commands.clear(counts, 0);
        commands.barrier();
        self.draw_again(commands, CutPass { step: WRITE_COUNT, target: Ptr::new(counts.address()), ..self.plan.pass });
    }

    /// Draws both phases' blended clusters into the pixels' lists of layers.
    pub fn draw_layers(&self, commands: &mut Commands) {
        for phase in [PHASE_EARLY, PHASE_LATE] {
            let pass = CutPass { phase, step: WRITE_LAYERS, ..self.plan.pass };
            self.launch(commands, &self.pipelines.narrow, KIND_BLENDED, pass);
        }
        commands.barrier();
    }

    fn draw_again(&self, commands: &mut Commands, pass: CutPass) {
        for phase in [PHASE_EARLY, PHASE_LATE] {
            self.launch_solid(commands, &self.pipelines.narrow, CutPass { phase, ..pass });
        }
        commands.barrier();
    }

    /// Opaque clusters go first, so that masked ones find more of their fragments hidden.
    fn launch_solid(&self, commands: &mut Commands, rasterisers: &[Rasterisers; 2], pass: CutPass) {
        self.launch(commands, rasterisers, KIND_OPAQUE, pass);
        if self.plan.masked {
            self.launch(commands, rasterisers, KIND_MASKED, pass);
        }
    }

    /// All write with atomics, so they may overlap.
    fn launch(&self, commands: &mut Commands, rasterisers: &[Rasterisers; 2], kind: u32, pass: CutPass) {
        let rasterisers = &rasterisers[usize::from(kind != KIND_OPAQUE)];
        let launch = LAUNCH_RASTER + 3 * (pass.phase * KIND_COUNT + kind);
        let (corner, side) = (-(GUARD_BAND as f32), view::viewport_side(self.plan.size));
        let viewport = vk::Viewport { x: corner, y: corner, width: side, height: side, min_depth: 0.0, max_depth: 1.0 };
        if self.plan.hardware {
            let pipeline = rasterisers.mesh.as_ref().filter(|_| self.plan.mesh_shaders).unwrap_or(&rasterisers.vertex);
            commands.draw_indirect(pipeline, &pass, self.arguments(launch + 2), (self.plan.size.into(), viewport));
        }
        if self.plan.compute {
            commands.dispatch_indirect(&rasterisers.tiles, &pass, self.arguments(launch + 1));
            commands.dispatch_indirect(&rasterisers.small, &pass, self.arguments(launch));
        }
    }
}
