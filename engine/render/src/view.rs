//! A camera as the data that shaders read.

use clastic_gpu::Capabilities;
use clastic_layout::*;
use glam::{DMat4, DVec3, IVec3, UVec2, Vec2, Vec3, dvec4};

use crate::{Lens, Raster, Shot};

/// Stands for no limit in the test of a group's error.
pub(crate) const UNLIMITED: f32 = 1e18;

/// The longest side of a view that leaves room for the guard band.
pub(crate) fn max_side(device: &Capabilities) -> u32 {
    (1 << device.max_side.min(16384).ilog2()) - 2 * GUARD_BAND
}

pub(crate) fn viewport_side(size: UVec2) -> f32 {
    (size.max_element() + 2 * GUARD_BAND).next_power_of_two() as f32
}

/// Texels at all levels of the depth pyramid of an image.
pub(crate) fn pyramid_texels(size: UVec2) -> u32 {
    size.map(|side| side.next_multiple_of(PYRAMID_TILE)).element_product() / 3
}

/// The cell nearest to `position`, and the rest.
#[inline]
pub(crate) fn split_position(position: DVec3) -> (IVec3, Vec3) {
    let half = IVec3::splat(1 << (CELL_BITS - 1));
    // Shifted to be positive, so that the cast rounds without a call to `floor`.
    let shifted = (position / f64::from(CELL_SIZE) + (half.as_dvec3() + 0.5)).as_ivec3();
    let cell = shifted.clamp(IVec3::ZERO, 2 * half - 1) - half;
    (cell, (position - cell.as_dvec3() * f64::from(CELL_SIZE)).as_vec3())
}

/// The shot as frame `number` takes it: with anti-aliasing, moved along the Halton sequence of bases 2 and 3.
pub(crate) fn jittered(shot: &Shot, number: u32) -> Shot {
    let halton = |base: u32| {
        let digits = std::iter::successors(Some(number % 16 + 1), |rest| Some(rest / base).filter(|&rest| rest > 0));
        digits.zip(1..).map(|(rest, place)| (rest % base) as f32 / base.pow(place) as f32).sum::<f32>()
    };
    let mut shot = *shot;
    if shot.camera.is_anti_aliased() {
        shot.camera.jitter += Vec2::new(halton(2), halton(3)) - 0.5;
    }
    shot
}

/// Takes points relative to the eye to pixels and reversed depth.
pub(crate) fn screen_from_world(shot: &Shot) -> DMat4 {
    let camera = &shot.camera;
    let (center, near) = ((camera.size.as_vec2() / 2.0 + camera.jitter).as_dvec2(), f64::from(camera.near));
    let scale = pixels_per_unit(shot);
    let (z, w) = match camera.lens {
        Lens::Perspective { .. } => (dvec4(-center.x, -center.y, 0.0, -1.0), dvec4(0.0, 0.0, near, 0.0)),
        Lens::Orthographic { far, .. } => {
            let slope = 1.0 / (f64::from(far) - near);
            (dvec4(0.0, 0.0, slope, 0.0), dvec4(center.x, center.y, f64::from(far) * slope, 1.0))
        }
    };
    let screen_from_view = DMat4::from_cols(dvec4(scale, 0.0, 0.0, 0.0), dvec4(0.0, -scale, 0.0, 0.0), z, w);
    screen_from_view * DMat4::from_quat(shot.rotation.as_dquat().normalize().inverse())
}

/// The same for points relative to another eye.
pub(crate) fn screen_from_eye(shot: &Shot, eye: DVec3) -> DMat4 {
    screen_from_world(shot) * DMat4::from_translation(eye - shot.eye)
}

/// The pixels that a metre spans; with a perspective lens, at a metre's distance.
pub(crate) fn pixels_per_unit(shot: &Shot) -> f64 {
    let height = match shot.camera.lens {
        Lens::Perspective { fov_degrees } => 2.0 * (f64::from(fov_degrees).to_radians() / 2.0).tan(),
        Lens::Orthographic { height, .. } => height.into(),
    };
    f64::from(shot.camera.size.y) / height
}

/// The camera's view, without history. `auto_split` is the measured value for [`Raster::Auto`].
pub(crate) fn camera_view(shot: &Shot, device: &Capabilities, auto_split: f32) -> View {
    let camera = &shot.camera;
    let (origin_cell, origin_offset) = split_position(shot.eye);
    let pixel = pixels_per_unit(shot).recip() as f32;
    let perspective = matches!(camera.lens, Lens::Perspective { .. });
    View {
        screen_from_world: screen_from_world(shot).as_mat4(),
        origin_cell,
        origin_offset,
        layers: u32::from(camera.layers) << INSTANCE_LAYER_SHIFT,
        flags: if camera.culling { VIEW_CULLS } else { 0 } | if camera.is_shaded() { VIEW_BLENDS } else { 0 },
        size: camera.size,
        pixel_per_distance: if perspective { pixel } else { UNLIMITED },
        pixel_limit: if perspective { UNLIMITED } else { pixel },
        near: camera.near,
        threshold: camera.pixel_error,
        compute_below: match camera.raster {
            Raster::Auto => auto_split,
            Raster::Mesh | Raster::Vertex => 0.0,
            Raster::Compute => UNLIMITED,
            Raster::Split(pixels) => pixels,
        },
        subpixel: (256 >> device.subpixel_bits.min(8)) as f32,
        viewport: viewport_side(camera.size),
        pixel_words: 2,
        ..View::default()
    }
}
