//! Content folders, as modders make them and break them.

mod cache;
mod catalog;
mod live;
mod mutated;
mod rig;
mod scenes;
mod untrusted;
