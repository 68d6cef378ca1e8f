//! A model's geometry, materials and textures on the GPU.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bytemuck::Pod;
use clastic_geometry::{self as geometry, Bvh, BvhTarget, FormatError, GroupId, Model, Part, Texture};
use clastic_gpu::{Buffer, Commands, Device, Image, Memory};
use clastic_layout::{BVH_GROUP, BvhChild, Group, MAX_ROUNDS, Material, Mesh, Ptr, ROOT_ERROR};
use glam::{DVec3, Vec2};
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::error::Result;
use crate::material;
use crate::stream::{PageGraph, mips};

/// Shaders read whole words beyond the last field of a page.
pub(crate) const PAGE_PADDING: u64 = 16;

/// What the scene needs to know of a mesh.
pub(crate) struct MeshEntry {
    /// But for its place in the page table.
    pub mesh: Mesh,
    pub graph: Arc<PageGraph>,
    /// Of its pages from [`PageGraph::first_root`] on.
    pub root_addresses: Vec<u64>,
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

/// A model that is ready to be shown. It can be made on any thread.
///
/// It holds its tables, its roots and its smallest mip levels, which the first frame that shows it uploads. The rest
/// streams in while an entity shows it.
pub struct GpuModel {
    /// What a profile calls its streaming jobs.
    pub(crate) name: String,
    /// What streaming reads from.
    pub(crate) source: Model,
    pub(crate) meshes: Vec<MeshEntry>,
    /// Those of any of its materials.
    pub(crate) class_bits: u32,
    /// The smallest levels of each texture.
    pub(crate) images: Vec<Image>,
    /// Whether streaming has reported a problem with it.
    pub(crate) reported: AtomicBool,
    parts: Vec<Part>,
    bounds: [DVec3; 2],
    buffer: Buffer,
    /// A copy of `buffer`, then the texels; and where those of each image start.
    staging: Mutex<Option<(Buffer, Vec<u64>)>>,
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

/// Where a mesh's tables and root pages lie in the model's buffer.
struct Tables {
    bvh: Bvh,
    graph: PageGraph,
    groups: u64,
    children: u64,
    root_pages: Vec<u64>,
}

impl GpuModel {
    /// Decodes the roots and the smallest mip levels, on the rayon pool that this is called in.
    ///
    /// It shares `model`'s pages. If that was [opened](Model::open), they stay in their file.
    pub fn new(device: &Arc<Device>, model: &Model) -> Result<Self> {
        puffin::profile_function!();
        let mut offsets = Offsets::default();
        let materials = offsets.take::<Material>(model.materials.len());
        let trees: Vec<_> = model.meshes.par_iter().map(|mesh| (Bvh::new(mesh), PageGraph::new(mesh))).collect();
        let tables = |(mesh, (bvh, graph)): (&geometry::Mesh, (Bvh, PageGraph))| Tables {
            groups: offsets.take::<Group>(mesh.groups.len()),
            children: offsets.take::<BvhChild>(bvh.children.len() + 1),
            root_pages: graph.bytes[graph.first_root as usize..]
                .iter()
                .map(|&bytes| offsets.take::<u8>(bytes as usize))
                .collect(),
            bvh,
            graph,
        };
        let tables: Vec<Tables> = model.meshes.iter().zip(trees).map(tables).collect();
        let buffer = Buffer::new(device, "a model", offsets.take::<u8>(0) + PAGE_PADDING, Memory::Device)?;

        let smallest = |texture: &Texture| mips::load(device, texture, texture.first_level(Texture::SMALLEST_SIDE));
        let (images, texels): (Vec<_>, Vec<_>) = model.textures.par_iter().map(smallest).collect::<Result<_>>()?;
        let mut offsets = Offsets(buffer.bytes());
        let texel_offsets: Vec<u64> = texels.iter().map(|texels| offsets.take::<u8>(texels.len())).collect();
        let mut staging = Buffer::new(device, "a model's upload", offsets.0, Memory::Upload)?;
        texel_offsets
            .iter()
            .zip(&texels)
            .for_each(|(&offset, texels)| staging.write(offset, texels.len()).copy_from_slice(texels));
        put(&mut staging, materials, model.materials.iter().map(|material| material::for_gpu(material, &images)));

        let staging = Mutex::new(staging);
        let entry = |(mesh, tables): (&geometry::Mesh, Tables)| {
            tables.root_pages.par_iter().enumerate().try_for_each(|(index, &offset)| {
                let words = model.resident_page(mesh, tables.graph.first_root as usize + index)?.words;
                staging.lock().write(offset, words.len()).copy_from_slice(&words);
                Result::Ok(())
            })?;
            mesh_entry(mesh, tables, &staging, buffer.address(), materials)
        };
        Ok(Self {
            name: model.meshes.first().map(|mesh| mesh.name.clone()).unwrap_or_default(),
            meshes: model.meshes.par_iter().zip(tables).map(entry).collect::<Result<_>>()?,
            class_bits: model.materials.iter().fold(0, |bits, material| bits | u32::from(material.class())),
            images,
            reported: AtomicBool::new(false),
            parts: model.parts(),
            bounds: model.bounds(),
            source: model.clone(),
            buffer,
            staging: Mutex::new(Some((staging.into_inner(), texel_offsets))),
        })
    }

    /// Sets what a profile calls its streaming jobs. By default that is the name of its first mesh.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The instances that one entity showing this model has.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The baked model that it streams from, for collision meshes and ray queries.
    pub fn baked(&self) -> &Model {
        &self.source
    }

    /// Its materials, as a start for a [`GpuMaterial`](crate::GpuMaterial).
    pub fn materials(&self) -> &[geometry::Material] {
        &self.source.materials
    }

    /// The lowest and the highest corner of a box around it, in its own space.
    pub fn bounds(&self) -> [DVec3; 2] {
        self.bounds
    }

    /// The bytes that all its pages would take on the GPU.
    pub fn resident_bytes(&self) -> u64 {
        self.source.meshes.iter().map(geometry::Mesh::resident_bytes).sum()
    }

    /// What the importer and the builder ignored or repaired.
    pub fn warnings(&self) -> &[String] {
        &self.source.warnings
    }

    /// Records the upload, unless an earlier frame has.
    pub(crate) fn upload(&self, commands: &mut Commands) {
        let Some((staging, texel_offsets)) = self.staging.lock().take() else { return };
        commands.copy((&staging, 0), (&self.buffer, 0), self.buffer.bytes());
        for (image, offset) in self.images.iter().zip(texel_offsets) {
            commands.upload_texture((&staging, offset), image, 0..image.bytes());
        }
    }
}

fn put<T: Pod>(staging: &mut Buffer, offset: u64, values: impl ExactSizeIterator<Item = T>) {
    staging.write(offset, values.len()).iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
}

/// Writes a mesh's tables for the buffer at `address`, whose `materials` lie so many bytes in.
fn mesh_entry(
    mesh: &geometry::Mesh,
    tables: Tables,
    staging: &Mutex<Buffer>,
    address: u64,
    materials: u64,
) -> Result<MeshEntry> {
    let Tables { bvh, graph, groups, children, root_pages } = tables;
    if bvh.root.height >= MAX_ROUNDS {
        return Err(FormatError::Damaged("a mesh has too many levels").into());
    }
    let (mut gpu_groups, mut gpu_children) = (Vec::with_capacity(mesh.groups.len()), vec![gpu_child(mesh, &bvh.root)]);
    for page in 0..mesh.pages.len() {
        let group = |(group, offset): (&geometry::Group, u32)| Group {
            sphere: group.sphere.center.extend(group.sphere.radius),
            errors: errors(group.geometric_error, group.visual_error),
            page: group.level << 24 | page as u32,
            offset,
        };
        gpu_groups.extend(mesh.groups[mesh.page_groups(page)].iter().zip(mesh.group_offsets(page)).map(group));
    }
    gpu_children.extend(bvh.children.iter().map(|child| gpu_child(mesh, child)));
    put(&mut staging.lock(), groups, gpu_groups.into_iter());
    put(&mut staging.lock(), children, gpu_children.into_iter());

    let tail = tail_length(mesh, &bvh);
    Ok(MeshEntry {
        mesh: Mesh {
            groups: Ptr::new(address + groups),
            children: Ptr::new(address + children),
            first_page: 0,
            first_root_page: graph.first_root,
            materials: Ptr::new(address + materials),
            low: bvh.root.bounds.low,
            high: bvh.root.bounds.high,
            group_count: mesh.groups.len() as u32,
            tail: (mesh.groups.len() - tail) as u32,
            tail_child: (1 + bvh.children.len() - tail) as u32,
            origin: mesh.origin.as_vec3(),
            step: mesh.step as f32,
            planes: mesh.quantizer.planes.0,
            normal_scale: mesh.quantizer.normal_scale,
            uv_step: mesh.quantizer.uv_step,
        },
        graph: Arc::new(graph),
        root_addresses: root_pages.into_iter().map(|offset| address + offset).collect(),
        rounds: bvh.root.height + 1,
        clusters: ClusterCounts {
            roots: count_clusters(mesh, geometry::Group::is_root),
            all: count_clusters(mesh, |_| true),
        },
    })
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
