//! Which mods are enabled, and the order in which they load. The result depends only on the manifests.

use std::collections::{BTreeMap, BTreeSet};

use crate::files::MANIFEST;
use crate::problem::suggest;
use crate::{Mod, Problem, names};

/// The enabled mods by id, as indices.
type Enabled = BTreeMap<String, usize>;

/// Disables the mods whose needs are not met, and puts the rest in load order, followed by those that are disabled.
/// `mods` come in the order that settles ties, and no two that are enabled share an id.
pub(crate) fn arrange(mut mods: Vec<Mod>) -> Vec<Mod> {
    let mut enabled: Enabled = mods
        .iter()
        .enumerate()
        .filter(|(_, each)| each.enabled)
        .map(|(index, each)| (each.id.clone(), index))
        .collect();
    // One rule at a time, so that no mod is disabled over a conflict with one that cannot load anyway.
    let rules = [missing_dependency, circular_dependency, conflict];
    while let Some(failures) = rules.iter().map(|rule| rule(&mods, &enabled)).find(|failures| !failures.is_empty()) {
        for (index, message) in failures {
            enabled.remove(&mods[index].id);
            mods[index].disable(Problem::error(message).in_file(MANIFEST));
        }
    }

    // Wishes about order give way where they contradict, so no mod can disable another through them.
    let mut earlier = dependencies(&mods, &enabled);
    for &index in enabled.values() {
        let manifest = mods[index].manifest.clone();
        let find = |name: &String| enabled.get(&names::mod_id(name)).copied();
        let optional = manifest.optional_dependencies.keys().map(|id| &id.0);
        let after = optional.chain(manifest.after.list()).filter_map(find).map(|other| (other, index));
        let before = manifest.before.list().iter().filter_map(find).map(|other| (index, other));
        for (first, second) in after.chain(before).collect::<BTreeSet<_>>() {
            if first != second && !precedes(&earlier, second, first) {
                earlier[second].insert(first);
            } else {
                let (first, second) = (&mods[first].id, &mods[second].id);
                let message =
                    format!("{first} cannot load before {second}, since other rules say the opposite; remove one");
                mods[index].report(Problem::warning(message).in_file(MANIFEST));
            }
        }
    }

    let (mut waiting, mut order) = (enabled.into_values().collect::<BTreeSet<usize>>(), Vec::new());
    while let Some(&next) = waiting.iter().find(|&&index| earlier[index].is_disjoint(&waiting)) {
        waiting.remove(&next);
        order.push(next);
    }
    order.extend((0..mods.len()).filter(|&index| !mods[index].enabled));
    let mut mods: Vec<_> = mods.into_iter().map(Some).collect();
    order.into_iter().filter_map(|index| mods[index].take()).collect()
}

/// For each mod, the enabled ones that it requires.
fn dependencies(mods: &[Mod], enabled: &Enabled) -> Vec<BTreeSet<usize>> {
    let required =
        |each: &Mod| each.manifest.dependencies.keys().filter_map(|id| enabled.get(&id.0).copied()).collect();
    mods.iter().map(required).collect()
}

/// Whether a chain of rules puts `first` before `second`.
fn precedes(earlier: &[BTreeSet<usize>], first: usize, second: usize) -> bool {
    let (mut seen, mut stack) = (BTreeSet::new(), vec![second]);
    while let Some(index) = stack.pop() {
        stack.extend(earlier[index].iter().filter(|&&other| seen.insert(other)));
    }
    seen.contains(&first)
}

fn missing_dependency(mods: &[Mod], enabled: &Enabled) -> Vec<(usize, String)> {
    let check = |each: &Mod| {
        let required = each.manifest.dependencies.iter().map(|dependency| (dependency, true));
        let optional = each.manifest.optional_dependencies.iter().map(|dependency| (dependency, false));
        required.chain(optional).find_map(|((id, versions), required)| {
            let (id, range) = (&id.0, &versions.0);
            match enabled.get(id).map(|&other| &mods[other].version) {
                Some(found) if versions.contains(found) => None,
                Some(found) => Some(format!("it needs {id} {range}, but that is version {found}; update one of them")),
                None if !required => None,
                None if mods.iter().any(|other| other.id == *id) => {
                    Some(format!("it needs {id}, which is disabled; repair that mod first"))
                }
                None => {
                    let others = enabled.keys().map(String::as_str).filter(|&other| other != each.id);
                    let remedy = suggest(id, others).unwrap_or("add it to the mods folder".into());
                    Some(format!("it needs {id} {range}, which is not installed; {remedy}"))
                }
            }
        })
    };
    enabled.values().filter_map(|&index| Some((index, check(&mods[index])?))).collect()
}

fn circular_dependency(mods: &[Mod], enabled: &Enabled) -> Vec<(usize, String)> {
    let earlier = dependencies(mods, enabled);
    let check = |index: usize| {
        let other = &mods[*earlier[index].iter().find(|&&other| precedes(&earlier, index, other))?].id;
        Some((index, format!("it needs {other}, which in turn needs it; remove one of those dependencies")))
    };
    enabled.values().copied().filter_map(check).collect()
}

/// The mod that declares a conflict gives way. Only one does at a time, since that may settle the others.
fn conflict(mods: &[Mod], enabled: &Enabled) -> Vec<(usize, String)> {
    let check = |index: usize| {
        let (id, _) = mods[index].manifest.conflicts.iter().find(|(id, versions)| {
            enabled.get(&id.0).is_some_and(|&other| other != index && versions.contains(&mods[other].version))
        })?;
        Some((index, format!("it conflicts with {}; remove one of the two mods", id.0)))
    };
    enabled.values().rev().copied().find_map(check).into_iter().collect()
}
