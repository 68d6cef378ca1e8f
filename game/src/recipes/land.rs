//! The plan of a canyon, which its ground and its cliffs share.
//!
//! It runs along Z, and each side is a flight of tiers. The ground steps up [`RISER`] metres behind each tier's line,
//! and a cliff in front of that step hides it. Everything across the canyon is measured along X, so no bend can fold it.

use clastic::glam::{Vec2, vec2};
use clastic::mods::Within;
use serde::Deserialize;

use super::noise::{Plane, mix, ramp};
use super::values::{Few, Spot};

/// Metres from a tier's line back to the step in the ground.
pub const RISER: f32 = 10.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    seed: u32,
    course: Few<Bend, 64>,
    tiers: Few<Tier, 4>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bend {
    at: Spot<2000>,
    width: Within<20, 400>,
    /// Widens the lowest bench on each side.
    #[serde(default)]
    bench: [Within<0, 200>; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tier {
    height: Within<5, 150>,
    #[serde(default)]
    setback: Within<0, 200>,
}

#[derive(Deserialize)]
#[serde(try_from = "Written")]
pub struct Land {
    /// Its period is longer than the world.
    pub plane: Plane,
    /// By rising Z.
    course: Few<Bend, 64>,
    tiers: Few<Tier, 4>,
}

impl TryFrom<Written> for Land {
    type Error = &'static str;

    fn try_from(Written { seed, course, tiers }: Written) -> Result<Self, Self::Error> {
        if course.len() < 2 || course.windows(2).any(|pair| pair[1].at.0.y < pair[0].at.0.y + 20.0) {
            return Err(
                "the course is not in order; give two points or more, each with a z at least 20 above the last",
            );
        }
        if tiers.is_empty() {
            return Err("there are no tiers; give at least one");
        }
        Ok(Self { plane: Plane { seed, period: Vec2::splat(32_768.0) }, course, tiers })
    }
}

/// The canyon at one Z.
pub struct Section {
    pub z: f32,
    /// The X of the middle of the floor.
    pub middle: f32,
    /// Metres along X for each metre straight across the canyon.
    pub slant: f32,
    /// The X of each tier's line, on the side of −X and on that of +X.
    pub lines: [Vec<f32>; 2],
}

/// The direction along X that leads out of the canyon on a side.
pub fn outwards(side: usize) -> f32 {
    [-1.0, 1.0][side]
}

impl Land {
    pub fn tiers(&self) -> usize {
        self.tiers.len()
    }

    /// The height of the top of the first `tiers`, before [`Self::swell`].
    pub fn rim(&self, tiers: usize) -> f32 {
        self.tiers[..tiers].iter().map(|tier| tier.height.0 as f32).sum()
    }

    /// The factor by which the tiers are higher around `at`.
    pub fn swell(&self, at: Vec2) -> f32 {
        1.0 + 0.2 * self.plane.noise(0, at, [150.0; 2])
    }

    /// The Z of its middle, and its length.
    pub fn extent(&self) -> (f32, f32) {
        let [first, last] = [0, self.course.len() - 1].map(|index| self.course[index].at.0.y);
        (first.midpoint(last), last - first)
    }

    /// From 0 near its ends, where the floor has climbed to the plateau, to 1 where it has its whole depth.
    pub fn depth_share(&self, z: f32) -> f32 {
        let (middle, length) = self.extent();
        ramp(0.44, 0.28, (z - middle).abs() / length)
    }

    /// `count` sections from end to end. They are closest along the middle third, and where `weight` is high.
    pub fn sections(&self, count: usize, weight: impl Fn(&Section, &Section) -> f32) -> Vec<Section> {
        const SAMPLES: usize = 4096;
        let (middle, length) = self.extent();
        let share = |sample: f32| sample / SAMPLES as f32 - 0.5;
        let section = |sample: f32| self.section(middle + length * share(sample));
        let mut sums = vec![0.0];
        for sample in (0..SAMPLES).map(|sample| sample as f32) {
            let density = weight(&section(sample), &section(sample + 1.0)) / (1.0 + (share(sample) / 0.16).powi(4));
            sums.push(sums[sums.len() - 1] + density);
        }
        let place = |index: usize| {
            let sum = sums[SAMPLES] * index as f32 / (count - 1) as f32;
            let before = sums.partition_point(|&other| other <= sum).min(SAMPLES) - 1;
            section(before as f32 + (sum - sums[before]) / (sums[before + 1] - sums[before]))
        };
        (0..count).map(place).collect()
    }

    /// A Catmull-Rom spline through a `value` of each point of the course.
    fn spline(&self, z: f32, value: impl Fn(&Bend) -> f32) -> f32 {
        let last = self.course.len() - 1;
        let knot = |index: usize| self.course[index].at.0.y;
        let value = |index: usize| value(&self.course[index]);
        let slope = |index: usize| {
            let (before, after) = (index.saturating_sub(1), (index + 1).min(last));
            (value(after) - value(before)) / (knot(after) - knot(before))
        };
        let from = self.course.partition_point(|bend| bend.at.0.y <= z).clamp(1, last) - 1;
        let span = knot(from + 1) - knot(from);
        let t = (z - knot(from)) / span;
        mix(value(from), value(from + 1), ramp(0.0, 1.0, t))
            + (slope(from) * (1.0 - t) - slope(from + 1) * t) * (span * t * (1.0 - t))
    }

    fn section(&self, z: f32) -> Section {
        let [before, middle, after] = [-20.0, 0.0, 20.0].map(|step| self.spline(z + step, |bend| bend.at.0.x));
        let (half, slant) = (self.spline(z, |bend| bend.width.0 as f32 / 2.0), ((after - before) / 40.0).hypot(1.0));
        let lines = [0, 1].map(|side| {
            let mut reach = 0.0;
            let line = |(index, tier): (usize, &Tier)| {
                let wander = |size| self.plane.noise(1 + (2 * index + side) as u32, vec2(z, size), [size; 2]);
                let setback = tier.setback.0 as f32 * (1.0 + 0.8 * wander(64.0)) + 4.0 * wander(22.0);
                // A bench is wide enough for the top of one cliff and the foot of the next.
                reach += match index {
                    0 => (half + 6.0 * wander(48.0) + setback).max(6.0),
                    1 => 17.0 + (setback + self.spline(z, |bend| bend.bench[side].0 as f32)).max(0.0),
                    _ => 17.0 + setback.max(0.0),
                };
                middle + outwards(side) * reach * slant
            };
            self.tiers.iter().enumerate().map(line).collect()
        });
        Section { z, middle, slant, lines }
    }
}
