//! The cut, chosen plainly on the CPU. The shaders must agree with it.

use glam::{DAffine3, DVec3};

use crate::{Group, GroupId, Mesh, largest_stretch};

/// Names a cluster of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClusterId {
    /// The group that it belongs to.
    pub group: GroupId,
    /// Its place in that group.
    pub index: u32,
}

/// Which of a group's errors counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// Distance to the source: for shadows, collision and export.
    Geometric,
    /// That, and what shading loses: for cameras.
    Visual,
}

/// How a view turns lengths into pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// Size falls with distance.
    Perspective {
        /// Where the camera is.
        eye: DVec3,
        /// Half the height in pixels over the tangent of half the field of view.
        focal_pixels: f64,
        /// Anything nearer counts as this far away.
        near: f64,
    },
    /// Size is the same everywhere.
    Orthographic {
        /// Pixels in a unit of length.
        pixels_per_unit: f64,
    },
}

impl Projection {
    /// The most pixels that `group`'s error can span. It ignores where the camera looks, so turning changes nothing.
    pub fn error_pixels(&self, group: &Group, metric: Metric, world_from_grid: &DAffine3) -> f64 {
        let scale = largest_stretch(world_from_grid.matrix3);
        let error = match metric {
            Metric::Geometric => group.geometric_error,
            Metric::Visual => group.visual_error,
        };
        let pixels_per_unit = match *self {
            Self::Perspective { eye, focal_pixels, near } => {
                let distance = world_from_grid.transform_point3(group.sphere.center.into()).distance(eye);
                focal_pixels / (distance - f64::from(group.sphere.radius) * scale).max(near)
            }
            Self::Orthographic { pixels_per_unit } => pixels_per_unit,
        };
        f64::from(error) * scale * pixels_per_unit
    }
}

impl Mesh {
    /// The clusters whose own group is too coarse once simplified, and whose source group is not.
    ///
    /// They cover the surface exactly once provided that `too_coarse`, where it holds for a group, holds for those
    /// above it. Any threshold on an error or a projected error does.
    pub fn cut(&self, too_coarse: impl Fn(&Group) -> bool) -> Vec<ClusterId> {
        let refined: Vec<bool> = self.groups.iter().map(|group| group.is_root() || too_coarse(group)).collect();
        let mut cut = Vec::new();
        for (id, group) in self.groups.iter().enumerate().filter(|&(id, _)| refined[id]) {
            for (index, (source, _)) in group.clusters.iter().enumerate() {
                if source.is_none_or(|source| !refined[source.0 as usize]) {
                    cut.push(ClusterId { group: GroupId(id as u32), index: index as u32 });
                }
            }
        }
        cut
    }

    /// The triangles in `cut`.
    pub fn cut_triangles(&self, cut: &[ClusterId]) -> u64 {
        cut.iter().map(|id| u64::from(self.group(id.group).clusters[id.index as usize].1)).sum()
    }

    /// The largest geometric error in `cut`, in grid steps.
    pub fn cut_error(&self, cut: &[ClusterId]) -> f32 {
        let sources = cut.iter().filter_map(|id| self.group(id.group).clusters[id.index as usize].0);
        sources.map(|source| self.group(source).geometric_error).fold(self.leaf_error, f32::max)
    }
}
