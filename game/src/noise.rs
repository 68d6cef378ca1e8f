//! Seeded randomness and noise, the same on every machine.

use clastic::glam::{IVec3, Vec3};

/// SplitMix64's mixing function (Steele, Lea and Flood, "Fast splittable pseudorandom number generators").
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// From 0 up to 1.
fn fraction(bits: u64) -> f32 {
    (bits >> 40) as f32 / (1 << 24) as f32
}

/// A generator; the field is its seed.
pub struct Random(pub u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.0)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * fraction(self.next())
    }

    /// Each coordinate from −1 to 1.
    pub fn in_cube(&mut self) -> Vec3 {
        Vec3::from_array([(); 3].map(|()| self.between(-1.0, 1.0)))
    }
}

/// Smooth value noise from −1 to 1, with features a unit apart.
pub fn noise(point: Vec3, seed: u64) -> f32 {
    let (cell, t) = (point.floor().as_ivec3(), point - point.floor());
    let t = t * t * t * (t * (t * 6.0 - 15.0) + 10.0);
    let corner = |x, y, z| {
        let at = (cell + IVec3::new(x, y, z)).as_u64vec3() & 0xf_ffff;
        fraction(mix((at.x | at.y << 20 | at.z << 40).wrapping_add(mix(seed)))) * 2.0 - 1.0
    };
    let lerp = |a: f32, b: f32, t: f32| a + (b - a) * t;
    let face = |z| lerp(lerp(corner(0, 0, z), corner(1, 0, z), t.x), lerp(corner(0, 1, z), corner(1, 1, z), t.x), t.y);
    lerp(face(0), face(1), t.z)
}

/// Octaves of noise, each about twice as fine as the last and `gain` times as strong.
pub fn fractal(mut point: Vec3, seed: u64, octaves: u64, gain: f32) -> f32 {
    let (mut sum, mut strength) = (0.0, 1.0);
    for octave in 0..octaves {
        sum += strength * noise(point, seed + octave);
        // Turning each octave hides the lattice.
        point = Vec3::new(
            1.6 * point.y + 1.2 * point.z,
            -1.6 * point.x + 0.72 * point.y - 0.96 * point.z,
            -1.2 * point.x - 0.96 * point.y + 1.28 * point.z,
        );
        strength *= gain;
    }
    sum
}
