//! The values that several kinds of recipe share. Each is bounded, and so are the time and memory that a recipe takes.

use std::ops::Deref;

use clastic::glam::{Vec2, vec2};
use clastic::mods::Within;
use serde::Deserialize;

/// Scales every resolution of a recipe, from 0 to 1.
#[derive(Clone, Copy)]
pub struct Detail(pub f32);

impl Detail {
    /// What becomes of `full` steps along a line.
    pub fn steps(self, full: f64) -> usize {
        ((full as f32 * self.0) as usize).max(2)
    }
}

/// A list of at most `MOST` entries.
#[derive(Deserialize)]
#[serde(try_from = "Vec<T>")]
pub struct Few<T, const MOST: usize>(Vec<T>);

impl<T, const MOST: usize> Default for Few<T, MOST> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T, const MOST: usize> TryFrom<Vec<T>> for Few<T, MOST> {
    type Error = String;

    fn try_from(list: Vec<T>) -> Result<Self, String> {
        if list.len() <= MOST { Ok(Self(list)) } else { Err(format!("the list is too long; give at most {MOST}")) }
    }
}

impl<T, const MOST: usize> Deref for Few<T, MOST> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

/// X and Z, each at most `REACH` metres from the origin.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Vec<f32>")]
pub struct Spot<const REACH: u32>(pub Vec2);

impl<const REACH: u32> TryFrom<Vec<f32>> for Spot<REACH> {
    type Error = String;

    fn try_from(numbers: Vec<f32>) -> Result<Self, String> {
        match numbers[..] {
            [x, z] if x.abs() <= REACH as f32 && z.abs() <= REACH as f32 => Ok(Self(vec2(x, z))),
            _ => Err(format!("expected x and z from -{REACH} to {REACH}, such as [4, -2.5]")),
        }
    }
}

/// Texels along a side of a texture.
pub type Texels = Within<16, 4096>;
