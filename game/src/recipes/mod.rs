//! The game's own model format: a `.recipe` is a few lines of TOML from which a dense, textured model is generated.
//! `docs/recipes.md` lists the keys.

// What the kinds are made with.
mod land;
mod masonry;
mod noise;
mod skin;
mod strata;
mod textures;
mod values;

// The kinds.
mod cliffs;
mod ground;
mod plants;
mod rock;
mod ruin;

#[cfg(test)]
mod tests;

use clastic::import::{Folder, ModelData};
use clastic::mods::{Build, Importer, Problem, Within, parse_toml};
use serde::Deserialize;

use cliffs::{Butte, Cliffs};
use ground::Ground;
use plants::{Grass, Tree};
use rock::Rock;
use ruin::Ruin;
use values::Detail;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    detail: Option<Within<0, 1>>,
    ground: Option<Ground>,
    cliffs: Option<Cliffs>,
    butte: Option<Butte>,
    rock: Option<Rock>,
    ruin: Option<Ruin>,
    tree: Option<Tree>,
    grass: Option<Grass>,
}

pub struct Recipes;

impl Importer for Recipes {
    fn extensions(&self) -> &[&str] {
        &["recipe"]
    }

    fn version(&self) -> u32 {
        2
    }

    fn read(&self, folder: &dyn Folder, path: &str) -> Result<Build, Problem> {
        fn later<T: 'static>(kind: Option<T>, build: fn(&T, Detail) -> ModelData, detail: Detail) -> Option<Build> {
            kind.map(|kind| Box::new(move || Ok(build(&kind, detail))) as Build)
        }
        let recipe: Recipe = parse_toml(&folder.read(path)?)?;
        let detail = Detail(recipe.detail.map_or(1.0, |detail| detail.0 as f32));
        let cliffs = recipe.cliffs.map(|cliffs| with_ground(cliffs, folder)).transpose()?;
        let builds = [
            later(recipe.ground, Ground::build, detail),
            later(cliffs, |(cliffs, ground), detail| cliffs.build(&ground.land, detail), detail),
            later(recipe.butte, Butte::build, detail),
            later(recipe.rock, Rock::build, detail),
            later(recipe.ruin, Ruin::build, detail),
            later(recipe.tree, Tree::build, detail),
            later(recipe.grass, Grass::build, detail),
        ];
        let mut builds = builds.into_iter().flatten();
        builds.next().filter(|_| builds.next().is_none()).ok_or_else(|| {
            let kinds = "[ground], [cliffs], [butte], [rock], [ruin], [tree] or [grass]";
            Problem::error(format!("a recipe makes one thing; give it one of {kinds}"))
        })
    }
}

/// Reads the ground that `cliffs` are to fit.
fn with_ground(cliffs: Cliffs, folder: &dyn Folder) -> Result<(Cliffs, Ground), Problem> {
    let blame = |cause: &dyn std::fmt::Display| Problem::error(format!("its ground, {}: {cause}", cliffs.ground));
    let bytes = folder.read(&cliffs.ground).map_err(|error| blame(&error))?;
    let recipe: Recipe = parse_toml(&bytes).map_err(|problem| blame(&problem))?;
    let ground = recipe.ground.ok_or_else(|| blame(&"it has no [ground]; name a recipe that has"))?;
    match ground.land.tiers() {
        tiers if cliffs.tier() < tiers => Ok((cliffs, ground)),
        tiers => Err(blame(&format!("it has no such tier; use 1 to {tiers}"))),
    }
}
