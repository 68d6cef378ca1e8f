//! The passes from a visibility buffer to a picture. Each can be left out.

use clastic_gpu::{Commands, Pipeline};
use clastic_layout::{SCREEN_GROUP, ShadePass};
use glam::UVec2;

use crate::passes::{Passes, Section};
use crate::pipelines::Pipelines;
use crate::{Camera, Output};

/// Which of the passes run, and their push constants.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ScreenPlan {
    pass: ShadePass,
    /// The number of sets of lamps, and the words in each.
    lamp_sets: UVec2,
    shaded: bool,
    debugged: bool,
    g_buffer: bool,
    picks: bool,
    ambient_occlusion: bool,
    sky: bool,
    pub blends: bool,
    motion: bool,
    anti_aliasing: bool,
    tone_map: bool,
}

impl ScreenPlan {
    pub fn new(pass: ShadePass, camera: &Camera, lamp_sets: UVec2, blends: bool, picks: bool) -> Self {
        let shaded = camera.is_shaded();
        Self {
            pass,
            lamp_sets,
            shaded,
            debugged: camera.is_debugged(),
            g_buffer: camera.output == Output::GBuffer,
            picks,
            ambient_occlusion: camera.has_ambient_occlusion(),
            sky: shaded && camera.sky,
            blends,
            motion: camera.has_motion(),
            anti_aliasing: camera.is_anti_aliased(),
            tone_map: shaded && camera.tone_map.is_some(),
        }
    }
}

/// Records a [`ScreenPlan`].
pub(crate) struct Screen<'a> {
    pub plan: &'a ScreenPlan,
    pub size: UVec2,
    pub pipelines: &'a Pipelines,
}

impl Screen<'_> {
    /// Runs a pipeline with a thread for each pixel.
    pub fn run(&self, commands: &mut Commands, pipeline: &Pipeline) {
        self.run_over(commands, pipeline, self.size);
    }

    fn run_over(&self, commands: &mut Commands, pipeline: &Pipeline, size: UVec2) {
        commands.dispatch(pipeline, &self.plan.pass, [size.x.div_ceil(SCREEN_GROUP), size.y.div_ceil(SCREEN_GROUP), 1]);
        commands.compute_barrier();
    }

    /// Finds the lamps that reach each part of the view.
    pub fn sort_lamps(&self, passes: &mut Passes) {
        if self.plan.lamp_sets.y > 0 {
            passes.pass(c"light sets", |commands| {
                self.run_over(commands, &self.pipelines.lamp_sets, self.plan.lamp_sets)
            });
        }
    }

    /// Answers the frame's questions about pixels.
    pub fn pick(&self, passes: &mut Passes) {
        if self.plan.picks {
            passes.pass(c"pick", |commands| self.run_over(commands, &self.pipelines.pick, UVec2::ONE));
        }
    }

    pub fn make_picture(&self, passes: &mut Passes) {
        let Self { plan, pipelines, .. } = self;
        let steps = [
            (plan.ambient_occlusion, Section::AmbientOcclusion, c"ambient occlusion", &pipelines.occlusion),
            (plan.ambient_occlusion, Section::AmbientOcclusion, c"occlusion filter", &pipelines.occlusion_filter),
            (plan.shaded, Section::Shading, c"shade", &pipelines.shade),
            (plan.g_buffer, Section::Shading, c"G-buffer", &pipelines.g_buffer),
            (plan.sky, Section::Shading, c"sky", &pipelines.sky),
            (plan.blends, Section::Shading, c"blend", &pipelines.blend),
            (plan.motion, Section::AntiAliasing, c"motion", &pipelines.motion),
            (plan.anti_aliasing, Section::AntiAliasing, c"anti-alias", &pipelines.anti_alias),
            (plan.tone_map, Section::Shading, c"tone map", &pipelines.tone_map),
            (plan.debugged, Section::Shading, c"debug view", &pipelines.debug),
        ];
        for (_, section, name, pipeline) in steps.into_iter().filter(|&(wanted, ..)| wanted) {
            passes.section = section;
            passes.pass(name, |commands| self.run(commands, pipeline));
        }
    }
}
