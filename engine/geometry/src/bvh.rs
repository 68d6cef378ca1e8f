//! The BVH over a mesh's groups. The order of the groups implies it, so a file need not store it.

use clastic_layout::NODE_WIDTH;
use glam::Vec2;

use crate::{Aabb, GroupId, Mesh, Sphere};

const WIDTH: usize = NODE_WIDTH as usize;

/// What a [`BvhChild`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BvhTarget {
    /// One group.
    Group(GroupId),
    /// A run of [`Bvh::children`].
    Node {
        /// The first child.
        first: u32,
        /// From 1 to `NODE_WIDTH`.
        count: u32,
    },
}

/// Bounds over all groups below. Where its error is small enough, none of them has a cluster in the cut.
#[derive(Clone, Copy, Debug)]
pub struct BvhChild {
    /// Around their spheres.
    pub sphere: Sphere,
    /// Around their clusters.
    pub bounds: Aabb,
    /// Their largest.
    pub geometric_error: f32,
    /// Their largest.
    pub visual_error: f32,
    /// The smallest geometric and visual error of the groups that made their clusters; 0 if one is a leaf. Where even
    /// that is too coarse, again none of the clusters is in the cut.
    pub source_errors: Vec2,
    /// What lies below.
    pub target: BvhTarget,
    /// Nodes on the longest way down to a group.
    pub height: u32,
}

/// A wide tree in which coarse groups lie near the root, so that a distant instance needs one node.
#[derive(Clone, Debug)]
pub struct Bvh {
    /// The children of all nodes.
    pub children: Vec<BvhChild>,
    /// Always a node.
    pub root: BvhChild,
}

impl Bvh {
    /// Builds the tree in time linear in the groups.
    pub fn new(mesh: &Mesh) -> Self {
        let mut children = Vec::new();
        let mut node = |members: &[BvhChild]| {
            let target = BvhTarget::Node { first: children.len() as u32, count: members.len() as u32 };
            children.extend_from_slice(members);
            let sphere = Sphere::around(members.iter().map(|m| m.sphere));
            BvhChild {
                // The margins keep a node's test conservative under rounding.
                sphere: Sphere { radius: sphere.radius * 1.0001 + 1.0, ..sphere },
                bounds: members.iter().fold(Aabb::EMPTY, |all, m| all.union(m.bounds)),
                geometric_error: members.iter().map(|m| m.geometric_error * 1.0001).fold(0.0, f32::max),
                visual_error: members.iter().map(|m| m.visual_error * 1.0001).fold(0.0, f32::max),
                source_errors: members.iter().map(|m| m.source_errors).fold(Vec2::MAX, Vec2::min),
                target,
                height: members.iter().map(|m| m.height + 1).fold(0, u32::max),
            }
        };

        let source_errors = |&(source, _): &(Option<GroupId>, u8)| {
            source.map_or(Vec2::ZERO, |id| Vec2::new(mesh.group(id).geometric_error, mesh.group(id).visual_error))
        };
        let mut ids = (0..).map(GroupId);
        let mut levels: Vec<Vec<BvhChild>> = Vec::new();
        for groups in mesh.groups.chunk_by(|a, b| a.level == b.level) {
            let leaves = groups.iter().zip(&mut ids).map(|(group, id)| BvhChild {
                sphere: group.sphere,
                bounds: group.bounds,
                geometric_error: group.geometric_error,
                visual_error: group.visual_error,
                source_errors: group.clusters.iter().map(source_errors).fold(Vec2::MAX, Vec2::min) * 0.999,
                target: BvhTarget::Group(id),
                height: 0,
            });
            levels.push(leaves.collect());
        }

        // Fold the most numerous level into nodes until all fit the root. Levels are mixed only as a last resort,
        // because a node's error is its worst child's.
        while levels.iter().map(Vec::len).sum::<usize>() > WIDTH {
            let lowest = |level: &&mut Vec<BvhChild>| (level[0].height, std::cmp::Reverse(level.len()));
            match levels.iter_mut().filter(|level| level.len() > 1).min_by_key(lowest) {
                Some(level) => *level = level.chunks(WIDTH).map(&mut node).collect(),
                None => levels = vec![levels.concat()],
            }
        }
        let root = node(&levels.concat());
        Self { children, root }
    }
}
