//! Builds the cluster DAG of every mesh in a source model.
//!
//! Work spreads over the rayon pool that [`bake`] is called in, across meshes and across the groups of one mesh. The
//! result is the same bytes for any number of threads. `docs/baking.md` explains the method.

mod coverage;
mod decimate;
mod distance;
mod grid;
mod grouping;
mod hierarchy;
mod leaves;
mod nearest;
mod normals;
mod samples;
mod seams;
mod settings;
mod shading;
mod simplify;
mod spatial;
mod split;
mod surface;
mod texture;

use std::cmp::Reverse;

use clastic_geometry::{Material, Model};
use clastic_import::SourceModel;
use clastic_jobs::{Cancelled, Progress};
use rayon::prelude::*;

pub use settings::Settings;

/// Rises whenever the same input would bake to different bytes, so that caches know to bake again.
pub const BUILDER_VERSION: u32 = 2;

/// Why a model was not baked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BakeError {
    /// The job was asked to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A setting is out of range, or does not suit the model.
    #[error("{0}")]
    Settings(String),
    /// Nothing is left to draw.
    #[error("every triangle of the model has zero size")]
    Degenerate,
}

/// Bakes `source`, reporting to `progress` and stopping when that is cancelled.
pub fn bake(source: SourceModel, settings: &Settings, progress: &Progress) -> Result<Model, BakeError> {
    puffin::profile_function!();
    settings.check()?;
    let data = source.into_data();
    let mut model = Model { nodes: data.nodes, materials: data.materials, warnings: data.warnings, ..Model::default() };
    progress.expect(data.meshes.iter().map(|mesh| hierarchy::WORK_PER_TRIANGLE * mesh.triangles.len() as u64).sum());

    let textures: Vec<_> =
        data.images.par_iter().map(|image| texture::bake(image, progress)).collect::<Result<_, _>>()?;
    for (texture, warning) in textures {
        model.textures.push(texture);
        model.warnings.extend(warning);
    }
    let largest_texture = model.textures.iter().flat_map(|texture| texture.size).max().unwrap_or(0);
    let classes: Vec<u8> = model.materials.iter().map(Material::class).collect();

    // `par_bridge` hands meshes out in order, so the largest start first and small ones fill the gaps at the end.
    let mut meshes: Vec<_> = data.meshes.into_iter().enumerate().collect();
    meshes.sort_by_key(|(_, mesh)| Reverse(mesh.triangles.len()));
    let build = |(index, mesh): (usize, clastic_import::SourceMesh)| {
        let name = mesh.name.clone();
        Ok((index, name, hierarchy::build(mesh, &classes, largest_texture, settings, progress)?))
    };
    let mut built: Vec<_> = meshes.into_iter().par_bridge().map(build).collect::<Result<_, BakeError>>()?;
    built.sort_by_key(|&(index, ..)| index);

    let mut new_indices = Vec::new();
    for (_, name, mesh) in built {
        new_indices.push(mesh.is_some().then_some(model.meshes.len() as u32));
        match mesh {
            Some(mesh) => model.meshes.push(mesh),
            None => model.warnings.push(format!("mesh \"{name}\" has no triangle of any size and is left out")),
        }
    }
    for node in &mut model.nodes {
        node.mesh = node.mesh.and_then(|mesh| new_indices[mesh as usize]);
    }
    if model.nodes.iter().all(|node| node.mesh.is_none()) { Err(BakeError::Degenerate) } else { Ok(model) }
}
