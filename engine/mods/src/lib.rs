//! Content folders: discovery, load order, scenes, the bake cache and live reloading. Nothing here needs a GPU.
//!
//! A [`Library`] says where content is. [`Live`] follows it on a thread of its own, and gives a [`Snapshot`] of what the
//! world should hold whenever that changes; `clastic::Content` applies those to a hecs world. [`Check`] goes through a
//! library once. `docs/modding.md` describes the files.
//!
//! ```no_run
//! use std::time::Duration;
//! use clastic_mods::{Cache, Library, Live, Loader, Show};
//!
//! let loader = Loader { pool: clastic_jobs::Pool::new(0)?, cache: Some(Cache("cache".into())) };
//! let live = Live::start(Library::new("mods"), Show::World, loader, true, |_id, _model| Ok(()))?;
//! while let Some(snapshot) = live.poll(Duration::from_secs(60)) {
//!     println!("{} models are loaded, and {} are baking", snapshot.models.len(), snapshot.pending.len());
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Mods are untrusted. Each is listed once and then read only through that list, within the [`limits`].

// From a folder to a catalog.
mod archive;
mod assets;
mod catalog;
mod discover;
mod documents;
mod files;
mod library;
mod names;
mod order;

// What modders write.
pub mod limits;
mod manifest;
mod options;
mod problem;
mod scatter;
mod scene;
mod text;
mod values;

// From a file to a baked model.
mod baking;
mod cache;
mod check;
mod loader;
mod reads;

// From a catalog to a world.
mod gallery;
mod ground;
mod layout;
mod live;
mod random;
mod selection;
mod shelf;
mod snapshot;
mod spatial;
mod watch;

pub use baking::{Baking, Unbaked};
pub use cache::{Cache, open_baked};
pub use catalog::{Catalog, Mod};
pub use check::Check;
pub use library::{Build, BuiltIn, Importer, Library};
pub use live::Live;
pub use loader::Loader;
pub use names::AssetId;
pub use options::ModelOptions;
pub use problem::{Problem, Severity};
pub use random::Random;
pub use selection::Show;
pub use semver::Version;
pub use snapshot::{Asset, Batch, Instance, Pending, SceneLight, SceneSun, Snapshot, StandIn, Start};
pub use text::parse_toml;
pub use values::{Color, Within};
