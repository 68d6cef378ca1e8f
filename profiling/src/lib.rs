//! Live profiles and captures for programs that use Clastic, through [puffin](https://crates.io/crates/puffin).
//!
//! While puffin's scopes are on, the engine reports its systems, its jobs, and a lane with the GPU's passes. A [`Server`]
//! or a [`Capture`] turns them on and takes what they report. The engine never ends one of puffin's frames: you do.
//!
//! ```no_run
//! # let mut runner = clastic::Runner::headless(&Default::default(), Default::default())?;
//! # let mut world = clastic::hecs::World::new();
//! let _server = clastic_profiling::Server::start(8585)?;
//! loop {
//!     runner.frame(&mut world)?;
//!     clastic_profiling::next_frame();
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod capture;
mod scopes;
mod server;

pub use capture::Capture;
pub use scopes::next_frame;
pub use server::{Server, ServerError};
