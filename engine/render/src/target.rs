//! What one camera draws into, and keeps for its next frame.

use std::sync::Arc;

use clastic_gpu::{Buffer, Commands, Device, Image, ImageKind, Memory};
use clastic_layout::{Frame, NONE, Ptr, VIEW_HAS_HISTORY, View};
use glam::{DMat4, UVec2};

use crate::error::Result;
use crate::{Camera, DebugView, Shot, view};

/// A camera's images, its visibility buffer and its history. They follow the camera's settings by themselves.
#[derive(Default)]
pub struct Target(pub(crate) Option<Surfaces>);

/// Each optional part exists only while the camera draws it.
pub(crate) struct Surfaces {
    size: UVec2,
    pub visibility: Buffer,
    pub pyramid: Buffer,
    /// Fragment counts.
    pub overdraw: Option<Buffer>,
    openness: Option<Buffer>,
    picture: Option<Image>,
    radiance: Option<Image>,
    motion: Option<Image>,
    /// The anti-aliased light of this frame, and of the last.
    resolved: [Option<Image>; 2],
    /// Whether the images are those that the last shot drew.
    same_images: bool,
    /// Whether the second of `resolved` was drawn.
    has_resolved: bool,
    last_shot: Option<Shot>,
}

impl Target {
    /// The last picture drawn: sRGB values in `R8G8B8A8_UNORM`, in the `GENERAL` layout.
    pub fn picture(&self) -> Option<&Image> {
        self.0.as_ref()?.picture.as_ref()
    }

    /// The light that the picture was made from: `R16G16B16A16_SFLOAT`, in the `GENERAL` layout.
    pub fn radiance(&self) -> Option<&Image> {
        self.0.as_ref()?.final_radiance()
    }

    /// The last motion vectors, in pixels, in the X and Y of the same format.
    pub fn motion(&self) -> Option<&Image> {
        self.0.as_ref()?.motion.as_ref()
    }

    pub(crate) fn fit(&mut self, device: &Arc<Device>, commands: &mut Commands, camera: &Camera) -> Result<()> {
        let size = camera.size;
        let buffer = |name, words: u32| Buffer::new(device, name, 4 * u64::from(words), Memory::Device);
        let surfaces = match self.0.take().filter(|surfaces| surfaces.size == size) {
            Some(surfaces) => surfaces,
            None => Surfaces {
                size,
                visibility: buffer("a visibility buffer", 2 * size.element_product())?,
                pyramid: buffer("a depth pyramid", view::pyramid_texels(size))?,
                overdraw: None,
                openness: None,
                picture: None,
                radiance: None,
                motion: None,
                resolved: [None, None],
                same_images: false,
                has_resolved: false,
                last_shot: None,
            },
        };
        let surfaces = self.0.insert(surfaces);

        let shaded = camera.is_shaded();
        let buffers = [
            (&mut surfaces.overdraw, camera.view == DebugView::Overdraw),
            (&mut surfaces.openness, shaded && camera.ambient_occlusion > 0.0),
        ];
        for (slot, wanted) in buffers.into_iter().filter(|(slot, wanted)| slot.is_some() != *wanted) {
            *slot = wanted.then(|| buffer("a camera's passes", 2 * size.element_product())).transpose()?;
        }
        let [current, last] = &mut surfaces.resolved;
        let images = [
            (&mut surfaces.picture, ImageKind::Picture, !shaded || camera.tone_map.is_some()),
            (&mut surfaces.radiance, ImageKind::Hdr, shaded),
            (&mut surfaces.motion, ImageKind::Hdr, camera.has_motion()),
            (current, ImageKind::Hdr, camera.is_anti_aliased()),
            (last, ImageKind::Hdr, camera.is_anti_aliased()),
        ];
        for (slot, kind, wanted) in images.into_iter().filter(|(slot, _, wanted)| slot.is_some() != *wanted) {
            *slot = wanted.then(|| Image::new(device, kind, size.into())).transpose()?;
            slot.iter().for_each(|image| commands.prepare_picture(image));
            surfaces.same_images = false;
        }
        Ok(())
    }
}

impl Surfaces {
    fn final_radiance(&self) -> Option<&Image> {
        self.resolved[0].as_ref().or(self.radiance.as_ref())
    }

    /// Starts a frame: gives `view` the last one's occlusion history, and returns [`Frame::previous_from_world`].
    pub fn advance(&mut self, shot: &Shot, view: &mut View) -> DMat4 {
        let last = self.last_shot.replace(*shot);
        let from_this_eye =
            |other: &Shot| view::screen_from_world(other) * DMat4::from_translation(shot.eye - other.eye);
        if let Some(last) = last.filter(|last| last.camera.occludes() && shot.camera.occludes()) {
            view.history_from_world = from_this_eye(&last).as_mat4();
            view.flags |= VIEW_HAS_HISTORY;
        }
        self.resolved.swap(0, 1);
        self.has_resolved = std::mem::replace(&mut self.same_images, true);
        from_this_eye(&last.unwrap_or(*shot).steady())
    }

    /// A frame's constants with these surfaces filled in.
    pub fn frame(&self) -> Frame {
        let index = |image: Option<&Image>| image.map_or(NONE, Image::index);
        let address = |buffer: &Option<Buffer>| buffer.as_ref().map_or(0, Buffer::address);
        Frame {
            openness: Ptr::new(address(&self.openness)),
            overdraw: Ptr::new(address(&self.overdraw)),
            radiance: index(self.radiance.as_ref()),
            motion: index(self.motion.as_ref()),
            history: index(self.resolved[1].as_ref().filter(|_| self.has_resolved)),
            resolved: index(self.final_radiance()),
            picture: index(self.picture.as_ref()),
            ..Frame::default()
        }
    }
}
