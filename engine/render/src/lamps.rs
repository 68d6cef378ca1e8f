//! The point and spot lights of one shot, and their shadow views.

use clastic_layout::*;
use glam::{DMat3, DMat4, DVec3, Vec2, Vec3, Vec4, dvec4};

use crate::{PlacedLight, Shot, shadows};

/// A wider cone would waste its one view's texels at the edges, so it takes a cube.
const WIDEST_SPOT_DEGREES: f32 = 60.0;
/// Casters count from this share of a light's range.
const NEAR_SHARE: f64 = 1.0 / 512.0;
/// The shells of the view start at this share of the farthest that a light reaches, if not farther.
const NEAREST_SHELL: f32 = 1.0 / 4096.0;

#[derive(Default)]
pub(crate) struct Lamps {
    /// Those with shadows come first.
    pub lamps: Vec<Lamp>,
    pub shadow_views: Vec<View>,
    /// Lamps that have shadow views.
    pub shadowed: u32,
    /// Lamps that should have them and do not.
    pub unshadowed: u32,
    /// As in [`Frame`].
    pub shell_from_distance: Vec2,
}

impl Lamps {
    /// Keeps the lights that reach into the view. Where there are not enough shadow views, the nearest get them.
    pub fn find(&mut self, shot: &Shot, camera: &View, lights: &[PlacedLight]) {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| camera.screen_from_world.row(row));
        let size = camera.size.as_vec2();
        let sides = [x, w * size.x - x, y, w * size.y - y, w - z].map(|plane| plane / plane.truncate().length());
        let seen = |lamp: &Lamp| sides.iter().all(|side| side.dot(lamp.position.extend(1.0)) >= -lamp.range);
        // Until the shadow views are shared out, `first_view` indexes `lights` for a lamp that wants some.
        let wanting = |(placed, index): (&PlacedLight, u32)| {
            Some(Lamp { first_view: if placed.light.casts_shadow { index } else { NONE }, ..lamp(shot, placed)? })
        };
        self.lamps.clear();
        self.lamps.extend(lights.iter().zip(0..).filter_map(wanting).filter(seen));
        let gap = |lamp: &Lamp| if lamp.first_view == NONE { f32::MAX } else { lamp.position.length() - lamp.range };
        self.lamps.sort_unstable_by(|a, b| gap(a).total_cmp(&gap(b)));

        (self.shadowed, self.unshadowed) = (0, 0);
        self.shadow_views.clear();
        for lamp in self.lamps.iter_mut().take_while(|lamp| lamp.first_view != NONE) {
            let (placed, first) = (&lights[lamp.first_view as usize], self.shadow_views.len() as u32);
            if self.unshadowed > 0 || first + lamp.view_count > shadows::most_views(shot.camera.light_shadow_size) {
                (lamp.first_view, self.unshadowed) = (NONE, self.unshadowed + 1);
                continue;
            }
            (lamp.first_view, self.shadowed) = (first, self.shadowed + 1);
            self.shadow_views.extend((0..lamp.view_count).map(|face| shadow_view(shot, camera, placed, lamp, face)));
        }

        let reaches = || self.lamps.iter().map(|lamp| (lamp.position.length(), lamp.range));
        let farthest = reaches().map(|(distance, range)| distance + range).fold(f32::MIN_POSITIVE, f32::max);
        let nearest = reaches().map(|(distance, range)| distance - range).fold(farthest / 2.0, f32::min);
        let nearest = nearest.max(farthest * NEAREST_SHELL);
        // The first and the last shell stay empty where they can, since all that is nearer or farther falls in them.
        let scale = (LIGHT_SHELLS - 3) as f32 / (farthest / nearest).log2();
        self.shell_from_distance = Vec2::new(scale, 1.5 - scale * nearest.log2());
    }

    /// Words in a set of them.
    pub fn words(&self) -> u32 {
        (self.lamps.len() as u32).div_ceil(32)
    }
}

fn lamp(shot: &Shot, &PlacedLight { light, position, direction }: &PlacedLight) -> Option<Lamp> {
    let cone = light.cone.map_or(Vec4::W, |cone| {
        let [inner, outer] =
            [cone.inner_degrees, cone.outer_degrees].map(|angle| angle.clamp(0.0, 180.0).to_radians().cos());
        direction.normalize().as_vec3().extend(-outer) / (inner - outer).max(1e-4)
    });
    let lamp = Lamp {
        position: (position - shot.eye).as_vec3(),
        range: light.range.min(1e9),
        color: light.color.max(Vec3::ZERO),
        first_view: NONE,
        cone_axis: cone.truncate(),
        cone_offset: cone.w,
        view_count: if light.cone.is_some_and(|cone| cone.outer_degrees <= WIDEST_SPOT_DEGREES) { 1 } else { 6 },
        padding: [0; 3],
    };
    let finite = lamp.position.is_finite() && light.color.is_finite() && cone.is_finite();
    (finite && light.range > 1e-9 && lamp.color != Vec3::ZERO).then_some(lamp)
}

fn shadow_view(shot: &Shot, camera: &View, placed: &PlacedLight, lamp: &Lamp, face: u32) -> View {
    let (forward, half_width) = match placed.light.cone.filter(|_| lamp.view_count == 1) {
        Some(cone) => (placed.direction.normalize(), f64::from(cone.outer_degrees.max(0.1)).to_radians().tan()),
        None => (DVec3::AXES[face as usize / 2] * if face.is_multiple_of(2) { 1.0 } else { -1.0 }, 1.0),
    };
    let (side, far) = (f64::from(shot.camera.light_shadow_size), f64::from(lamp.range));
    let (focal, near) = ((side / 2.0 - shadows::BORDER) / half_width, far * NEAR_SHARE);
    let (right, down) = forward.any_orthonormal_pair();
    let slope = near / (far - near);
    let screen_from_view = DMat4::from_cols(
        dvec4(focal, 0.0, 0.0, 0.0),
        dvec4(0.0, focal, 0.0, 0.0),
        dvec4(side / 2.0, side / 2.0, -slope, 1.0),
        dvec4(0.0, 0.0, slope * far, 0.0),
    );
    let screen_from_world = screen_from_view
        * DMat4::from_mat3(DMat3::from_cols(right, down, forward).transpose())
        * DMat4::from_translation(shot.eye - placed.position);
    View {
        lamp: lamp.position,
        texel_per_distance: focal.recip() as f32,
        texel: (near / focal) as f32,
        ..shadows::view(shot, camera, screen_from_world, shot.camera.light_shadow_size, lamp.first_view + face)
    }
}
