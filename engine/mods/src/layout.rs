//! Turns the selected scenes and the models that have loaded into copies in the world. Work is kept from one call to the
//! next, and so are the `Arc`s of lists that did not change.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use glam::DVec3;

use crate::catalog::SceneFile;
use crate::gallery::{Gallery, exhibit};
use crate::ground::Ground;
use crate::scatter::Site;
use crate::scene::{Copies, Footing, Scene};
use crate::selection::Selection;
use crate::{Asset, AssetId, Batch, Instance, Problem, Snapshot, StandIn, limits};

/// A model that is placed thousands of times needs only a few stand-ins.
const STAND_INS_PER_BATCH: usize = 8;

/// A scene's copies of one model.
struct Planned<'a> {
    file: &'a SceneFile,
    footing: Footing,
    asset: &'a AssetId,
    copies: Arc<[Instance]>,
}

/// A scene's list, and what became of it on a site. Holding both keeps the first one's address unique.
type Derived = (Arc<[Instance]>, Site, Arc<[Instance]>);

/// A model with its copies.
type Copied<T> = (Arc<Asset<T>>, Arc<[Instance]>);

pub(crate) struct Layout<T> {
    scenes: HashMap<AssetId, (Arc<Scene>, Copies)>,
    ground: Ground,
    ground_batches: Vec<Copied<T>>,
    /// Copies that have been put on the ground, by the address of the scene's own list.
    grounded: HashMap<usize, Derived>,
    gallery: Gallery,
    exhibits: HashMap<AssetId, Arc<[Instance]>>,
}

impl<T> Default for Layout<T> {
    fn default() -> Self {
        Self {
            scenes: HashMap::new(),
            ground: Ground::default(),
            ground_batches: Vec::new(),
            grounded: HashMap::new(),
            gallery: Gallery::default(),
            exhibits: HashMap::new(),
        }
    }
}

/// `old` if it is equal to `new`.
fn reuse(old: Option<&Arc<[Instance]>>, new: Arc<[Instance]>) -> Arc<[Instance]> {
    old.filter(|&old| *old == new).cloned().unwrap_or(new)
}

impl<T> Layout<T> {
    /// Fills in what `snapshot` places, given its models. `failed` are the models that are broken.
    pub fn fill(&mut self, snapshot: &mut Snapshot<T>, selection: &Selection, failed: &BTreeSet<AssetId>) {
        puffin::profile_function!();
        let mut planned = self.plan(selection);
        let is_coming = |plan: &Planned| !snapshot.models.contains_key(plan.asset) && !failed.contains(plan.asset);
        let ground_is_coming = planned.iter().any(|plan| plan.footing == Footing::IsGround && is_coming(plan));
        self.put_on_ground(&mut planned, snapshot);
        planned.retain(|plan| !plan.copies.is_empty());
        let height = |point| self.ground.surface(point).0;
        for (_, file) in &selection.scenes {
            let scene = &file.content.scene;
            snapshot.start = scene.camera.as_ref().map(|camera| camera.start(height)).or(snapshot.start);
            snapshot.sun = scene.sun.as_ref().map(|sun| sun.settings()).or(snapshot.sun);
            snapshot.lights.extend(scene.light.iter().map(|light| light.placed(height)));
        }

        let start = snapshot.start.unwrap_or_default();
        let stand_in = |asset: &AssetId, point: DVec3| {
            // Large enough to see from the start.
            let radius = (point.distance(start.eye) / 60.0).max(0.4);
            StandIn { position: point + DVec3::Y * 1.5 * radius, radius: radius as f32, failed: failed.contains(asset) }
        };
        let mut room = Room::default();
        for Planned { file, footing, asset, copies } in planned {
            match snapshot.models.get(asset) {
                None => {
                    let some = copies.iter().step_by(copies.len().div_ceil(STAND_INS_PER_BATCH).max(1));
                    snapshot.stand_ins.extend(some.map(|copy| stand_in(asset, copy.translation)));
                }
                // They would hang in the air, and then jump.
                Some(_)
                    if matches!(footing, Footing::OnGround(_))
                        && ground_is_coming
                        && self.ground_batches.is_empty() => {}
                Some(model) => match room.take(asset, model, copies.len()) {
                    Ok(()) => snapshot.batches.push(Batch { asset: asset.clone(), copies }),
                    Err(problem) => snapshot.problems.push(file.blame(problem)),
                },
            }
        }

        let earlier = std::mem::take(&mut self.exhibits);
        for (asset, point) in self.gallery.arrange(&selection.gallery, &start) {
            let point = point.with_y(height(point));
            let Some(model) = snapshot.models.get(&asset) else {
                snapshot.stand_ins.push(stand_in(&asset, point));
                continue;
            };
            if let Err(problem) = room.take(&asset, model, 1) {
                snapshot.problems.push(problem.in_mod(asset.mod_id()));
                continue;
            }
            let copies = reuse(earlier.get(&asset), [exhibit(model.bounds, point, &start)].into());
            self.exhibits.insert(asset.clone(), copies.clone());
            snapshot.batches.push(Batch { asset, copies });
        }
    }

    fn plan<'a>(&mut self, selection: &'a Selection) -> Vec<Planned<'a>> {
        let (mut earlier, mut planned) = (std::mem::take(&mut self.scenes), Vec::new());
        for (id, file) in &selection.scenes {
            let scene = &file.content.scene;
            let lists = match earlier.remove(id) {
                Some((old, lists)) if Arc::ptr_eq(&old, scene) => lists,
                old => {
                    let old = old.map(|(_, lists)| lists).unwrap_or_default();
                    scene.copies().into_iter().map(|(key, list)| (key.clone(), reuse(old.get(&key), list))).collect()
                }
            };
            planned.extend(lists.iter().filter_map(|((name, footing), copies)| {
                Some(Planned { file, footing: *footing, asset: file.content.models.get(name)?, copies: copies.clone() })
            }));
            self.scenes.insert(id.clone(), (scene.clone(), lists));
        }
        planned
    }

    fn put_on_ground(&mut self, planned: &mut [Planned], snapshot: &mut Snapshot<T>) {
        let (mut batches, mut left) = (Vec::new(), limits::GROUND_INSTANCES);
        for plan in planned.iter().filter(|plan| plan.footing == Footing::IsGround) {
            let Some(model) = snapshot.models.get(plan.asset) else { continue };
            let Some(rest) = left.checked_sub(model.parts.saturating_mul(plan.copies.len() as u64)) else {
                let message = format!("at most {} instances may be ground; mark fewer", limits::GROUND_INSTANCES);
                snapshot.problems.push(plan.file.blame(Problem::error(message)));
                continue;
            };
            left = rest;
            batches.push((model.clone(), plan.copies.clone()));
        }
        let addresses = |(model, copies): &Copied<T>| (Arc::as_ptr(model), Arc::as_ptr(copies).addr());
        let changed = !batches.iter().map(addresses).eq(self.ground_batches.iter().map(addresses));
        if changed {
            self.ground = Ground::new(batches.iter().map(|(asset, copies)| (&asset.model, &**copies)));
            self.ground_batches = batches;
        }

        let earlier = std::mem::take(&mut self.grounded);
        for plan in planned {
            let Footing::OnGround(place) = plan.footing else { continue };
            let site = place.and_then(|place| plan.file.content.scene.place[place].site).unwrap_or_default();
            let settle = |copy: &Instance| {
                let (height, normal) = self.ground.surface(copy.translation);
                site.settle(copy, height, normal)
            };
            let address = Arc::as_ptr(&plan.copies).addr();
            let lifted = match earlier.get(&address) {
                Some((_, old_site, lifted)) if !changed && *old_site == site => lifted.clone(),
                old => reuse(old.map(|(.., lifted)| lifted), plan.copies.iter().filter_map(settle).collect()),
            };
            self.grounded.insert(address, (std::mem::replace(&mut plan.copies, lifted.clone()), site, lifted));
        }
    }
}

/// Keeps the world within what the renderer can hold, so that no mod can make a frame fail.
#[derive(Default)]
struct Room {
    instances: u64,
    meshes: usize,
    models: BTreeSet<AssetId>,
}

impl Room {
    fn take<T>(&mut self, id: &AssetId, asset: &Asset<T>, copies: usize) -> Result<(), Problem> {
        let instances = self.instances.saturating_add(asset.parts.saturating_mul(copies as u64));
        let meshes = self.meshes + if self.models.contains(id) { 0 } else { asset.model.meshes.len() };
        if instances > limits::INSTANCES || meshes > limits::MESHES {
            let limit = format!("{} instances of {} meshes", limits::INSTANCES, limits::MESHES);
            return Err(Problem::error(format!(
                "`{id}` is left out: the world holds {limit}; place fewer, or join its parts"
            )));
        }
        (self.instances, self.meshes) = (instances, meshes);
        self.models.insert(id.clone());
        Ok(())
    }
}
