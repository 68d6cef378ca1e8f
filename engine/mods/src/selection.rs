//! The scenes and models that are to be shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::catalog::SceneFile;
use crate::discover::Named;
use crate::{AssetId, Catalog, Problem, limits, names};

/// What to show of a library.
#[derive(Clone, Debug, Default)]
pub enum Show {
    /// Every scene that is not `standalone`, and a gallery of the models that no scene places.
    #[default]
    World,
    /// One scene; or one model, which is loaded but not placed.
    Asset(AssetId),
    /// One scene, from a file that need not be in the mods folder.
    SceneFile(PathBuf),
}

#[derive(Default)]
pub(crate) struct Selection {
    /// In load order.
    pub scenes: Vec<(AssetId, SceneFile)>,
    pub gallery: BTreeSet<AssetId>,
    pub subject: Option<AssetId>,
    pub problems: Vec<Problem>,
}

impl Selection {
    pub fn new(catalog: &Catalog, show: &Show, named: Option<&Named>) -> Self {
        let mut selection = match show {
            Show::World => Self::world(catalog),
            Show::Asset(id) => Self::asset(catalog, id),
            Show::SceneFile(_) => named.map(|named| Self::named_scene(catalog, named)).unwrap_or_default(),
        };
        let mut left = limits::INSTANCES;
        selection.scenes.retain(|(_, file)| {
            let rest = left.checked_sub(file.content.scene.count());
            left = rest.unwrap_or(left);
            let message =
                || format!("left out: all scenes together may place {} copies; place fewer", limits::INSTANCES);
            selection.problems.extend(rest.is_none().then(|| file.blame(Problem::error(message()))));
            rest.is_some()
        });
        selection
    }

    fn world(catalog: &Catalog) -> Self {
        let winners = || catalog.scenes.iter().filter_map(|(id, files)| Some((id, files.last()?)));
        let placed: BTreeSet<&AssetId> = winners().flat_map(|(_, file)| file.content.models.values()).collect();
        let ranks: BTreeMap<&str, usize> =
            catalog.mods.iter().filter(|each| each.enabled).map(|each| &*each.id).zip(0..).collect();
        let mut scenes: Vec<_> = winners()
            .filter(|(_, file)| !file.content.scene.standalone)
            .map(|(id, file)| (id.clone(), file.clone()))
            .collect();
        scenes.sort_by_key(|(id, _)| ranks.get(id.mod_id()));
        Self {
            scenes,
            gallery: catalog.models.keys().filter(|id| !placed.contains(id)).cloned().collect(),
            subject: None,
            problems: catalog.all_problems().cloned().collect(),
        }
    }

    fn asset(catalog: &Catalog, id: &AssetId) -> Self {
        if let Some(id) = catalog.find_model(id) {
            let settings = catalog.models[&id].iter().flat_map(|file| {
                let stem = names::split_extension(&file.key).0;
                [stem, &file.key].map(|name| problems_of(catalog, &file.files.place, &format!("{name}.toml")))
            });
            return Self { problems: settings.flatten().collect(), subject: Some(id), ..Self::default() };
        }
        let spellings = [Some(id.clone()), Some(id.without_extension()), AssetId::parse(&format!("{id}.scene"))];
        let spellings = spellings.iter().flatten();
        if let Some((id, files)) = spellings.clone().find_map(|id| catalog.scenes.get_key_value(id))
            && let Some(file) = files.last()
        {
            return Self::scene(catalog, id, file);
        }
        // Its mod may be disabled, or it may be a scene that does not parse.
        let owner = catalog.mods.iter().find(|each| each.id == id.mod_id());
        let broken = owner.into_iter().flat_map(|owner| {
            spellings.clone().flat_map(|id| {
                problems_of(catalog, &owner.files.place, &format!("{}.toml", &id.as_str()[owner.id.len() + 1..]))
            })
        });
        let missing = || Problem::error(catalog.explain_missing(id, true));
        Self { problems: vec![broken.into_iter().find(Problem::is_error).unwrap_or_else(missing)], ..Self::default() }
    }

    fn named_scene(catalog: &Catalog, named: &Named) -> Self {
        let key = named.scene.as_deref().unwrap_or_default();
        let mut files = catalog.scenes.iter().flat_map(|(id, files)| files.iter().map(move |file| (id, file)));
        if let Some((id, file)) = files.find(|(_, file)| file.files.place == named.root && file.key == key) {
            return Self::scene(catalog, id, file);
        }
        let known = problems_of(catalog, &named.root, key).into_iter().find(Problem::is_error);
        let problem = known.unwrap_or_else(|| Problem::error("it is not a scene file, or it is hidden").in_file(key));
        Self { problems: vec![problem], ..Self::default() }
    }

    fn scene(catalog: &Catalog, id: &AssetId, file: &SceneFile) -> Self {
        let problems = problems_of(catalog, &file.files.place, &file.key);
        Self { scenes: vec![(id.clone(), file.clone())], problems, ..Self::default() }
    }

    /// The models that are ground, without which little else can be placed.
    pub fn ground(&self) -> BTreeSet<&AssetId> {
        let places =
            self.scenes.iter().flat_map(|(_, file)| file.content.scene.place.iter().map(move |place| (file, place)));
        let ground = places.filter(|(_, place)| place.is_ground);
        ground
            .flat_map(|(file, place)| place.assets().iter().filter_map(|name| file.content.models.get(name)))
            .collect()
    }

    /// Every model that must be loaded.
    pub fn models(&self) -> BTreeSet<&AssetId> {
        let placed = self.scenes.iter().flat_map(|(_, file)| file.content.models.values());
        placed.chain(&self.gallery).chain(&self.subject).collect()
    }
}

/// What is wrong with one file of the mod at `place`, or with the whole mod if it is disabled.
fn problems_of(catalog: &Catalog, place: &Path, key: &str) -> Vec<Problem> {
    let Some(owner) = catalog.mods.iter().find(|each| each.files.place == place) else { return Vec::new() };
    let name = owner.files.entries.get(key).map(|entry| &entry.name);
    let concerns = |problem: &&Problem| !owner.enabled || (name.is_some() && problem.file.as_ref() == name);
    owner.problems.iter().filter(concerns).cloned().collect()
}
