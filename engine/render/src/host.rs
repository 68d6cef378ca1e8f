//! What a camera shares with a host's own renderer: depth both ways, and shadow maps.

use std::sync::Arc;

use clastic_gpu::{Commands, DepthView, Device, HostDepth, Pipeline};
use clastic_layout::{DepthPass, Ptr, SCREEN_GROUP, VIEW_HAS_RECEIVERS, View};
use glam::{DMat3, DMat4, DVec4, IVec2, UVec2, Vec2, Vec4Swizzles, dvec2};

use crate::cut::CutPlan;
use crate::error::Result;
use crate::pipelines::{self, Pipelines};
use crate::{Camera, Lens, RenderError, Shot, shadows, view};

/// An orthographic shadow map takes casters from this many times its own depth towards the light.
const CASTER_DEPTHS: f64 = 65536.0;

/// A depth image of the host's that Clastic may read and draw into.
pub struct DepthImage {
    view: DepthView,
    pipeline: Pipeline,
}

impl DepthImage {
    /// Makes a view of the image, and a pipeline for its format.
    ///
    /// # Safety
    /// `host` tells the truth about an image of `device`, which stays alive until this has been dropped and the frames
    /// recorded before that have finished.
    #[allow(unsafe_code, reason = "the image is the host's")]
    pub unsafe fn new(device: &Arc<Device>, host: HostDepth) -> Result<Arc<Self>> {
        let (area, most) = (host.area.extent, view::max_side(device.capabilities()));
        if ![area.width, area.height].iter().all(|side| (1..=most).contains(side)) {
            return Err(RenderError::Invalid(format!("a shared depth area must be from 1 to {most} pixels on a side")));
        }
        // SAFETY: as promised.
        let view = unsafe { DepthView::new(device, host) }?;
        Ok(Arc::new(Self { view, pipeline: pipelines::give_depth(device, &host)? }))
    }

    fn size(&self) -> UVec2 {
        let extent = self.view.host().area.extent;
        UVec2::new(extent.width, extent.height)
    }

    /// For view number `index` of `cut`. `reversed_from_ours` gives the host's depth as it would be if reversed.
    fn pass(&self, cut: &CutPlan, index: u32, reversed_from_ours: Vec2) -> DepthPass {
        let HostDepth { area, reversed, .. } = *self.view.host();
        DepthPass {
            target: Ptr::new(cut.pass.target.0 + 4 * u64::from(index * cut.size.element_product())),
            offset: IVec2::new(area.offset.x, area.offset.y),
            size: self.size(),
            host_from_ours: if reversed { reversed_from_ours } else { Vec2::Y - reversed_from_ours },
            row: cut.size.x,
            pixel_words: 1 + u32::from(cut.ids),
            image: self.view.index(),
            padding: 0,
        }
    }
}

impl PartialEq for DepthImage {
    fn eq(&self, other: &Self) -> bool {
        self.view.serial() == other.view.serial()
    }
}

/// On a camera: the host's depth buffer for the same view. It has the camera's size, lens, near plane and jitter.
#[derive(Clone, PartialEq)]
pub struct SharedDepth {
    /// The depth buffer.
    pub image: Arc<DepthImage>,
    /// The far plane of the host's perspective projection, in metres. By default it has none.
    pub far: f32,
    /// Whether what the host has drawn into it hides our surfaces, and lets us skip them.
    pub read: bool,
    /// Whether our opaque surfaces are drawn into it, and so hide what the host draws later.
    pub write: bool,
}

impl SharedDepth {
    /// Shares `image` both ways.
    pub fn new(image: &Arc<DepthImage>) -> Self {
        Self { image: image.clone(), far: f32::INFINITY, read: true, write: true }
    }

    fn pass(&self, camera: &Camera, cut: &CutPlan) -> DepthPass {
        let at_far = if let Lens::Perspective { .. } = camera.lens { camera.near / self.far } else { 0.0 };
        self.image.pass(cut, 0, Vec2::new(1.0, -at_far) / (1.0 - at_far))
    }
}

/// One of the host's shadow maps, which our casters are drawn into.
#[derive(Clone, PartialEq)]
pub struct ShadowMap {
    /// The map. It is not cleared, so the host may draw its own casters before or after.
    pub image: Arc<DepthImage>,
    /// Takes the world to Vulkan's clip space, as it does for the host's casters. If it is orthographic, casters
    /// between the light and the near plane are flattened onto that plane.
    pub clip_from_world: DMat4,
}

impl ShadowMap {
    fn is_orthographic(&self) -> bool {
        self.clip_from_world.row(3).xyz() == glam::DVec3::ZERO
    }

    /// Our depth is the host's, reversed, over this.
    fn depth_scale(&self) -> f64 {
        if self.is_orthographic() { CASTER_DEPTHS } else { 1.0 }
    }

    fn view(&self, shot: &Shot, camera: &View, side: u32, index: u32) -> View {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| (self.clip_from_world * DMat4::from_translation(shot.eye)).row(row));
        let half = self.image.size().as_dvec2() / 2.0;
        let reversed = if self.image.view.host().reversed { z } else { w - z };
        let rows = [(x + w) * half.x, (y + w) * half.y, reversed / self.depth_scale(), w];
        // So that w is 1, or the distance along the light's axis.
        let [x, y, z, w] = rows.map(|row| row / if self.is_orthographic() { w.w } else { w.xyz().length() });
        let view = shadows::view(shot, camera, DMat4::from_cols(x, y, z, w).transpose(), side, index);
        // The host's own meshes may look the map up anywhere.
        let view = View { flags: view.flags & !VIEW_HAS_RECEIVERS, ..view };
        let across = |row: DVec4| (row.xyz() - w.xyz() * row.xyz().dot(w.xyz())).length();
        let texel = dvec2(across(x), across(y)).max_element().recip() as f32;
        if self.is_orthographic() {
            return View { pixel_limit: camera.pixel_limit.min(texel), texel, ..view };
        }
        let lamp = DMat3::from_cols(x.xyz(), y.xyz(), w.xyz()).transpose().inverse() * -glam::dvec3(x.w, y.w, w.w);
        let on_axis = |distance: f64| z.dot((lamp + w.xyz() * distance).extend(1.0));
        // The distance at which depth is 1.
        let near = on_axis(0.0) / (1.0 - on_axis(1.0) + on_axis(0.0));
        View { lamp: lamp.as_vec3(), texel_per_distance: texel, texel: texel * near.max(1e-6) as f32, ..view }
    }
}

/// On a camera: shadow maps of the host's, whose casters are chosen to match what that camera sees.
#[derive(Clone, Default, PartialEq)]
pub struct ShadowMaps(pub Vec<ShadowMap>);

/// All that one camera shares.
#[derive(Default)]
pub(crate) struct Sharing {
    depth: Option<SharedDepth>,
    maps: Vec<ShadowMap>,
    /// Counts the changes that make recorded commands stale.
    generation: u64,
    /// Whether anything is other than it was in the last frame.
    pub changed: bool,
}

/// What the commands for a [`Sharing`] depend on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct SharingPlan {
    generation: u64,
    depth: Option<DepthPass>,
}

impl Sharing {
    pub fn set(&mut self, depth: Option<&SharedDepth>, maps: &[ShadowMap]) {
        let commands_of = |map: &ShadowMap| (map.image.view.serial(), map.is_orthographic());
        let same = self.depth.as_ref() == depth && self.maps.iter().map(commands_of).eq(maps.iter().map(commands_of));
        self.generation += u64::from(!same);
        self.changed = !same || self.maps != maps;
        self.depth = depth.cloned();
        maps.clone_into(&mut self.maps);
    }

    /// The maps are drawn together, as squares that hold the largest.
    fn side(&self) -> u32 {
        self.maps.iter().map(|map| map.image.size().max_element()).fold(16, u32::max)
    }

    pub fn check(&self, camera: &Camera) -> Result<()> {
        let invertible = |map: &ShadowMap| map.clip_from_world.determinant().is_normal();
        let rules = [
            (
                self.depth.iter().all(|depth| depth.image.size() == camera.size),
                "shared depth must have the camera's size",
            ),
            (
                self.depth.iter().all(|depth| depth.far > camera.near),
                "the host's far plane must lie beyond the near one",
            ),
            (self.maps.iter().all(invertible), "a shadow map's matrix must be finite and invertible"),
            (
                self.maps.len() <= shadows::most_views(self.side()) as usize,
                "a camera takes at most 256 shadow maps, and 2²⁸ texels with each counted as a square that holds the largest",
            ),
        ];
        RenderError::unless(rules)
    }

    pub fn views<'a>(&'a self, shot: &'a Shot, camera: &'a View) -> impl Iterator<Item = View> + 'a {
        let side = self.side();
        self.maps.iter().zip(0..).map(move |(map, index)| map.view(shot, camera, side, index))
    }

    pub fn plan(&self, camera: &Camera, cut: &CutPlan) -> SharingPlan {
        SharingPlan { generation: self.generation, depth: self.depth.as_ref().map(|depth| depth.pass(camera, cut)) }
    }

    pub fn reads_depth(&self) -> bool {
        self.depth.as_ref().is_some_and(|depth| depth.read)
    }

    pub fn writes_depth(&self) -> bool {
        self.depth.as_ref().is_some_and(|depth| depth.write)
    }

    /// Puts the host's depth in the visibility buffer, where it is the nearer.
    pub fn take_depth(&self, commands: &mut Commands, plan: &SharingPlan, pipelines: &Pipelines) {
        let Some((depth, pass)) = self.depth.as_ref().zip(plan.depth) else { return };
        let [x, y] = pass.size.to_array().map(|side| side.div_ceil(SCREEN_GROUP));
        commands.read_depth(&depth.image.view, |commands| commands.dispatch(&pipelines.take_depth, &pass, [x, y, 1]));
        commands.barrier();
    }

    pub fn give_depth(&self, commands: &mut Commands, plan: &SharingPlan) {
        if let Some((SharedDepth { image, .. }, pass)) = self.depth.as_ref().zip(plan.depth) {
            commands.draw_depth(&image.view, &image.pipeline, &pass);
        }
    }

    /// `cut` has drawn [`Self::views`].
    pub fn give_shadows(&self, commands: &mut Commands, cut: &CutPlan) {
        for (map, index) in self.maps.iter().zip(0..) {
            let pass = map.image.pass(cut, index, Vec2::X * map.depth_scale() as f32);
            commands.draw_depth(&map.image.view, &map.image.pipeline, &pass);
        }
    }
}
