//! One hierarchy: groups, and the pages that hold their clusters.

use std::ops::Range;

use glam::{DAffine3, DMat3, DVec3};

use crate::{Aabb, Page, Quantizer, Sphere};

/// The most clusters in a group.
pub const MAX_GROUP_CLUSTERS: usize = 128;

/// Indexes [`Mesh::groups`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupId(pub u32);

/// Neighbouring clusters that were simplified together. Lengths are in grid steps.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Contains the spheres of all groups below, so that projected error never shrinks towards the root.
    pub sphere: Sphere,
    /// The box around its own clusters, for culling.
    pub bounds: Aabb,
    /// How far its simplified form lies from the source, either way. Infinite for a root, which has no such form.
    pub geometric_error: f32,
    /// The geometric error with what normals, UVs and colours lose.
    pub visual_error: f32,
    /// The round of simplification that formed it; 0 for groups of leaves.
    pub level: u32,
    /// For each cluster, the group that made it and its triangle count.
    pub clusters: Vec<(Option<GroupId>, u8)>,
}

impl Group {
    /// Whether its clusters are the coarsest form of their surface.
    pub fn is_root(&self) -> bool {
        self.geometric_error == f32::INFINITY
    }

    /// Triangles in all its clusters.
    pub fn triangle_count(&self) -> u64 {
        self.clusters.iter().map(|&(_, triangles)| u64::from(triangles)).sum()
    }
}

/// Groups whose simplification was thrown away, by reason. Their clusters were regrouped and tried again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stalls {
    /// Most vertices were locked: shared with other groups, or on a locked open border.
    pub locked: u32,
    /// The shape allowed too few collapses to save an eighth of the triangles.
    pub topology: u32,
    /// The error would have passed the cap in the settings.
    pub error_cap: u32,
}

/// A cluster DAG.
#[derive(Clone, Debug, PartialEq)]
pub struct Mesh {
    /// As in the source file.
    pub name: String,
    /// Triangles in the source, degenerate ones included.
    pub source_triangles: u64,
    /// Where grid point zero lies in the mesh's own space: a whole number of steps from its origin.
    pub origin: DVec3,
    /// The grid's spacing: a power of two.
    pub step: f64,
    /// The farthest that snapping to the grid moved a source vertex, in steps: the error of the leaves.
    pub leaf_error: f32,
    /// How attributes are stored.
    pub quantizer: Quantizer,
    /// By rising level. Within a level, groups that are near in the list are near in space.
    pub groups: Vec<Group>,
    /// Each holds a run of `groups`, in order.
    pub pages: Vec<Page>,
    /// What the builder could not simplify.
    pub stalls: Stalls,
}

impl Mesh {
    /// Maps grid coordinates to the mesh's own space.
    pub fn local_from_grid(&self) -> DAffine3 {
        DAffine3::from_mat3_translation(DMat3::IDENTITY * self.step, self.origin)
    }

    /// The group with this id.
    pub fn group(&self, id: GroupId) -> &Group {
        &self.groups[id.0 as usize]
    }

    /// The box around every level, on the grid.
    pub fn bounds(&self) -> Aabb {
        self.groups.iter().fold(Aabb::EMPTY, |all, group| all.union(group.bounds))
    }

    /// The number of levels, leaves and roots included.
    pub fn levels(&self) -> u32 {
        self.groups.last().map_or(0, |group| group.level + 1)
    }

    /// Triangles in the coarsest cut.
    pub fn root_triangles(&self) -> u64 {
        self.groups.iter().filter(|group| group.is_root()).map(Group::triangle_count).sum()
    }

    /// Bytes that all pages take on the GPU.
    pub fn resident_bytes(&self) -> u64 {
        self.pages.iter().map(|page| u64::from(page.resident_bytes)).sum()
    }

    /// The first of the pages that are loaded before any other: those with roots, and more of the coarsest until they come
    /// to 8 KiB, so that a model looks like itself from its first frame.
    pub fn first_root_page(&self) -> usize {
        let root = self.groups.iter().position(Group::is_root).unwrap_or(0);
        let mut bytes = 0;
        let enough = |page: &Page| {
            bytes += u64::from(page.resident_bytes);
            page.first_group.0 as usize <= root && bytes >= 8 << 10
        };
        self.pages.iter().rposition(enough).unwrap_or(0)
    }

    /// The number of the page that holds `group`.
    pub fn page_of(&self, group: GroupId) -> usize {
        self.pages.partition_point(|page| page.first_group <= group) - 1
    }

    /// The indices into `groups` that page number `page` holds.
    pub fn page_groups(&self, page: usize) -> Range<usize> {
        let end = self.pages.get(page + 1).map_or(self.groups.len(), |next| next.first_group.0 as usize);
        self.pages[page].first_group.0 as usize..end
    }
}
