//! glTF 2.0, as JSON with side files or as one GLB.

mod accessor;
mod draco;
mod material;
mod mesh;
mod meshopt;
mod scene;
mod schema;
mod skin;
mod specular;

use std::borrow::Cow;
use std::ops::Range;

use base64::Engine;
use rayon::prelude::*;

use crate::error::{Result, ensure, invalid};
use crate::gallery::Gallery;
use crate::side_files::SideFiles;
use crate::{Folder, ModelData, text};
use accessor::Buffers;
use schema::Document;

/// Extensions whose meaning we honour.
const SUPPORTED: [&str; 13] = [
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_materials_clearcoat",
    "KHR_materials_emissive_strength",
    "KHR_materials_pbrSpecularGlossiness",
    "KHR_materials_transmission",
    "KHR_materials_unlit",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];
/// Extensions that change only the look. A model is still of use without them, even if it says that it requires them.
const DISPENSABLE: [&str; 2] = ["KHR_materials_", "KHR_lights_"];

/// The item that an index in the JSON names.
fn item<'a, T>(items: &'a [T], index: usize, kind: &str) -> Result<&'a T> {
    items.get(index).ok_or_else(|| invalid!("{kind} {index} does not exist"))
}

/// The parsed JSON.
pub(crate) struct Container {
    document: Document,
    /// Where a GLB's binary chunk lies in the file.
    binary: Range<usize>,
}

/// The ranges of the JSON and the binary chunk.
fn split_glb(file: &[u8]) -> Option<[Range<usize>; 2]> {
    let word = |at: usize| Some(u32::from_le_bytes(*file.get(at..)?.first_chunk()?) as usize);
    let chunk = |at: usize| Some(at + 8..at + 8 + word(at)?).filter(|range| range.end <= file.len());
    let json = chunk(12)?;
    let binary = if json.end < word(8)? { chunk(json.end)? } else { 0..0 };
    Some([json, binary])
}

/// The file that a URI names, or `None` for a data URI.
fn path(uri: &str) -> Option<Cow<'_, str>> {
    (!uri.starts_with("data:")).then(|| percent_encoding::percent_decode_str(uri).decode_utf8_lossy())
}

fn decode_data_uri(uri: &str) -> Result<Vec<u8>> {
    let (_, text) = uri.split_once(";base64,").ok_or_else(|| invalid!("a data URI is not base64"))?;
    let bytes = base64::prelude::BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('='));
    bytes.map_err(|error| invalid!("a data URI is damaged: {error}"))
}

impl Container {
    /// Parses the JSON, and fetches the files that it names.
    pub fn open(file: &[u8], folder: &dyn Folder, side: &mut SideFiles) -> Result<Self> {
        ensure!(!file.starts_with(b"glTF\x01"), "not glTF 2: the GLB file is of version 1");
        let [json, binary] = match file.starts_with(b"glTF") {
            true => split_glb(file).ok_or(invalid!("the GLB file is truncated"))?,
            false => [0..file.len(), 0..0],
        };
        let json = String::from_utf8_lossy(text::body(&file[json])?);
        // Some exporters pad the chunk with zeros.
        let json = json.trim_end_matches('\0');
        let parsed = serde_json::from_str::<Document>(json);
        // glTF 1 has objects where glTF 2 has arrays, so its version is the likeliest cause of a failure.
        let version = match &parsed {
            Ok(document) => Some(document.asset.version.clone()),
            Err(_) => serde_json::from_str::<schema::Versioned>(json).ok().map(|outline| outline.asset.version),
        };
        if let Some(version) = version {
            ensure!(version.starts_with("2."), "not glTF 2: its version is {version:?}");
        }
        let document = parsed.map_err(|error| invalid!("not valid glTF: {error}"))?;
        for name in &document.extensions_required {
            let readable = SUPPORTED.contains(&name.as_str()) || DISPENSABLE.iter().any(|kind| name.starts_with(kind));
            ensure!(
                readable,
                "the model requires {name}, which Clastic does not read; export it without that extension"
            );
        }

        for path in document.buffers.iter().filter(|b| !b.is_fallback()).filter_map(|b| path(b.uri.as_ref()?)) {
            side.fetch(folder, &path)?;
        }
        for path in material::used_images(&document).filter_map(|image| path(image.uri.as_ref()?)) {
            side.search_image(folder, &path)?;
        }
        Ok(Self { document, binary })
    }

    pub fn read(&self, file: &[u8], side: &SideFiles, gallery: Gallery) -> Result<ModelData> {
        let document = &self.document;
        let load = |buffer: &schema::Buffer| {
            let (bytes, name) = match buffer.uri.as_deref().map(|uri| (uri, path(uri))) {
                _ if buffer.is_fallback() => return Ok(Cow::default()),
                None => return Ok(Cow::Borrowed(&file[self.binary.clone()])),
                Some((_, Some(path))) => (Cow::Borrowed(side.get(&path)?), path.into_owned()),
                Some((uri, None)) => (Cow::Owned(decode_data_uri(uri)?), format!("{uri:.40}")),
            };
            let stated = buffer.byte_length;
            ensure!(bytes.len() >= stated, "\"{name}\" is truncated: it has {} of {stated} bytes", bytes.len());
            Ok(bytes)
        };
        let bytes = document.buffers.iter().map(load).collect::<Result<_>>()?;
        let buffers = Buffers::new(document, bytes, file.len() + side.bytes as usize)?;

        let (nodes, poses) = scene::read(&buffers)?;
        let materials = material::read(&buffers, gallery)?;
        poses.iter().try_for_each(|pose| mesh::reserve(&buffers, pose, &materials))?;
        let meshes: Vec<_> = poses.par_iter().map(|pose| mesh::read(&buffers, pose, &materials)).collect();
        Ok(ModelData {
            nodes,
            meshes: meshes.into_iter().collect::<Result<_>>()?,
            materials: materials.list,
            images: materials.gallery.images,
            warnings: [ignored_features(document), materials.gallery.warnings].concat(),
        })
    }
}

fn ignored_features(document: &Document) -> Vec<String> {
    let any_primitive =
        |test: fn(&schema::Primitive) -> bool| document.meshes.iter().flat_map(|m| &m.primitives).any(test);
    let extensions = || document.materials.iter().map(|material| &material.extensions);
    let coat_maps = |coat: &schema::Clearcoat| {
        coat.clearcoat_texture.or(coat.clearcoat_roughness_texture).or(coat.clearcoat_normal_texture).is_some()
    };
    let features = [
        ("points and lines", any_primitive(|p| p.mode.is_some_and(|mode| mode < mesh::TRIANGLES))),
        ("vertex colours after the first set", any_primitive(|p| p.attributes.contains_key("COLOR_1"))),
        ("animations", !document.animations.is_empty()),
        ("cameras", !document.cameras.is_empty()),
        ("scenes other than the default one", document.scenes.len() > 1),
        ("clearcoat maps", extensions().flat_map(|e| &e.clearcoat).any(coat_maps)),
        ("transmission maps", extensions().flat_map(|e| &e.transmission).any(|t| t.transmission_texture.is_some())),
    ];
    let mut named: Vec<_> = document.extensions_used.iter().chain(&document.extensions_required).collect();
    named.sort();
    named.dedup();
    named.retain(|name| !SUPPORTED.contains(&name.as_str()));
    (features.iter().filter(|(_, present)| *present).map(|(what, _)| format!("{what} are ignored")))
        .chain(named.iter().map(|name| format!("the extension {name} is ignored")))
        .collect()
}
