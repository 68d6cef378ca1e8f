//! Noise that is the same on every machine.

use clastic::glam::{IVec3, Vec3};
use clastic::mods::Random;

/// Smooth value noise from −1 to 1, with features a unit apart.
pub fn noise(point: Vec3, seed: u64) -> f32 {
    let (cell, t) = (point.floor().as_ivec3(), point - point.floor());
    let t = t * t * t * (t * (t * 6.0 - 15.0) + 10.0);
    let seed = Random(seed).bits();
    let corner = |x, y, z| {
        let at = (cell + IVec3::new(x, y, z)).as_u64vec3() & 0xf_ffff;
        Random((at.x | at.y << 20 | at.z << 40).wrapping_add(seed)).between(-1.0, 1.0)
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
