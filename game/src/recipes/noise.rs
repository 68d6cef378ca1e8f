//! Gradient noise (Perlin, "Improving noise") and cells (Worley, "A cellular texture basis function"), from hashes.

use clastic::glam::{IVec2, IVec3, Vec2, Vec3, ivec2, vec2, vec3};

/// From 0 at `from` to 1 at `to`, either way round, with level ends.
pub fn ramp(from: f32, to: f32, value: f32) -> f32 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

pub fn mix(from: f32, to: f32, share: f32) -> f32 {
    from + (to - from) * share
}

/// Three numbers from −1 to 1 for a point of a lattice.
fn draw(at: IVec3, seed: u32) -> Vec3 {
    let [x, y, z] = at.as_uvec3().to_array();
    let bits = x.wrapping_mul(0x8da6_b343) ^ y.wrapping_mul(0xd816_3841) ^ z.wrapping_mul(0xcb1a_b31f);
    let bits = bits.wrapping_add(seed.wrapping_mul(0x9e37_79b9));
    let bits = (bits ^ bits >> 16).wrapping_mul(0x7feb_352d);
    let bits = (bits ^ bits >> 15).wrapping_mul(0x846c_a68b);
    vec3((bits >> 22) as f32, (bits >> 12 & 1023) as f32, (bits >> 2 & 1023) as f32) / 511.5 - 1.0
}

/// `f32::floor` is a library call on the baseline x86-64.
fn floor(value: f32) -> i32 {
    value as i32 - i32::from(value < (value as i32) as f32)
}

/// Octaves of `noise`, which takes a frequency and an octave's number.
fn octaves(count: u32, gain: f32, noise: impl Fn(f32, u32) -> f32) -> f32 {
    let (mut sum, mut strength, mut frequency) = (0.0, 1.0, 1.0);
    for octave in 0..count {
        sum += strength * noise(frequency, octave);
        (strength, frequency) = (strength * gain, frequency * 2.13);
    }
    sum
}

/// Noise in space. The field is its seed, and each method's `layer` picks one of many unrelated patterns.
#[derive(Clone, Copy)]
pub struct Space(pub u32);

impl Space {
    /// From about −1 to 1, with features a unit apart.
    pub fn noise(self, layer: u32, point: Vec3) -> f32 {
        let seed = self.0.wrapping_mul(7919).wrapping_add(layer);
        let point = point + draw(IVec3::MAX, seed);
        let cell = IVec3::from(point.to_array().map(floor));
        let within = point - cell.as_vec3();
        let t = within * within * (3.0 - 2.0 * within);
        let corner = |x, y, z| draw(cell + IVec3::new(x, y, z), seed).dot(within - IVec3::new(x, y, z).as_vec3());
        let edge = |y, z| mix(corner(0, y, z), corner(1, y, z), t.x);
        2.0 * mix(mix(edge(0, 0), edge(1, 0), t.y), mix(edge(0, 1), edge(1, 1), t.y), t.z)
    }

    /// `count` octaves, each about twice as fine as the last and `gain` times as strong.
    pub fn fractal(self, layer: u32, point: Vec3, count: u32, gain: f32) -> f32 {
        octaves(count, gain, |frequency, octave| self.noise(layer + 100 * octave, point * frequency))
    }
}

/// Noise on a plane, which repeats. Each method's `size` is that of its features, and is rounded to fit the period.
#[derive(Clone, Copy)]
pub struct Plane {
    pub seed: u32,
    pub period: Vec2,
}

/// One of the irregular cells that cover a plane, as seen from a point in it.
pub struct Cell {
    /// The cell's own three numbers from −1 to 1.
    pub numbers: Vec3,
    /// From its middle to the point, in cells.
    pub offset: Vec2,
    /// From the point to its border, in the plane's units.
    pub border: f32,
    /// The height at the point of the cell's own tilted facet, and of the facet beyond that border.
    facets: [f32; 2],
}

impl Cell {
    /// The height, from about −1 to 1, of a surface that has broken into facets, with steps `bevel` wide between them.
    pub fn broken(&self, bevel: f32) -> f32 {
        mix(self.facets[1], self.facets[0], ramp(-bevel, bevel, 2.0 * self.border))
    }
}

/// A point among the squares of a lattice that wraps.
struct Lattice {
    counts: IVec2,
    square: IVec2,
    within: Vec2,
    seed: u32,
}

impl Lattice {
    fn draw(&self, step: IVec2, which: i32) -> Vec3 {
        let wrap = |at: i32, count: i32| at + count * (i32::from(at < 0) - i32::from(at >= count));
        let at = self.square + step;
        draw(IVec3::new(wrap(at.x, self.counts.x), wrap(at.y, self.counts.y), which), self.seed)
    }
}

impl Plane {
    fn lattice(self, layer: u32, point: Vec2, size: Vec2) -> Lattice {
        let counts = (self.period / size + 0.5).as_ivec2().max(IVec2::ONE);
        let seed = self.seed.wrapping_mul(7919).wrapping_add(layer);
        let point = point * (counts.as_vec2() / self.period) + draw(IVec3::MAX, seed).truncate();
        let square = ivec2(floor(point.x), floor(point.y));
        Lattice { counts, square: square.rem_euclid(counts), within: point - square.as_vec2(), seed }
    }

    /// From about −1 to 1.
    pub fn noise(self, layer: u32, point: Vec2, size: impl Into<Vec2>) -> f32 {
        let lattice = self.lattice(layer, point, size.into());
        let t = lattice.within * lattice.within * (3.0 - 2.0 * lattice.within);
        let corner = |x, y| lattice.draw(ivec2(x, y), 0).truncate().dot(lattice.within - ivec2(x, y).as_vec2());
        2.0 * mix(mix(corner(0, 0), corner(1, 0), t.x), mix(corner(0, 1), corner(1, 1), t.x), t.y)
    }

    /// `count` octaves, each about twice as fine as the last and `gain` times as strong.
    pub fn fractal(self, layer: u32, point: Vec2, size: impl Into<Vec2>, count: u32, gain: f32) -> f32 {
        let size = size.into();
        octaves(count, gain, |frequency, octave| self.noise(layer + 100 * octave, point, size / frequency))
    }

    /// The cell that `point` is in.
    pub fn cell(self, layer: u32, point: Vec2, size: impl Into<Vec2>) -> Cell {
        let size = size.into();
        let lattice = self.lattice(layer, point, size);
        let mut nearest = [(f32::MAX, IVec2::ZERO, Vec2::ZERO); 2];
        for step in (-1..=1).flat_map(|y| (-1..=1).map(move |x| ivec2(x, y))) {
            let offset = lattice.within - step.as_vec2() - 0.5 - 0.45 * lattice.draw(step, 0).truncate();
            let found = (offset.length_squared(), step, offset);
            if found.0 < nearest[1].0 {
                nearest = if found.0 < nearest[0].0 { [found, nearest[0]] } else { [nearest[0], found] };
            }
        }
        let [(near, step, offset), (far, _, beyond)] = nearest;
        let facet = |(_, step, offset): (f32, IVec2, Vec2)| lattice.draw(step, 1).dot(vec3(offset.x, offset.y, 0.75));
        let border = 0.5 * (far - near) / ((beyond - offset) / size).length();
        Cell { numbers: lattice.draw(step, 2), offset, border, facets: nearest.map(facet) }
    }

    /// Moves `point` by up to about `reach`, so that what is drawn there loses its straight lines.
    pub fn warp(self, layer: u32, point: Vec2, size: f32, reach: f32) -> Vec2 {
        let shift = |layer| self.fractal(layer, point, [size; 2], 2, 0.45);
        point + reach * vec2(shift(layer), shift(layer + 50))
    }
}
