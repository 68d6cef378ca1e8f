//! The components that the render system reads, beside `Camera`, `Sun` and `Light`.

use std::sync::Arc;

use clastic_render::{GpuMaterial, GpuModel, Look};
use glam::{DAffine3, DVec3, Quat, Vec3, Vec4};
use hecs::Entity;

use crate::{Tracked, Watched};

/// Where an entity is, relative to its [`Parent`] if it has one. Its fields are those of [`Placement`].
pub type Transform = Tracked<Placement>;

/// Shows a model at the entity's [`Transform`], or at the origin. Its fields are those of [`Showing`].
pub type Mesh = Tracked<Showing>;

/// Makes an entity move and hide with another. While that one has no [`Transform`], as after it is despawned, this one is
/// not drawn; nor is one that is its own ancestor or has more than 256.
pub type Parent = Tracked<Entity>;

/// The value of a [`Transform`]. Right-handed, Y up, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    /// Stays precise up to 60,000 km from the origin.
    pub translation: DVec3,
    /// A unit quaternion.
    pub rotation: Quat,
    /// May be uneven, and negative to mirror.
    pub scale: Vec3,
    /// Whether the entity and its descendants are drawn.
    pub visible: bool,
}

/// The value of a [`Mesh`].
#[derive(Clone)]
pub struct Showing {
    /// Its GPU memory is freed when the last `Arc` goes.
    pub model: Arc<GpuModel>,
    /// Cameras that share one of these bits see it.
    pub layers: u8,
    /// Whether it casts a shadow for those cameras.
    pub casts_shadow: bool,
    /// Multiplies every base colour. It is linear, and an alpha below 1 makes the whole model see-through.
    pub tint: Vec4,
    /// Replaces all of the model's materials.
    pub material: Option<Arc<GpuMaterial>>,
    /// A number of your own, which your shaders get with [`Output::Visibility`](crate::Output::Visibility).
    pub tag: u16,
}

impl Showing {
    /// How it differs from its model, if it does.
    pub(crate) fn look(&self) -> Option<Look> {
        (self.tint != Vec4::ONE || self.material.is_some() || self.tag != 0).then(|| Look {
            tint: self.tint,
            material: self.material.clone(),
            tag: self.tag,
        })
    }
}

impl Watched for Placement {
    const ONLY_MOVES: bool = true;
}
impl Watched for Showing {}
impl Watched for Entity {}

impl Default for Placement {
    fn default() -> Self {
        Self { translation: DVec3::ZERO, rotation: Quat::IDENTITY, scale: Vec3::ONE, visible: true }
    }
}

impl Placement {
    /// Maps the entity's own space to its parent's.
    #[inline]
    pub fn affine(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale.as_dvec3(), self.rotation.as_dquat(), self.translation)
    }
}

impl Transform {
    /// At `translation`, neither turned nor scaled.
    pub fn at(translation: DVec3) -> Self {
        Placement { translation, ..Placement::default() }.into()
    }

    /// At `eye` and upright, with its −Z towards `target`.
    pub fn looking_at(eye: DVec3, target: DVec3) -> Self {
        let forward = (target - eye).normalize_or(DVec3::NEG_Z).as_vec3();
        let (yaw, pitch) = ((0.0 - forward.x).atan2(0.0 - forward.z), forward.y.clamp(-1.0, 1.0).asin());
        Placement {
            translation: eye,
            rotation: Quat::from_rotation_y(yaw) * Quat::from_rotation_x(pitch),
            ..Placement::default()
        }
        .into()
    }
}

impl Mesh {
    /// Shows `model` on the first layer, with a shadow.
    pub fn new(model: &Arc<GpuModel>) -> Self {
        Showing { model: model.clone(), layers: 1, casts_shadow: true, tint: Vec4::ONE, material: None, tag: 0 }.into()
    }
}

/// What an entity has of the components that place it.
pub(crate) type Placing<'a> = (Option<&'a Transform>, Option<&'a Parent>);

/// An entity's place in the world, and whether it is drawn. `find` looks its ancestors up.
#[inline]
pub(crate) fn world_from_local<'a>(
    (transform, mut parent): Placing<'a>,
    find: impl Fn(Entity) -> Option<Placing<'a>>,
) -> (DAffine3, bool) {
    const MAX_ANCESTORS: usize = 256;
    let (mut placed, mut visible) = transform.map_or((DAffine3::IDENTITY, true), |own| (own.affine(), own.visible));
    for _ in 0..=MAX_ANCESTORS {
        let Some(ancestor) = parent else { return (placed, visible) };
        let Some((Some(transform), next)) = find(**ancestor) else { break };
        (placed, visible, parent) = (transform.affine() * placed, visible && transform.visible, next);
    }
    (placed, false)
}
