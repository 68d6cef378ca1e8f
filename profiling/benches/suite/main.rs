//! The benchmark suite. It prints the tables of `docs/performance.md`; `profiling/run` builds and starts it.

mod builder;
mod content;
mod crowd;
mod flight;
mod frames;
mod inputs;
mod overhead;
mod queries;
mod readers;
mod setup;
mod shading;
mod sizes;
mod table;
mod writers;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};

use setup::Setup;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Section {
    /// The four standard scenes, through `clastic bench`
    Frames,
    /// The same with mesh shaders alone
    MeshShaders,
    /// The game's canyon
    Game,
    /// Source triangles, level of detail, occlusion and each rasteriser
    Modes,
    /// Spawning a million entities, and moving a tenth of them
    Change,
    /// Materials, lights and alpha
    Shading,
    /// What each pixel error saves and costs
    Quality,
    /// Bakes the landscape for `flight`
    Landscape,
    /// Streaming half a billion triangles through a small pool
    Flight,
    /// Reading each model format
    Readers,
    /// Dropping in a mod, and starting with many
    Content,
    /// Rays and collision meshes
    Queries,
    /// What profiling costs
    Overhead,
    /// The builder beside meshoptimizer's
    Baking,
    /// Extreme inputs through the library, the program and a mod folder
    Sizes,
}

#[derive(Parser)]
#[command(name = "profiling/run", about = "Runs Clastic's benchmarks, and prints their tables as Markdown")]
struct Cli {
    /// By default, all of them
    sections: Vec<Section>,
    #[command(flatten)]
    setup: Setup,
    /// The one section that this process runs
    #[arg(long, hide = true)]
    only: Option<Section>,
    /// Cargo adds this
    #[arg(long, hide = true)]
    bench: bool,
}

fn run(section: Section, setup: &Setup) -> Result<()> {
    match section {
        Section::Frames => frames::standard(setup),
        Section::MeshShaders => frames::mesh_shaders(setup),
        Section::Game => frames::game(setup),
        Section::Modes => frames::modes(setup),
        Section::Change => crowd::run(setup),
        Section::Shading => shading::run(setup),
        Section::Quality => frames::quality(setup),
        Section::Landscape => flight::bake_tiles(setup),
        Section::Flight => flight::fly(setup),
        Section::Readers => readers::run(setup),
        Section::Content => content::run(setup),
        Section::Queries => queries::run(setup),
        Section::Overhead => overhead::run(setup),
        Section::Baking => builder::run(setup),
        Section::Sizes => sizes::run(setup),
    }
}

fn main() -> Result<()> {
    let cli = Cli::parse();
    std::fs::create_dir_all(&cli.setup.work)?;
    if let Some(section) = cli.only {
        return run(section, &cli.setup);
    }
    let device = clastic::Device::new(&Default::default())?.capabilities().name.clone();
    println!("{device}, {} threads, inputs scaled by {}", std::thread::available_parallelism()?, cli.setup.scale);
    let sections = if cli.sections.is_empty() { Section::value_variants() } else { &cli.sections };
    let mut failed = Vec::new();
    // Each has a process of its own, so that none inherits another's memory or warm caches.
    for name in sections.iter().filter_map(Section::to_possible_value).map(|value| value.get_name().to_owned()) {
        println!("\n## {name}");
        failed.extend((!setup::again(["--only", &name])?.success()).then_some(name));
    }
    ensure!(failed.is_empty(), "these sections failed: {}", failed.join(", "));
    Ok(())
}
