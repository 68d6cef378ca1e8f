//! Gives each pass its debug label, its timestamp and its puffin scope in one call.

use std::ffi::CStr;

use clastic_gpu::{Commands, Timer};

/// What a pass's time counts towards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Section {
    Geometry,
    Shadows,
    Shading,
    AmbientOcclusion,
    AntiAliasing,
}

/// Records passes and notes when each began.
pub(crate) struct Passes<'a, 'c> {
    pub commands: &'a mut Commands<'c>,
    pub timer: &'a mut Timer,
    /// What follows each timestamp.
    pub marks: &'a mut Vec<(Section, &'static CStr)>,
    pub section: Section,
    /// Whether each pass gets a timestamp of its own. Those cost time too, so by default only sections do.
    pub detailed: bool,
}

impl Passes<'_, '_> {
    pub fn pass<T>(&mut self, name: &'static CStr, record: impl FnOnce(&mut Commands) -> T) -> T {
        puffin::profile_scope!("pass", name.to_str().unwrap_or_default());
        if self.detailed || self.marks.last().is_none_or(|&(section, _)| section != self.section) {
            self.timer.stamp(self.commands, self.marks.len());
            self.marks.push((self.section, name));
        }
        self.commands.label(name, record)
    }
}
