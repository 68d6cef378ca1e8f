//! The summed squared distance to a set of planes (Garland and Heckbert, "Surface simplification using quadric error
//! metrics").
//!
//! Each is kept about its own point, so `f32` loses nothing to the size of the mesh.

use std::ops::AddAssign;

use glam::{Mat3A, Vec3A};

/// At an offset `d` from its point, its value is `d · (curvature d + 2 slope) + here`.
#[derive(Clone, Copy)]
pub(crate) struct Quadric {
    curvature: Mat3A,
    slope: Vec3A,
    here: f32,
    /// Of all its planes.
    weight: f32,
}

impl Quadric {
    /// Its weight is only there to be divided by.
    pub const EMPTY: Self = Self { curvature: Mat3A::ZERO, slope: Vec3A::ZERO, here: 0.0, weight: 1e-12 };

    /// A plane through its point. `normal` is a unit vector.
    #[inline(always)]
    pub fn plane(normal: Vec3A, weight: f32) -> Self {
        let scaled = normal * weight;
        let curvature = Mat3A::from_cols(scaled * normal.x, scaled * normal.y, scaled * normal.z);
        Self { curvature, weight, ..Self::EMPTY }
    }

    /// Adds the squared distance to its point, as a `share` of its weight.
    #[inline(always)]
    pub fn anchor(&mut self, share: f32) {
        self.curvature += Mat3A::IDENTITY * (share * self.weight);
    }

    /// The mean squared distance to its planes.
    #[inline(always)]
    pub fn error(&self, offset: Vec3A) -> f32 {
        (self.value(offset) / self.weight).abs()
    }

    #[inline(always)]
    fn value(&self, offset: Vec3A) -> f32 {
        offset.dot(self.curvature * offset + (self.slope + self.slope)) + self.here
    }

    /// The same planes, about the point at `offset`.
    #[inline(always)]
    pub fn moved(&self, offset: Vec3A) -> Self {
        Self { slope: self.slope + self.curvature * offset, here: self.value(offset), ..*self }
    }

    /// The offset at which it is least.
    #[inline]
    pub fn lowest(mut self) -> Vec3A {
        // Without this, a point would run far along a flat surface, and magnify the noise of its planes.
        self.anchor(3e-3);
        let scale = self.weight.recip();
        (self.curvature * scale).inverse() * (self.slope * -scale)
    }
}

impl AddAssign for Quadric {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.curvature += other.curvature;
        self.slope += other.slope;
        self.here += other.here;
        self.weight += other.weight;
    }
}
