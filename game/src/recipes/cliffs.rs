//! The lines that faces of rock stand on: both sides of a canyon, or the ring around a butte.

use std::f32::consts::TAU;

use clastic::glam::{Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use clastic::import::ModelData;
use clastic::mods::Within;
use serde::Deserialize;

use super::land::{Land, RISER, Section, outwards};
use super::noise::{Plane, ramp};
use super::skin::model;
use super::strata::{Station, Strata};
use super::values::Detail;

/// One tier of a canyon's walls.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cliffs {
    /// The path in the mod of the recipe with the canyon's plan.
    pub ground: String,
    tier: Within<1, 4>,
    strata: Strata,
}

/// A tower that is open below, and reaches a tenth of its height under its origin.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Butte {
    radius: Within<12, 200>,
    height: Within<5, 150>,
    strata: Strata,
}

impl Cliffs {
    /// From 0.
    pub fn tier(&self) -> usize {
        self.tier.0 as usize - 1
    }

    pub fn build(&self, land: &Land, detail: Detail) -> ModelData {
        let tier = self.tier();
        let span = [0.93 * land.rim(tier) - 0.5, land.rim(tier + 1)];
        let wall = |side: usize| {
            let foot = |section: &Section| vec3(section.lines[side][tier], 0.0, section.z);
            let mut sections = land.sections(self.strata.columns(detail), |a, b| foot(a).distance(foot(b)));
            if side == 0 {
                sections.reverse();
            }
            let station = |(section, (foot, along, normal)): (&Section, _)| {
                let (back, reach) = (Vec3::X * outwards(side) * section.slant, RISER + 4.0);
                // Towards the ends, it sinks into the ground that fills the canyon.
                let sunk = 0.2 * ramp(0.1, 0.0, land.depth_share(section.z));
                let swell = land.swell(Vec3::xz(foot + back * reach)) - sunk;
                Station { foot, along, normal, back, swell, cap: vec2(reach, span[1] * swell - 1.4) }
            };
            let feet: Vec<Vec3> = sections.iter().map(foot).collect();
            let stations: Vec<Station> = sections.iter().zip(survey(&feet)).map(station).collect();
            self.strata.face(&stations, span, side as u32, detail)
        };
        model(vec![wall(0), wall(1)], self.strata.look(detail))
    }
}

impl Butte {
    pub fn build(&self, detail: Detail) -> ModelData {
        let (columns, height) = (self.strata.columns(detail), self.height.0 as f32);
        let plane = Plane { seed: self.strata.seed, period: Vec2::ONE };
        let foot = |column: usize| {
            let turn = (column % columns) as f32 / columns as f32;
            let radius = self.radius.0 as f32 * (1.0 + 0.22 * plane.fractal(0, vec2(turn, 0.3), [0.25; 2], 2, 0.5));
            vec3((TAU * turn).sin(), 0.0, (TAU * turn).cos()) * radius
        };
        let station = |(foot, along, _): (Vec3, f32, Vec3)| {
            let normal = foot.normalize();
            Station { foot, along, normal, back: -normal, swell: 1.0, cap: vec2(foot.length(), 1.07 * height) }
        };
        let stations: Vec<Station> = survey(&Vec::from_iter((0..=columns).map(foot))).map(station).collect();
        model(vec![self.strata.face(&stations, [-0.1 * height, height], 0, detail)], self.strata.look(detail))
    }
}

/// Each point of a line, with the distance along it and the normal on its front.
fn survey(feet: &[Vec3]) -> impl Iterator<Item = (Vec3, f32, Vec3)> {
    let mut along = 0.0;
    feet.iter().enumerate().map(move |(index, &foot)| {
        let (before, after) = (feet[index.saturating_sub(1)], feet[(index + 1).min(feet.len() - 1)]);
        along += before.distance(foot);
        (foot, along, (after - before).cross(Vec3::Y).normalize())
    })
}
