//! The sun's shadow views: the camera's own view with another projection and a tighter budget.

use clastic_layout::*;
use glam::{DMat3, DMat4, DVec3, dvec3};

use crate::{Lens, Shot, Sun, shadows, view};

/// Each cascade reaches this many times as far as the one before.
const REACH_RATIO: f32 = 3.5;
/// With more than this many, the first reaches half as far for each, and the rest lie closer together.
const USUAL_COUNT: i32 = 4;
/// Casters count from this many of a cascade's radii towards the sun. Depth is a float that grows from zero at the far
/// side, so a long range costs no precision.
const CASTER_RADII: f64 = 65536.0;

/// How far from the camera each cascade reaches.
pub(crate) fn ends(sun: &Sun) -> [f32; MAX_CASCADES as usize] {
    let count = sun.cascades as i32;
    let span = REACH_RATIO.powi(count.min(USUAL_COUNT) - 1) * 2f32.powi((count - USUAL_COUNT).max(0));
    let ratio = span.powf(1.0 / (count - 1).max(1) as f32);
    std::array::from_fn(|cascade| sun.shadow_distance / ratio.powi(count - 1 - cascade as i32))
}

/// How far ahead of the camera lies the middle of a sphere around all that it sees within `end`, and its radius.
/// Neither changes as the camera turns, so neither does the size of a texel.
fn sphere(shot: &Shot, end: f64) -> (f64, f64) {
    let half_diagonal = shot.camera.size.as_dvec2().length() / 2.0 / view::pixels_per_unit(shot);
    if let Lens::Orthographic { .. } = shot.camera.lens {
        return (end / 2.0, (end / 2.0).hypot(half_diagonal.min(end)));
    }
    let (sin, cos) = half_diagonal.atan().sin_cos();
    if sin > cos { (end * cos, end * sin) } else { (end / (2.0 * cos), end / (2.0 * cos)) }
}

pub(crate) fn views(shot: &Shot, camera: &View, sun: &Sun) -> impl Iterator<Item = View> {
    let to_sun = sun.direction.as_dvec3().normalize();
    let right = if to_sun.y.abs() < 0.99 { DVec3::Y } else { DVec3::Z }.cross(to_sun).normalize();
    let light_from_world = DMat3::from_cols(right, right.cross(to_sun), to_sun).transpose();
    let (ends, side) = (ends(sun), f64::from(sun.shadow_size));
    let eye = light_from_world * shot.eye;

    let view = move |cascade: usize| {
        let (ahead, radius) = sphere(shot, ends[cascade].into());
        let texel = 2.0 * radius / (side - 2.0 * shadows::BORDER);
        // Texels stay where they are in the world, so shadows do not crawl.
        let center =
            ((eye + light_from_world * (shot.rotation.as_dquat() * DVec3::NEG_Z * ahead)) / texel).round() * texel;
        let corner = center - eye - dvec3(side / 2.0 * texel, side / 2.0 * texel, 1.1 * radius);
        let scale = dvec3(texel, texel, CASTER_RADII * radius).recip();
        let screen_from_world =
            DMat4::from_scale(scale) * DMat4::from_translation(-corner) * DMat4::from_mat3(light_from_world);
        View {
            pixel_limit: camera.pixel_limit.min(texel as f32),
            texel: texel as f32,
            // Its receivers begin where the cascade before starts to fade.
            near: cascade.checked_sub(1).map_or(camera.near, |before| CASCADE_FADE * ends[before]),
            ..shadows::view(shot, camera, screen_from_world, sun.shadow_size, cascade as u32)
        }
    };
    (0..sun.cascades as usize).map(view)
}
