//! What one camera draws into, and keeps for its next frame.

use std::collections::VecDeque;
use std::sync::Arc;

use clastic_gpu::{Buffer, Commands, Device, Image, ImageKind, Memory};
use clastic_layout::{ClusterRef, Frame, NONE, Ptr, VIEW_FROZEN, VIEW_HAS_HISTORY, View};
use glam::{DMat4, DVec3, Quat, UVec2};

use crate::error::Result;
use crate::host::Sharing;
use crate::shared::Scratch;
use crate::{Camera, DebugView, Output, ShadowMap, SharedDepth, Shot, view};

/// A camera's images, its visibility buffer and its history. They follow the camera's settings by themselves.
#[derive(Default)]
pub struct Target {
    pub(crate) surfaces: Option<Surfaces>,
    pub(crate) sharing: Sharing,
    /// Who has asked about which pixels.
    pub(crate) picks: VecDeque<(u64, UVec2)>,
    /// The place that a frozen cut is chosen for.
    frozen: Option<(DVec3, Quat)>,
}

/// A camera's surfaces without their light. All four are in the `GENERAL` layout, and zero where no surface of ours is.
#[derive(Clone, Copy)]
pub struct GBuffer<'a> {
    /// `R16G16B16A16_SFLOAT`: the linear base colour, and in alpha the share of ambient light that arrives.
    pub base_color: &'a Image,
    /// `R16G16B16A16_SFLOAT`: the world's unit normal after normal mapping, and in alpha perceptual roughness.
    pub normal: &'a Image,
    /// `R16G16B16A16_SFLOAT`: emitted light, and in alpha how metallic it is. An unlit surface is a glowing black metal.
    pub emissive: &'a Image,
    /// `R32_SFLOAT`: reversed depth.
    pub depth: &'a Image,
}

/// Each optional part exists only while the camera draws it.
pub(crate) struct Surfaces {
    size: UVec2,
    pub visibility: Buffer,
    pub pyramid: Buffer,
    /// The list of clusters, if a host reads it after other cameras have drawn.
    pub visible: Scratch,
    /// Where that host finds the last frame's `ShadePass`.
    pub pass_address: Option<u64>,
    /// Fragment counts.
    pub overdraw: Option<Buffer>,
    openness: Option<Buffer>,
    picture: Option<Image>,
    radiance: Option<Image>,
    motion: Option<Image>,
    g_buffer: [Option<Image>; 4],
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
        self.surfaces.as_ref()?.picture.as_ref()
    }

    /// The light that the picture was made from: `R16G16B16A16_SFLOAT`, in the `GENERAL` layout.
    pub fn radiance(&self) -> Option<&Image> {
        self.surfaces.as_ref()?.final_radiance()
    }

    /// The last motion vectors, in pixels, in the X and Y of the same format.
    pub fn motion(&self) -> Option<&Image> {
        self.surfaces.as_ref()?.motion.as_ref()
    }

    /// The last G-buffer.
    pub fn g_buffer(&self) -> Option<GBuffer<'_>> {
        let [base_color, normal, emissive, depth] = self.surfaces.as_ref()?.g_buffer.each_ref().map(Option::as_ref);
        Some(GBuffer { base_color: base_color?, normal: normal?, emissive: emissive?, depth: depth? })
    }

    /// The address that the functions of [`GLSL`](crate::GLSL) take, until the next frame is recorded.
    pub fn visibility(&self) -> Option<u64> {
        self.surfaces.as_ref()?.pass_address
    }

    /// Sets what it shares with the host from the next frame on.
    pub fn share(&mut self, depth: Option<&SharedDepth>, shadow_maps: &[ShadowMap]) {
        self.sharing.set(depth, shadow_maps);
    }

    /// Asks what the next frame shows at `pixel`. The answer comes in [`FrameReport::picked`](crate::FrameReport::picked).
    pub fn pick(&mut self, asker: u64, pixel: UVec2) {
        self.picks.push_back((asker, pixel));
    }

    /// Makes `view`, which is `shot`'s, choose the cut of the place where that was frozen.
    pub(crate) fn freeze(&mut self, shot: &Shot, view: &mut View) {
        self.frozen = shot.camera.freeze_cut.then(|| self.frozen.unwrap_or((shot.eye, shot.rotation)));
        if let Some((eye, rotation)) = self.frozen {
            view.history_from_world = view::screen_from_eye(&Shot { eye, rotation, ..*shot }, shot.eye).as_mat4();
            view.cut_eye = (eye - shot.eye).as_vec3();
            view.flags |= VIEW_FROZEN;
        }
    }

    /// `clusters` is the room in a list of them.
    pub(crate) fn fit(
        &mut self,
        device: &Arc<Device>,
        commands: &mut Commands,
        camera: &Camera,
        clusters: u32,
    ) -> Result<()> {
        let size = camera.size;
        let buffer = |name, words: u32| Buffer::new(device, name, 4 * u64::from(words), Memory::Device);
        let surfaces = match self.surfaces.take().filter(|surfaces| surfaces.size == size) {
            Some(surfaces) => surfaces,
            None => Surfaces {
                size,
                visibility: buffer("a visibility buffer", 2 * size.element_product())?,
                pyramid: buffer("a depth pyramid", view::pyramid_texels(size))?,
                visible: Scratch::default(),
                pass_address: None,
                overdraw: None,
                openness: None,
                picture: None,
                radiance: None,
                motion: None,
                g_buffer: Default::default(),
                resolved: [None, None],
                same_images: false,
                has_resolved: false,
                last_shot: None,
            },
        };
        let surfaces = self.surfaces.insert(surfaces);

        match camera.output {
            Output::Visibility => surfaces.visible.reserve(
                device,
                "a list of clusters",
                u64::from(clusters) * size_of::<ClusterRef>() as u64,
            )?,
            _ => surfaces.visible = Scratch::default(),
        }
        let (shaded, deferred) = (camera.is_shaded(), camera.output == Output::GBuffer);
        let buffers = [
            (&mut surfaces.overdraw, camera.view == DebugView::Overdraw),
            (&mut surfaces.openness, camera.has_ambient_occlusion()),
        ];
        for (slot, wanted) in buffers.into_iter().filter(|(slot, wanted)| slot.is_some() != *wanted) {
            *slot = wanted.then(|| buffer("a camera's passes", 2 * size.element_product())).transpose()?;
        }
        let [current, last] = &mut surfaces.resolved;
        let [base_color, normal, emissive, depth] = &mut surfaces.g_buffer;
        let images = [
            (base_color, ImageKind::Hdr, deferred),
            (normal, ImageKind::Hdr, deferred),
            (emissive, ImageKind::Hdr, deferred),
            (depth, ImageKind::Float, deferred),
            (&mut surfaces.picture, ImageKind::Picture, camera.is_debugged() || shaded && camera.tone_map.is_some()),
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
        if let Some(last) = last.filter(|last| last.camera.occludes() && shot.camera.occludes()) {
            view.history_from_world = view::screen_from_eye(&last, shot.eye).as_mat4();
            view.flags |= VIEW_HAS_HISTORY;
        }
        self.resolved.swap(0, 1);
        self.has_resolved = std::mem::replace(&mut self.same_images, true);
        view::screen_from_eye(&last.unwrap_or(*shot).steady(), shot.eye)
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
            g_buffer: self.g_buffer.each_ref().map(|image| index(image.as_ref())),
            ..Frame::default()
        }
    }
}
