//! The render system: turns the entities that changed into updates of the GPU's instance table.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use clastic_render::{GpuModel, InstanceUpdate, MeshIndex, RenderError, Scene, Slot, Visibility};
use hecs::{Entity, PreparedQuery, World};
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::components::{Placing, world_from_local};
use crate::morton::z_order;
use crate::tracked::{self, Bits, Change};
use crate::watch::Watch;
use crate::{Mesh, Parent, Transform};

const NONE: u32 = u32::MAX;
/// With fewer moved entities than this, waking other threads costs more than it saves.
const PARALLEL_ENTITIES: u32 = 2048;

/// What the system knows of an entity id.
#[derive(Clone, Copy)]
struct Record {
    /// Indexes `models`, or is `NONE`.
    model: u32,
    /// That of its model's first part; the others follow through `next_slots`.
    slot: u32,
    parent: u32,
    visibility: Visibility,
    has_children: bool,
}

const EMPTY: Record = Record {
    model: NONE,
    slot: NONE,
    parent: NONE,
    visibility: Visibility { layers: 0, casts_shadow: false, has_look: false },
    has_children: false,
};

struct ModelUse {
    model: Arc<GpuModel>,
    meshes: Vec<MeshIndex>,
    entities: u32,
}

/// The entities of one block that moved, and the instances that they have.
struct Moved {
    block: usize,
    bits: Bits,
    instances: usize,
}

#[derive(Default)]
pub(crate) struct InstanceSystem {
    watch: Watch,
    records: Vec<Record>,
    /// By id: the entity that its slots show, and the scene's count of frames when they began to.
    tenants: Vec<(Entity, u32)>,
    next_slots: Vec<u32>,
    /// By slot, the id that last had it.
    slot_ids: Vec<u32>,
    models: Vec<Option<ModelUse>>,
    free_models: Vec<u32>,
    /// By the model's address.
    model_indices: HashMap<usize, u32>,
    /// The ids of each parent and child.
    family: BTreeSet<(u32, u32)>,
    /// Records with a model.
    shown: u32,
    moved: Vec<Moved>,
    stack: Vec<u32>,
    placing: PreparedQuery<Placing<'static>>,
}

impl InstanceSystem {
    /// `threads` is asked for only when there is enough work to share.
    pub fn update<'a>(
        &mut self,
        world: &mut World,
        scene: &mut Scene,
        threads: impl FnOnce() -> Option<&'a ThreadPool>,
    ) -> Result<(), RenderError> {
        puffin::profile_function!();
        self.watch.scan(world);
        self.rebuild(world, scene)?;
        if self.shown != Watch::count_meshes(world) {
            self.watch.mark_all(world);
            self.rebuild(world, scene)?;
        }
        self.move_descendants();
        self.write_moved(world, scene, threads);
        Ok(())
    }

    /// The entity that an instance slot shows, with the part of its model.
    pub fn owners(&self) -> impl Iterator<Item = (Slot, Entity, usize)> {
        let shown = self.records.iter().zip(&self.watch.entities).filter(|(record, _)| record.model != NONE);
        shown.flat_map(|(record, &entity)| {
            slots(record, &self.next_slots).enumerate().map(move |(part, slot)| (slot, entity, part))
        })
    }

    /// The entity and the part that `slot` showed in the scene's frame number `frame`, if it still shows them.
    pub fn owner(&self, slot: Slot, frame: u32) -> Option<(Entity, usize)> {
        let id = *self.slot_ids.get(slot.0 as usize)? as usize;
        let part = slots(&self.records[id], &self.next_slots).position(|own| own == slot)?;
        Some(self.tenants[id]).filter(|&(_, since)| since < frame).map(|(entity, _)| (entity, part))
    }

    /// Brings the record of every entity whose components came or went up to date.
    fn rebuild(&mut self, world: &mut World, scene: &mut Scene) -> Result<(), RenderError> {
        if !self.watch.blocks.iter().any(|block| block.has(Change::Rebuilt)) {
            return Ok(());
        }
        puffin::profile_function!();
        let (mut released, mut arrivals, mut idle_models) = (Vec::new(), Vec::new(), Vec::new());
        let mut looks = BTreeMap::new();
        let mut view = world.view_mut::<(Option<&mut Transform>, Option<&mut Mesh>, Option<&mut Parent>)>();
        // Linking a component that came from another entity reports that one, which may lie in an earlier block.
        while let Some(block) = self.watch.blocks.iter().position(|block| block.has(Change::Rebuilt)) {
            let flags = self.watch.blocks[block].clone();
            for id in tracked::ids(block, &flags.take(Change::Rebuilt)) {
                let (transform, mut mesh, mut parent) =
                    view.get_mut(self.watch.entities[id as usize]).unwrap_or_default();
                transform.into_iter().for_each(|transform| transform.link(&flags, id));
                mesh.iter_mut().for_each(|mesh| mesh.link(&flags, id));
                parent.iter_mut().for_each(|parent| parent.link(&flags, id));
                flags.mark(Change::Moved, id);
                self.set_parent(id, parent.map_or(NONE, |parent| parent.id()));

                let entity = self.watch.entities[id as usize];
                if self.tenants[id as usize].0 != entity {
                    self.tenants[id as usize] = (entity, scene.frames());
                }
                let record = &mut self.records[id as usize];
                let mesh = mesh.as_deref();
                let (look, had_look) = (mesh.and_then(|mesh| mesh.look()), record.visibility.has_look);
                let has_look = look.is_some();
                if has_look || had_look {
                    looks.insert(id, look.unwrap_or_default());
                }
                record.visibility = mesh.map_or(EMPTY.visibility, |mesh| Visibility {
                    has_look,
                    layers: mesh.layers,
                    casts_shadow: mesh.casts_shadow,
                });
                let old = self.models.get_mut(record.model as usize).and_then(Option::as_mut);
                if old.as_ref().map(|old| Arc::as_ptr(&old.model)) == mesh.map(|mesh| Arc::as_ptr(&mesh.model)) {
                    continue;
                }
                if let Some(old) = old {
                    released.extend(
                        slots(record, &self.next_slots)
                            .zip(old.model.parts())
                            .map(|(slot, part)| (slot, old.meshes[part.mesh])),
                    );
                    old.entities -= 1;
                    idle_models.extend((old.entities == 0).then_some(record.model));
                    (record.model, record.slot, self.shown) = (NONE, NONE, self.shown - 1);
                }
                arrivals.extend(mesh.map(|_| id));
            }
        }

        // Highest first, so that they are claimed again in ascending order.
        released.sort_unstable_by_key(|&(slot, _)| std::cmp::Reverse(slot));
        released.iter().for_each(|&(slot, mesh)| scene.release_slot(slot, mesh));
        if !released.is_empty() {
            scene
                .updates(released.len())
                .iter_mut()
                .zip(released)
                .for_each(|(update, (slot, _))| *update = slot.clear());
        }
        let admitted = self.admit(arrivals, world, scene);
        let slots_of = |id: u32| slots(&self.records[id as usize], &self.next_slots);
        let looks: Vec<_> = looks.iter().flat_map(|(&id, look)| slots_of(id).map(move |slot| (slot, look))).collect();
        scene.set_looks(&looks);
        for index in idle_models {
            if let Some(idle) = self.models[index as usize].take_if(|model| model.entities == 0) {
                scene.remove_model(&idle.meshes);
                self.model_indices.remove(&Arc::as_ptr(&idle.model).addr());
                self.free_models.push(index);
            }
        }
        admitted
    }

    fn set_parent(&mut self, id: u32, parent: u32) {
        self.watch.reach(if parent == NONE { id } else { parent });
        self.records.resize(self.watch.entities.len(), EMPTY);
        self.tenants.resize(self.records.len(), (Entity::DANGLING, 0));
        let old = std::mem::replace(&mut self.records[id as usize].parent, parent);
        if old != parent {
            self.family.remove(&(old, id));
            self.family.extend((parent != NONE).then_some((parent, id)));
            for parent in [old, parent].into_iter().filter(|&parent| parent != NONE) {
                self.records[parent as usize].has_children = children(&self.family, parent).next().is_some();
            }
        }
    }

    /// Gives slots to entities that now show another model. Neighbours in space get neighbouring slots, because the GPU
    /// culls slots in runs.
    fn admit(&mut self, mut ids: Vec<u32>, world: &mut World, scene: &mut Scene) -> Result<(), RenderError> {
        ids.sort_unstable();
        ids.dedup();
        // All that needs the world is read in the order of ids, which is the order in memory.
        let (placing, meshes) = (world.view::<Placing>(), world.view::<&Mesh>());
        let (mut arrivals, mut places, mut instances) =
            (Vec::with_capacity(ids.len()), Vec::with_capacity(ids.len()), 0);
        for id in ids {
            let entity = self.watch.entities[id as usize];
            let Some(mesh) = meshes.get(entity) else { continue };
            instances += mesh.model.parts().len();
            scene.check_room(instances)?;
            let known = self.model_indices.get(&Arc::as_ptr(&mesh.model).addr()).copied();
            arrivals.push((id, known.map_or_else(|| self.add_model(&mesh.model, scene), Ok)?));
            places.push(
                world_from_local(placing.get(entity).unwrap_or_default(), |other| placing.get(other)).0.translation,
            );
        }

        for (id, index) in z_order(&places, &arrivals) {
            let (record, Some(model)) = (&mut self.records[id as usize], &mut self.models[index as usize]) else {
                continue;
            };
            for part in model.model.parts().iter().rev() {
                let Slot(slot) = scene.claim_slot(model.meshes[part.mesh]);
                self.next_slots.resize(self.next_slots.len().max(slot as usize + 1), NONE);
                self.next_slots[slot as usize] = std::mem::replace(&mut record.slot, slot);
                self.slot_ids.resize(self.next_slots.len(), NONE);
                self.slot_ids[slot as usize] = id;
            }
            self.tenants[id as usize].1 = scene.frames();
            (record.model, model.entities, self.shown) = (index, model.entities + 1, self.shown + 1);
        }
        Ok(())
    }

    fn add_model(&mut self, model: &Arc<GpuModel>, scene: &mut Scene) -> Result<u32, RenderError> {
        let entry = Some(ModelUse { model: model.clone(), meshes: scene.add_model(model)?, entities: 0 });
        let index = self.free_models.pop().unwrap_or(self.models.len() as u32);
        self.models.resize_with(self.models.len().max(index as usize + 1), || None);
        self.models[index as usize] = entry;
        self.model_indices.insert(Arc::as_ptr(model).addr(), index);
        Ok(index)
    }

    fn move_descendants(&mut self) {
        if self.family.is_empty() {
            return;
        }
        for (index, block) in self.watch.blocks.iter().enumerate().filter(|(_, block)| block.has(Change::Moved)) {
            self.stack.extend(
                tracked::ids(index, &block.peek(Change::Moved)).filter(|&id| self.records[id as usize].has_children),
            );
        }
        while let Some(parent) = self.stack.pop() {
            let news =
                children(&self.family, parent).filter(|&child| self.watch.block(child).mark(Change::Moved, child));
            self.stack.extend(news.filter(|&child| self.records[child as usize].has_children));
        }
    }

    /// Writes the instances of every entity that moved, straight into memory that the GPU reads.
    fn write_moved<'a>(
        &mut self,
        world: &mut World,
        scene: &mut Scene,
        threads: impl FnOnce() -> Option<&'a ThreadPool>,
    ) {
        let changed = self.watch.blocks.iter().enumerate().filter(|(_, block)| block.has(Change::Moved));
        self.moved.clear();
        self.moved.extend(changed.map(|(block, flags)| Moved { block, bits: flags.take(Change::Moved), instances: 0 }));
        if self.moved.is_empty() {
            return;
        }
        puffin::profile_function!();
        let Self { records, models, next_slots, watch, moved, .. } = self;
        let view = self.placing.view_mut(world);
        let shown = |id: u32| Some((&records[id as usize], models.get(records[id as usize].model as usize)?.as_ref()?));
        let count = |moved: &mut Moved| {
            moved.instances =
                tracked::ids(moved.block, &moved.bits).filter_map(shown).map(|(_, used)| used.model.parts().len()).sum()
        };
        let write = |moved: &Moved, updates: &mut [InstanceUpdate]| {
            let mut updates = updates.iter_mut();
            for id in tracked::ids(moved.block, &moved.bits) {
                let Some((record, used)) = shown(id) else { continue };
                let (placed, visible) =
                    world_from_local(view.get(watch.entities[id as usize]).unwrap_or_default(), |other| {
                        view.get(other)
                    });
                let visibility = if visible { record.visibility } else { Visibility::default() };
                for ((part, slot), update) in used.model.parts().iter().zip(slots(record, next_slots)).zip(&mut updates)
                {
                    *update = slot.update(used.meshes[part.mesh], &(placed * part.model_from_grid), visibility);
                }
            }
        };

        let entities: u32 = moved.iter().flat_map(|moved| moved.bits).map(u64::count_ones).sum();
        let threads = (entities >= PARALLEL_ENTITIES).then(threads).flatten();
        let mut run = || {
            match threads {
                Some(_) => moved.par_iter_mut().for_each(count),
                None => moved.iter_mut().for_each(count),
            }
            match moved.iter().map(|moved| moved.instances).sum() {
                0 => {}
                total => share(moved, scene.updates(total), threads.is_some(), &write),
            }
        };
        match threads {
            Some(threads) => threads.install(run),
            None => run(),
        }
    }
}

/// Gives each block its own run of `updates`.
fn share(
    moved: &[Moved],
    updates: &mut [InstanceUpdate],
    parallel: bool,
    write: &(impl Fn(&Moved, &mut [InstanceUpdate]) + Sync),
) {
    if let [only] = moved {
        return write(only, updates);
    }
    let (low, high) = moved.split_at(moved.len() / 2);
    let (first, second) = updates.split_at_mut(low.iter().map(|moved| moved.instances).sum());
    let (mut low, mut high) = (|| share(low, first, parallel, write), || share(high, second, parallel, write));
    if parallel {
        rayon::join(low, high)
    } else {
        (low(), high())
    };
}

fn slots(record: &Record, next_slots: &[u32]) -> impl Iterator<Item = Slot> {
    let first = Some(record.slot).filter(|&slot| slot != NONE);
    std::iter::successors(first, |&slot| Some(next_slots[slot as usize]).filter(|&next| next != NONE)).map(Slot)
}

fn children(family: &BTreeSet<(u32, u32)>, parent: u32) -> impl Iterator<Item = u32> {
    family.range((parent, 0)..=(parent, u32::MAX)).map(|&(_, child)| child)
}
