//! A model's geometry, materials and textures on the GPU.

use std::sync::Arc;

use bytemuck::Pod;
use clastic_geometry::{self as geometry, Bvh, BvhTarget, FormatError, GroupId, Model, Part};
use clastic_gpu::{Buffer, Commands, Device, Image, Memory};
use clastic_layout::{BVH_GROUP, BvhChild, Group, MAX_ROUNDS, Material, Mesh, Ptr, ROOT_ERROR};
use glam::{DVec3, Vec2};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::error::Result;
use crate::material;

/// Shaders read whole words beyond the last field of a page.
const PAGE_PADDING: u64 = 16;

/// What the scene needs to know of a mesh.
pub(crate) struct MeshEntry {
    pub mesh: Mesh,
    /// Steps from its BVH's root to its clusters.
    pub rounds: u32,
    pub clusters: ClusterCounts,
}

/// The clusters of a mesh, or of all instances.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClusterCounts {
    /// In the coarsest cut.
    pub roots: u64,
    /// At all levels together.
    pub all: u64,
}

/// A model that is ready to be shown. It can be made on any thread; the first frame that shows it uploads it.
pub struct GpuModel {
    pub(crate) meshes: Vec<MeshEntry>,
    /// Those of any of its materials.
    pub(crate) class_bits: u32,
    /// The bindless index of each texture.
    pub(crate) images: Ptr<u32>,
    materials: Vec<geometry::Material>,
    parts: Vec<Part>,
    bounds: [DVec3; 2],
    resident_bytes: u64,
    warnings: Vec<String>,
    buffer: Buffer,
    /// Each with the offset of its texels in `staging`.
    textures: Vec<(Image, u64)>,
    /// A copy of `buffer`, then the texels.
    staging: Mutex<Option<Buffer>>,
}

/// Hands out aligned ranges of a buffer.
#[derive(Default)]
struct Offsets(u64);

impl Offsets {
    fn take<T>(&mut self, count: usize) -> u64 {
        let end = (self.0 + (count * size_of::<T>()) as u64).next_multiple_of(16);
        std::mem::replace(&mut self.0, end)
    }
}

/// Where a mesh's tables lie in the model's buffer.
struct Tables {
    bvh: Bvh,
    groups: u64,
    children: u64,
    pages: u64,
}

impl GpuModel {
    /// Decodes and checks every page, on the rayon pool that this is called in.
    pub fn new(device: &Arc<Device>, model: &Model) -> Result<Self> {
        puffin::profile_function!();
        let resident_bytes: u64 = model.meshes.iter().map(geometry::Mesh::resident_bytes).sum();
        let mut offsets = Offsets(resident_bytes + PAGE_PADDING);
        let materials = offsets.take::<Material>(model.materials.len());
        let images = offsets.take::<u32>(model.textures.len());
        let tables = |mesh: &geometry::Mesh| {
            let bvh = Bvh::new(mesh);
            let (groups, children) =
                (offsets.take::<Group>(mesh.groups.len()), offsets.take::<BvhChild>(bvh.children.len() + 1));
            Tables { bvh, groups, children, pages: offsets.take::<u64>(mesh.pages.len()) }
        };
        let tables: Vec<Tables> = model.meshes.iter().map(tables).collect();
        let buffer = Buffer::new(device, "a model", offsets.0, Memory::Device)?;
        let texture = |texture: &geometry::Texture| {
            let kind = material::image_kind(device, texture.format);
            let bytes: u64 = geometry::Texture::level_sizes(texture.size).map(|size| kind.bytes(size)).sum();
            Ok((Image::new(device, kind, texture.size)?, offsets.take::<u8>(bytes as usize)))
        };
        let textures: Vec<_> = model.textures.iter().map(texture).collect::<Result<_>>()?;
        let mut staging = Buffer::new(device, "a model's upload", offsets.0, Memory::Upload)?;

        let group_offsets = decode_pages(model, staging.write(0, resident_bytes as usize))?;
        for (texture, (_, offset)) in model.textures.iter().zip(&textures) {
            let levels = (0..texture.level_count()).map(|level| material::texels(device, texture, level));
            put(&mut staging, *offset, levels.collect::<Result<Vec<_>>>()?.concat().into_iter());
        }
        put(&mut staging, images, textures.iter().map(|(image, _)| image.index()));
        let images = Ptr::new(buffer.address() + images);
        put(&mut staging, materials, model.materials.iter().map(|material| material::for_gpu(material, images)));

        let (mut meshes, mut page_address, mut group_offsets) =
            (Vec::new(), buffer.address(), group_offsets.into_iter());
        for (mesh, Tables { bvh, groups, children, pages }) in model.meshes.iter().zip(tables) {
            if bvh.root.height >= MAX_ROUNDS {
                return Err(FormatError::Damaged("a mesh has too many levels").into());
            }
            let places = (0..mesh.pages.len() as u32)
                .zip(&mut group_offsets)
                .flat_map(|(page, offsets)| offsets.into_iter().map(move |offset| (page, offset)));
            let group = |(group, (page, offset)): (&geometry::Group, (u32, u32))| Group {
                sphere: group.sphere.center.extend(group.sphere.radius),
                errors: errors(group.geometric_error, group.visual_error),
                page: group.level << 24 | page,
                offset,
            };
            put(&mut staging, groups, mesh.groups.iter().zip(places.collect::<Vec<_>>()).map(group));
            put(
                &mut staging,
                children,
                [&bvh.root]
                    .into_iter()
                    .chain(&bvh.children)
                    .map(|child| gpu_child(mesh, child))
                    .collect::<Vec<_>>()
                    .into_iter(),
            );
            let next_address = |page: &geometry::Page| {
                page_address += u64::from(page.resident_bytes);
                page_address - u64::from(page.resident_bytes)
            };
            put(&mut staging, pages, mesh.pages.iter().map(next_address));

            let tail = tail_length(mesh, &bvh);
            let address = |offset| buffer.address() + offset;
            meshes.push(MeshEntry {
                mesh: Mesh {
                    groups: Ptr::new(address(groups)),
                    children: Ptr::new(address(children)),
                    pages: Ptr::new(address(pages)),
                    materials: Ptr::new(address(materials)),
                    low: bvh.root.bounds.low,
                    high: bvh.root.bounds.high,
                    group_count: mesh.groups.len() as u32,
                    tail: (mesh.groups.len() - tail) as u32,
                    tail_child: (1 + bvh.children.len() - tail) as u32,
                    padding: [0; 3],
                    planes: mesh.quantizer.planes.0,
                    normal_scale: mesh.quantizer.normal_scale,
                    uv_step: mesh.quantizer.uv_step,
                    leaf_error: mesh.leaf_error,
                },
                rounds: bvh.root.height + 1,
                clusters: ClusterCounts {
                    roots: count_clusters(mesh, geometry::Group::is_root),
                    all: count_clusters(mesh, |_| true),
                },
            });
        }
        let (parts, bounds, warnings) = (model.parts(), model.bounds(), model.warnings.clone());
        Ok(Self {
            meshes,
            class_bits: model.materials.iter().fold(0, |bits, material| bits | u32::from(material.class())),
            images,
            materials: model.materials.clone(),
            parts,
            bounds,
            resident_bytes,
            warnings,
            buffer,
            textures,
            staging: Mutex::new(Some(staging)),
        })
    }

    /// The instances that one entity showing this model has.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// Its materials, as a start for a [`GpuMaterial`](crate::GpuMaterial).
    pub fn materials(&self) -> &[geometry::Material] {
        &self.materials
    }

    pub(crate) fn texture_count(&self) -> usize {
        self.textures.len()
    }

    /// The lowest and the highest corner of a box around it, in its own space.
    pub fn bounds(&self) -> [DVec3; 2] {
        self.bounds
    }

    /// Bytes of geometry on the GPU.
    pub fn resident_bytes(&self) -> u64 {
        self.resident_bytes
    }

    /// What the importer and the builder ignored or repaired.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Records the upload, unless an earlier frame has.
    pub(crate) fn upload(&self, commands: &mut Commands) {
        let Some(staging) = self.staging.lock().take() else { return };
        commands.copy((&staging, 0), (&self.buffer, 0), self.buffer.bytes());
        self.textures.iter().for_each(|(image, offset)| commands.upload_texture((&staging, *offset), image));
    }
}

fn put<T: Pod>(staging: &mut Buffer, offset: u64, values: impl ExactSizeIterator<Item = T>) {
    staging.write(offset, values.len()).iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
}

/// Writes all pages, one after another, and returns the offsets of each one's groups.
fn decode_pages(model: &Model, mut bytes: &mut [u8]) -> Result<Vec<Vec<u32>>> {
    let pages = model.meshes.iter().flat_map(|mesh| (0..mesh.pages.len()).map(move |page| (mesh, page)));
    let jobs: Vec<_> = pages
        .map(|(mesh, page)| {
            (mesh, page, bytes.split_off_mut(..mesh.pages[page].resident_bytes as usize).unwrap_or_default())
        })
        .collect();
    let decode = |(mesh, page, bytes): (_, _, &mut [u8])| {
        let page = model.resident_page(mesh, page)?;
        bytes.copy_from_slice(bytemuck::cast_slice(&page.words));
        Ok(page.group_offsets)
    };
    jobs.into_par_iter().map(decode).collect()
}

fn count_clusters(mesh: &geometry::Mesh, wanted: impl Fn(&geometry::Group) -> bool) -> u64 {
    mesh.groups.iter().filter(|group| wanted(group)).map(|group| group.clusters.len() as u64).sum()
}

fn errors(geometric: f32, visual: f32) -> Vec2 {
    Vec2::new(geometric, visual).min(Vec2::splat(ROOT_ERROR))
}

fn gpu_child(mesh: &geometry::Mesh, child: &geometry::BvhChild) -> BvhChild {
    let (first, count) = match child.target {
        BvhTarget::Group(id) => (id.0, mesh.group(id).clusters.len() as u32 + BVH_GROUP),
        // The root comes first on the GPU.
        BvhTarget::Node { first, count } => (first + 1, count),
    };
    BvhChild {
        sphere: child.sphere.center.extend(child.sphere.radius),
        low: child.bounds.low,
        high: child.bounds.high,
        errors: errors(child.geometric_error, child.visual_error),
        source_errors: child.source_errors,
        first,
        count,
    }
}

/// How many of the last groups each stand for the whole mesh; see [`Mesh::tail`].
fn tail_length(mesh: &geometry::Mesh, bvh: &Bvh) -> usize {
    if mesh.groups.iter().filter(|group| group.is_root()).count() > 1 {
        return 0;
    }
    let chained = |&(index, child): &(u32, &geometry::BvhChild)| {
        let mut sources = mesh.groups[index as usize].clusters.iter().map(|&(source, _)| source);
        child.target == BvhTarget::Group(GroupId(index))
            && sources.all(|source| source == index.checked_sub(1).map(GroupId))
    };
    (0..mesh.groups.len() as u32).rev().zip(bvh.children.iter().rev()).take_while(chained).count()
}
