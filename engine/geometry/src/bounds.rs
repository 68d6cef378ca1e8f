//! Bounding volumes.

use glam::{DMat3, Vec3};

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aabb {
    /// The lowest corner.
    pub low: Vec3,
    /// The highest corner.
    pub high: Vec3,
}

impl Aabb {
    /// Contains nothing; the identity of [`Self::union`].
    pub const EMPTY: Self = Self { low: Vec3::INFINITY, high: Vec3::NEG_INFINITY };

    /// The smallest box around `points`.
    pub fn around(points: impl IntoIterator<Item = Vec3>) -> Self {
        points.into_iter().fold(Self::EMPTY, |all, point| all.union(Self { low: point, high: point }))
    }

    /// The smallest box around both.
    #[inline]
    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The middle.
    pub fn center(self) -> Vec3 {
        (self.low + self.high) * 0.5
    }

    /// The length of each side.
    pub fn size(self) -> Vec3 {
        self.high - self.low
    }

    /// The eight corners.
    pub fn corners(self) -> impl Iterator<Item = Vec3> {
        (0..8).map(move |i| Vec3::select(glam::bvec3(i & 1 != 0, i & 2 != 0, i & 4 != 0), self.high, self.low))
    }
}

/// A ball.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sphere {
    /// The middle.
    pub center: Vec3,
    /// Never negative.
    pub radius: f32,
}

impl Sphere {
    /// A sphere around `spheres`, of which there is at least one.
    pub fn around(spheres: impl Iterator<Item = Self> + Clone) -> Self {
        let center = Aabb::around(spheres.clone().flat_map(|s| [s.center - s.radius, s.center + s.radius])).center();
        Self { center, radius: spheres.map(|s| s.center.distance(center) + s.radius).fold(0.0, f32::max) }
    }

    /// Whether `other` lies wholly inside.
    pub fn contains(self, other: Self) -> bool {
        self.center.distance(other.center) + other.radius <= self.radius
    }
}

/// The most that `matrix` lengthens any vector: its largest singular value, so shear counts.
pub fn largest_stretch(matrix: DMat3) -> f64 {
    // The largest eigenvalue of the Gram matrix, in closed form (Smith, "Eigenvalues of a symmetric 3 × 3 matrix").
    let gram = matrix.transpose() * matrix;
    let mean = (gram.x_axis.x + gram.y_axis.y + gram.z_axis.z) / 3.0;
    let rest = gram - DMat3::IDENTITY * mean;
    let spread = (rest.to_cols_array().iter().map(|x| x * x).sum::<f64>() / 6.0).sqrt();
    if spread <= mean * 1e-6 {
        return (mean + 2.0 * spread).sqrt();
    }
    let angle = ((rest / spread).determinant() / 2.0).clamp(-1.0, 1.0).acos() / 3.0;
    (mean + 2.0 * spread * angle.cos()).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use glam::dvec3;

    #[test]
    fn stretch_is_the_largest_singular_value() {
        let scaled =
            DMat3::from_rotation_x(0.4) * DMat3::from_diagonal(dvec3(2.0, -7.0, 0.5)) * DMat3::from_rotation_z(1.1);
        assert!((largest_stretch(scaled) - 7.0).abs() < 1e-9);
        let shear = DMat3::from_cols(dvec3(1.0, 0.0, 0.0), dvec3(1.0, 1.0, 0.0), dvec3(0.0, 0.0, 1.0));
        assert!((largest_stretch(shear) - (1.0 + 5f64.sqrt()) / 2.0).abs() < 1e-9);
        assert_eq!(largest_stretch(DMat3::ZERO), 0.0);
    }
}
