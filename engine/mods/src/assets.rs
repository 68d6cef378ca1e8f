//! Sorts the files of the enabled mods into assets, and ties scenes and overrides to what they name.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{ModelContent, ModelFile, Origin, Provided, SceneContent, SceneFile};
use crate::discover::Named;
use crate::documents::Documents;
use crate::files::{MANIFEST, Store};
use crate::scene::Scene;
use crate::{AssetId, Catalog, Library, Mod, ModelOptions, Problem, names};

/// `overrides/base/rocks/granite.glb` takes the place of `base:rocks/granite`.
pub(crate) const OVERRIDES: &str = "overrides/";
/// Looking for a likely name takes time, so only a mod's first few problems come with one.
const SUGGESTIONS: usize = 10;

pub(crate) fn is_scene(key: &str) -> bool {
    key.strip_suffix("scene.toml").is_some_and(|rest| rest.is_empty() || rest.ends_with(['.', '/']))
}

/// The assets of one mod.
#[derive(Default)]
struct Found {
    models: Vec<(AssetId, ModelFile)>,
    scenes: Vec<(AssetId, SceneFile)>,
}

pub(crate) fn collect(catalog: &mut Catalog, library: &Library, named: Option<&Named>, documents: &mut Documents) {
    let mut found = Vec::new();
    for each in catalog.mods.iter_mut().filter(|each| each.enabled) {
        let named_scene = named.filter(|_| each.origin == Origin::Named).and_then(|named| named.scene.as_deref());
        found.push(classify(each, library, named_scene, documents));
    }
    // An override beats the owner wherever the two are in the load order.
    for overriding in [false, true] {
        for (index, Found { models, scenes }) in found.iter().enumerate() {
            let mut missing = enter(&mut catalog.models, models, overriding);
            missing.extend(enter(&mut catalog.scenes, scenes, overriding));
            for (id, name) in missing {
                catalog.mods[index].assets.remove(&id);
                if !is_optional(catalog, index, &id) {
                    let message = format!("it overrides nothing: {}", why_missing(catalog, index, &id));
                    catalog.mods[index].report(Problem::warning(message).in_file(name));
                }
            }
        }
    }

    let mut scenes = catalog.scenes.clone();
    scenes.values_mut().flatten().for_each(|scene| resolve(scene, catalog));
    catalog.scenes = scenes;
}

/// Adds a mod's own assets or its overrides to `table`. Returns the overrides of nothing, with their files' names.
fn enter<T: Clone>(
    table: &mut BTreeMap<AssetId, Vec<Provided<T>>>,
    files: &[(AssetId, Provided<T>)],
    overriding: bool,
) -> Vec<(AssetId, String)> {
    let mut missing = Vec::new();
    for (id, file) in files.iter().filter(|(_, file)| overridden(&file.key).is_some() == overriding) {
        match overriding && !table.contains_key(id) {
            true => missing.push((id.clone(), file.entry().name.clone())),
            false => table.entry(id.clone()).or_default().push(file.clone()),
        }
    }
    missing
}

/// The mod and the path that a key under [`OVERRIDES`] stands for.
fn overridden(key: &str) -> Option<(&str, &str)> {
    Some(key.strip_prefix(OVERRIDES)?.split_once('/').unwrap_or(("?", &key[OVERRIDES.len()..])))
}

/// Whether `id` belongs to an absent mod that mod number `index` can do without.
fn is_optional(catalog: &Catalog, index: usize, id: &AssetId) -> bool {
    catalog.mods[index].manifest.optional_dependencies.keys().any(|optional| optional.0 == id.mod_id())
        && !catalog.mods.iter().any(|other| other.enabled && other.id == id.mod_id())
}

/// Explains to mod number `index` why there is no asset `id`.
fn why_missing(catalog: &Catalog, index: usize, id: &AssetId) -> String {
    match catalog.scenes.contains_key(id) {
        true => format!("`{id}` is a scene, not a model; name a model"),
        false => catalog.explain_missing(id, catalog.mods[index].problems.len() < SUGGESTIONS),
    }
}

fn classify(owner: &mut Mod, library: &Library, named_scene: Option<&str>, documents: &mut Documents) -> Found {
    let (files, mod_id, mut found) = (owner.files.clone(), owner.id.clone(), Found::default());
    let asset_id = |key: &str| {
        let (mod_id, path) = overridden(key).unwrap_or((&mod_id, key));
        AssetId::new(&names::mod_id(mod_id), names::split_extension(path).0)
    };
    let is_scene = |key: &str| is_scene(key) || named_scene == Some(key);
    let rank = |key: &str| library.extensions().position(|known| known == names::split_extension(key).1);
    let mut model_keys: Vec<_> = files.entries.keys().filter_map(|key| Some((rank(key)?, key))).collect();
    model_keys.sort_unstable();

    let mut settings_keys = BTreeSet::from([MANIFEST.to_owned()]);
    for (_, key) in model_keys {
        let (id, (stem, extension)) = (asset_id(key), names::split_extension(key));
        let candidates = [format!("{key}.toml"), format!("{stem}.toml")];
        let settings =
            candidates.iter().find(|key| files.entries.contains_key(*key) && *key != MANIFEST && !is_scene(key));
        settings_keys.extend(settings.cloned());
        if !owner.assets.insert(id.clone()) {
            let message = format!("ignored, because another file is already `{id}`; rename or remove one of them");
            owner.report(Problem::warning(message).in_file(&files.entries[key].name));
            continue;
        }
        let options = settings.map_or(Ok(None), |key| documents.get(&files, key, ModelOptions::parse).or_report(owner));
        let content =
            ModelContent { options: options.map(Option::unwrap_or_default), importer: library.importer(extension) };
        found.models.push((id, Provided { mod_id: mod_id.clone(), files: files.clone(), key: key.clone(), content }));
    }

    for (key, entry) in files.entries.iter().filter(|(key, _)| rank(key).is_none() && !settings_keys.contains(*key)) {
        if is_scene(key) {
            if let Ok(Some(scene)) = documents.get(&files, key, Scene::parse).or_report(owner) {
                let content = SceneContent { scene, models: BTreeMap::new() };
                owner.assets.insert(asset_id(key));
                found.scenes.push((
                    asset_id(key),
                    Provided { mod_id: mod_id.clone(), files: files.clone(), key: key.clone(), content },
                ));
            }
        } else if names::is_foreign_model(key) {
            // One that has been exported is just its author's original.
            let message = "ignored: this format is not read; export the model as .glb";
            if !owner.assets.contains(&asset_id(key)) {
                owner.report(Problem::warning(message).in_file(&entry.name));
            }
        } else if let Some(message) = why_unused(key, &entry.store) {
            owner.report(Problem::warning(format!("ignored: {message}")).in_file(&entry.name));
        }
    }
    if owner.assets.is_empty()
        && owner.problems.is_empty()
        && !files.entries.is_empty()
        && !files.entries.contains_key(MANIFEST)
    {
        let formats = library.extensions().collect::<Vec<_>>().join(", .");
        owner.report(Problem::warning(format!("it has no model or scene; save the model as one of .{formats}")));
    }
    found
}

/// What to say of a file that is not an asset, if its author probably thinks that it is used.
fn why_unused(key: &str, store: &Store) -> Option<&'static str> {
    match (names::split_extension(key), store) {
        (_, Store::Arriving(_)) => None,
        (_, Store::Refused(reason)) => Some(reason),
        ((stem, "txt"), _) if stem.ends_with(".toml") => Some("its name ends in .txt; remove that ending"),
        ((stem, "toml"), _) if stem.ends_with("/mod") => Some("a manifest counts only at the top of a mod; move it up"),
        ((_, "toml"), _) => Some("no model beside it has its name; if it is a scene, end its name in .scene.toml"),
        _ if names::is_archive(key) => Some("an archive inside a mod is not opened; unpack it"),
        _ => None,
    }
}

/// Finds the model for each name in a scene. A name without a mod is one of the scene's own mod, from the scene's
/// folder or else from the top.
fn resolve(file: &mut SceneFile, catalog: &mut Catalog) {
    let Some(index) = catalog.mods.iter().position(|each| each.enabled && each.id == file.mod_id) else { return };
    let folder = file.key.rsplit_once('/').map_or("", |(folder, _)| folder);
    let (scene, mut seen) = (file.content.scene.clone(), BTreeSet::new());
    for (name, line) in scene.place.iter().flat_map(|place| place.assets().iter().map(|name| (name, place.line))) {
        if !seen.insert(name) {
            continue;
        }
        let own = |path: &str| AssetId::parse(&format!("{}:{path}", file.mod_id));
        let ids = match name.contains(':') {
            true => [None, AssetId::parse(name)],
            false => [own(&format!("{folder}/{name}")).filter(|_| !name.starts_with(['/', '\\'])), own(name)],
        };
        if let Some(id) = ids.iter().flatten().find_map(|id| catalog.find_model(id)) {
            file.content.models.insert(name.clone(), id);
        } else if !ids[1].as_ref().is_some_and(|id| is_optional(catalog, index, id)) {
            let message = match ids.iter().flatten().last() {
                Some(id) => why_missing(catalog, index, id),
                None => format!(
                    "\"{name}\" is not a model of a mod; write it like \"rocks/big\" or \"other_mod:rocks/big\""
                ),
            };
            catalog.mods[index].report(Problem::error(message).in_file(&file.entry().name).at_line(line));
        }
    }
}
