//! Finds the changes to a world that its components cannot report themselves.

use std::marker::PhantomData;
use std::sync::Arc;

use hecs::{Entity, Or, World};

use crate::tracked::{BLOCK_IDS, Block, Change};
use crate::{Mesh, Placement, Showing, Tracked, Transform, Watched};

/// Entities that the rolling check looks at in a frame.
const AUDIT_ENTITIES: usize = 128;

/// Marks an entity whose `Tracked<T>` is known. New and lost components then stand out by archetype, at no cost per entity.
struct Seen<T>(PhantomData<T>);

/// The changes to one world, by entity id.
#[derive(Default)]
pub(crate) struct Watch {
    pub blocks: Vec<Arc<Block>>,
    /// The entity that last had each id.
    pub entities: Vec<Entity>,
    scratch: Vec<Entity>,
    /// The archetype and the row at which the rolling check goes on.
    audit: (usize, usize),
}

impl Watch {
    pub fn block(&self, id: u32) -> &Arc<Block> {
        &self.blocks[(id / BLOCK_IDS) as usize]
    }

    /// Makes room for `id`.
    pub fn reach(&mut self, id: u32) {
        while self.entities.len() <= id as usize {
            self.blocks.push(Arc::new(Block::new()));
            self.entities.resize(self.entities.len() + BLOCK_IDS as usize, Entity::DANGLING);
        }
    }

    fn rebuilt(&mut self, entity: Entity) {
        self.reach(entity.id());
        self.entities[entity.id() as usize] = entity;
        self.block(entity.id()).mark(Change::Rebuilt, entity.id());
    }

    /// Marks every entity that gained or lost a tracked component.
    pub fn scan(&mut self, world: &mut World) {
        puffin::profile_function!();
        // A mark moves its entity to another archetype, so the usual pair gets both of its marks in one move.
        let fresh =
            world.query_mut::<Entity>().with::<(&Transform, &Mesh)>().without::<Or<&Seen<Placement>, &Seen<Showing>>>();
        self.scratch.extend(fresh);
        self.change_found(|entity| {
            world.insert(entity, (Seen::<Placement>(PhantomData), Seen::<Showing>(PhantomData))).is_ok()
        });
        self.scan_for::<Placement>(world);
        self.scan_for::<Showing>(world);
        self.scan_for::<Entity>(world);
        self.audit(world);
    }

    fn scan_for<T: Watched>(&mut self, world: &mut World) {
        self.scratch.extend(world.query_mut::<Entity>().with::<&Tracked<T>>().without::<&Seen<T>>());
        self.change_found(|entity| world.insert_one(entity, Seen::<T>(PhantomData)).is_ok());
        self.scratch.extend(world.query_mut::<Entity>().with::<&Seen<T>>().without::<&Tracked<T>>());
        self.change_found(|entity| world.remove_one::<Seen<T>>(entity).is_ok());
    }

    /// Goes through `scratch` from the back, so that hecs has no row to move into the gap.
    fn change_found(&mut self, mut change: impl FnMut(Entity) -> bool) {
        while let Some(entity) = self.scratch.pop() {
            self.rebuilt(entity);
            let done = change(entity);
            debug_assert!(done, "a query has just found the entity");
        }
    }

    /// Checks that the next few entities still hold the components that were linked to them.
    fn audit(&mut self, world: &World) {
        let (count, mut budget) = (world.archetypes().len(), AUDIT_ENTITIES);
        for (index, archetype) in
            world.archetypes().enumerate().skip(self.audit.0).chain(world.archetypes().enumerate()).take(count)
        {
            let start = if index == self.audit.0 { self.audit.1.min(archetype.len() as usize) } else { 0 };
            let rows = start..(start + budget).min(archetype.len() as usize);
            self.audit_rows::<Placement>(world, archetype, rows.clone());
            self.audit_rows::<Showing>(world, archetype, rows.clone());
            self.audit_rows::<Entity>(world, archetype, rows.clone());
            budget -= rows.len();
            self.audit = if rows.end < archetype.len() as usize { (index, rows.end) } else { ((index + 1) % count, 0) };
            if budget == 0 {
                break;
            }
        }
    }

    fn audit_rows<T: Watched>(&mut self, world: &World, archetype: &hecs::Archetype, rows: std::ops::Range<usize>) {
        let Some(column) = archetype.get::<&Tracked<T>>() else { return };
        for (component, &id) in column[rows.clone()].iter().zip(&archetype.ids()[rows]) {
            self.reach(id);
            if !component.is_linked(self.block(id), id)
                && self.block(id).mark(Change::Rebuilt, id)
                && !world.contains(self.entities[id as usize])
            {
                // It came whole from another world, marks and all.
                self.entities[id as usize] =
                    world.iter().map(|found| found.entity()).find(|found| found.id() == id).unwrap_or(Entity::DANGLING);
            }
        }
    }

    /// The entities with a mesh. If that is not the number that the system shows, some came or went whole.
    pub fn count_meshes(world: &World) -> u32 {
        world.archetypes().filter(|archetype| archetype.has::<Tracked<Showing>>()).map(hecs::Archetype::len).sum()
    }

    /// Marks every entity that is or was tracked.
    pub fn mark_all(&mut self, world: &mut World) {
        for id in 0..self.entities.len() as u32 {
            self.block(id).mark(Change::Rebuilt, id);
        }
        world.query_mut::<Entity>().with::<&Tracked<Showing>>().into_iter().for_each(|entity| self.rebuilt(entity));
    }
}
