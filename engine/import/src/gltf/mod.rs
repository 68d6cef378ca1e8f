//! glTF 2.0, as JSON with side files or as one GLB.

mod accessor;
mod material;
mod mesh;
mod schema;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use base64::Engine;
use clastic_geometry::Node;
use glam::{DAffine3, DMat4, DQuat, DVec3};
use rayon::prelude::*;

use crate::error::{Result, ensure, invalid};
use crate::{Folder, ModelData};
use accessor::Buffers;
use schema::Document;

/// Extensions whose meaning we honour.
const SUPPORTED: [&str; 1] = ["KHR_mesh_quantization"];

/// The item that an index in the JSON names.
fn item<'a, T>(items: &'a [T], index: usize, kind: &str) -> Result<&'a T> {
    items.get(index).ok_or_else(|| invalid!("{kind} {index} does not exist"))
}

/// The parsed JSON with the bytes of every URI that we use.
pub(crate) struct Container {
    document: Document,
    /// Where a GLB's binary chunk lies in the file.
    binary: Range<usize>,
    /// By buffer; `None` stands for the binary chunk.
    buffers: Vec<Option<Vec<u8>>>,
    /// By image index; empty for a missing file.
    images: BTreeMap<usize, Vec<u8>>,
}

/// The ranges of the JSON and the binary chunk.
fn split_glb(file: &[u8]) -> Option<[Range<usize>; 2]> {
    let word = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    let chunk = |at: usize| Some(at + 8..at + 8 + word(at)?).filter(|range| range.end <= file.len());
    let json = chunk(12)?;
    let binary = if json.end < word(8)? { chunk(json.end)? } else { 0..0 };
    Some([json, binary])
}

/// Decodes a data URI, or reads a file relative to `folder`.
fn fetch(uri: &str, folder: &dyn Folder) -> Result<Vec<u8>> {
    if let Some(data) = uri.strip_prefix("data:") {
        let (_, text) = data.split_once(";base64,").ok_or(invalid!("a data URI is not base64"))?;
        return base64::prelude::BASE64_STANDARD
            .decode(text)
            .map_err(|error| invalid!("a data URI is damaged: {error}"));
    }
    let path = percent_encoding::percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/");
    ensure!(!path.starts_with('/') && !path.contains(':'), "\"{path}\" is not a path relative to the model");
    folder.read(&path).map_err(|error| invalid!("cannot read \"{path}\": {error}"))
}

impl Container {
    pub fn open(file: &[u8], folder: &dyn Folder) -> Result<Self> {
        let [json, binary] = match file.starts_with(b"glTF") {
            true => split_glb(file).ok_or(invalid!("the GLB file is truncated"))?,
            false => [0..file.len(), 0..0],
        };
        let json = &file[json];
        let document: Document = serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json))
            .map_err(|error| invalid!("not valid glTF: {error}"))?;
        ensure!(document.asset.version.starts_with("2."), "not glTF 2: its version is {:?}", document.asset.version);
        if let Some(name) = document.extensions_required.iter().find(|name| !SUPPORTED.contains(&name.as_str())) {
            ensure!(false, "the model requires {name}, which Clastic does not read; export it without that extension");
        }

        let buffers = document.buffers.iter().map(|buffer| {
            let Some(uri) = &buffer.uri else { return Ok(None) };
            let (bytes, stated) = (fetch(uri, folder)?, buffer.byte_length);
            ensure!(bytes.len() >= stated, "\"{uri:.60}\" is truncated: it has {} of {stated} bytes", bytes.len());
            Ok(Some(bytes))
        });
        let buffers = buffers.collect::<Result<_>>()?;
        let images = material::used_images(&document)
            .filter_map(|index| {
                Some((index, fetch(document.images.get(index)?.uri.as_ref()?, folder).unwrap_or_default()))
            })
            .collect();
        Ok(Self { document, binary, buffers, images })
    }

    pub fn side_files(&self) -> impl Iterator<Item = &[u8]> {
        self.buffers.iter().flatten().chain(self.images.values()).map(Vec::as_slice)
    }

    pub fn read(mut self, file: &[u8]) -> Result<ModelData> {
        let document = &self.document;
        let bytes = self.buffers.iter().map(|buffer| buffer.as_deref().unwrap_or(&file[self.binary.clone()]));
        let buffers = Buffers { document, bytes: bytes.collect() };
        let (nodes, used_meshes) = read_scene(document)?;
        let meshes = used_meshes.par_iter().map(|&index| mesh::read(&buffers, index)).collect::<Vec<_>>();
        let meshes = meshes.into_iter().collect::<Result<_>>()?;
        let (materials, images) = material::read(&buffers, &mut self.images)?;
        Ok(ModelData { nodes, meshes, materials, images, warnings: ignored_features(document) })
    }
}

/// The default scene's nodes, parents first, and the document's index of each mesh that they show.
fn read_scene(document: &Document) -> Result<(Vec<Node>, Vec<usize>)> {
    let roots = if document.scenes.is_empty() {
        let children: BTreeSet<_> = document.nodes.iter().flat_map(|node| &node.children).collect();
        (0..document.nodes.len()).filter(|index| !children.contains(index)).collect()
    } else {
        item(&document.scenes, document.scene.unwrap_or(0), "scene")?.nodes.clone()
    };
    let mut stack: Vec<(usize, Option<u32>)> = roots.into_iter().rev().map(|index| (index, None)).collect();
    let (mut nodes, mut used_meshes, mut mesh_slots, mut seen) =
        (Vec::new(), Vec::new(), BTreeMap::new(), BTreeSet::new());
    while let Some((index, parent)) = stack.pop() {
        let node = item(&document.nodes, index, "node")?;
        ensure!(seen.insert(index), "node {index} is in the scene twice, or is its own ancestor");
        stack.extend(node.children.iter().rev().map(|&child| (child, Some(nodes.len() as u32))));
        let mesh = node.mesh.map(|mesh| {
            *mesh_slots.entry(mesh).or_insert_with(|| {
                used_meshes.push(mesh);
                used_meshes.len() as u32 - 1
            })
        });
        let parent_from_local = match node.matrix {
            Some(matrix) => DAffine3::from_mat4(DMat4::from_cols_array(&matrix)),
            None => DAffine3::from_scale_rotation_translation(
                node.scale.map_or(DVec3::ONE, DVec3::from),
                node.rotation.map_or(DQuat::IDENTITY, |rotation| DQuat::from_array(rotation).normalize()),
                node.translation.map_or(DVec3::ZERO, DVec3::from),
            ),
        };
        nodes.push(Node { parent, parent_from_local, mesh });
    }
    Ok((nodes, used_meshes))
}

fn ignored_features(document: &Document) -> Vec<String> {
    let any_primitive =
        |test: fn(&schema::Primitive) -> bool| document.meshes.iter().flat_map(|m| &m.primitives).any(test);
    let any_material = |test: fn(&schema::Material) -> bool| document.materials.iter().any(test);
    let features = [
        ("points and lines are", any_primitive(|p| p.mode.is_some_and(|mode| mode < mesh::TRIANGLES))),
        ("morph targets are", any_primitive(|p| !p.targets.is_empty())),
        ("animations are", !document.animations.is_empty()),
        ("skins are", !document.skins.is_empty()),
        ("normal maps are", any_material(|m| m.normal_texture.is_some())),
        ("occlusion maps are", any_material(|m| m.occlusion_texture.is_some())),
        ("emissive maps are", any_material(|m| m.emissive_texture.is_some())),
        (
            "metallic-roughness maps are",
            any_material(|m| m.pbr_metallic_roughness.metallic_roughness_texture.is_some()),
        ),
        ("alpha is", any_material(|m| matches!(m.alpha_mode.as_str(), "MASK" | "BLEND"))),
    ];
    let extensions = document.extensions_used.iter().filter(|name| !SUPPORTED.contains(&name.as_str()));
    (features.iter().filter(|(_, present)| *present).map(|(what, _)| format!("{what} ignored")))
        .chain(extensions.map(|name| format!("the extension {name} is ignored")))
        .collect()
}
