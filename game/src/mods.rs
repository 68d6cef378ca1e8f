//! Where the game's content is; and `mods`, and `bake` on a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clastic::jobs::Pool;
use clastic::mods::{AssetId, BuiltIn, Cache, Catalog, Check, Library, Loader, Mod, Problem};
use serde_json::{Value, json};

use crate::cli::BakeArgs;
use crate::output::{self, Outcome};
use crate::recipes::Recipes;
use crate::session;

/// The mods folder, given the one that the user has `chosen`.
pub fn folder(chosen: Option<&Path>) -> Option<PathBuf> {
    chosen.map(Into::into).or_else(|| Some(dirs::data_dir()?.join("clastic").join("mods")))
}

pub fn library(chosen: Option<&Path>) -> Result<Library> {
    if let Some(chosen) = chosen {
        ensure!(chosen.is_dir(), "{}: there is no such mods folder; create it, or name another", chosen.display());
    }
    Ok(Library {
        mods_folder: folder(chosen),
        built_in: vec![BuiltIn { name: "base", files: clastic_content::BASE }],
        importers: vec![Arc::new(Recipes)],
    })
}

/// `mods`.
pub fn list(chosen: Option<&Path>) -> Result<Outcome> {
    let (library, loader) =
        (library(chosen)?, Loader { pool: Pool::new(0)?, cache: session::cache_folder().map(Cache) });
    let folder = library.mods_folder.as_ref().map(|folder| folder.display().to_string());
    Ok(finish(Check::mods(&library, &loader), |_| json!({ "folder": folder })))
}

/// `bake` on a folder or a zip.
pub fn bake(args: &BakeArgs, chosen: Option<&Path>) -> Result<Outcome> {
    let (start, pool) = (Instant::now(), Pool::new(args.threads.map_or(0, usize::from))?);
    let cache = Cache(session::cache_folder().context("there is no cache folder; set CLASTIC_CACHE")?);
    let unwritable = format!("{}: cannot write to the cache; set CLASTIC_CACHE to another folder", cache.0.display());
    cache.check_writable().map_err(|error| anyhow::anyhow!("{unwritable} ({})", error.kind()))?;
    let threads = pool.threads().current_num_threads();
    let check = Check::folder(&args.model.model, &library(chosen)?, &Loader { pool, cache: Some(cache) })?;
    Ok(finish(
        check,
        |models| json!({ "models": models, "total_seconds": start.elapsed().as_secs_f64(), "threads": threads }),
    ))
}

/// Waits for `check`, and reports on its mods after the keys of `heading`, which is given the number of models.
fn finish(mut check: Check, heading: impl FnOnce(usize) -> Value) -> Outcome {
    let catalog = output::with_progress(|timeout| check.poll(timeout).cloned().ok_or_else(|| check.fraction()));
    let Outcome { mut report, mut text, .. } = heading(check.models()).into();
    catalog.problems.iter().for_each(|problem| text += &format!("{}\n", output::describe(problem)));
    catalog.mods.iter().for_each(|each| text += &describe(each, &catalog));

    report["mods"] = catalog.mods.iter().map(|each| to_json(each, &catalog)).collect();
    (report["problems"], report["warnings"]) = messages(&catalog.problems);
    let errors: Vec<&Problem> = catalog.all_problems().filter(|problem| problem.is_error()).collect();
    let failure = errors.split_first().map(|(first, rest)| match rest.len() {
        0 => first.to_string(),
        more => format!("{first} (and {more} more)"),
    });
    Outcome { report, text, failure }
}

/// The errors and the warnings.
fn messages(problems: &[Problem]) -> (Value, Value) {
    let of =
        |errors: bool| problems.iter().filter(|problem| problem.is_error() == errors).map(Problem::to_string).collect();
    (of(true), of(false))
}

/// The assets of `each` that another mod provides too, each with the id of the mod that wins it.
fn contests<'a>(each: &'a Mod, catalog: &'a Catalog) -> impl Iterator<Item = (&'a AssetId, &'a str)> {
    each.assets.iter().filter_map(|asset| {
        let winner = *catalog.providers(asset).last()?;
        (asset.mod_id() != each.id || winner != each.id).then_some((asset, winner))
    })
}

fn to_json(each: &Mod, catalog: &Catalog) -> Value {
    let (problems, warnings) = messages(&each.problems);
    let contest = |(asset, winner): (&AssetId, &str)| json!({ "asset": asset.as_str(), "winner": winner });
    json!({
        "id": each.id,
        "enabled": each.enabled,
        "version": each.version.to_string(),
        "path": each.path().map(|path| path.display().to_string()),
        "assets": each.assets.iter().map(AssetId::as_str).collect::<Value>(),
        "overrides": contests(each, catalog).map(contest).collect::<Value>(),
        "problems": problems,
        "warnings": warnings,
    })
}

fn describe(each: &Mod, catalog: &Catalog) -> String {
    /// `--json` lists them all.
    const LISTED_ASSETS: usize = 12;
    let place = each.path().map_or("built in".into(), |path| path.display().to_string());
    let mut lines =
        vec![format!("{} {} ({place}){}", each.id, each.version, if each.enabled { "" } else { ": disabled" })];
    let own: Vec<&AssetId> = each.assets.iter().filter(|asset| asset.mod_id() == each.id).collect();
    lines.extend(own.iter().take(LISTED_ASSETS).map(|asset| asset.to_string()));
    lines.extend((own.len() > LISTED_ASSETS).then(|| format!("and {} more", own.len() - LISTED_ASSETS)));
    lines.extend(contests(each, catalog).map(|(asset, winner)| match winner {
        _ if asset.mod_id() == each.id => format!("{asset} is overridden by {winner}"),
        _ if winner == each.id => format!("overrides {asset}, and wins"),
        _ => format!("overrides {asset}, but {winner} wins"),
    }));
    lines.extend(each.problems.iter().map(|problem| output::describe(&Problem { mod_id: None, ..problem.clone() })));
    format!("\n{}\n", lines.join("\n  "))
}
