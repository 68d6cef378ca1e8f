//! The content system: keeps a world in step with a library of mods.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clastic_mods::{AssetId, Batch, Instance, Library, Live, Problem, SceneLight, SceneSun, Show};
use clastic_render::{Cone, GpuModel, Light, Sun};
use hecs::{Entity, World};

use crate::stand_in::StandIns;
use crate::{Engine, Mesh, Placement, Transform};

/// The instances that one update adds, removes or changes. A larger change takes several frames.
const INSTANCES_PER_UPDATE: usize = 4096;

type Snapshot = clastic_mods::Snapshot<Arc<GpuModel>>;

/// The entities of one batch.
struct Group {
    batch: Batch,
    /// For the first of its copies; the rest are still to be spawned.
    entities: Vec<Entity>,
}

/// Live mods for a world. Scanning, baking and laying out happen in the background, and [`Self::update`] never waits.
///
/// Each placed copy is an entity with a [`Mesh`], a [`Transform`] and its [`AssetId`]. You may move or despawn those; they
/// are made again only when their scene places them differently. When a model changes, every entity that shows it gets
/// the new version, your own included.
///
/// ```no_run
/// # use clastic::{Content, mods::{Library, Show}};
/// # let mut runner = clastic::Runner::headless(&Default::default(), Default::default())?;
/// # let mut world = clastic::hecs::World::new();
/// let mut content = Content::watch(&runner.engine, Library::new("mods"), Show::World)?;
/// loop {
///     content.update(&mut world);
///     runner.frame(&mut world)?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Content {
    /// `None` until the first scan has ended.
    latest: Option<Arc<Snapshot>>,
    /// The one that the world is being brought to.
    applied: Arc<Snapshot>,
    /// By the model and the address of the batch's copies.
    groups: HashMap<(AssetId, usize), Group>,
    /// The groups with copies still to spawn, last first.
    unfinished: Vec<(AssetId, usize)>,
    /// Entities to despawn.
    unwanted: Vec<Vec<Entity>>,
    /// Entities that show an old version of this model.
    outdated: Vec<(AssetId, Vec<Entity>)>,
    stand_ins: StandIns,
    lights: Vec<Entity>,
    /// The sun that a scene has changed, with what it was before, if the world had one.
    changed_sun: Option<(Entity, Option<Sun>)>,
    live: Live<Arc<GpuModel>>,
}

impl Content {
    /// Starts loading `show` from `library`, and follows every later change to its files.
    pub fn watch(engine: &Engine, library: Library, show: Show) -> Result<Self, Problem> {
        Self::start(engine, library, show, true)
    }

    /// Starts loading `show` from `library` as its files are now.
    pub fn once(engine: &Engine, library: Library, show: Show) -> Result<Self, Problem> {
        Self::start(engine, library, show, false)
    }

    fn start(engine: &Engine, library: Library, show: Show, watch: bool) -> Result<Self, Problem> {
        let (device, stand_ins) = (engine.device().clone(), StandIns::new(engine));
        let prepare = move |id: &AssetId, model: &_| {
            let model = GpuModel::new(&device, model).map_err(|error| error.to_string())?;
            Ok(Arc::new(model.named(id.as_str())))
        };
        Ok(Self {
            latest: None,
            applied: Arc::default(),
            groups: HashMap::new(),
            unfinished: Vec::new(),
            unwanted: Vec::new(),
            outdated: Vec::new(),
            stand_ins,
            lights: Vec::new(),
            changed_sun: None,
            live: Live::start(library, show, engine.baker().loader(), watch, prepare)?,
        })
    }

    /// The mods, the models, the start, what is baking and what is wrong, as last heard.
    pub fn snapshot(&self) -> &Snapshot {
        self.latest.as_ref().unwrap_or(&self.applied)
    }

    /// A loaded model, for entities of your own.
    pub fn model(&self, id: &AssetId) -> Option<&Arc<GpuModel>> {
        self.applied.models.get(id).map(|asset| &asset.prepared)
    }

    /// Whether nothing is loading, and the world holds all that has loaded.
    pub fn is_settled(&self) -> bool {
        self.latest.as_ref().is_some_and(|latest| latest.pending.is_empty() && Arc::ptr_eq(latest, &self.applied))
            && self.unfinished.is_empty()
            && self.unwanted.is_empty()
            && self.outdated.is_empty()
    }

    /// Call this once a frame, before the render system. Returns whether [`Self::snapshot`] has changed.
    pub fn update(&mut self, world: &mut World) -> bool {
        puffin::profile_function!();
        self.latest = self.live.poll(Duration::ZERO).or(self.latest.take());
        self.apply(world, INSTANCES_PER_UPDATE, Duration::ZERO)
    }

    /// Blocks until everything has loaded or failed, and then puts all of it in the world at once. If that takes longer
    /// than `timeout`, it leaves the world alone and returns `false`.
    pub fn wait(&mut self, world: &mut World, timeout: Duration) -> bool {
        let start = Instant::now();
        self.latest = self.live.poll(Duration::ZERO).or(self.latest.take());
        while self.latest.as_ref().is_none_or(|latest| !latest.pending.is_empty()) {
            let Some(snapshot) = self.live.poll(timeout.saturating_sub(start.elapsed())) else { return false };
            self.latest = Some(snapshot);
        }
        self.apply(world, usize::MAX, timeout);
        true
    }

    fn apply(&mut self, world: &mut World, budget: usize, patience: Duration) -> bool {
        let news = self.latest.clone().filter(|latest| !Arc::ptr_eq(latest, &self.applied));
        if let Some(latest) = &news {
            let old = std::mem::replace(&mut self.applied, latest.clone());
            self.find_outdated(world, &old);
            self.regroup();
            if old.lights != latest.lights {
                self.lights.drain(..).for_each(|entity| drop(world.despawn(entity)));
                self.lights.extend(world.spawn_batch(latest.lights.iter().map(light)));
            }
            if old.sun != latest.sun {
                self.set_sun(world, latest.sun);
            }
        }
        // Removing comes first, so that the world never holds more than it may.
        let budget = self.despawn(world, budget);
        let budget = self.replace_models(world, budget);
        self.spawn(world, budget);
        self.stand_ins.show(world, &self.applied.stand_ins, patience);
        news.is_some()
    }

    fn find_outdated(&mut self, world: &mut World, old: &Snapshot) {
        let is_replaced =
            |(id, asset): &(&AssetId, _)| self.applied.models.get(id).is_some_and(|new| !Arc::ptr_eq(new, *asset));
        let replaced = old.models.iter().filter(is_replaced);
        let mut found: Vec<_> = replaced.map(|(id, asset)| (Arc::as_ptr(&asset.prepared), id, Vec::new())).collect();
        if found.is_empty() {
            return;
        }
        found.sort_unstable_by_key(|&(address, ..)| address);
        for (entity, mesh) in world.query_mut::<(Entity, &Mesh)>() {
            if let Ok(index) = found.binary_search_by_key(&Arc::as_ptr(&mesh.model), |&(address, ..)| address) {
                found[index].2.push(entity);
            }
        }
        self.outdated.extend(found.into_iter().map(|(_, id, entities)| (id.clone(), entities)));
    }

    fn regroup(&mut self) {
        let mut earlier = std::mem::replace(&mut self.groups, HashMap::with_capacity(self.applied.batches.len()));
        self.unfinished.clear();
        for batch in self.applied.batches.iter().rev() {
            let key = (batch.asset.clone(), Arc::as_ptr(&batch.copies).addr());
            let group = earlier.remove(&key).unwrap_or_else(|| Group { batch: batch.clone(), entities: Vec::new() });
            self.unfinished.extend((group.entities.len() < batch.copies.len()).then(|| key.clone()));
            self.groups.insert(key, group);
        }
        self.unwanted.extend(earlier.into_values().map(|group| group.entities));
    }

    /// Returns what is left of `budget`.
    fn despawn(&mut self, world: &mut World, mut budget: usize) -> usize {
        while let Some(entities) = self.unwanted.last_mut().filter(|_| budget > 0) {
            let Some(entity) = entities.pop() else {
                self.unwanted.pop();
                continue;
            };
            budget =
                budget.saturating_sub(world.query_one_mut::<&Mesh>(entity).map_or(1, |mesh| mesh.model.parts().len()));
            // The host may have been first.
            let _ = world.despawn(entity);
        }
        budget
    }

    /// Returns what is left of `budget`.
    fn replace_models(&mut self, world: &mut World, mut budget: usize) -> usize {
        while let Some((id, entities)) = self.outdated.last_mut().filter(|_| budget > 0) {
            let Some((asset, entity)) = self.applied.models.get(id).zip(entities.pop()) else {
                self.outdated.pop();
                continue;
            };
            budget = budget.saturating_sub(asset.prepared.parts().len());
            if let Ok(mesh) = world.query_one_mut::<&mut Mesh>(entity) {
                mesh.model = asset.prepared.clone();
            }
        }
        budget
    }

    fn spawn(&mut self, world: &mut World, mut budget: usize) {
        while let Some(group) = self.unfinished.last().filter(|_| budget > 0).and_then(|key| self.groups.get_mut(key)) {
            let Group { batch: Batch { asset, copies }, entities } = group;
            let model = &self.applied.models[asset].prepared;
            let (rest, parts) = (&copies[entities.len()..], model.parts().len().max(1));
            let count = rest.len().min(budget.div_ceil(parts));
            entities.extend(world.spawn_batch(rest[..count].iter().map(|copy| components(model, copy, asset))));
            budget = budget.saturating_sub(count * parts);
            self.unfinished.pop_if(|_| count == rest.len());
        }
    }

    fn set_sun(&mut self, world: &mut World, wanted: Option<SceneSun>) {
        match self.changed_sun.take() {
            Some((entity, Some(own))) => drop(world.insert_one(entity, own)),
            Some((entity, None)) => drop(world.despawn(entity)),
            None => {}
        }
        let Some(wanted) = wanted else { return };
        let own = world.query_mut::<(Entity, &Sun)>().into_iter().next().map(|(entity, sun)| (entity, *sun));
        let (entity, sun) = own.unwrap_or_else(|| (world.spawn(()), Sun::default()));
        let sun = Sun {
            direction: wanted.direction.unwrap_or(sun.direction),
            color: wanted.color.map_or(sun.color, |color| color * sun.color.max_element()) * wanted.brightness,
            sky: wanted.sky.unwrap_or(sun.sky),
            shadow_distance: wanted.shadow_distance.unwrap_or(sun.shadow_distance),
            ..sun
        };
        self.changed_sun = world.insert_one(entity, sun).ok().map(|()| (entity, own.map(|(_, sun)| sun)));
    }
}

fn light(
    &SceneLight { position, target, color, range, cone_degrees, casts_shadow }: &SceneLight,
) -> (Light, Transform) {
    let cone = cone_degrees.map(|[inner_degrees, outer_degrees]| Cone { inner_degrees, outer_degrees });
    (Light { color, range, cone, casts_shadow }, Transform::looking_at(position, target))
}

fn components(model: &Arc<GpuModel>, copy: &Instance, asset: &AssetId) -> (Mesh, Transform, AssetId) {
    let Instance { translation, rotation, scale, tint, casts_shadow } = *copy;
    let mut mesh = Mesh::new(model);
    (mesh.tint, mesh.casts_shadow) = (tint.extend(1.0), casts_shadow);
    (mesh, Placement { translation, rotation, scale, visible: true }.into(), asset.clone())
}
