//! `bake` and `inspect`.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use clastic::geometry::{Mesh, Model};
use clastic::import::SourceFiles;
use clastic::jobs::{Pool, Priority};
use clastic::{Baker, LoadCause, Source};
use serde_json::{Value, json};

use crate::cli::{BakeArgs, ModelArgs};
use crate::{output, session};

pub fn run(args: &BakeArgs, target: &Path) -> Result<Value> {
    output::check_extension(target, &["clastic"])?;
    let (path, settings, start) = (args.model.model.clone(), args.model.settings()?, Instant::now());
    anyhow::ensure!(
        output::check_extension(&path, &["clastic"]).is_err(),
        "{}: the model is baked already; give its source",
        path.display()
    );
    let pool = Pool::new(args.threads.map_or(0, usize::from))?;
    let job = pool.spawn(path.display().to_string(), Priority::default(), move |progress| -> Result<_, LoadCause> {
        let source = SourceFiles::read(&path)?.import()?;
        let loaded = Instant::now();
        Ok((clastic::bake::bake(source, &settings, progress)?, loaded.elapsed()))
    });
    let result = output::with_progress(|timeout| job.poll(timeout).ok_or_else(|| job.progress().fraction()));
    let (model, dag_time) =
        result.unwrap_or_else(|error| Err(error.into())).with_context(|| args.model.model.display().to_string())?;
    output::save(target, |file| model.write(file))?;
    let total_time = start.elapsed();

    let mut report = summary(&model);
    report["dag_seconds"] = dag_time.as_secs_f64().into();
    report["total_seconds"] = total_time.as_secs_f64().into();
    report["threads"] = pool.threads().current_num_threads().into();
    Ok(report)
}

/// Loads a model through the cache.
pub fn load(args: &ModelArgs) -> Result<Model> {
    let mut source = Source::file(&args.model);
    source.settings = args.settings()?;
    output::wait(&Baker { pool: Pool::new(0)?, cache: session::cache_folder() }.load(source))
}

pub fn inspect(args: &ModelArgs) -> Result<Value> {
    let model = load(args)?;
    model.verify().with_context(|| args.model.display().to_string())?;
    let mut report = summary(&model);
    let groups = || model.meshes.iter().flat_map(|mesh| mesh.groups.iter().map(move |group| (mesh, group)));
    let sum = |of: fn(&Mesh) -> u32| model.meshes.iter().map(of).sum::<u32>();
    report["meshes"] = model.meshes.len().into();
    report["instances"] = model.parts().len().into();
    report["pages"] = sum(|mesh| mesh.pages.len() as u32).into();
    report["root_clusters"] =
        groups().filter(|(_, group)| group.is_root()).map(|(_, group)| group.clusters.len()).sum::<usize>().into();
    report["stalled_groups"] = json!({
        "mostly_locked": sum(|mesh| mesh.stalls.locked),
        "too_few_collapses": sum(|mesh| mesh.stalls.topology),
        "over_max_error": sum(|mesh| mesh.stalls.error_cap),
    });
    let level = |level: u32| {
        let groups = || groups().filter(move |(_, group)| group.level == level);
        let sources = groups().flat_map(|(mesh, group)| group.clusters.iter().map(move |(source, _)| (mesh, source)));
        let error = sources.map(|(mesh, source)| {
            f64::from(source.map_or(mesh.leaf_error, |id| mesh.group(id).geometric_error)) * mesh.step
        });
        json!({
            "groups": groups().count(),
            "clusters": groups().map(|(_, group)| group.clusters.len()).sum::<usize>(),
            "triangles": groups().map(|(_, group)| group.triangle_count()).sum::<u64>(),
            "error": error.fold(0.0, f64::max),
        })
    };
    report["by_level"] = (0..model.meshes.iter().map(Mesh::levels).max().unwrap_or(0)).map(level).collect();
    Ok(report)
}

fn summary(model: &Model) -> Value {
    let sum = |of: fn(&Mesh) -> u64| model.meshes.iter().map(of).sum::<u64>();
    json!({
        "source_triangles": sum(|mesh| mesh.source_triangles),
        "levels": model.meshes.iter().map(Mesh::levels).max(),
        "root_triangles": sum(Mesh::root_triangles),
        "file_bytes": model.file_bytes(),
        "resident_bytes": sum(Mesh::resident_bytes),
        "warnings": model.warnings,
    })
}
