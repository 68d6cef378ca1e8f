//! Shades each pixel of a visibility buffer once.

use clastic_gpu::Commands;
use clastic_layout::{CASCADE_COUNT, Lighting, ShadePass};
use glam::UVec2;

use crate::pipelines::Pipelines;
use crate::{Shot, Sun, cascades, view};

pub(crate) fn lighting(shot: &Shot, sun: &Sun, shadows: bool) -> Lighting {
    Lighting {
        world_from_screen: view::screen_from_world(shot).inverse().as_mat4(),
        to_sun: sun.direction.normalize(),
        cascade_count: if shadows { CASCADE_COUNT } else { 0 },
        sun: sun.color,
        sky: sun.sky,
        cascade_ends: cascades::ends(sun),
    }
}

pub(crate) fn shade(commands: &mut Commands, pipelines: &Pipelines, pass: &ShadePass, size: UVec2) {
    commands.bind_images();
    commands.dispatch(&pipelines.shade, pass, [size.x.div_ceil(8), size.y.div_ceil(8), 1]);
    commands.barrier();
}
