//! The index of a `.clastic` file: everything but pages and texels. `docs/file-format.md` is the specification.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use clastic_layout::{CLUSTER_SIZE, NO_GROUP, PLANE_COUNT, PLANE_NORMAL};
use glam::{Affine2, DAffine3, DVec3, Vec3, Vec4};

use crate::blob::{self, Blob};
use crate::error::{FormatError, check};
use crate::*;

const _: () = assert!(cfg!(target_endian = "little"), "files and GPU buffers are written as they lie in memory");

/// Stands for an absent index.
const NONE: u32 = u32::MAX;
/// Bounds the depth of the BVH and the width of a cluster's key on the GPU.
const MAX_GROUPS: usize = 1 << 22;

#[derive(Default)]
struct Writer<'a> {
    index: Vec<u8>,
    blobs: Vec<&'a Blob>,
}

impl<'a> Writer<'a> {
    fn put(&mut self, value: impl Pod) {
        self.index.extend_from_slice(bytemuck::bytes_of(&value));
    }

    fn list<T>(&mut self, items: &'a [T], mut put: impl FnMut(&mut Self, &'a T)) {
        self.put(items.len() as u32);
        items.iter().for_each(|item| put(self, item));
    }

    fn text(&mut self, text: &'a str) {
        self.list(text.as_bytes(), |out, &byte| out.put(byte));
    }

    fn blob(&mut self, blob: &'a Blob) {
        self.put([blob.length(), blob.checksum()]);
        self.blobs.push(blob);
    }

    fn material(&mut self, material: &Material) {
        let (mode, cutoff) = match material.alpha {
            AlphaMode::Opaque => (0, 0.0),
            AlphaMode::Mask(cutoff) => (1, cutoff),
            AlphaMode::Blend => (2, 0.0),
        };
        self.put(material.base_color);
        self.put(material.emissive);
        self.put([material.metallic, material.roughness, cutoff]);
        self.put([mode, u32::from(material.double_sided)]);
        self.put([material.normal_scale, material.occlusion_strength]);
        self.put([material.clearcoat, material.clearcoat_roughness, material.transmission]);
        self.put(u32::from(material.unlit));
        for texture in material.textures() {
            self.put(texture.map_or(NONE, |texture| texture.texture));
            if let Some(TextureRef { uv_set, wrap, nearest, transform, .. }) = texture {
                self.put([uv_set, wrap[0] as u32, wrap[1] as u32, nearest.into()]);
                self.put(transform.to_cols_array());
            }
        }
    }

    fn mesh(&mut self, mesh: &'a Mesh) {
        self.text(&mesh.name);
        self.put(mesh.source_triangles);
        self.put(mesh.origin);
        self.put(mesh.step);
        self.put([mesh.leaf_error, mesh.quantizer.normal_scale, mesh.quantizer.uv_step]);
        self.put([mesh.quantizer.planes.0, mesh.stalls.locked, mesh.stalls.topology, mesh.stalls.error_cap]);
        self.list(&mesh.groups, |out, group| {
            out.put([group.sphere.center, group.bounds.low, group.bounds.high]);
            out.put([group.sphere.radius, group.geometric_error, group.visual_error]);
            out.put(group.level);
            out.list(&group.clusters, |out, &(source, triangles)| {
                out.put(source.map_or(NO_GROUP, |source| source.0));
                out.put(triangles);
            });
        });
        self.list(&mesh.pages, |out, page| {
            out.put([page.first_group.0, page.resident_bytes]);
            out.blob(&page.bytes);
        });
    }
}

/// The index, and the blobs that follow it in order.
pub(crate) fn write(model: &Model) -> (Vec<u8>, Vec<&Blob>) {
    let mut out = Writer::default();
    out.list(&model.warnings, |out, warning| out.text(warning));
    out.list(&model.textures, |out, texture| {
        out.put(texture.size);
        out.put(texture.format as u32);
        texture.levels.iter().for_each(|level| out.blob(level));
    });
    out.list(&model.materials, Writer::material);
    out.list(&model.meshes, Writer::mesh);
    out.list(&model.nodes, |out, node| {
        out.put([node.parent.unwrap_or(NONE), node.mesh.unwrap_or(NONE)]);
        out.put(node.parent_from_local.to_cols_array());
    });
    (out.index, out.blobs)
}

/// Where the blobs that follow the index are.
pub(crate) enum Blobs<'a> {
    Memory(&'a [u8]),
    File(Arc<Path>),
}

struct Reader<'a> {
    version: u32,
    index: &'a [u8],
    blobs: Blobs<'a>,
    /// The bytes of `blobs` that no entry has claimed yet.
    left: Range<u64>,
}

type Read<T> = Result<T, FormatError>;

fn optional(index: u32) -> Option<u32> {
    (index != NONE).then_some(index)
}

impl Reader<'_> {
    fn get<T: Pod>(&mut self) -> Read<T> {
        let bytes = self.index.split_off(..size_of::<T>()).ok_or(FormatError::Damaged("the index ends early"))?;
        Ok(bytemuck::pod_read_unaligned(bytes))
    }

    /// Grows as items arrive, so a false count runs out of index before it can claim memory.
    fn list<T>(&mut self, mut get: impl FnMut(&mut Self, &[T]) -> Read<T>) -> Read<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..self.get::<u32>()? {
            items.push(get(self, &items)?);
        }
        Ok(items)
    }

    fn text(&mut self) -> Read<String> {
        Ok(String::from_utf8_lossy(&self.list(|input, _| input.get())?).into_owned())
    }

    fn blob(&mut self) -> Read<Blob> {
        let ([length, checksum], offset): ([u64; 2], _) = (self.get()?, self.left.start);
        self.left.start =
            offset.checked_add(length).filter(|&end| end <= self.left.end).ok_or(FormatError::Truncated)?;
        match &self.blobs {
            Blobs::File(file) => Ok(Blob::Stored { file: file.clone(), offset, length, checksum }),
            Blobs::Memory(file) => {
                let bytes = &file[offset as usize..self.left.start as usize];
                blob::verify(bytes, checksum).map(|()| bytes.to_vec().into())
            }
        }
    }

    fn texture(&mut self) -> Read<Texture> {
        let size: [u32; 2] = self.get()?;
        check(size.iter().all(|side| (1..=Texture::MAX_SIDE).contains(side)), "a texture's size is out of range")?;
        if self.version == 1 {
            let length = Texture::level_sizes(size).map(|size| TextureFormat::Rgba8Srgb.bytes(size)).sum();
            return Ok(Texture::new(size, &texture::decompress(&self.blob()?.bytes()?, length)?));
        }
        let format = TextureFormat::ALL.get(self.get::<u32>()? as usize);
        let format = *format.ok_or(FormatError::Damaged("a texture's format is unknown"))?;
        Ok(Texture { size, format, levels: Texture::level_sizes(size).map(|_| self.blob()).collect::<Read<_>>()? })
    }

    fn texture_ref(&mut self, textures: usize) -> Read<Option<TextureRef>> {
        let texture = self.get()?;
        if texture == NONE && self.version > 1 {
            return Ok(None);
        }
        let [uv_set, wrap_u, wrap_v]: [u32; 3] = self.get()?;
        let exists = texture == NONE || (texture as usize) < textures;
        check(exists && uv_set < 2 && wrap_u < 3 && wrap_v < 3, "a material's texture is invalid")?;
        let wrap = [wrap_u, wrap_v].map(|wrap| Wrap::ALL[wrap as usize]);
        let (nearest, transform) = match self.version {
            1 => (false, Affine2::IDENTITY),
            _ => (self.get::<u32>()? != 0, Affine2::from_cols_array(&self.get()?)),
        };
        Ok(optional(texture).map(|texture| TextureRef { texture, uv_set, wrap, nearest, transform }))
    }

    fn material(&mut self, textures: usize) -> Read<Material> {
        let (base_color, emissive): (Vec4, Vec3) = (self.get()?, self.get()?);
        let [metallic, roughness, cutoff]: [f32; 3] = self.get()?;
        let [mode, double_sided]: [u32; 2] = self.get()?;
        let alpha = [AlphaMode::Opaque, AlphaMode::Mask(cutoff), AlphaMode::Blend].get(mode as usize).copied();
        let alpha = alpha.ok_or(FormatError::Damaged("a material's alpha mode is unknown"))?;
        let double_sided = double_sided != 0;
        let mut material =
            Material { base_color, metallic, roughness, emissive, alpha, double_sided, ..Material::default() };
        if self.version == 1 {
            return Ok(Material { base_color_texture: self.texture_ref(textures)?, ..material });
        }
        [material.normal_scale, material.occlusion_strength] = self.get()?;
        [material.clearcoat, material.clearcoat_roughness, material.transmission] = self.get()?;
        material.unlit = self.get::<u32>()? != 0;
        for texture in material.textures_mut() {
            *texture = self.texture_ref(textures)?;
        }
        check(material.is_finite(), "a material has a factor that is not finite")?;
        Ok(material)
    }

    fn group(&mut self, earlier: &[Group]) -> Read<Group> {
        let [center, low, high]: [Vec3; 3] = self.get()?;
        let [radius, geometric_error, visual_error]: [f32; 3] = self.get()?;
        let (sphere, level) = (Sphere { center, radius }, self.get()?);
        let clusters = self.list(|input, _| {
            let (source, triangles): (u32, u8) = (input.get()?, input.get()?);
            let below = |group: &Group| {
                let finer = group.geometric_error <= geometric_error && group.visual_error <= visual_error;
                finer && !group.is_root() && sphere.contains(group.sphere)
            };
            let ordered = optional(source).is_none_or(|source| earlier.get(source as usize).is_some_and(below));
            check(ordered && (1..=CLUSTER_SIZE).contains(&triangles.into()), "a cluster is invalid")?;
            Ok((optional(source).map(GroupId), triangles))
        })?;
        let finite = center.is_finite() && low.is_finite() && high.is_finite() && radius.is_finite();
        let ordered =
            low.cmple(high).all() && radius >= 0.0 && 0.0 < geometric_error && geometric_error <= visual_error;
        let placed = level < 256 && earlier.len() < MAX_GROUPS && earlier.last().is_none_or(|last| last.level <= level);
        check(finite && ordered && placed && (1..=MAX_GROUP_CLUSTERS).contains(&clusters.len()), "a group is invalid")?;
        Ok(Group { sphere, bounds: Aabb { low, high }, geometric_error, visual_error, level, clusters })
    }

    fn mesh(&mut self) -> Read<Mesh> {
        let (name, source_triangles, origin, step): (_, u64, DVec3, f64) =
            (self.text()?, self.get()?, self.get()?, self.get()?);
        let [leaf_error, normal_scale, uv_step]: [f32; 3] = self.get()?;
        let [planes, locked, topology, error_cap]: [u32; 4] = self.get()?;
        let scales = [step, normal_scale.into(), uv_step.into()].iter().all(|x| x.is_normal() && *x > 0.0);
        let known = planes < 1 << PLANE_COUNT && Planes(planes).has(PLANE_NORMAL);
        check(origin.is_finite() && scales && leaf_error >= 0.0 && known, "a mesh's grid is invalid")?;

        let groups = self.list(Self::group)?;
        let pages = self.list(|input, earlier: &[Page]| {
            let ([first, resident_bytes], bytes): ([u32; 2], _) = (input.get()?, input.blob()?);
            let ordered = earlier.last().map_or(first == 0, |last| last.first_group.0 < first);
            let sized =
                (1..=Page::MAX_BYTES).contains(&resident_bytes) && resident_bytes.is_multiple_of(pack::GROUP_ALIGNMENT);
            check(ordered && sized && (first as usize) < groups.len(), "a page's entry is invalid")?;
            Ok(Page { first_group: GroupId(first), resident_bytes, bytes })
        })?;
        check(!pages.is_empty() && groups.last().is_some_and(Group::is_root), "a mesh has no root")?;
        let quantizer = Quantizer { planes: Planes(planes), normal_scale, uv_step };
        let stalls = Stalls { locked, topology, error_cap };
        Ok(Mesh { name, source_triangles, origin, step, leaf_error, quantizer, groups, pages, stalls })
    }
}

/// Parses an index whose checksum holds. That rules out accidents only, so every field is still checked.
pub(crate) fn read(version: u32, index: &[u8], blobs: Blobs, left: Range<u64>) -> Read<Model> {
    let mut input = Reader { version, index, blobs, left };
    let warnings = input.list(|input, _| input.text())?;
    let textures = input.list(|input, _| input.texture())?;
    let materials = input.list(|input, _| input.material(textures.len()))?;
    let meshes = input.list(|input, _| input.mesh())?;
    let nodes = input.list(|input, earlier| {
        let [parent, mesh] = input.get::<[u32; 2]>()?.map(optional);
        let parent_from_local = DAffine3::from_cols_array(&input.get()?);
        let linked =
            parent.is_none_or(|p| (p as usize) < earlier.len()) && mesh.is_none_or(|m| (m as usize) < meshes.len());
        check(linked && parent_from_local.is_finite(), "a node is invalid")?;
        Ok(Node { parent, parent_from_local, mesh })
    })?;
    check(nodes.iter().any(|node| node.mesh.is_some()), "no node shows a mesh")?;
    check(input.index.is_empty() && input.left.is_empty(), "there are bytes beyond its end")?;
    Ok(Model { nodes, meshes, materials, textures, warnings })
}
