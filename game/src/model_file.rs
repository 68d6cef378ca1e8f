//! Loads and follows a model file that is in no mod. Its files may lie anywhere, so they are polled.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use clastic::import::SourceFiles;
use clastic::mods::ModelOptions;
use clastic::{Engine, GpuModel, Loading, Source};

use crate::news::Status;
use crate::output;

/// A change counts once the files have stayed the same for this long.
const POLL: Duration = Duration::from_millis(200);

/// Starts loading a model as the settings file beside it says.
fn load(path: &Path, engine: &Engine) -> Result<Loading<Arc<GpuModel>>> {
    Ok(engine.load(Source::file(path).with_options(ModelOptions::beside(path)?)))
}

/// A file's size and time, if it is there.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok()
}

/// A model, its settings and its side files, as they once were.
struct Files(Vec<(Stamp, PathBuf)>);

impl Files {
    fn of(model: &Path) -> Self {
        let stamped = |path: PathBuf| (stamp(&path), path);
        let mut files = vec![stamped(model.into())];
        files.extend(ModelOptions::paths_beside(model).map(stamped));
        files.extend(SourceFiles::side_paths(model).into_iter().map(stamped));
        Self(files)
    }

    /// Whether any has changed since the last call.
    fn have_changed(&mut self) -> bool {
        let renew = |(known, path): &mut (Stamp, PathBuf)| std::mem::replace(known, stamp(path)) != *known;
        self.0.iter_mut().map(renew).filter(|&changed| changed).count() > 0
    }
}

/// Sends a message after each change to a model, until nobody listens.
fn watch(model: PathBuf) -> Result<Receiver<()>> {
    let (sender, changes) = mpsc::channel();
    std::thread::Builder::new().name("clastic reload".into()).spawn(move || {
        let (mut files, mut changing) = (Files::of(&model), false);
        loop {
            std::thread::sleep(POLL);
            if std::mem::replace(&mut changing, files.have_changed()) && !changing {
                files = Files::of(&model);
                let Ok(()) = sender.send(()) else { return };
            }
        }
    })?;
    Ok(changes)
}

pub struct ModelFile {
    path: PathBuf,
    /// If it is live.
    changes: Option<Receiver<()>>,
    loading: Option<Loading<Arc<GpuModel>>>,
    /// Why the last save did not load.
    error: Option<String>,
}

impl ModelFile {
    /// Starts loading it.
    pub fn new(path: &Path, engine: &Engine, live: bool) -> Result<Self> {
        let changes = live.then(|| watch(path.into())).transpose()?;
        Ok(Self { path: path.into(), changes, loading: Some(load(path, engine)?), error: None })
    }

    /// The version that is loading, if it arrives within `timeout`.
    pub fn poll(&mut self, timeout: Duration) -> Result<Option<Arc<GpuModel>>> {
        let result = self.loading.as_ref().and_then(|loading| loading.poll(timeout));
        self.loading.take_if(|_| result.is_some());
        Ok(result.transpose()?.inspect(|model| output::warn(model.warnings())))
    }

    /// A new version, if one has been saved and has loaded. It never waits.
    pub fn update(&mut self, engine: &Engine) -> Option<Arc<GpuModel>> {
        self.advance(engine).unwrap_or_else(|error| {
            let message = output::printable(&format!("error: {error}"));
            eprintln!("{message}");
            self.error = Some(message);
            None
        })
    }

    fn advance(&mut self, engine: &Engine) -> Result<Option<Arc<GpuModel>>> {
        if self.changes.iter().flat_map(Receiver::try_iter).count() > 0 {
            (self.loading, self.error) = (None, None);
            self.loading = Some(load(&self.path, engine)?);
        }
        self.poll(Duration::ZERO)
    }

    pub fn status(&self) -> Status {
        let fraction = self.loading.as_ref().map(|loading| loading.progress().fraction());
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        Status {
            baking: fraction.map(|_| output::printable(&name)),
            fraction: fraction.unwrap_or(1.0),
            error: self.error.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_changes_with_its_settings_and_its_side_files_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("a.obj", "mtllib look.mtl");
        write("Look.MTL", "newmtl a\nmap_Kd missing.png");
        let mut files = Files::of(&folder.path().join("a.obj"));
        write("other.png", "new");
        assert!(!files.have_changed());
        for name in ["a.obj", "a.toml", "Look.MTL", "missing.png"] {
            write(name, "new");
            assert!(files.have_changed() && !files.have_changed(), "{name}");
        }
    }
}
