//! Builds the cluster DAG of every mesh in a source model.
//!
//! Work spreads over the rayon pool that [`bake`] is called in, across meshes and across the groups of one mesh. The
//! result is the same bytes for any number of threads. `docs/baking.md` explains the method.

mod collapse;
mod corners;
mod coverage;
mod decimate;
mod distance;
mod dress;
mod grid;
mod grouping;
mod hierarchy;
mod leaves;
mod nearest;
mod normals;
mod palette;
mod quadric;
mod samples;
mod seams;
mod settings;
mod shading;
mod silhouette;
mod simplify;
mod spatial;
mod split;
mod surface;
mod tangents;
mod texture;
mod thin;

use std::cmp::Reverse;

use clastic_geometry::Model;
use clastic_import::{SourceModel, limits};
use clastic_jobs::{Cancelled, Progress};
use rayon::prelude::*;

use palette::Palette;
pub use settings::Settings;

/// Rises whenever the same input would bake to different bytes, so that caches know to bake again.
pub const BUILDER_VERSION: u32 = 5;

/// Why a model was not baked.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BakeError {
    /// The job was asked to stop.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
    /// A setting is out of range, or does not suit the model.
    #[error("{0}")]
    Settings(String),
    /// The textures exceed [`limits::TEXELS`].
    #[error("the textures have {0} texels in all, and the limit is {limit}; use fewer or smaller ones", limit = limits::TEXELS)]
    Textures(u64),
    /// Nothing is left to draw.
    #[error("every triangle of the model has zero size; check its scale, and export it again")]
    Degenerate,
}

/// Bakes `source`, reporting to `progress` and stopping when that is cancelled.
pub fn bake(source: SourceModel, settings: &Settings, progress: &Progress) -> Result<Model, BakeError> {
    puffin::profile_function!();
    settings.check()?;
    let data = source.into_data();
    let mut model = Model { nodes: data.nodes, materials: data.materials, warnings: data.warnings, ..Model::default() };
    progress.expect(data.meshes.iter().map(|mesh| hierarchy::WORK_PER_TRIANGLE * mesh.triangles.len() as u64).sum());

    let plan = texture::Plan::new(&data.images, &mut model.materials, progress)?;
    let palette = Palette::new(&model.materials, &plan.sizes());

    // `par_bridge` hands meshes out in order, so the largest start first and small ones fill the gaps at the end.
    let mut meshes: Vec<_> = data.meshes.into_iter().enumerate().collect();
    meshes.sort_by_key(|(_, mesh)| Reverse(mesh.triangles.len()));
    let build = |(index, mesh): (usize, clastic_import::SourceMesh)| {
        let name = mesh.name.clone();
        Ok((index, name, hierarchy::build(mesh, &palette, settings, progress)?))
    };
    let (textures, built) = rayon::join(
        || plan.bake(progress),
        || meshes.into_iter().par_bridge().map(build).collect::<Result<Vec<_>, BakeError>>(),
    );
    let (mut built, (textures, warnings)) = (built?, textures?);
    model.textures = textures;
    model.warnings.extend(warnings);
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
