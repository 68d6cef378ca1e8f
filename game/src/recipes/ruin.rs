//! A ruin: thousands of stones, each a node that shows one of a few meshes.

use std::collections::BTreeSet;
use std::f32::consts::{FRAC_PI_2, PI, TAU};

use clastic::geometry::Node;
use clastic::glam::{Affine3A, Quat, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use clastic::import::ModelData;
use clastic::mods::{Color, Random, Within};
use serde::Deserialize;

use super::masonry::{BLOCK, CAPITAL, DRUM, RING, Shape, WEDGES};
use super::noise::{Space, mix};
use super::skin::model;
use super::textures::Look;
use super::values::{Detail, Few, Spot, Texels};

/// The rise of a floor's steps, which can be walked up.
const STEP: f32 = 0.24;

type Place = Spot<50>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ruin {
    seed: u32,
    /// Along each side of a stone.
    quads: Within<2, 256>,
    texels: Texels,
    color: Color,
    #[serde(default)]
    floors: Few<Floor, 4>,
    #[serde(default)]
    walls: Few<Wall, 32>,
    #[serde(default)]
    colonnades: Few<Colonnade, 32>,
    #[serde(default)]
    rubble: Few<Rubble, 32>,
}

/// Paving between two corners, with steps down from it on all sides.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Floor {
    from: Place,
    to: Place,
    steps: Within<1, 6>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wall {
    from: Place,
    to: Place,
    /// What is left of its height, at even steps along it.
    heights: Few<Within<0, 30>, 32>,
    #[serde(default)]
    arches: Within<0, 16>,
    /// The height at which the arches begin to curve.
    #[serde(default)]
    spring: Within<0, 20>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Colonnade {
    from: Place,
    to: Place,
    /// Of each column. The tallest are whole, and carry a beam to a neighbour that is too.
    drums: Few<Within<0, 16>, 32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rubble {
    at: Place,
    radius: Within<0, 50>,
    /// The most stones; those that find no room are left out.
    count: Within<1, 100>,
}

/// The stones that have been laid.
struct Site<'a> {
    floors: &'a [Floor],
    random: Random,
    stones: Vec<((Shape, usize), Affine3A)>,
}

/// The length of a line on the ground, and a frame whose X runs along it.
fn line(from: Place, to: Place) -> (f32, Affine3A) {
    let (from, run) = (from.0, to.0 - from.0);
    let turn = Quat::from_rotation_y(-run.to_angle());
    (run.length(), Affine3A::from_rotation_translation(turn, vec3(from.x, 0.0, from.y)))
}

impl Ruin {
    pub fn build(&self, detail: Detail) -> ModelData {
        let mut site = Site { floors: &self.floors, random: Random(self.seed.into()), stones: Vec::new() };
        self.walls.iter().for_each(|wall| site.wall(wall));
        self.colonnades.iter().for_each(|colonnade| site.colonnade(colonnade));
        self.rubble.iter().for_each(|rubble| site.rubble(rubble));
        self.floors.iter().for_each(|floor| site.floor(floor));

        let used = Vec::from_iter(site.stones.iter().map(|&(kind, _)| kind).collect::<BTreeSet<_>>());
        let carve = |&(shape, variant): &(Shape, usize)| {
            let seed = self.seed.wrapping_mul(64).wrapping_add(8 * shape as u32 + variant as u32);
            shape.carve(seed, detail.steps(self.quads.0), self.color.0)
        };
        let node = |(kind, place): &(_, Affine3A)| Node {
            parent: None,
            parent_from_local: place.as_daffine3(),
            mesh: Some(used.partition_point(|other| other < kind) as u32),
        };
        let look = Look::stone(self.seed, detail.steps(self.texels.0), 1.5, 0.4);
        ModelData { nodes: site.stones.iter().map(node).collect(), ..model(used.iter().map(carve).collect(), look) }
    }
}

impl Floor {
    /// The corners of the step that is `down` from the top.
    fn corners(&self, down: usize) -> [Vec2; 2] {
        let tread = 0.55 * down as f32;
        [self.from.0.min(self.to.0) - tread, self.from.0.max(self.to.0) + tread]
    }

    fn height(&self, at: Vec2) -> f32 {
        let covers = |&down: &usize| at.cmpge(self.corners(down)[0]).all() && at.cmple(self.corners(down)[1]).all();
        STEP * (0..self.steps.0 as usize).filter(covers).count() as f32
    }
}

impl Site<'_> {
    fn height(&self, at: Vec2) -> f32 {
        self.floors.iter().map(|floor| floor.height(at)).fold(0.0, f32::max)
    }

    /// Lays any stone of a shape, a little askew and any way round that fits.
    fn lay(&mut self, shape: Shape, frame: Affine3A, middle: Vec3, scale: Vec3) {
        let random = &mut self.random;
        let flips = matches!(shape, Shape::Block | Shape::Drum) && random.below(2) == 0;
        let turn = match shape {
            Shape::Block | Shape::Wedge => PI * random.below(2) as f32,
            Shape::Drum | Shape::Capital => TAU / 16.0 * random.below(16) as f32,
        };
        let rotation = Quat::from_scaled_axis(random.in_cube() * vec3(0.008, 0.022, 0.008))
            * Quat::from_rotation_y(turn)
            * Quat::from_rotation_x(if flips { PI } else { 0.0 });
        let middle = middle + random.in_cube() * vec3(0.008, 0.0, 0.03);
        let place = frame * Affine3A::from_scale_rotation_translation(scale, rotation, middle);
        self.stones.push(((shape, random.below(shape.variants())), place));
    }

    /// Divides a stretch into blocks of uneven length, and gives the middle and the length of each.
    fn divide(&mut self, from: f32, to: f32) -> Vec<(f32, f32)> {
        let (mut blocks, mut start) = (Vec::new(), from);
        while to - start > 0.25 {
            let end = start + BLOCK.x * self.random.between(0.65, 1.3);
            let end = if to - end < 0.5 { to } else { end };
            blocks.push((start.midpoint(end), end - start));
            start = end;
        }
        blocks
    }

    fn floor(&mut self, floor: &Floor) {
        let steps = floor.steps.0 as usize;
        for down in 0..steps {
            let [low, high] = floor.corners(down);
            let rows = ((high.y - low.y) / BLOCK.z).round().max(1.0);
            let depth = (high.y - low.y) / rows;
            for z in (0..rows as usize).map(|row| low.y + depth * (row as f32 + 0.5)) {
                for (x, length) in self.divide(low.x, high.x) {
                    let from_edge = (vec2(x, z) - low).min(high - vec2(x, z)).min_element();
                    if down == 0 || from_edge < 1.5 {
                        let y = STEP * (steps - down) as f32 - BLOCK.y / 2.0 + self.random.between(0.0, 0.03);
                        let size = vec3(length, BLOCK.y, depth.max(0.1));
                        self.lay(Shape::Block, Affine3A::IDENTITY, vec3(x, y, z), size / BLOCK);
                    }
                }
            }
        }
    }

    fn wall(&mut self, wall: &Wall) {
        let ((length, frame), arches) = (line(wall.from, wall.to), wall.arches.0 as usize);
        let (pier, spring) = (1.5, (wall.spring.0 as f32 / BLOCK.y).round() * BLOCK.y);
        let bay = (length - pier) / arches.max(1) as f32;
        let opening = ((bay - pier) / 2.0).max(0.1);
        let scale = opening / (RING.x - RING.y / 2.0);
        let middles: Vec<f32> = (0..arches).map(|arch| pier / 2.0 + bay * (arch as f32 + 0.5)).collect();
        for (&middle, wedge) in middles.iter().flat_map(|middle| (0..WEDGES).map(move |wedge| (middle, wedge))) {
            let turn = Quat::from_rotation_z(PI * (wedge as f32 + 0.5) / WEDGES as f32 - FRAC_PI_2);
            let frame = frame * Affine3A::from_rotation_translation(turn, vec3(middle, spring, 0.0));
            self.lay(Shape::Wedge, frame, Vec3::Y * RING.x * scale, vec3(scale, scale, 1.0));
        }

        let left = |along: f32| {
            let place = along / length * wall.heights.len().saturating_sub(1) as f32;
            let at =
                |index: usize| wall.heights.get(index).or(wall.heights.last()).map_or(0.0, |height| height.0 as f32);
            mix(at(place as usize), at(place as usize + 1), place.fract())
        };
        // The first course is the footing, below the ground. Each block needs its middle on one of the course below.
        let mut below = vec![(length / 2.0, length)];
        for y in (0..=50).map(|course| BLOCK.y * (course as f32 - 0.5)) {
            // Blocks end inside the ring of an arch, which is deeper than they are.
            let in_ring = ((RING.x * scale).powi(2) - (y - spring).powi(2)).max(0.0).sqrt();
            let gap = if y < spring { opening } else { in_ring };
            let gaps = middles.iter().filter(|_| gap > 0.0).flat_map(|middle| [middle - gap, middle + gap]);
            let ends: Vec<f32> = [0.0].into_iter().chain(gaps).chain([length]).collect();
            let mut blocks: Vec<_> = ends.chunks(2).flat_map(|ends| self.divide(ends[0], ends[1])).collect();
            blocks.retain(|&(x, _)| {
                let on_ring =
                    middles.iter().any(|&middle| vec2(x - middle, y - spring).length() < RING.x * scale + 0.9);
                let on_block = below.iter().any(|(other, length)| (x - other).abs() <= length / 2.0);
                let is_pier = arches > 0 && y < spring;
                is_pier || (y < left(x) + self.random.between(-0.4, 0.4) && (on_block || on_ring))
            });
            for &(x, length) in &blocks {
                self.lay(Shape::Block, frame, vec3(x, y, 0.0), vec3(length / BLOCK.x, 1.02, 1.0));
            }
            below = blocks;
        }
    }

    fn colonnade(&mut self, colonnade: &Colonnade) {
        let (length, frame) = line(colonnade.from, colonnade.to);
        let drums: Vec<usize> = colonnade.drums.iter().map(|drums| drums.0 as usize).collect();
        let (whole, bay) = (drums.iter().copied().max().unwrap_or(0), length / (drums.len().max(2) - 1) as f32);
        let (base, slab) = (self.height(colonnade.from.0), 0.3);
        for (column, &count) in drums.iter().enumerate() {
            let mut top = vec3(bay * column as f32, base - 0.05, 0.0);
            let mut stack = |site: &mut Self, shape, height: f32, scale: Vec3| {
                site.lay(shape, frame, top + Vec3::Y * height / 2.0, scale);
                top.y += height - 0.01;
                top
            };
            let taper = |drum: usize| vec3(1.0, 0.0, 1.0) * (1.0 - 0.018 * drum as f32) + Vec3::Y;
            stack(self, Shape::Block, slab, vec3(1.4, slab, 1.4) / BLOCK);
            for drum in 0..count {
                stack(self, Shape::Drum, DRUM.y, taper(drum));
            }
            if count == whole && whole > 3 {
                stack(self, Shape::Capital, CAPITAL, taper(count));
                let top = stack(self, Shape::Block, slab, vec3(1.5, slab, 1.5) / BLOCK);
                if drums.get(column + 1) == Some(&whole) {
                    self.lay(Shape::Block, frame, top + vec3(bay / 2.0, 0.42, 0.0), vec3(bay, 0.86, 1.05) / BLOCK);
                    for (x, length) in self.divide(0.2, bay - 0.2) {
                        let size = vec3(length, 0.42, 1.4);
                        if Space(0).noise(0, top + Vec3::X * x) > -0.2 {
                            self.lay(Shape::Block, frame, top + vec3(x, 1.05, 0.0), size / BLOCK);
                        }
                    }
                }
            }
        }
    }

    fn rubble(&mut self, rubble: &Rubble) {
        for _ in 0..rubble.count.0 as usize {
            let reach = rubble.radius.0 as f32 * self.random.between(0.0, 1.0).sqrt();
            let at = rubble.at.0 + Vec2::from_angle(self.random.between(0.0, TAU)) * reach;
            let ground = self.height(at);
            let is_level = [Vec2::ONE, Vec2::NEG_ONE].iter().all(|&step| self.height(at + 0.5 * step) == ground);
            let is_near =
                |(_, place): &(_, Affine3A)| place.translation.y < 2.0 && place.translation.xz().distance(at) < 1.15;
            if !is_level || self.stones.iter().any(is_near) {
                continue;
            }
            // Stones lie flat on paving, and settle askew into soil.
            let (tilt, sunk) = if ground > 0.0 { (0.0, 0.0) } else { (self.random.between(0.0, 0.4), 0.1) };
            let size = self.random.between(0.6, 1.0);
            let (shape, roll, height, scale) = match self.random.below(4) {
                0 => (Shape::Drum, FRAC_PI_2, DRUM.x - 0.02, 1.0),
                _ => (Shape::Block, 0.0, size * BLOCK.y / 2.0, size),
            };
            let turn = Quat::from_rotation_y(self.random.between(0.0, TAU)) * Quat::from_rotation_x(roll + tilt);
            let frame = Affine3A::from_rotation_translation(turn, vec3(at.x, ground + height - sunk, at.y));
            self.lay(shape, frame, Vec3::ZERO, Vec3::splat(scale));
        }
    }
}
