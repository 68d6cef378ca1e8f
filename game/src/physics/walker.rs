//! Walks, jumps, climbs steps, and slides down what is too steep.
//!
//! The body is a capsule that floats above the knees, and a small ball is dropped from it to find the ground. So rubble
//! passes underneath, where a capsule that reached the ground would catch on every stone.

use clastic::glam::DVec3;
use rapier3d_f64::control::{CharacterLength, KinematicCharacterController};
use rapier3d_f64::geometry::{Ball, Capsule, Ray};
use rapier3d_f64::math::{Pose, Vector};
use rapier3d_f64::parry::query::{ShapeCastHit, ShapeCastOptions};
use rapier3d_f64::pipeline::{QueryFilter, QueryPipeline};

use super::{Physics, from_rapier, to_rapier};

const HEIGHT: f64 = 1.75;
const RADIUS: f64 = 0.3;
/// The gap that is kept around the capsule.
const SKIN: f64 = 0.02;
/// The body begins here.
const STEP_HEIGHT: f64 = 0.4;
const FOOT_RADIUS: f64 = 0.15;
/// Where the foot is dropped from: the middle of the body's lower end.
const HIP_HEIGHT: f64 = STEP_HEIGHT + RADIUS;
const STEEPEST_RADIANS: f64 = 50f64.to_radians();
/// More than the Earth's, which feels floaty in a first-person view.
const GRAVITY: f64 = 18.0;
const JUMP_HEIGHT: f64 = 1.1;
/// The least lift of something that the foot touches.
const TOUCHING: f64 = -1e-3;
const FASTEST_FALL: f64 = 50.0;
/// How quickly the velocity follows the keys, per second: on the ground, and in the air.
const GRIP: [f64; 2] = [12.0, 2.5];
/// A jump still works this many seconds after leaving the ground, as on rubble it must.
const GRACE: f64 = 0.15;
const LONGEST_STEP: f64 = 1.0 / 60.0;
/// Farther than anything is above or below.
const FAR: f64 = 1e5;

/// What the player asks of the walker.
#[derive(Clone, Copy, Default)]
pub struct Stride {
    /// Level, in metres a second.
    pub velocity: DVec3,
    pub jump: bool,
}

/// What the foot has come down on.
#[derive(Clone, Copy)]
struct Footing {
    /// How far it is above the feet.
    lift: f64,
    /// Its normal, if it is too steep to stand on and too high to step over.
    cliff: Option<DVec3>,
}

pub struct Walker {
    feet: DVec3,
    velocity: DVec3,
    /// Zero while it stands.
    airborne_seconds: f64,
}

impl Walker {
    pub const EYE_HEIGHT: f64 = 1.65;

    pub fn with_eye_at(eye: DVec3) -> Self {
        Self { feet: eye - DVec3::Y * Self::EYE_HEIGHT, velocity: DVec3::ZERO, airborne_seconds: GRACE }
    }

    pub fn eye(&self) -> DVec3 {
        self.feet + DVec3::Y * Self::EYE_HEIGHT
    }

    pub fn is_standing(&self) -> bool {
        self.airborne_seconds == 0.0
    }

    /// Moves on by `seconds`, or waits if the colliders around it are not built yet.
    pub fn advance(&mut self, physics: &Physics, stride: Stride, seconds: f64) {
        clastic::puffin::profile_function!();
        let solids = physics.rapier.query_pipeline_with_filter(QueryFilter::only_fixed());
        let steps = (seconds / LONGEST_STEP).ceil();
        for _ in 0..steps as u32 {
            if physics.cells.cover(self.feet, 3.0 * RADIUS) {
                self.step(&solids, stride, seconds / steps);
            }
        }
    }

    fn step(&mut self, solids: &QueryPipeline, stride: Stride, seconds: f64) {
        let has_floor = self.keep_above_ground(solids);
        let grip = 1.0 - (-GRIP[usize::from(self.airborne_seconds >= GRACE && has_floor)] * seconds).exp();
        self.velocity = self.velocity.lerp(stride.velocity, grip).with_y(self.velocity.y);
        if stride.jump && self.airborne_seconds < GRACE {
            (self.velocity.y, self.airborne_seconds) = ((2.0 * GRAVITY * JUMP_HEIGHT).sqrt(), GRACE);
        }
        // With nothing beneath, as while the ground bakes, there is nowhere to fall to.
        let rise = (self.velocity.y - GRAVITY * seconds).max(if has_floor { -FASTEST_FALL } else { 0.0 });
        let climb = self.velocity.y.midpoint(rise) * seconds;

        let (before, level) = (self.feet, self.velocity.with_y(0.0) * seconds);
        self.shift(solids, level);
        if !self.is_standing() {
            self.shift(solids, DVec3::Y * climb);
        }
        let is_blocked = !self.is_standing() && (self.feet.y - before.y) / climb < 0.05;
        let footing = self.leave_cliff(solids, before);

        // The foot follows the ground down, unless it has left it.
        let reach = if self.is_standing() { STEP_HEIGHT } else { 0.0 };
        let floor = footing.filter(|footing| footing.lift >= if footing.cliff.is_some() { TOUCHING } else { -reach });
        let stands = rise <= 0.0 && (floor.is_some() || is_blocked);
        if let Some(floor) = floor.filter(|floor| stands || floor.lift > 0.0) {
            self.shift(solids, DVec3::Y * floor.lift);
        }
        self.velocity.y = if stands || is_blocked { 0.0 } else { rise };
        self.airborne_seconds = if stands { 0.0 } else { self.airborne_seconds + seconds };
    }

    /// A cliff pushes the foot out like a wall, and never up; falling against it is what slides. Returns the footing after
    /// that, which touches a cliff only in a gully, where two hold it up between them.
    fn leave_cliff(&mut self, solids: &QueryPipeline, before: DVec3) -> Option<Footing> {
        let (footing, against) = (self.footing(solids), self.feet);
        let Some(Footing { lift: lift @ TOUCHING.., cliff: Some(normal) }) = footing else { return footing };
        let outwards = normal.with_y(0.0);
        self.shift(solids, outwards * (lift * normal.y / outwards.length_squared() + SKIN / 2.0));
        self.velocity -= outwards.normalize() * self.velocity.dot(outwards.normalize()).min(0.0);
        let pushed = self.footing(solids);
        if !matches!(pushed, Some(Footing { lift: TOUCHING.., cliff: Some(_) })) {
            return pushed;
        }
        let is_too_steep = self.is_standing() && lift > before.distance(against) * STEEPEST_RADIANS.tan();
        self.feet = if is_too_steep { before } else { against };
        Some(Footing { lift: if is_too_steep { 0.0 } else { lift }, cliff: Some(normal) })
    }

    /// Moves the body as far as it can go, sliding along what it meets.
    fn shift(&mut self, solids: &QueryPipeline, by: DVec3) {
        let controller = KinematicCharacterController {
            offset: CharacterLength::Absolute(SKIN),
            // To the body, everything is a wall.
            max_slope_climb_angle: 0.0,
            min_slope_slide_angle: 0.0,
            snap_to_ground: None,
            ..KinematicCharacterController::default()
        };
        let body = Capsule::new(Vector::Y * HIP_HEIGHT, Vector::Y * (HEIGHT - RADIUS), RADIUS);
        let (pose, velocity) = (Pose::from_translation(to_rapier(self.feet)), &mut self.velocity);
        let moved = controller.move_shape(0.0, solids, &body, &pose, to_rapier(by), |collision| {
            // In the air, pressing on would hold it against a slope.
            let outwards = from_rapier(collision.hit.normal1).with_y(0.0).normalize_or_zero();
            if self.airborne_seconds > 0.0 && (0.05..STEEPEST_RADIANS.cos()).contains(&collision.hit.normal1.y) {
                *velocity -= outwards * velocity.dot(outwards).min(0.0);
            }
        });
        self.feet += from_rapier(moved.translation);
    }

    /// Drops the foot from the hips, until it is `depth` below the feet.
    fn drop_foot(&self, solids: &QueryPipeline, depth: f64) -> Option<ShapeCastHit> {
        let hips = Pose::from_translation(to_rapier(self.feet + DVec3::Y * HIP_HEIGHT));
        let options = ShapeCastOptions::with_max_time_of_impact(HIP_HEIGHT - FOOT_RADIUS + depth);
        solids.cast_shape(&hips, Vector::NEG_Y, &Ball::new(FOOT_RADIUS), options).map(|(_, hit)| hit)
    }

    fn footing(&self, solids: &QueryPipeline) -> Option<Footing> {
        let hit = self.drop_foot(solids, STEP_HEIGHT)?;
        // The side of a stone is as steep as a cliff, but one step higher there is nothing more of it.
        let inwards = -hit.normal1.with_y(0.0).normalize_or_zero();
        let goes_on = || {
            let ray = Ray::new(hit.witness1 + Vector::Y * STEP_HEIGHT, inwards);
            solids.cast_ray(&ray, STEP_HEIGHT / STEEPEST_RADIANS.tan(), false).is_some()
        };
        let is_cliff = hit.normal1.y < STEEPEST_RADIANS.cos() && inwards != Vector::ZERO && goes_on();
        Some(Footing {
            lift: HIP_HEIGHT - FOOT_RADIUS - hit.time_of_impact,
            cliff: is_cliff.then(|| from_rapier(hit.normal1)),
        })
    }

    /// Lifts the walker out of ground that has appeared around or above it. Returns whether anything is beneath it.
    fn keep_above_ground(&mut self, solids: &QueryPipeline) -> bool {
        let height_below = |from: DVec3| {
            let ray = Ray::new(to_rapier(from), Vector::NEG_Y);
            solids.cast_ray(&ray, FAR, false).map(|(_, distance)| from.y - distance)
        };
        let ground = match height_below(self.eye()) {
            // A ray alone would fall through the crack between two tiles.
            None if self.drop_foot(solids, FAR).is_some() => return true,
            None => height_below(self.eye() + DVec3::Y * FAR),
            below => below,
        };
        if let Some(height) = ground.filter(|&height| height > self.feet.y + STEP_HEIGHT) {
            (self.feet.y, self.velocity.y) = (height, 0.0);
        }
        ground.is_some()
    }
}
