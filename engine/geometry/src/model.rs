//! A tree of nodes over meshes.

use glam::{DAffine3, DVec3};

use crate::{Material, Mesh, Texture};

/// A place in a model's tree.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Indexes the model's nodes, and is lower than this node's own index.
    pub parent: Option<u32>,
    /// Its place in its parent, or in the model if it has none.
    pub parent_from_local: DAffine3,
    /// Indexes the model's meshes.
    pub mesh: Option<u32>,
}

impl Node {
    /// The only node of a model that is one mesh.
    pub const SINGLE: Self = Self { parent: None, parent_from_local: DAffine3::IDENTITY, mesh: Some(0) };

    /// Flattens a tree: each mesh that it shows, with its place in the model.
    pub fn flatten(nodes: &[Self]) -> impl Iterator<Item = (usize, DAffine3)> {
        let mut placed: Vec<DAffine3> = Vec::with_capacity(nodes.len());
        nodes.iter().filter_map(move |node| {
            let parent = node.parent.map_or(DAffine3::IDENTITY, |parent| placed[parent as usize]);
            placed.push(parent * node.parent_from_local);
            Some((node.mesh? as usize, *placed.last()?))
        })
    }
}

/// One mesh at one place in a model: what becomes a GPU instance.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// Indexes the model's meshes.
    pub mesh: usize,
    /// Maps the mesh's grid coordinates to the model's space.
    pub model_from_grid: DAffine3,
}

/// All that a `.clastic` file holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    /// Parents come before their children.
    pub nodes: Vec<Node>,
    /// Each once, however many nodes show it.
    pub meshes: Vec<Mesh>,
    /// Shared by all meshes.
    pub materials: Vec<Material>,
    /// Shared by all materials.
    pub textures: Vec<Texture>,
    /// What the importer and the builder ignored or repaired.
    pub warnings: Vec<String>,
}

impl Model {
    /// The tree, flattened.
    pub fn parts(&self) -> Vec<Part> {
        Node::flatten(&self.nodes)
            .map(|(mesh, placed)| Part { mesh, model_from_grid: placed * self.meshes[mesh].local_from_grid() })
            .collect()
    }

    /// The lowest and highest corner of a box around the leaves, in the model's space.
    pub fn bounds(&self) -> [DVec3; 2] {
        let leaves = |mesh: &Mesh| {
            let holds_leaves = mesh.groups.iter().filter(|g| g.clusters.iter().any(|(source, _)| source.is_none()));
            holds_leaves.fold(crate::Aabb::EMPTY, |all, group| all.union(group.bounds))
        };
        let boxes: Vec<_> = self.meshes.iter().map(leaves).collect();
        (self.parts().into_iter())
            .flat_map(|part| boxes[part.mesh].corners().map(move |c| part.model_from_grid.transform_point3(c.into())))
            .fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[low, high], corner| [low.min(corner), high.max(corner)])
    }
}
