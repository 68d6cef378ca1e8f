//! What one camera draws into, and keeps for its next frame.

use std::sync::Arc;

use clastic_gpu::{Buffer, Commands, Device, Image, ImageKind, Memory};
use clastic_layout::{PYRAMID_TILE, VIEW_HAS_HISTORY, View};
use glam::{DMat4, DVec3};

use crate::error::Result;
use crate::{Shot, view};

/// A camera's picture, its visibility buffer and its occlusion history. They follow the camera's size by themselves.
#[derive(Default)]
pub struct Target(pub(crate) Option<Surfaces>);

pub(crate) struct Surfaces {
    pub picture: Image,
    pub visibility: Buffer,
    pub pyramid: Buffer,
    /// Fragment counts, once a view has asked for them.
    pub overdraw: Option<Buffer>,
    /// The eye and the projection that `pyramid` is from.
    history: Option<(DVec3, DMat4)>,
}

impl Target {
    /// The last picture drawn: sRGB values in `R8G8B8A8_UNORM`, in the `GENERAL` layout.
    pub fn picture(&self) -> Option<&Image> {
        self.0.as_ref().map(|surfaces| &surfaces.picture)
    }

    pub(crate) fn fit(
        &mut self,
        device: &Arc<Device>,
        commands: &mut Commands,
        size: [u32; 2],
    ) -> Result<&mut Surfaces> {
        if let Some(surfaces) = self.0.take().filter(|surfaces| surfaces.picture.size() == size) {
            return Ok(self.0.insert(surfaces));
        }
        let pixels = |multiple| size.map(|side| u64::from(side.next_multiple_of(multiple))).iter().product::<u64>();
        let surfaces = self.0.insert(Surfaces {
            picture: Image::new(device, ImageKind::Picture, size)?,
            visibility: Buffer::new(device, "a visibility buffer", 8 * pixels(1), Memory::Device)?,
            pyramid: Buffer::new(device, "a depth pyramid", 4 * pixels(PYRAMID_TILE) / 3, Memory::Device)?,
            overdraw: None,
            history: None,
        });
        commands.prepare_picture(&surfaces.picture);
        Ok(surfaces)
    }
}

impl Surfaces {
    /// Gives `view` the last frame's history, and notes what this frame will leave.
    pub fn advance_history(&mut self, shot: &Shot, view: &mut View) {
        let next = (shot.camera.occlusion && shot.camera.culling).then(|| (shot.eye, view::screen_from_world(shot)));
        if let (Some((eye, screen_from_world)), Some(_)) = (std::mem::replace(&mut self.history, next), next) {
            view.history_from_world = (screen_from_world * DMat4::from_translation(shot.eye - eye)).as_mat4();
            view.flags |= VIEW_HAS_HISTORY;
        }
    }

    /// Whether this frame builds a pyramid.
    pub fn keeps_history(&self) -> bool {
        self.history.is_some()
    }
}
