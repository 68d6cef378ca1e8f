//! What the player does to the world: throwing, picking up and placing.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clastic::geometry::Ray;
use clastic::glam::{DVec3, Quat, Vec3};
use clastic::hecs::{Entity, World};
use clastic::mods::{AssetId, Random};
use clastic::{GpuModel, Hit, Mesh, Placement, Transform, cast_ray};

use super::solids::{Census, Loose};
use crate::physics::Physics;
use crate::stage::{Stage, Subject};

const ROCK: &str = "base:rocks/granite";
/// Of a thrown rock's longest side, in metres.
const ROCK_SIZES: [f32; 2] = [0.22, 0.4];
const THROW_SPEED: f64 = 13.0;
/// In radians a second.
const THROW_SPIN: f64 = 8.0;
const TURN_RADIANS_PER_SECOND: f32 = 2.0;
const SIZE_PER_NOTCH: f32 = 1.15;
/// An asset from the list starts with its longest side in this range, in metres.
const CHOSEN_SIZES: [f32; 2] = [0.3, 4.0];
/// Anything longer is landscape, and a slip of the hand should not take that away.
const LARGEST: f32 = 40.0;
const SMALLEST: f32 = 0.01;
/// The share of its height by which a thing sinks in, so that it does not hover over uneven ground.
const SINK: f64 = 0.04;
/// What is held is see-through, and on a layer that rays leave out.
const HELD_ALPHA: f32 = 0.75;
const HELD_LAYER: u8 = 2;
const WORLD_LAYER: u8 = 1;
/// Of the surface that such a ray meets, in metres.
const AIM_ERROR: f64 = 0.02;

/// Marks an entity that the player made. The content does not know of it, so it is ours to remove with its asset.
struct Made;

struct Held {
    entity: Entity,
    /// Where it stood, if it did.
    taken_from: Option<Placement>,
}

pub struct Hand {
    /// What is under the crosshair.
    aim: Option<Hit>,
    pub census: Census,
    held: Option<Held>,
    random: Random,
}

fn longest_side(model: &GpuModel, scale: Vec3) -> f32 {
    let [low, high] = model.bounds();
    ((high - low).as_vec3() * scale.abs()).max_element().max(f32::MIN_POSITIVE)
}

/// From a copy's origin to the middle of its box, and half the box's height.
fn extent(model: &GpuModel, copy: &Placement) -> (DVec3, f64) {
    let ([low, high], linear) = (model.bounds(), copy.affine().matrix3);
    // That of the ellipsoid inside the box. A tilted box reaches much lower than a rock in it does.
    (linear * low.midpoint(high), (linear.row(1) * (high - low) / 2.0).length())
}

/// The name of what an entity shows, if it is a thing of the world.
fn name(world: &World, entity: Entity) -> Option<String> {
    let id = world.get::<&AssetId>(entity).map(|id| id.to_string());
    id.ok().or_else(|| world.get::<&Subject>(entity).ok().map(|_| "the model".into()))
}

impl Hand {
    pub fn new() -> Self {
        Self { aim: None, census: Census::default(), held: None, random: Random(1) }
    }

    pub fn is_holding(&self) -> bool {
        self.held.is_some()
    }

    /// Takes what the crosshair's pixel shows. If that is what is held, which would then climb up its own surface towards
    /// the eye, a ray finds what lies behind it.
    pub fn aim_at(&mut self, shown: Option<Hit>, stage: &mut Stage) {
        self.aim = shown;
        if shown.zip(self.held.as_ref()).is_some_and(|(hit, held)| hit.entity == held.entity) {
            let camera = **stage.camera().1;
            let ray = Ray::new(camera.translation, camera.rotation.as_dquat() * DVec3::NEG_Z);
            // Streaming reports a page that cannot be read.
            self.aim = cast_ray(&stage.world, Ray { error: AIM_ERROR, ..ray }, WORLD_LAYER).ok().flatten();
        }
    }

    /// The name of what is held, or else of what could be picked up.
    pub fn subject(&self, world: &World) -> Option<String> {
        name(world, self.held.as_ref().map(|held| held.entity).or_else(|| self.within_grasp(world).ok())?)
    }

    fn within_grasp(&self, world: &World) -> Result<Entity> {
        let entity = self.aim.map(|aim| aim.entity).filter(|&entity| name(world, entity).is_some());
        let entity = entity.context("Aim at something to pick it up.")?;
        let size = longest_side(&world.get::<&Mesh>(entity)?.model, world.get::<&Transform>(entity)?.scale);
        ensure!(size <= LARGEST, "That is too large to pick up.");
        Ok(entity)
    }

    /// Picks up what is aimed at.
    pub fn take(&mut self, world: &mut World, physics: &mut Physics) -> Result<()> {
        let entity = self.within_grasp(world)?;
        physics.catch(entity);
        let taken_from = Some(**world.get::<&Transform>(entity)?);
        self.hold(world, Held { entity, taken_from });
        Ok(())
    }

    /// Takes a new copy of an asset, in place of what is held.
    pub fn choose(&mut self, stage: &mut Stage, id: &AssetId) -> Result<()> {
        let model = loaded(stage, id)?;
        let size = longest_side(&model, Vec3::ONE);
        let scale = Vec3::splat(size.clamp(CHOSEN_SIZES[0], CHOSEN_SIZES[1]) / size);
        // It faces the player.
        let back = stage.camera().1.rotation * Vec3::Z;
        let placement =
            Placement { scale, rotation: Quat::from_rotation_y(back.x.atan2(back.z)), ..Placement::default() };
        self.put_back(&mut stage.world);
        let entity = stage.world.spawn((Mesh::new(&model), Transform::from(placement), id.clone(), Made));
        self.hold(&mut stage.world, Held { entity, taken_from: None });
        Ok(())
    }

    fn hold(&mut self, world: &mut World, held: Held) {
        set_held(world, held.entity, true);
        self.held = world.insert_one(held.entity, Loose).ok().map(|()| held);
        self.census.demand();
    }

    /// Leaves what is held where it is shown, as a solid thing.
    pub fn place(&mut self, world: &mut World) {
        if let Some(Held { entity, .. }) = self.held.take() {
            set_held(world, entity, false);
            let _ = world.remove_one::<Loose>(entity);
            self.census.demand();
        }
    }

    /// Undoes [`Self::take`] or [`Self::choose`].
    pub fn put_back(&mut self, world: &mut World) {
        let Some(Held { entity, taken_from: Some(from) }) = self.held else { return self.discard(world) };
        if let Ok(transform) = world.query_one_mut::<&mut Transform>(entity) {
            **transform = from;
        }
        self.place(world);
    }

    pub fn discard(&mut self, world: &mut World) {
        self.held.take().map(|held| world.despawn(held.entity));
    }

    /// Throws what is held, or else a new rock. `carried` is the player's own velocity.
    pub fn throw(&mut self, stage: &mut Stage, physics: &mut Physics, carried: DVec3) -> Result<()> {
        let entity = match self.held.take() {
            Some(held) => held.entity,
            None => self.make_rock(stage)?,
        };
        set_held(&mut stage.world, entity, false);
        let camera = **stage.camera().1;
        let (mesh, transform) = stage.world.query_one_mut::<(&Mesh, &mut Transform)>(entity)?;
        // From beside the eye and clear of it, and a little upwards, so that it comes down near the crosshair.
        let (size, turned) = (f64::from(longest_side(&mesh.model, transform.scale)), camera.rotation.as_dquat());
        let start = camera.translation + turned * DVec3::new(0.15, -0.15, -size / 2.0 - 0.1);
        transform.translation = start - extent(&mesh.model, transform).0;
        let velocity = carried.clamp_length_max(THROW_SPEED) + turned * DVec3::new(-0.015, 0.18, -1.0) * THROW_SPEED;
        let spin = self.random.in_cube().as_dvec3() * THROW_SPIN / size.max(1.0);
        physics.throw(entity, mesh.model.clone(), **transform, velocity, spin);
        Ok(())
    }

    fn make_rock(&mut self, stage: &mut Stage) -> Result<Entity> {
        let id = AssetId::parse(ROCK).expect("it is a valid id");
        let model = loaded(stage, &id)?;
        let size = self.random.between(ROCK_SIZES[0], ROCK_SIZES[1]) / longest_side(&model, Vec3::ONE);
        let placement = Placement {
            scale: (self.random.in_cube() * 0.15 + 0.85) * size,
            rotation: Quat::from_scaled_axis(self.random.in_cube() * std::f32::consts::PI),
            ..Placement::default()
        };
        Ok(stage.world.spawn((Mesh::new(&model), Transform::from(placement), id, Made, Loose)))
    }

    /// Stands what is held on the spot that is aimed at, resized by the wheel's `notches` and turned for `spin_seconds`.
    pub fn carry(&mut self, world: &mut World, camera: &Placement, notches: f32, spin_seconds: f32) {
        let Some(Held { entity, .. }) = self.held else { return };
        let Ok((mesh, transform)) = world.query_one_mut::<(&Mesh, &mut Transform)>(entity) else {
            // Its scene has changed, and took it away.
            self.held = None;
            return;
        };
        let size = longest_side(&mesh.model, transform.scale);
        transform.scale *= (size * SIZE_PER_NOTCH.powf(notches)).clamp(SMALLEST.min(size), LARGEST) / size;
        transform.rotation =
            (Quat::from_rotation_y(TURN_RADIANS_PER_SECOND * spin_seconds) * transform.rotation).normalize();

        // The aim is a frame or two old, so only its distance is used.
        let distance = self.aim.map_or(2.0 + 2.0 * f64::from(size), |aim| aim.position.distance(camera.translation));
        let spot = camera.translation + camera.rotation.as_dquat() * DVec3::NEG_Z * distance;
        let (middle, half_height) = extent(&mesh.model, transform);
        transform.translation = spot + DVec3::Y * half_height * (1.0 - 2.0 * SINK) - middle;
    }

    /// Removes what the player made of assets that are gone.
    pub fn forget_missing(stage: &mut Stage) {
        let Some(models) = stage.content().map(|content| &content.snapshot().models) else { return };
        let is_missing = |(entity, id): (Entity, &AssetId)| (!models.contains_key(id)).then_some(entity);
        let missing: Vec<_> =
            stage.world.query::<(Entity, &AssetId)>().with::<&Made>().iter().filter_map(is_missing).collect();
        missing.into_iter().for_each(|entity| drop(stage.world.despawn(entity)));
    }
}

fn loaded(stage: &Stage, id: &AssetId) -> Result<Arc<GpuModel>> {
    stage.content().and_then(|content| content.model(id)).cloned().with_context(|| format!("{id} is not loaded."))
}

fn set_held(world: &mut World, entity: Entity, is_held: bool) {
    if let Ok(mesh) = world.query_one_mut::<&mut Mesh>(entity) {
        (mesh.tint.w, mesh.layers) = if is_held { (HELD_ALPHA, HELD_LAYER) } else { (1.0, WORLD_LAYER) };
    }
}
