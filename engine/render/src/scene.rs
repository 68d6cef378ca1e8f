//! The mesh table and the instance table, and the changes that wait for the next frame.

use std::collections::BTreeMap;
use std::sync::Arc;

use clastic_gpu::{Commands, Device};
use clastic_jobs::Pool;
use clastic_layout::*;
use glam::{DAffine3, IVec3, UVec2};

use crate::error::Result;
use crate::look::Looks;
use crate::material::Classes;
use crate::model::ClusterCounts;
use crate::pipelines::{Pipelines, rows};
use crate::table::{Batches, Table};
use crate::{GpuModel, Look, RenderError, Streamer, view};

/// Shaders keep a slot in 24 bits.
const MAX_SLOTS: usize = 1 << 24;

/// Indexes the mesh table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MeshIndex(u32);

/// Indexes the instance table. An instance keeps its slot for as long as it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub u32);

/// Which views draw an instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Visibility {
    /// Cameras that share one of these bits see it. With none, no view does.
    pub layers: u8,
    /// Whether those cameras' shadow views draw it.
    pub casts_shadow: bool,
    /// Whether they draw it with the slot's [`Look`].
    pub has_look: bool,
}

impl Slot {
    /// The update that puts `mesh` in this slot. A transform that is not finite hides it.
    #[inline]
    pub fn update(self, mesh: MeshIndex, world_from_grid: &DAffine3, visibility: Visibility) -> InstanceUpdate {
        let (cell, offset) = view::split_position(world_from_grid.translation);
        let linear = world_from_grid.matrix3.as_mat3();
        if !(offset + linear.x_axis + linear.y_axis + linear.z_axis).is_finite() {
            return self.clear();
        }
        let cell = (cell + IVec3::splat(1 << (CELL_BITS - 1))).as_u64vec3();
        let shadow = if visibility.casts_shadow { INSTANCE_CASTS_SHADOW } else { 0 };
        let look = if visibility.has_look { INSTANCE_HAS_LOOK } else { 0 };
        InstanceUpdate {
            linear: [linear.x_axis, linear.y_axis, linear.z_axis],
            offset,
            cell: bytemuck::cast::<u64, UVec2>(cell.x | cell.y << CELL_BITS | cell.z << (2 * CELL_BITS)),
            flags: mesh.0 | shadow | look | u32::from(visibility.layers) << INSTANCE_LAYER_SHIFT,
            slot: self.0,
        }
    }

    /// The update that empties this slot.
    pub fn clear(self) -> InstanceUpdate {
        InstanceUpdate { slot: self.0, ..InstanceUpdate::default() }
    }
}

/// Everything that a frame can draw.
pub struct Scene {
    /// Keeps the pages and mip levels that its models need on the GPU.
    pub streamer: Streamer,
    device: Arc<Device>,
    /// By mesh index: the model, and which of its meshes.
    meshes: Vec<Option<(Arc<GpuModel>, usize)>>,
    free_meshes: Vec<MeshIndex>,
    /// Each with its first page.
    new_meshes: BTreeMap<u32, u32>,
    /// For each number of rounds, the meshes that need so many.
    rounds: [u32; MAX_ROUNDS as usize + 1],
    slot_count: u32,
    free_slots: Vec<Slot>,
    clusters: ClusterCounts,
    /// Of the meshes.
    classes: Classes,
    /// Frames that it has been uploaded for.
    frames: u32,
    moves: Batches,
    looks: Looks,
    /// Empty until a camera asks for motion vectors.
    previous_table: Table,
    mesh_table: Table,
    instance_table: Table,
    chunk_table: Table,
}

impl Scene {
    /// An empty scene. Its pages are read and decoded on `threads`, or else on a pool that starts when it is first needed.
    pub fn new(device: &Arc<Device>, threads: Option<Pool>) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            meshes: Vec::new(),
            free_meshes: Vec::new(),
            new_meshes: BTreeMap::new(),
            rounds: Default::default(),
            slot_count: 0,
            free_slots: Vec::new(),
            clusters: ClusterCounts::default(),
            streamer: Streamer::new(device, threads)?,
            classes: Classes::default(),
            frames: 0,
            moves: Batches::default(),
            looks: Looks::default(),
            previous_table: Table::default(),
            mesh_table: Table::default(),
            instance_table: Table::default(),
            chunk_table: Table::default(),
        })
    }

    /// Enters each of the model's meshes in the table.
    pub fn add_model(&mut self, model: &Arc<GpuModel>) -> Result<Vec<MeshIndex>> {
        if self.meshes.len() - self.free_meshes.len() + model.meshes.len() > INSTANCE_MESH as usize {
            return Err(RenderError::Invalid(format!("a scene shows at most {INSTANCE_MESH} distinct meshes")));
        }
        self.streamer.textures.hold(model);
        let add = |mesh: usize| {
            let index = self.free_meshes.pop().unwrap_or(MeshIndex(self.meshes.len() as u32));
            self.meshes.resize(self.meshes.len().max(index.0 as usize + 1), None);
            self.meshes[index.0 as usize] = Some((model.clone(), mesh));
            self.rounds[model.meshes[mesh].rounds as usize] += 1;
            self.classes.add(model.class_bits);
            self.new_meshes.insert(index.0, self.streamer.add_mesh(index.0, model, mesh));
            index
        };
        Ok((0..model.meshes.len()).map(add).collect())
    }

    /// Undoes [`Self::add_model`]. The next batch of updates must leave no instance that shows these meshes.
    pub fn remove_model(&mut self, meshes: &[MeshIndex]) {
        for &index in meshes {
            let Some((model, mesh)) = self.meshes[index.0 as usize].take() else { continue };
            self.streamer.remove_mesh(index.0);
            self.rounds[model.meshes[mesh].rounds as usize] -= 1;
            self.classes.remove(model.class_bits);
            self.free_meshes.push(index);
            if mesh == 0 {
                self.streamer.textures.release(&model);
            }
        }
    }

    fn clusters_of(&self, mesh: MeshIndex) -> ClusterCounts {
        self.meshes[mesh.0 as usize].as_ref().map(|(model, mesh)| model.meshes[*mesh].clusters).unwrap_or_default()
    }

    /// Fails unless `count` more slots can be claimed.
    pub fn check_room(&self, count: usize) -> Result<()> {
        match self.instances() as usize + count <= MAX_SLOTS {
            true => Ok(()),
            false => Err(RenderError::Invalid(format!("a scene has at most {MAX_SLOTS} instances"))),
        }
    }

    /// A slot for an instance of `mesh`. Slots that are claimed together are culled together, so claim them in an order
    /// that follows space.
    pub fn claim_slot(&mut self, mesh: MeshIndex) -> Slot {
        let ClusterCounts { roots, all } = self.clusters_of(mesh);
        self.clusters = ClusterCounts { roots: self.clusters.roots + roots, all: self.clusters.all + all };
        self.free_slots.pop().unwrap_or_else(|| {
            assert!((self.slot_count as usize) < MAX_SLOTS, "`check_room` comes first");
            self.slot_count += 1;
            Slot(self.slot_count - 1)
        })
    }

    /// Gives a slot back. The next batch of updates must clear it or fill it anew.
    pub fn release_slot(&mut self, slot: Slot, mesh: MeshIndex) {
        let ClusterCounts { roots, all } = self.clusters_of(mesh);
        self.clusters = ClusterCounts { roots: self.clusters.roots - roots, all: self.clusters.all - all };
        self.looks.forget(slot, &mut self.streamer.textures);
        self.free_slots.push(slot);
    }

    /// Room for a batch of `count` updates, in memory that the GPU reads. Write all of them, each for another slot.
    pub fn updates(&mut self, count: usize) -> &mut [InstanceUpdate] {
        self.moves.push(&self.device, count)
    }

    /// Gives each slot, once at most, its look. That shows where the slot's update has [`Visibility::has_look`].
    pub fn set_looks(&mut self, looks: &[(Slot, &Look)]) {
        self.looks.set(&self.device, looks, &mut self.streamer.textures)
    }

    /// Instances in use.
    pub fn instances(&self) -> u32 {
        self.slot_count - self.free_slots.len() as u32
    }

    /// The frames that it has been recorded for. It starts again from 1 after `u32::MAX`.
    pub fn frames(&self) -> u32 {
        self.frames
    }

    pub(crate) fn next_frame(&self) -> u32 {
        self.frames.checked_add(1).unwrap_or(1)
    }

    /// Whether any instance waits to be updated.
    pub(crate) fn has_changed(&self) -> bool {
        !self.moves.is_empty()
    }

    /// Of all instances.
    pub(crate) fn clusters(&self) -> ClusterCounts {
        self.clusters
    }

    /// Steps from the deepest BVH's root to its clusters.
    pub(crate) fn rounds(&self) -> u32 {
        self.rounds.iter().rposition(|&meshes| meshes > 0).unwrap_or(0) as u32
    }

    /// Whether any cluster can have this `CLASS_` bit.
    pub(crate) fn has_class(&self, bit: u32) -> bool {
        self.classes.has(bit) || self.looks.classes.has(bit)
    }

    /// The tables, as shaders find them.
    pub(crate) fn tables(&self) -> UpdatePass {
        UpdatePass {
            instances: self.instance_table.pointer(),
            looks: self.looks.table.pointer(),
            previous: self.previous_table.pointer(),
            frame: self.frames,
            chunks: self.chunk_table.pointer(),
            meshes: self.mesh_table.pointer(),
            chunk_count: self.slot_count.div_ceil(CHUNK_SIZE),
            ..self.streamer.tables()
        }
    }

    /// Records everything that changed since the last frame, and with `motion` keeps where instances were. A barrier must come before and after.
    pub(crate) fn upload(&mut self, commands: &mut Commands, pipelines: &Pipelines, motion: bool) -> Result<()> {
        let chunks = self.tables().chunk_count;
        let slots = (chunks * CHUNK_SIZE) as usize;
        self.frames = self.next_frame();
        if motion || self.previous_table.0.is_some() {
            self.previous_table.reserve::<Previous>(&self.device, commands, "instances' last places", slots)?;
        }
        self.looks.reserve(&self.device, commands, slots)?;
        self.mesh_table.reserve::<Mesh>(&self.device, commands, "the mesh table", self.meshes.len())?;
        self.instance_table.reserve::<Instance>(&self.device, commands, "the instance table", slots)?;
        self.chunk_table.reserve::<Chunk>(&self.device, commands, "instance bounds", chunks as usize)?;

        while let Some((index, first_page)) = self.new_meshes.pop_first() {
            if let (Some((model, mesh)), Some(table)) = (&self.meshes[index as usize], &self.mesh_table.0) {
                model.upload(commands);
                commands.update(
                    table,
                    u64::from(index) * size_of::<Mesh>() as u64,
                    &[Mesh { first_page, ..model.meshes[*mesh].mesh }],
                );
            }
        }

        self.streamer.upload(commands, pipelines)?;
        let tables = self.tables();
        self.looks.upload(&self.device, commands, &pipelines.restyle, tables)?;
        if self.moves.scatter(&self.device, commands, &pipelines.scatter, tables)? {
            commands.dispatch(&pipelines.refit, &tables, rows(chunks, 1));
        }
        Ok(())
    }
}
