//! The glowing diamonds that mark where a model will be: amber and turning while it bakes, red if it is broken.

use std::sync::Arc;
use std::time::{Duration, Instant};

use clastic_geometry::Material;
use clastic_import::{ModelData, SourceMesh};
use clastic_mods::StandIn;
use clastic_render::GpuModel;
use glam::{Quat, Vec3, vec3};
use hecs::{Entity, World};

use crate::{Engine, Loading, Mesh, Placement, Source, Transform};

/// More would only cost time while thousands of models load.
const MOST: usize = 256;
const RADIANS_PER_SECOND: f64 = 2.0;

pub(crate) struct StandIns {
    /// For a model that is baking, and for one that has failed.
    loading: [Option<Loading<Arc<GpuModel>>>; 2],
    models: [Option<Arc<GpuModel>>; 2],
    /// Each with the `failed` that it shows.
    entities: Vec<(Entity, bool)>,
    start: Instant,
}

/// The cache knows it by its name and colour, so another shape needs another name.
fn diamond(color: Vec3) -> ModelData {
    let rim = [Vec3::X, Vec3::NEG_Z, Vec3::NEG_X, Vec3::Z];
    let positions = rim.into_iter().map(|corner| corner * 0.7).chain([Vec3::Y, Vec3::NEG_Y]).collect();
    let triangles = (0..4).flat_map(|i| [[i, (i + 1) % 4, 4], [(i + 1) % 4, i, 5]]).collect();
    let material = Material { base_color: (color * 0.6).extend(1.0), emissive: color * 0.4, ..Material::default() };
    ModelData { materials: vec![material], ..SourceMesh { positions, triangles, ..SourceMesh::default() }.into() }
}

impl StandIns {
    pub fn new(engine: &Engine) -> Self {
        let load = |color: Vec3| {
            let mut source = Source::generated(&format!("stand-in diamond {color}"), move || diamond(color));
            source.urgency = i32::MAX;
            Some(engine.load(source))
        };
        let loading = [vec3(1.0, 0.45, 0.02), vec3(0.9, 0.01, 0.01)].map(load);
        Self { loading, models: [None, None], entities: Vec::new(), start: Instant::now() }
    }

    /// Makes the world's stand-ins those that are `wanted`, waiting up to `patience` for their own models.
    pub fn show(&mut self, world: &mut World, wanted: &[StandIn], patience: Duration) {
        for (loading, model) in self.loading.iter_mut().zip(&mut self.models) {
            if let Some(result) = loading.as_ref().and_then(|loading| loading.poll(patience)) {
                (*loading, *model) = (None, result.inspect_err(|error| log::warn!("{error}")).ok());
            }
        }
        let [Some(baking), Some(broken)] = &self.models else { return };
        let wanted = &wanted[..wanted.len().min(MOST)];
        let kept =
            self.entities.iter().zip(wanted).take_while(|((_, failed), stand_in)| *failed == stand_in.failed).count();
        self.entities.drain(kept..).for_each(|(entity, _)| drop(world.despawn(entity)));
        let spawn = |&StandIn { failed, .. }: &StandIn| {
            (world.spawn((Mesh::new(if failed { broken } else { baking }), Transform::default())), failed)
        };
        self.entities.extend(wanted[kept..].iter().map(spawn));

        let angle = (self.start.elapsed().as_secs_f64() * RADIANS_PER_SECOND % std::f64::consts::TAU) as f32;
        for (&(entity, _), stand_in) in self.entities.iter().zip(wanted) {
            let rotation = Quat::from_rotation_y(if stand_in.failed { 0.4 } else { angle });
            let placement = Placement {
                translation: stand_in.position,
                rotation,
                scale: Vec3::splat(stand_in.radius),
                visible: true,
            };
            if let Some(transform) =
                world.query_one_mut::<&mut Transform>(entity).ok().filter(|transform| ***transform != placement)
            {
                **transform = placement;
            }
        }
    }
}
