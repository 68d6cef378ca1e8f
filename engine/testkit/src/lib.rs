//! Generated meshes, and measurements that share no code with the engine.

mod heap;
pub mod painted;
pub mod shapes;
mod soup;

use std::path::PathBuf;

pub use heap::Counting;
pub use soup::Soup;

/// A seeded generator (xorshift64*).
pub struct Random(pub u64);

impl Random {
    /// From 0 up to 1.
    pub fn fraction(&mut self) -> f32 {
        self.0 |= u64::from(self.0 == 0);
        self.0 ^= self.0 >> 12;
        self.0 ^= self.0 << 25;
        self.0 ^= self.0 >> 27;
        (self.0.wrapping_mul(0x2545_f491_4f6c_dd1d) >> 40) as f32 / (1 << 24) as f32
    }

    /// Each coordinate from −1 to 1.
    pub fn in_cube(&mut self) -> glam::Vec3 {
        glam::vec3(self.fraction(), self.fraction(), self.fraction()) * 2.0 - 1.0
    }
}

/// Every file with one of `extensions` in the subfolders of `folder` in the corpus that `CLASTIC_CORPUS` names.
pub fn corpus(folder: &str, extensions: &[&str]) -> Vec<PathBuf> {
    let root = PathBuf::from(std::env::var_os("CLASTIC_CORPUS").expect("CLASTIC_CORPUS names a folder of models"));
    let list = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let wanted = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted)))
    };
    let mut files: Vec<_> = list(root.join(folder)).flat_map(list).filter(wanted).collect();
    assert!(!files.is_empty(), "no models in {}", root.join(folder).display());
    files.sort();
    files
}

/// The value that `share` of `values` lie below. There must be at least one.
pub fn percentile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[((values.len() as f64 * share) as usize).min(values.len() - 1)]
}

/// The middle one of `values`.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    percentile(values, 0.5)
}
