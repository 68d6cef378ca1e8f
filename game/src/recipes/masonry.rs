//! The weathered stones that ruins are built of.

use std::f32::consts::PI;

use clastic::glam::{Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use clastic::import::SourceMesh;

use super::noise::{Space, mix, ramp};
use super::skin::{Skin, Vertex};

/// The length, height and depth of a block, in metres.
pub const BLOCK: Vec3 = vec3(1.2, 0.6, 0.9);
/// The radius and the height of a column's drum.
pub const DRUM: Vec2 = vec2(0.55, 0.9);
/// The height of a capital.
pub const CAPITAL: f32 = 0.45;
/// The stones of an arch.
pub const WEDGES: usize = 13;
/// The radius of the middle of a ring of wedges as they are made, and the ring's thickness.
pub const RING: Vec2 = vec2(2.6, 0.85);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shape {
    Block,
    /// Wider towards +Y, as at the top of an arch.
    Wedge,
    Drum,
    Capital,
}

impl Shape {
    /// How many different stones of it there are.
    pub fn variants(self) -> usize {
        match self {
            Self::Block => 5,
            Self::Wedge | Self::Drum => 2,
            Self::Capital => 1,
        }
    }

    /// A stone whose middle is its origin.
    pub fn carve(self, seed: u32, quads: usize, color: Vec3) -> SourceMesh {
        let space = Space(seed);
        let own = space.noise(0, Vec3::ZERO);
        let skin = Skin::from_cube(quads, |on_cube| {
            // Edges are worn round, and here and there a piece has broken away.
            let loss = space.fractal(1, on_cube * 1.1, 4, 0.5);
            let (point, normal) =
                self.dressed(on_cube, 0.022 + 0.02 * ramp(-0.5, 0.2, loss) + 0.17 * ramp(0.2, 1.0, loss));
            let decay = ramp(0.1, 0.3, space.fractal(2, point * 1.6, 4, 0.6));
            let bands = space.fractal(3, point * vec3(0.8, 11.0, 0.8), 2, 0.6);
            let rough = space.fractal(4, point * 9.0, 3, 0.6);
            let relief = 0.003 * (bands + rough) + decay * (0.008 * (bands + rough) - 0.016);
            let stain = ramp(-0.1, 1.0, space.fractal(5, point * vec3(2.2, 0.8, 2.2), 4, 0.7)) * (1.0 - decay);
            let tone = (1.0 + 0.06 * bands + 0.05 * rough) * (1.0 + vec3(0.2, 0.32, 0.42) * own);
            let color = color * tone * Vec3::ONE.lerp(vec3(0.55, 0.5, 0.5), stain).lerp(vec3(1.0, 0.88, 0.78), decay);
            Vertex { position: point + normal * (relief - self.flute(point, normal)), color, unrolled: point }
        });
        skin.textured(Vec3::ONE)
    }

    /// The point and the normal for a point of a cube, with edges rounded to `radius`.
    fn dressed(self, on_cube: Vec3, radius: f32) -> (Vec3, Vec3) {
        let rounded = |on_cube: Vec3, half: Vec3| {
            let (point, core) = (on_cube * half, half - radius.min(0.9 * half.min_element()));
            let normal = (point - point.clamp(-core, core)).normalize();
            (point.clamp(-core, core) + normal * (half - core), normal)
        };
        let turned = |width: f32, height: f32| {
            let profile = vec3(on_cube.xz().abs().max_element(), on_cube.y, 0.0);
            let (point, normal) = rounded(profile, vec3(width, height / 2.0, width));
            let outwards = on_cube.with_y(0.0).normalize_or_zero();
            (outwards * point.x + Vec3::Y * point.y, outwards * normal.x + Vec3::Y * normal.y)
        };
        match self {
            Self::Block => rounded(on_cube, BLOCK / 2.0),
            Self::Wedge => {
                let width = 2.0 * RING.x * (PI / (2 * WEDGES) as f32).tan();
                let (point, normal) = rounded(on_cube, vec3(width, RING.y, BLOCK.z + 0.2) / 2.0);
                (point.with_x(point.x * (1.0 + point.y / RING.x)), normal)
            }
            Self::Drum => turned(DRUM.x, DRUM.y),
            Self::Capital => turned(DRUM.x * mix(0.95, 1.5, ramp(-1.0, 0.7, on_cube.y)), CAPITAL),
        }
    }

    /// The depth of a drum's fluting.
    fn flute(self, point: Vec3, normal: Vec3) -> f32 {
        let whole = ramp(DRUM.x - 0.06, DRUM.x, point.xz().length()) * normal.xz().length();
        if self == Self::Drum { 0.04 * whole * (8.0 * point.z.atan2(point.x)).sin().abs() } else { 0.0 }
    }
}
