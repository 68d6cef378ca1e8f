//! The sun's shadow views: the camera's own view with another projection and a tighter budget.

use clastic_layout::*;
use glam::{DMat3, DMat4, DVec3, UVec2, dvec3};

use crate::{Lens, Shot, Sun, view};

/// Each cascade reaches this many times as far as the one before.
const REACH_RATIO: f32 = 3.5;
/// Casters count from this many of a cascade's radii towards the sun. Depth is a float that grows from zero at the far
/// side, so a long range costs no precision.
const CASTER_RADII: f64 = 65536.0;

pub(crate) type Cascades = [View; CASCADE_COUNT as usize];

/// How far from the camera each cascade reaches.
pub(crate) fn ends(sun: &Sun) -> [f32; CASCADE_COUNT as usize] {
    std::array::from_fn(|cascade| sun.shadow_distance / REACH_RATIO.powi(CASCADE_COUNT as i32 - 1 - cascade as i32))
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

pub(crate) fn views(shot: &Shot, camera: &View, sun: &Sun) -> Cascades {
    let to_sun = sun.direction.as_dvec3().normalize();
    let right = if to_sun.y.abs() < 0.99 { DVec3::Y } else { DVec3::Z }.cross(to_sun).normalize();
    let light_from_world = DMat3::from_cols(right, right.cross(to_sun), to_sun).transpose();
    let (ends, side, size) = (ends(sun), f64::from(sun.shadow_size), UVec2::splat(sun.shadow_size));
    let eye = light_from_world * shot.eye;

    std::array::from_fn(|cascade| {
        let (ahead, radius) = sphere(shot, ends[cascade].into());
        // Four texels at each edge are left for snapping, the bias and the filter.
        let texel = 2.0 * radius / (side - 8.0);
        // Texels stay where they are in the world, so shadows do not crawl.
        let center =
            ((eye + light_from_world * (shot.rotation.as_dquat() * DVec3::NEG_Z * ahead)) / texel).round() * texel;
        let corner = center - eye - dvec3(side / 2.0 * texel, side / 2.0 * texel, 1.1 * radius);
        let scale = dvec3(texel, texel, CASTER_RADII * radius).recip();
        View {
            screen_from_world: (DMat4::from_scale(scale)
                * DMat4::from_translation(-corner)
                * DMat4::from_mat3(light_from_world))
            .as_mat4(),
            flags: camera.flags & VIEW_CULLS | VIEW_SHADOW,
            size,
            pixel_limit: camera.pixel_limit.min(texel as f32),
            // Its receivers begin where the cascade before starts to fade.
            near: cascade.checked_sub(1).map_or(camera.near, |before| 0.9 * ends[before]),
            threshold: shot.camera.shadow_error,
            first_pixel: cascade as u32 * size.element_product(),
            viewport: view::viewport_side(size),
            pixel_words: 1,
            ..*camera
        }
    })
}
