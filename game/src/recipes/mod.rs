//! The game's own model format: a `.recipe` is a few lines of TOML from which a dense mesh is generated.

mod noise;
mod shapes;

use clastic::import::Folder;
use clastic::mods::{Build, Importer, Problem, parse_toml};
use serde::Deserialize;

use shapes::{Rock, Valley};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    rock: Option<Rock>,
    valley: Option<Valley>,
}

pub struct Recipes;

impl Importer for Recipes {
    fn extensions(&self) -> &[&str] {
        &["recipe"]
    }

    fn version(&self) -> u32 {
        1
    }

    fn read(&self, folder: &dyn Folder, path: &str) -> Result<Build, Problem> {
        match parse_toml(&folder.read(path)?)? {
            Recipe { rock: Some(rock), valley: None } => Ok(Box::new(move || Ok(rock.build()))),
            Recipe { rock: None, valley: Some(valley) } => Ok(Box::new(move || Ok(valley.build()))),
            _ => Err(Problem::error("a recipe makes one thing; give it either a [rock] or a [valley]")),
        }
    }
}
