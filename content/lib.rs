//! The content folder `base`, compiled in so that the installed program needs no files beside it.

/// The path and the bytes of each of its files.
pub const BASE: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/base.rs"));
