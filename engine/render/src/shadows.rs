//! What the shadow views of the sun and of lamps share: their settings, their buffers and their passes.

use std::sync::Arc;

use clastic_gpu::{Commands, Device};
use clastic_layout::*;
use glam::{DMat4, UVec2};

use crate::cut::Cut;
use crate::error::Result;
use crate::shared::Scratch;
use crate::{Shot, view};

/// Texels at each edge of a view that are left for snapping, the bias and the filter.
pub(crate) const BORDER: f64 = 4.0;

/// A run of the cut numbers its views in a byte, and their depth stays within 1 GiB.
pub(crate) fn most_views(side: u32) -> u32 {
    ((1 << 28) / (side * side)).min(256)
}

fn receiver_cells(side: u32) -> u32 {
    side.div_ceil(1 << RECEIVER_SHIFT)
}

fn pyramid_texels(side: u32) -> u32 {
    view::pyramid_texels(UVec2::splat(receiver_cells(side)))
}

/// View number `index` of a run: the camera's own, with another projection and a tighter budget.
pub(crate) fn view(shot: &Shot, camera: &View, screen_from_world: DMat4, side: u32, index: u32) -> View {
    let size = UVec2::splat(side);
    View {
        screen_from_world: screen_from_world.as_mat4(),
        flags: camera.flags & VIEW_CULLS | VIEW_SHADOW | if shot.camera.occludes() { VIEW_HAS_RECEIVERS } else { 0 },
        size,
        threshold: shot.camera.shadow_error,
        first_pixel: index * size.element_product(),
        first_pyramid_texel: index * pyramid_texels(side),
        viewport: view::viewport_side(size),
        pixel_words: 1,
        ..*camera
    }
}

/// The bytes that `count` views need of depth, of receivers and of pyramids.
fn bytes(side: u32, count: u32) -> [u64; 3] {
    [side.pow(2), receiver_cells(side).pow(2), pyramid_texels(side)].map(|words| 4 * u64::from(words * count))
}

/// The buffers of one run of shadow views.
#[derive(Default)]
pub(crate) struct ShadowBuffers {
    pub depth: Scratch,
    pub receivers: Scratch,
    pub pyramid: Scratch,
}

impl ShadowBuffers {
    pub fn reserve(&mut self, device: &Arc<Device>, views: &[View]) -> Result<()> {
        let bytes = bytes(views.first().map_or(0, |view| view.size.x), views.len() as u32);
        let buffers = [&mut self.depth, &mut self.receivers, &mut self.pyramid];
        buffers.into_iter().zip(bytes).try_for_each(|(buffer, bytes)| buffer.reserve(device, "shadow maps", bytes))
    }

    /// Leaves `cut`'s views with no receiver.
    pub fn clear_receivers(&self, commands: &mut Commands, cut: &Cut) {
        let [_, receivers, _] = bytes(cut.plan.size.x, cut.plan.pass.view_count);
        self.receivers.fill(commands, receivers, 1f32.to_bits());
    }

    /// Reduces the receivers to the pyramids that casters are culled against.
    pub fn build_pyramids(&self, commands: &mut Commands, cut: &Cut) {
        cut.reduce(commands, self.receivers.pointer(), UVec2::splat(receiver_cells(cut.plan.size.x)));
    }
}
