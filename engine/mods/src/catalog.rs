//! The mods that were found, in load order, and the files that provide each asset.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use semver::Version;

use crate::files::{Entry, Files};
use crate::library::BAKED;
use crate::manifest::Manifest;
use crate::problem::nearest;
use crate::scene::Scene;
use crate::{AssetId, Importer, ModelOptions, Problem, names};

/// A content folder or a zip.
#[derive(Clone)]
pub struct Mod {
    /// From its manifest, or else from its name.
    pub id: String,
    /// From its manifest, or else 0.0.0.
    pub version: Version,
    /// Whether its content is used. If not, `problems` says why.
    pub enabled: bool,
    /// The models and scenes that it adds or overrides.
    pub assets: BTreeSet<AssetId>,
    /// What is wrong with it.
    pub problems: Vec<Problem>,
    pub(crate) origin: Origin,
    pub(crate) manifest: Arc<Manifest>,
    pub(crate) files: Arc<Files>,
}

/// Where a mod was found. Of two with one id, the one that comes first here is used.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// It was asked for by its path.
    Named,
    Folder,
    Zip,
    BuiltIn,
}

impl Mod {
    /// Its folder or zip; `None` if it is built in.
    pub fn path(&self) -> Option<&Path> {
        (self.origin != Origin::BuiltIn).then_some(&self.files.place)
    }

    /// What to call it in a list.
    pub fn name(&self) -> &str {
        self.manifest.name.as_deref().unwrap_or(&self.id)
    }

    /// What its manifest says that it does.
    pub fn description(&self) -> Option<&str> {
        self.manifest.description.as_deref()
    }

    /// Who its manifest says made it.
    pub fn authors(&self) -> &[String] {
        self.manifest.authors.list()
    }

    pub(crate) fn report(&mut self, problem: Problem) {
        self.problems.push(problem.in_mod(&self.id));
    }

    pub(crate) fn disable(&mut self, problem: Problem) {
        self.enabled = false;
        self.report(Problem { message: format!("disabled: {}", problem.message), ..problem });
    }
}

/// One mod's file for an asset.
#[derive(Clone)]
pub(crate) struct Provided<T> {
    pub mod_id: String,
    pub files: Arc<Files>,
    pub key: String,
    pub content: T,
}

impl<T> Provided<T> {
    pub fn entry(&self) -> &Entry {
        &self.files.entries[&self.key]
    }

    /// Ties a problem to this file, unless it already has one.
    pub fn blame(&self, problem: Problem) -> Problem {
        if problem.file.is_some() { problem } else { problem.in_file(&self.entry().name) }.in_mod(&self.mod_id)
    }
}

#[derive(Clone)]
pub(crate) struct ModelContent {
    pub options: Result<Arc<ModelOptions>, Problem>,
    /// `None` for Clastic's own formats.
    pub importer: Option<Arc<dyn Importer>>,
}

#[derive(Clone)]
pub(crate) struct SceneContent {
    pub scene: Arc<Scene>,
    /// The model that each name in the scene stands for, where there is one.
    pub models: BTreeMap<String, AssetId>,
}

pub(crate) type ModelFile = Provided<ModelContent>;
pub(crate) type SceneFile = Provided<SceneContent>;

impl ModelFile {
    pub fn is_baked(&self) -> bool {
        self.content.importer.is_none() && names::split_extension(&self.key).1 == BAKED
    }
}

/// What a [`Library`](crate::Library) held at one moment.
#[derive(Clone, Default)]
pub struct Catalog {
    /// Those that are enabled, in load order, then those that are not.
    pub mods: Vec<Mod>,
    /// Those that belong to no mod.
    pub problems: Vec<Problem>,
    /// The owner's file, then the overrides in load order. The last that works is used.
    pub(crate) models: BTreeMap<AssetId, Vec<ModelFile>>,
    pub(crate) scenes: BTreeMap<AssetId, Vec<SceneFile>>,
}

impl Catalog {
    /// The ids of the mods that provide an asset: its owner, then those that override it. The last one wins.
    pub fn providers(&self, asset: &AssetId) -> Vec<&str> {
        let models = self.models.get(asset).into_iter().flatten().map(|file| file.mod_id.as_str());
        models.chain(self.scenes.get(asset).into_iter().flatten().map(|file| file.mod_id.as_str())).collect()
    }

    /// Every problem, whether or not it belongs to a mod.
    pub fn all_problems(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().chain(self.mods.iter().flat_map(|each| &each.problems))
    }

    pub(crate) fn enabled_mod(&mut self, id: &str) -> Option<&mut Mod> {
        self.mods.iter_mut().find(|each| each.enabled && each.id == id)
    }

    /// The model that `id` names, with or without its file's extension.
    pub(crate) fn find_model(&self, id: &AssetId) -> Option<AssetId> {
        let has_extension = |files: &Vec<ModelFile>| {
            files.iter().any(|file| names::split_extension(&file.key).1 == names::split_extension(id.as_str()).1)
        };
        match self.models.contains_key(id) {
            true => Some(id.clone()),
            false => Some(id.without_extension()).filter(|id| self.models.get(id).is_some_and(has_extension)),
        }
    }

    /// Why there is no asset `id`, and what to do about it. With `guess`, that may be to use a similar id.
    pub(crate) fn explain_missing(&self, id: &AssetId, guess: bool) -> String {
        let ids = self.models.keys().chain(self.scenes.keys()).map(AssetId::as_str);
        // Within one mod, its id would make any two names look alike.
        let (prefix, path) = id.as_str().split_at(id.mod_id().len() + 1);
        let similar = |typed: &str, prefix: &str| {
            let choices = ids.clone().filter_map(|other| other.strip_prefix(prefix));
            guess.then(|| nearest(typed, choices))?.map(|found| format!("did you mean `{prefix}{found}`?"))
        };
        let remedy = match self.mods.iter().find(|each| each.id == id.mod_id()) {
            Some(owner) if !owner.enabled => format!("the mod {} is disabled, so repair that first", owner.id),
            Some(_) => similar(path, prefix).unwrap_or("add its file, or correct the name".into()),
            None => similar(id.as_str(), "").unwrap_or(format!("install the mod {}", id.mod_id())),
        };
        format!("there is no asset `{id}`; {remedy}")
    }
}
