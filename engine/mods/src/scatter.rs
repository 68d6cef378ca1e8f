//! Random arrangements of copies, and the ground that they keep to.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Quat, Vec3, Vec3Swizzles};
use serde::Deserialize;

use crate::values::{Circle, Heights, Length, Sizes, Spot, Within};
use crate::{Instance, Random, limits};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Scatter {
    pub count: Within<0, { limits::INSTANCES as i64 }>,
    radius: Length,
    #[serde(default)]
    inner_radius: Length,
    #[serde(default)]
    along: Vec<Spot>,
    #[serde(default)]
    avoid: Vec<Circle>,
    clumps: Option<Clumps>,
    #[serde(default)]
    seed: i64,
    sizes: Option<Sizes>,
    #[serde(default)]
    tilt: Within<0, 180>,
    #[serde(default)]
    stretch: Within<0, 1>,
    #[serde(default)]
    shade: Within<0, 1>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Clumps {
    count: Within<1, { limits::INSTANCES as i64 }>,
    radius: Length,
}

/// A point of a ring, with every part of its area as likely as any other.
fn in_ring(inner_radius: f64, radius: f64, random: &mut Random) -> DVec2 {
    let distance = between(inner_radius.powi(2), radius.powi(2), random).sqrt();
    DVec2::from_angle(between(0.0, TAU, random)) * distance
}

fn between(low: f64, high: f64, random: &mut Random) -> f64 {
    low + (high - low) * f64::from(random.between(0.0, 1.0))
}

impl Scatter {
    /// What is wrong with it.
    pub fn mistake(&self) -> Option<String> {
        if self.along.len().max(self.avoid.len()) > limits::SCATTER_LIST {
            return Some(format!("`along` and `avoid` hold at most {} entries; use fewer", limits::SCATTER_LIST));
        }
        (self.inner_radius.0 > self.radius.0).then(|| "`inner_radius` is larger than `radius`; swap them".into())
    }

    /// Each copy of `first` in turn, or `None` for one that fell where it must not. Every copy draws the same amount of
    /// numbers, so changing one setting leaves the rest of the picture as it was.
    pub fn copies(&self, first: Instance) -> impl Iterator<Item = Option<Instance>> {
        let lengths = self.along.windows(2).scan(0.0, |sum, ends| {
            *sum += ends[0].0.distance(ends[1].0);
            Some(*sum)
        });
        let (lengths, mut random) = (Vec::from_iter([0.0].into_iter().chain(lengths)), Random(self.seed as u64));
        let clump_seed = random.bits();
        (0..self.count.0 as u64).map(move |_| {
            let (own, within_clump) = (random.bits(), in_ring(0.0, 1.0, &mut random));
            let offset = match &self.clumps {
                None => self.spot(&lengths, &mut Random(own)),
                // A clump thins out towards its edge.
                Some(clumps) => {
                    self.spot(&lengths, &mut Random(clump_seed ^ (own % clumps.count.0 as u64)))
                        + within_clump * within_clump.length().sqrt() * clumps.radius.0
                }
            };
            let copy = self.vary(first, &mut random);
            let translation = first.translation + DVec3::new(offset.x, 0.0, offset.y);
            let is_clear = self.avoid.iter().all(|Circle((middle, radius))| middle.distance(offset) >= *radius);
            is_clear.then_some(Instance { translation, ..copy })
        })
    }

    /// `lengths` are those of the path up to each of its points.
    fn spot(&self, lengths: &[f64], random: &mut Random) -> DVec2 {
        let distance = between(0.0, lengths[lengths.len() - 1], random);
        let next = lengths.partition_point(|&length| length <= distance);
        let middle = match self.along.get(next) {
            Some(to) => self.along[next - 1].0.move_towards(to.0, distance - lengths[next - 1]),
            None => self.along.last().map_or(DVec2::ZERO, |last| last.0),
        };
        middle + in_ring(self.inner_radius.0, self.radius.0, random)
    }

    fn vary(&self, first: Instance, random: &mut Random) -> Instance {
        // As with stones, each size covers the same share of the ground, so small copies are the commonest.
        let [smallest, largest] = self.sizes.map_or([1.0; 2], |sizes| sizes.0);
        let size = between(largest.powi(-2), smallest.powi(-2), random).sqrt().recip() as f32;
        let [spin, lean_towards] = [(); 2].map(|()| Quat::from_rotation_y(random.between(0.0, TAU as f32)));
        let lean = Quat::from_axis_angle(lean_towards * Vec3::X, random.between(0.0, self.tilt.0.to_radians() as f32));
        Instance {
            rotation: (lean * spin * first.rotation).normalize(),
            scale: first.scale * size * (random.in_cube() * self.stretch.0 as f32 + 1.0),
            tint: first.tint * (1.0 - random.between(0.0, self.shade.0 as f32)),
            ..first
        }
    }
}

/// How copies stand on the ground, and on which ground.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Site {
    heights: Option<Heights>,
    /// In degrees.
    steepest: Option<Within<0, 90>>,
    #[serde(default)]
    lean: bool,
}

impl Site {
    /// Puts `copy` on ground of this height and unit normal, unless that does not suit.
    pub fn settle(&self, copy: &Instance, height: f64, normal: Vec3) -> Option<Instance> {
        let suits = self.heights.is_none_or(|Heights([low, high])| (low..=high).contains(&height))
            && self.steepest.is_none_or(|steepest| normal.xz().length() <= steepest.0.to_radians().sin() as f32);
        let rotation = if self.lean { Quat::from_rotation_arc(Vec3::Y, normal) * copy.rotation } else { copy.rotation };
        suits.then_some(Instance { translation: copy.translation + DVec3::Y * height, rotation, ..*copy })
    }
}
