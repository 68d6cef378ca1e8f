//! Moves the camera, on foot or in flight.

use clastic::Placement;
use clastic::glam::{DVec3, EulerRot, Quat, Vec3};

use super::input::Controls;
use crate::physics::{Physics, Stride, Walker};

const RADIANS_PER_COUNT: f32 = 0.0025;
const KEY_RADIANS_PER_SECOND: f32 = 1.2;
/// Just short of straight up or down.
const STEEPEST_PITCH: f32 = 1.55;
/// In metres a second: without Shift, and with it.
const WALKING_SPEEDS: [f32; 2] = [3.5, 7.5];
const FLYING_BOOST: f32 = 5.0;
const SPEED_PER_NOTCH: f32 = 1.25;
/// How quickly the eye follows the feet up and down steps, per second.
const KNEES: f64 = 16.0;

pub struct Player {
    /// `None` in flight.
    walker: Option<Walker>,
    /// How far the eye is above the walker's, because it lags behind a step.
    lag: f64,
    /// In metres a second.
    pub flying_speed: f64,
    /// Multiplies the mouse's movements.
    pub sensitivity: f32,
    /// In metres a second, over the last frame.
    pub velocity: DVec3,
}

impl Player {
    pub fn new(is_walking: bool, flying_speed: f64) -> Self {
        let walker = is_walking.then(|| Walker::with_eye_at(DVec3::ZERO));
        Self { walker, lag: 0.0, flying_speed, sensitivity: 1.0, velocity: DVec3::ZERO }
    }

    pub fn is_walking(&self) -> bool {
        self.walker.is_some()
    }

    pub fn toggle_flight(&mut self, camera: &Placement) {
        (self.walker, self.lag) = (self.walker.is_none().then(|| Walker::with_eye_at(camera.translation)), 0.0);
    }

    pub fn change_speed(&mut self, notches: f32) {
        if !self.is_walking() {
            self.flying_speed = (self.flying_speed * f64::from(SPEED_PER_NOTCH.powf(notches))).clamp(1e-12, 1e7);
        }
    }

    pub fn steer(&mut self, camera: &mut Placement, controls: &Controls, physics: &Physics, seconds: f64) {
        let turn = controls.look * RADIANS_PER_COUNT * self.sensitivity
            + controls.turning * KEY_RADIANS_PER_SECOND * seconds as f32;
        let (yaw, pitch, _) = camera.rotation.to_euler(EulerRot::YXZ);
        let (yaw, pitch) = (yaw - turn.x, (pitch - turn.y).clamp(-STEEPEST_PITCH, STEEPEST_PITCH));
        if turn.x != 0.0 || turn.y != 0.0 {
            camera.rotation = Quat::from_euler(EulerRot::YXZ, yaw, pitch, 0.0);
        }
        let (before, moving) = (camera.translation, Vec3::new(controls.moving.x, 0.0, controls.moving.y));
        match &mut self.walker {
            None => {
                let direction = (camera.rotation * moving + Vec3::Y * controls.rising).normalize_or_zero();
                let boost = if controls.fast { FLYING_BOOST } else { 1.0 };
                camera.translation += (direction * boost).as_dvec3() * self.flying_speed * seconds;
            }
            Some(walker) => {
                // Something else has moved the camera.
                if before != walker.eye() + DVec3::Y * self.lag {
                    (*walker, self.lag) = (Walker::with_eye_at(before), 0.0);
                }
                let speed = WALKING_SPEEDS[usize::from(controls.fast)];
                let velocity = (Quat::from_rotation_y(yaw) * moving.normalize_or_zero() * speed).as_dvec3();
                let (stood, height) = (walker.is_standing(), walker.eye().y);
                walker.advance(physics, Stride { velocity, jump: controls.jump }, seconds);
                let step = if stood && walker.is_standing() { walker.eye().y - height } else { 0.0 };
                self.lag = (self.lag - step).clamp(-0.5, 0.5) * (-KNEES * seconds).exp();
                camera.translation = walker.eye() + DVec3::Y * self.lag;
            }
        }
        self.velocity = (camera.translation - before) / seconds.max(1e-6);
    }
}
