//! What every command that draws begins and ends with.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clastic::{Config, Device, DeviceOptions, Runner, Validation};
use serde_json::{Value, json};

use crate::cli::{DeviceArgs, Feature, ViewArgs};
use crate::stage::Stage;

pub fn cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("CLASTIC_CACHE").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("clastic")))
}

pub fn config() -> Config {
    Config { cache: cache_folder(), ..Config::default() }
}

/// Runs `work` with the device that `args` asks for, and fails if validation had anything to say.
pub fn with_options<T>(args: &DeviceArgs, work: impl FnOnce(&DeviceOptions) -> Result<T>) -> Result<T> {
    let options = DeviceOptions {
        name: args.device.clone(),
        mesh_shaders: !args.without.contains(&Feature::MeshShaders),
        atomics64: !args.without.contains(&Feature::Atomics64),
        validation: args.validate.map_or(Validation::Off, Into::into),
        ..DeviceOptions::default()
    };
    let result = work(&options);
    match &options.log.take()[..] {
        [] => result,
        messages => {
            bail!("Vulkan's validation layer gave {} messages, starting with:\n{}", messages.len(), messages[0])
        }
    }
}

/// Runs `work` on the scene of `args`, without a window.
pub fn headless<T>(args: &ViewArgs, work: impl FnOnce(&mut Runner, &mut Stage) -> Result<T>) -> Result<T> {
    with_options(&args.device, |options| {
        let mut runner = Runner::headless(options, config())?;
        args.set_budgets(runner.engine.budgets());
        let mut stage = Stage::new(args, &runner.engine)?;
        work(&mut runner, &mut stage)
    })
}

/// The keys that `render` and `bench` share, for the last frame that finished.
pub fn statistics(runner: &mut Runner) -> Result<Value> {
    let stats = runner.engine.report()?.cameras.first().copied().unwrap_or_default();
    if stats.dropped_clusters > 0 {
        eprintln!(
            "warning: even the coarsest cut has more clusters than are allowed (see --max-clusters), so {} clusters were left out",
            stats.dropped_clusters
        );
    }
    let streaming = runner.engine.stream_stats();
    Ok(json!({
        "device": runner.engine.device().capabilities().name,
        "instances": runner.engine.instance_count(),
        "triangles": stats.triangles,
        "clusters": stats.clusters,
        "hardware_clusters": stats.hardware_clusters,
        "dropped_clusters": stats.dropped_clusters,
        "shadow_triangles": stats.shadow_triangles,
        "effective_pixel_error": stats.effective_pixel_error,
        "resident_bytes": streaming.resident_bytes,
        "streaming": {
            "resident_pages": streaming.resident_pages,
            "requested_pages": streaming.requested_pages,
            "waiting_pages": streaming.waiting_pages,
            "evictions": streaming.evictions,
            "texture_bytes": streaming.texture_bytes,
        },
    }))
}

/// `device`.
pub fn describe_device(args: &DeviceArgs) -> Result<Value> {
    with_options(args, |options| {
        let device = Device::new(options)?;
        let found = device.capabilities();
        Ok(
            json!({ "device": found.name, "software": found.software, "mesh_shaders": found.mesh_groups.is_some(), "atomics64": found.atomics64 }),
        )
    })
}
