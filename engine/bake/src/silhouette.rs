//! Measures how much loose triangles cover, when some of them hide others.

use glam::{Mat3A, Quat, Vec2, Vec3A, Vec3Swizzles};

use crate::surface::{Three, area_normal};

/// Samples along a side of each of the three views.
const SIDE: usize = 64;

/// Corners, and the share of the light that the triangle stops.
pub(crate) type Screen = ([Vec3A; 3], f32);

/// Their area, less the share of it that lies behind other triangles. Only that share is sampled, so the result is exact
/// for a sparse crowd, which few samples would hit.
pub(crate) fn shown_area(screens: &[Screen]) -> f32 {
    // Askew, because models line up with the axes.
    let turn = Mat3A::from_quat(Quat::from_xyzw(0.26, 0.14, 0.3, 0.9).normalize());
    let turned = Vec::from_iter(screens.iter().map(|&(corners, opacity)| (corners.each(|p| turn * p), opacity)));
    let points = turned.iter().flat_map(|(corners, _)| *corners);
    let (low, high) = points.fold((Vec3A::MAX, Vec3A::MIN), |(low, high), p| (low.min(p), high.max(p)));
    let scale = (SIDE - 1) as f32 / (high - low).max(Vec3A::ONE);

    let (mut shown, mut all) = (f32::MIN_POSITIVE, f32::MIN_POSITIVE);
    for view in [Vec3A::xy, Vec3A::yz, Vec3A::zx] {
        let (mut light, sample_area) = ([[1f32; SIDE]; SIDE], view(scale).element_product().recip());
        for &(corners, opacity) in &turned {
            rasterise(corners.each(|corner| view((corner - low) * scale)), |x, y| {
                (shown, all) = (shown + sample_area * opacity * light[y][x], all + sample_area * opacity);
                light[y][x] *= 1.0 - opacity;
            });
        }
    }
    screens.iter().map(|&(corners, opacity)| area_normal(corners).length() * opacity).sum::<f32>() * (shown / all)
}

/// Visits each whole point within a triangle, whichever way that faces.
fn rasterise([a, b, c]: [Vec2; 3], mut visit: impl FnMut(usize, usize)) {
    let (first, last) = ((a.min(b).min(c) + 1.0).as_usizevec2(), a.max(b).max(c).as_usizevec2());
    let facing = (b - a).perp_dot(c - a);
    for y in first.y..(last.y + 1).min(SIDE) {
        for x in first.x..(last.x + 1).min(SIDE) {
            let inside =
                |from: Vec2, to: Vec2| (to - from).perp_dot(Vec2::new(x as f32, y as f32) - from) * facing > 0.0;
            if inside(a, b) & inside(b, c) & inside(c, a) {
                visit(x, y);
            }
        }
    }
}
