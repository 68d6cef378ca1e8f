//! Wavefront OBJ with its MTL libraries. All its objects and groups become one mesh.

mod chunk;
mod material;
mod mtl;

use std::collections::{BTreeMap, BTreeSet};

use clastic_geometry::{Material, Node};
use glam::{Vec3, Vec4};
use rayon::prelude::*;

use crate::assemble::{self, CREASE_DEGREES, Faces, join};
use crate::error::{Result, ensure};
use crate::gallery::Gallery;
use crate::polygon::Triangulator;
use crate::side_files::SideFiles;
use crate::text::{self, Cursor};
use crate::{Folder, MAY_BE_TRUNCATED, ModelData, SourceMesh, limits};
use chunk::Chunk;
pub(crate) use mtl::Library;

/// Reads the material libraries that `file` names, and fetches their images.
pub(crate) fn open(file: &[u8], folder: &dyn Folder, side: &mut SideFiles) -> Result<Library> {
    let find = |cursor: Cursor| Ok(cursor.statements("mtllib").map(|mut rest| rest.path()).collect::<Vec<_>>());
    let (mut library, mut seen) = (Library::default(), BTreeSet::new());
    for line in text::parse_chunks(Cursor::new(file)?, find)?.iter().flatten().filter(|line| !line.is_empty()) {
        // The line is a list, or one name with spaces in it.
        side.search(folder, line)?;
        let is_list = side.get(line).is_err() && line.split_whitespace().all(|word| word.contains('.'));
        for path in if is_list { line.split_whitespace().collect() } else { vec![line.as_str()] } {
            if seen.insert(path.to_owned()) {
                library.load(path, folder, side)?;
            }
        }
    }
    Ok(library)
}

pub(crate) fn read(file: &[u8], name: String, library: &Library, mut gallery: Gallery) -> Result<ModelData> {
    let text = Cursor::new(file)?;
    let origin = text.origin("v");
    let chunks = text::parse_chunks(text, |cursor| Chunk::parse(cursor, origin))?;
    let mut counts = [0; 3];
    let advance = |chunk: &Chunk| {
        let next = [0, 1, 2].map(|kind| counts[kind] + chunk.counts()[kind]);
        std::mem::replace(&mut counts, next)
    };
    let befores: Vec<[usize; 3]> = chunks.iter().map(advance).collect();
    ensure!(counts.iter().all(|&n| n <= limits::TRIANGLES), "more than {} vertices; split the mesh", limits::TRIANGLES);

    let positions = join(&chunks.iter().map(|chunk| &chunk.positions).collect::<Vec<_>>());
    let mut mesh = SourceMesh {
        name,
        origin,
        positions,
        colors: colors(&chunks),
        crease_degrees: CREASE_DEGREES,
        ..SourceMesh::default()
    };
    gallery.warnings.clone_from(&library.warnings);
    let plain = if mesh.colors.is_empty() {
        Material::default()
    } else {
        Material { base_color: Vec4::ONE, ..Material::default() }
    };
    let (mut materials, mut slots) = (vec![plain], BTreeMap::new());
    for &(_, name) in chunks.iter().flat_map(|chunk| &chunk.materials) {
        if !slots.contains_key(name) {
            ensure!(slots.len() < limits::MATERIALS, "the model has more than {} materials", limits::MATERIALS);
            let material = material::convert(library, &text::name(name), &mut gallery)?;
            slots.insert(name, material.as_ref().map_or(0, |_| materials.len() as u32));
            materials.extend(material);
        }
    }

    let [has_uvs, has_normals] = [0, 1].map(|kind| counts[kind + 1] > 0 && chunks.iter().any(|chunk| chunk.uses[kind]));
    let cutter = Cutter { text, counts, positions: &mesh.positions, slots: &slots, keyed: has_uvs || has_normals };
    let cut: Vec<_> = chunks.par_iter().zip(befores).map(|(chunk, before)| cutter.cut(chunk, before)).collect();
    let (faces, tangled): (Vec<Faces>, Vec<usize>) = cut.into_iter().collect::<Result<_>>()?;
    if seems_truncated(file, &chunks, &faces, counts[0]) {
        gallery.warnings.push(format!("{MAY_BE_TRUNCATED}; if it is whole, end it with a line break"));
    }
    let keys = assemble::add_faces(&mut mesh, faces)?;
    fn gather<T: bytemuck::Pod + Send + Sync>(keys: &[[u32; 2]], kind: usize, pieces: Vec<&Vec<T>>) -> Vec<T> {
        let values = join(&pieces);
        let value = |key: &[u32; 2]| key[kind].checked_sub(1).map_or(T::zeroed(), |index| values[index as usize]);
        keys.par_iter().with_min_len(1 << 13).map(value).collect()
    }
    if has_uvs {
        mesh.uvs[0] = gather(&keys, 0, chunks.iter().map(|chunk| &chunk.uvs).collect());
    }
    if has_normals {
        mesh.normals = gather(&keys, 1, chunks.iter().map(|chunk| &chunk.normals).collect());
    }

    let mut warnings = gallery.warnings;
    warnings.extend(ignored(&chunks).chain(Triangulator::warning(tangled.iter().sum())));
    chunks.into_par_iter().for_each(drop);
    Ok(ModelData { nodes: vec![Node::SINGLE], meshes: vec![mesh], materials, images: gallery.images, warnings })
}

/// OBJ has no counts and no closing word. But a file that is cut at random ends within a line, and leaves a face
/// unfinished or some of its `vertices` in no face.
fn seems_truncated(file: &[u8], chunks: &[Chunk], faces: &[Faces], vertices: usize) -> bool {
    if matches!(file.last(), Some(b'\n' | b'\r')) {
        return false;
    }
    let mut used = vec![false; vertices];
    faces.iter().flat_map(|faces| faces.triangles.as_flattened()).for_each(|&vertex| used[vertex as usize] = true);
    let last = chunks.iter().rev().find_map(|chunk| chunk.polygons.last());
    used.contains(&false) || last.is_some_and(|polygon| polygon.corners < 3)
}

/// Vertex colours, which run to 1 or to 255.
fn colors(chunks: &[Chunk]) -> Vec<[u8; 4]> {
    if chunks.iter().all(|chunk| chunk.colors.is_empty()) {
        return Vec::new();
    }
    let in_bytes = chunks.par_iter().any(|chunk| chunk.colors.iter().any(|color| color.max_element() >= 2.0));
    let convert = |color: Option<&Vec3>| match color.filter(|color| color.x >= 0.0) {
        Some(color) => (color * if in_bytes { 1.0 } else { 255.0 } + 0.5).as_u8vec3().extend(255).to_array(),
        None => [255; 4],
    };
    let of_chunk = |chunk: &Chunk| (0..chunk.positions.len()).map(|vertex| convert(chunk.colors.get(vertex))).collect();
    join(&chunks.par_iter().map(of_chunk).collect::<Vec<Vec<_>>>())
}

fn ignored(chunks: &[Chunk]) -> impl Iterator<Item = String> {
    let mut words: BTreeSet<&[u8]> = chunks.iter().flat_map(|chunk| chunk.ignored.iter().copied()).collect();
    let short = chunks.par_iter().any(|chunk| chunk.polygons.iter().any(|polygon| polygon.corners < 3));
    let lines = words.remove(&b"l"[..]) | words.remove(&b"p"[..]) | short;
    let words: Vec<_> = words.into_iter().take(chunk::MAX_IGNORED).map(text::quote).collect();
    let others = (!words.is_empty()).then(|| format!("lines that begin with {} are ignored", words.join(", ")));
    lines.then(|| "points and lines are ignored".into()).into_iter().chain(others)
}

/// Turns chunks' polygons into triangles, once all the vertices are known.
struct Cutter<'a> {
    text: Cursor<'a>,
    /// Positions, UVs and normals in the file.
    counts: [usize; 3],
    positions: &'a [Vec3],
    /// The material of each name.
    slots: &'a BTreeMap<&'a [u8], u32>,
    keyed: bool,
}

impl Cutter<'_> {
    /// `before` counts what the chunks before it define. Also returns the number of tangled polygons.
    fn cut(&self, chunk: &Chunk, before: [usize; 3]) -> Result<(Faces, usize)> {
        let (mut faces, mut triangulator, mut corners) = (Faces::default(), Triangulator::default(), Vec::new());
        let (mut left, mut changes) = (chunk.corners.iter(), chunk.materials.iter().peekable());
        faces.triangles.reserve(chunk.polygons.len());
        faces.keys.reserve(if self.keyed { chunk.polygons.len() } else { 0 });
        for index in 0..=chunk.polygons.len() {
            while let Some((_, name)) = changes.next_if(|&&(first, _)| first == index) {
                faces.materials.push((faces.triangles.len(), self.slots[name]));
            }
            let Some(polygon) = chunk.polygons.get(index) else { break };
            corners.clear();
            for corner in left.by_ref().take(polygon.corners) {
                let resolve = |kind: usize| match corner[kind].resolve(before[kind], self.counts[kind]) {
                    Some(index) => Ok(index),
                    // Some exporters refer to UVs and normals even when they write none.
                    None if kind > 0 && self.counts[kind] == 0 => Ok(0),
                    None => {
                        let (what, count) = (["vertex", "UV", "normal"][kind], self.counts[kind]);
                        let place = Cursor { at: polygon.at, ..self.text };
                        Err(place.error(format_args!("a face uses a {what} that does not exist; there are {count}")))
                    }
                };
                corners.push((resolve(0)? - 1, [resolve(1)?, resolve(2)?]));
            }
            triangulator.cut(
                corners.len(),
                |corner| self.positions[corners[corner].0 as usize],
                |[a, b, c]| {
                    faces.triangles.push([corners[a].0, corners[b].0, corners[c].0]);
                    if self.keyed {
                        faces.keys.push([corners[a].1, corners[b].1, corners[c].1]);
                    }
                },
            );
        }
        Ok((faces, triangulator.tangled))
    }
}
