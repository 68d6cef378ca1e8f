//! What the content asks the world to hold at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;

use clastic_geometry::Model;
use clastic_jobs::Progress;
use glam::{DAffine3, DVec3, Quat, Vec3};

use crate::{AssetId, Catalog, Problem, spatial};

/// A loaded model.
pub struct Asset<T> {
    /// Scaled and turned as its settings file says.
    pub model: Model,
    /// What the host made of it.
    pub prepared: T,
    /// The lowest and the highest corner of a box around it.
    pub bounds: [DVec3; 2],
    /// The instances that one copy of it takes.
    pub(crate) parts: u64,
}

/// One placed copy of a model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instance {
    /// In metres.
    pub translation: DVec3,
    /// A unit quaternion.
    pub rotation: Quat,
    /// May be uneven, and negative to mirror.
    pub scale: Vec3,
    /// Linear; multiplies the base colour.
    pub tint: Vec3,
    /// Whether it casts a shadow.
    pub casts_shadow: bool,
}

impl Instance {
    pub(crate) fn world_from_model(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale.as_dvec3(), self.rotation.as_dquat(), self.translation)
    }
}

/// Copies of one model.
#[derive(Clone)]
pub struct Batch {
    /// A key of [`Snapshot::models`].
    pub asset: AssetId,
    /// The same `Arc` from one snapshot to the next, unless a copy has changed. Runs of it lie close together.
    pub copies: Arc<[Instance]>,
}

/// Marks the place of a model that cannot be shown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StandIn {
    /// Its middle.
    pub position: DVec3,
    /// In metres.
    pub radius: f32,
    /// Whether the model is broken, and not merely baking.
    pub failed: bool,
}

/// A scene's light.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SceneLight {
    /// Where it is.
    pub position: DVec3,
    /// What it points at.
    pub target: DVec3,
    /// The linear colour of a white surface that faces it a metre away.
    pub color: Vec3,
    /// How far it reaches, in metres.
    pub range: f32,
    /// A spotlight's inner and outer half-angle.
    pub cone_degrees: Option<[f32; 2]>,
    /// Whether it casts shadows.
    pub casts_shadow: bool,
}

/// What a scene says about the sun. Whatever is `None` stays as the host has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SceneSun {
    /// From the scene towards the sun.
    pub direction: Option<Vec3>,
    /// Linear, with white as bright as the host's sun.
    pub color: Option<Vec3>,
    /// Multiplies the colour.
    pub brightness: f32,
    /// Scales the sky and the light that it gives.
    pub sky: Option<f32>,
    /// How far shadows reach, in metres.
    pub shadow_distance: Option<f32>,
}

/// Where the player starts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Start {
    /// Where the camera is.
    pub eye: DVec3,
    /// What it looks at.
    pub target: DVec3,
}

impl Default for Start {
    /// Standing, a few steps from the origin.
    fn default() -> Self {
        Self { eye: DVec3::new(0.0, 1.7, 6.0), target: DVec3::new(0.0, 1.0, 0.0) }
    }
}

/// Something that is being copied, loaded or baked.
#[derive(Clone, Debug)]
pub struct Pending {
    /// An asset's id, or the name of a zip.
    pub name: String,
    /// Of its job; `None` while its files are being written.
    pub progress: Option<Arc<Progress>>,
}

/// Everything that a [`Live`](crate::Live) has to show.
pub struct Snapshot<T> {
    /// The mods and their load order.
    pub catalog: Arc<Catalog>,
    /// The last good version of each model that is wanted. An `Arc` changes only when its model does.
    pub models: BTreeMap<AssetId, Arc<Asset<T>>>,
    /// The model that [`Show::Asset`](crate::Show::Asset) names, if it names a model and not a scene.
    pub subject: Option<AssetId>,
    /// What the scenes place, and the gallery.
    pub batches: Vec<Batch>,
    /// A few for each model that has no good version yet.
    pub stand_ins: Vec<StandIn>,
    /// Those of all scenes.
    pub lights: Vec<SceneLight>,
    /// That of the last scene that has one.
    pub sun: Option<SceneSun>,
    /// The camera of the last scene that has one.
    pub start: Option<Start>,
    /// Empty once everything has loaded or failed.
    pub pending: Vec<Pending>,
    /// All that is wrong with what is shown.
    pub problems: Vec<Problem>,
}

impl<T> Default for Snapshot<T> {
    fn default() -> Self {
        Self {
            catalog: Arc::default(),
            models: BTreeMap::new(),
            subject: None,
            batches: Vec::new(),
            stand_ins: Vec::new(),
            lights: Vec::new(),
            sun: None,
            start: None,
            pending: Vec::new(),
            problems: Vec::new(),
        }
    }
}

impl<T> Snapshot<T> {
    /// The lowest and the highest corner of a box around all copies, if there are any. It visits every one.
    pub fn bounds(&self) -> Option<[DVec3; 2]> {
        let corners = self.batches.iter().flat_map(|batch| {
            let [low, high] = self.models[&batch.asset].bounds;
            batch.copies.iter().flat_map(move |copy| {
                let placed = copy.world_from_model();
                let (center, reach) =
                    (placed.transform_point3(low.midpoint(high)), placed.matrix3.abs() * (high - low) / 2.0);
                [center - reach, center + reach]
            })
        });
        Some(spatial::bounds(corners)).filter(|[low, _]| low.is_finite())
    }
}
