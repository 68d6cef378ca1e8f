//! What a host says about its lights.

use glam::{DVec3, Vec3};

/// The sun and the sky.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sun {
    /// From the scene towards the sun.
    pub direction: Vec3,
    /// The linear colour of a white surface that faces it.
    pub color: Vec3,
    /// Scales the sky and the light that it gives.
    pub sky: f32,
    /// How far from the camera its shadows reach, in metres. At 0 it casts none.
    pub shadow_distance: f32,
    /// Texels along a side of each cascade.
    pub shadow_size: u32,
    /// The shadow views that share that distance, from 1 to 8.
    pub cascades: u32,
}

impl Default for Sun {
    fn default() -> Self {
        Self {
            direction: Vec3::new(-0.68, 0.58, 0.45),
            color: Vec3::new(1.75, 1.58, 1.32),
            sky: 1.0,
            shadow_distance: 150.0,
            shadow_size: 2048,
            cascades: 4,
        }
    }
}

/// A point light or, with a cone, a spot light that shines along its own −Z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    /// The linear colour of a white surface that faces it at a metre. It falls with the square of the distance.
    pub color: Vec3,
    /// It fades to nothing at this many metres. The shorter, the less it costs.
    pub range: f32,
    /// What makes it a spot light.
    pub cone: Option<Cone>,
    /// Whether it has shadow views: one for a cone up to 60°, and otherwise six.
    pub casts_shadow: bool,
}

impl Default for Light {
    fn default() -> Self {
        Self { color: Vec3::splat(4.0), range: 10.0, cone: None, casts_shadow: false }
    }
}

/// A spot light's angles from its axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cone {
    /// It is at full strength within this.
    pub inner_degrees: f32,
    /// It gives no light beyond this.
    pub outer_degrees: f32,
}

/// A light at a place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlacedLight {
    /// Its settings.
    pub light: Light,
    /// Where it is.
    pub position: DVec3,
    /// Its cone's axis, of any length.
    pub direction: DVec3,
}

impl PlacedLight {
    /// Whether all its numbers are.
    pub fn is_finite(&self) -> bool {
        let cone = self.light.cone.map_or(0.0, |cone| cone.inner_degrees + cone.outer_degrees);
        (self.light.color + cone).is_finite()
            && !self.light.range.is_nan()
            && (self.position + self.direction).is_finite()
    }
}

/// All the light of a frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lights {
    /// The sun and the sky.
    pub sun: Sun,
    /// Point and spot lights.
    pub placed: Vec<PlacedLight>,
}
