//! Loads every model once, to find what is wrong with it and to fill the cache.

use std::path::Path;
use std::time::{Duration, Instant};

use clastic_geometry::Model;

use crate::assets::is_scene;
use crate::catalog::{ModelFile, Origin};
use crate::discover::{Named, Scanner};
use crate::files::{self, Extent, MANIFEST};
use crate::loader::Load;
use crate::{AssetId, Cache, Catalog, Library, Loader, Problem};

/// Models on their way through the cache, in parallel. Dropping this cancels the work.
#[must_use = "dropping it cancels the work"]
pub struct Check {
    catalog: Catalog,
    /// Each ends with its model's warnings.
    loads: Vec<(AssetId, ModelFile, Load<Vec<String>>)>,
    total: usize,
}

impl Check {
    /// Checks the manifests, scenes and models of every mod. Built-in models are taken on trust.
    pub fn mods(library: &Library, loader: &Loader) -> Self {
        Self::start(Scanner::new(library.clone(), None), loader, None)
    }

    /// Checks one content folder or zip, or a folder of them. `library` supplies the mods that they depend on; the
    /// result leaves those out. A model that the cache cannot take counts as a problem.
    pub fn folder(path: &Path, library: &Library, loader: &Loader) -> Result<Self, Problem> {
        let root = path.canonicalize().map_err(|error| Problem::error(error).in_file(path.display()))?;
        let is_mod = |(name, path, _): &(String, std::path::PathBuf, _)| {
            name.to_lowercase().ends_with(".zip") || path.join(MANIFEST).is_file()
        };
        let holds_mods = library.mods_folder.as_ref().and_then(|folder| folder.canonicalize().ok()).as_ref()
            == Some(&root)
            || (!root.join(MANIFEST).is_file() && files::list(&root).is_ok_and(|listed| listed.iter().any(is_mod)));
        let is_guess = !holds_mods && root.is_dir() && !root.join(MANIFEST).is_file();
        let scanner = match holds_mods {
            true => Scanner::new(Library { mods_folder: Some(root), ..library.clone() }, None),
            false => Scanner::new(library.clone(), Some(Named { root, extent: Extent::Whole, scene: None })),
        };
        let mut check = Self::start(scanner, loader, loader.cache.as_ref());
        check
            .catalog
            .mods
            .retain(|each| if holds_mods { each.origin != Origin::BuiltIn } else { each.origin == Origin::Named });
        // With no manifest in sight it may hold several mods after all, whose scenes name models by other ids.
        for each in check.catalog.mods.iter_mut().filter(|_| is_guess) {
            each.problems.retain(|problem| !problem.file.as_ref().is_some_and(|file| is_scene(&file.to_lowercase())));
        }
        Ok(check)
    }

    /// A model that does not end up in `filled` has failed.
    fn start(mut scanner: Scanner, loader: &Loader, filled: Option<&Cache>) -> Self {
        let catalog = scanner.scan(&|_| false);
        let wanted = |file: &ModelFile| match &scanner.named {
            Some(named) => file.files.place == named.root,
            None => !scanner.library.built_in.iter().any(|built_in| file.files.place == Path::new(built_in.name)),
        };
        let load = |id: &AssetId, file: &ModelFile| {
            let (shipped, filled) = (file.is_baked(), filled.cloned());
            let finish = move |model: Model, key| {
                if shipped {
                    model.verify()?;
                } else if filled.is_some_and(|cache| !cache.has(key)) {
                    return Err(Problem::error(
                        "the cache could not take it; free some space, or use another cache folder",
                    ));
                }
                Ok(model.warnings)
            };
            (id.clone(), file.clone(), loader.load(file, 0, finish))
        };
        let files = catalog.models.iter().flat_map(|(id, files)| files.iter().map(move |file| (id, file)));
        let loads: Vec<_> = files.filter(|(_, file)| wanted(file)).map(|(id, file)| load(id, file)).rev().collect();
        Self { total: loads.len(), loads, catalog }
    }

    /// How many models it checks.
    pub fn models(&self) -> usize {
        self.total
    }

    /// The share of the work that is done, from 0 to 1.
    pub fn fraction(&self) -> f32 {
        let left: f32 = self.loads.iter().map(|(.., load)| 1.0 - load.job.progress().fraction()).sum();
        1.0 - left / self.total.max(1) as f32
    }

    /// The catalog with every problem in it, if the work ends within `timeout`. A file that failed provides no asset.
    pub fn poll(&mut self, timeout: Duration) -> Option<&Catalog> {
        let start = Instant::now();
        while let Some((id, file, load)) = self.loads.last() {
            let problems =
                match load.job.poll(timeout.saturating_sub(start.elapsed()))?.unwrap_or_else(|error| Err(error.into()))
                {
                    Ok(warnings) => warnings.into_iter().map(Problem::warning).collect(),
                    Err(problem) => {
                        self.catalog.models.entry(id.clone()).or_default().retain(|other| other.mod_id != file.mod_id);
                        // The scan has already reported a broken settings file.
                        Vec::from_iter(file.content.options.is_ok().then_some(problem))
                    }
                };
            if let Some(owner) = self.catalog.enabled_mod(&file.mod_id) {
                owner.problems.extend(problems.into_iter().map(|problem| file.blame(problem)));
            }
            self.loads.pop();
        }
        Some(&self.catalog)
    }
}
