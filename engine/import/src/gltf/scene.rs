//! The default scene's tree, with its instances, and the pose of each mesh in it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use clastic_geometry::Node;
use glam::{DAffine3, DMat4, DQuat, DVec3};

use super::accessor::Buffers;
use super::item;
use super::schema::{self, Document};
use super::skin::Skin;
use crate::error::{Result, ensure, invalid};
use crate::limits;

/// A mesh of the document as some nodes show it. Each pose becomes a source mesh.
pub(super) struct Pose<'a> {
    pub mesh: usize,
    /// By morph target.
    pub weights: &'a [f64],
    /// With the node's place in the model, which only what no joint moves follows.
    pub skin: Option<(Arc<Skin>, DAffine3)>,
}

fn compose(scale: Option<[f64; 3]>, rotation: Option<[f64; 4]>, translation: Option<[f64; 3]>) -> DAffine3 {
    let rotation = rotation.and_then(|rotation| glam::DVec4::from(rotation).try_normalize());
    DAffine3::from_scale_rotation_translation(
        scale.map_or(DVec3::ONE, DVec3::from),
        rotation.map_or(DQuat::IDENTITY, DQuat::from_vec4),
        translation.map_or(DVec3::ZERO, DVec3::from),
    )
}

fn parent_from_local(node: &schema::Node) -> DAffine3 {
    match node.matrix {
        Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(&matrix)),
        None => compose(node.scale, node.rotation, node.translation),
    }
}

fn parentless(document: &Document) -> Vec<usize> {
    let children: BTreeSet<_> = document.nodes.iter().flat_map(|node| &node.children).collect();
    (0..document.nodes.len()).filter(|index| !children.contains(index)).collect()
}

/// The nodes under `roots`, parents first: the document's index of each, and its parent's place in the result.
fn walk(document: &Document, roots: &[usize]) -> Result<Vec<(usize, Option<u32>)>> {
    let mut stack: Vec<_> = roots.iter().rev().map(|&index| (index, None)).collect();
    let (mut order, mut seen) = (Vec::new(), vec![false; document.nodes.len()]);
    while let Some((index, parent)) = stack.pop() {
        let node = item(&document.nodes, index, "node")?;
        ensure!(
            !std::mem::replace(&mut seen[index], true),
            "node {index} is in the scene twice, or is its own ancestor"
        );
        stack.extend(node.children.iter().rev().map(|&child| (child, Some(order.len() as u32))));
        order.push((index, parent));
    }
    Ok(order)
}

/// Each of the document's nodes in the model's space. A joint need not be in the scene.
fn places(document: &Document) -> Result<Vec<DAffine3>> {
    let (order, mut places) = (walk(document, &parentless(document))?, vec![DAffine3::IDENTITY; document.nodes.len()]);
    for &(index, parent) in &order {
        let above = parent.map_or(DAffine3::IDENTITY, |parent| places[order[parent as usize].0]);
        places[index] = above * parent_from_local(&document.nodes[index]);
    }
    Ok(places)
}

/// The transforms of `EXT_mesh_gpu_instancing`, unless there are more than `room`.
fn instances(buffers: &Buffers, attributes: &BTreeMap<String, usize>, room: usize) -> Result<Vec<DAffine3>> {
    let mut count = None;
    for &accessor in attributes.values() {
        let own = item(&buffers.document.accessors, accessor, "accessor")?.count;
        ensure!(*count.get_or_insert(own) == own, "its instance attributes differ in length");
    }
    let count = count.unwrap_or(1);
    ensure!(count <= room, "the model has more than {} nodes and instances", limits::NODES);
    buffers.reserve(8 * count)?;
    fn column<const N: usize>(buffers: &Buffers, accessor: Option<&usize>) -> Result<Vec<[f64; N]>> {
        accessor.map_or(Ok(Vec::new()), |&accessor| buffers.read(accessor, |value| value))
    }
    let (scales, rotations) = (column(buffers, attributes.get("SCALE"))?, column(buffers, attributes.get("ROTATION"))?);
    let translations = column(buffers, attributes.get("TRANSLATION"))?;
    let instance = |i| compose(scales.get(i).copied(), rotations.get(i).copied(), translations.get(i).copied());
    Ok((0..count).map(instance).collect())
}

/// The nodes, parents first, and the poses that their meshes index.
pub(super) fn read<'a>(buffers: &Buffers<'a>) -> Result<(Vec<Node>, Vec<Pose<'a>>)> {
    let document = buffers.document;
    let order = match document.scenes.is_empty() {
        true => walk(document, &parentless(document))?,
        false => walk(document, &item(&document.scenes, document.scene.unwrap_or(0), "scene")?.nodes)?,
    };
    let places = if document.skins.is_empty() { Vec::new() } else { places(document)? };
    let (mut nodes, mut extra, mut poses) = (Vec::new(), Vec::new(), Vec::new());
    let (mut slots, mut skins) = (BTreeMap::new(), BTreeMap::new());
    for (&(index, parent), own) in order.iter().zip(0..) {
        let node = &document.nodes[index];
        let placed = nodes.push_mut(Node { parent, parent_from_local: parent_from_local(node), mesh: None });
        let Some(mesh) = node.mesh else { continue };
        let weights = node.weights.as_ref().unwrap_or(&item(&document.meshes, mesh, "mesh")?.weights);
        if let Some(skin) = node.skin.filter(|skin| !skins.contains_key(skin)) {
            skins.insert(skin, Arc::new(Skin::read(buffers, skin, &places)?));
        }
        let own_weights = node.weights.as_ref().map(|weights| weights.iter().map(|w| w.to_bits()).collect::<Vec<_>>());
        let slot = *slots.entry((mesh, own_weights, node.skin.map(|_| index))).or_insert_with(|| {
            poses.push(Pose { mesh, weights, skin: node.skin.map(|skin| (skins[&skin].clone(), places[index])) });
            poses.len() as u32 - 1
        });
        let shown = |parent, parent_from_local| Node { parent, parent_from_local, mesh: Some(slot) };
        match &node.extensions.instancing {
            // Joints place a skinned mesh, whatever its own node says.
            _ if node.skin.is_some() => extra.push(shown(None, DAffine3::IDENTITY)),
            Some(instancing) => {
                let room = limits::NODES.saturating_sub(order.len() + extra.len());
                let instances = instances(buffers, &instancing.attributes, room);
                let instances = instances.map_err(|error| invalid!("node {index}: {error}"))?;
                extra.extend(instances.into_iter().map(|instance| shown(Some(own), instance)));
            }
            None => placed.mesh = Some(slot),
        }
    }
    nodes.append(&mut extra);
    Ok((nodes, poses))
}
