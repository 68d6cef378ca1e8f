//! The fly camera.

use std::collections::HashSet;

use clastic::Placement;
use clastic::glam::{EulerRot, Quat, Vec2, Vec3};
use winit::keyboard::KeyCode;

const RADIANS_PER_COUNT: f32 = 0.0025;
const KEY_RADIANS_PER_SECOND: f32 = 1.2;

/// What the player holds and has done since the last frame.
pub struct Fly {
    pub keys: HashSet<KeyCode>,
    /// Mouse movement, in the device's counts.
    pub look: Vec2,
    /// In metres a second.
    pub speed: f32,
}

impl Fly {
    fn axis(&self, negative: KeyCode, positive: KeyCode) -> f32 {
        f32::from(self.keys.contains(&positive)) - f32::from(self.keys.contains(&negative))
    }

    pub fn steer(&mut self, camera: &mut Placement, seconds: f32) {
        use KeyCode::*;
        let arrows = Vec2::new(self.axis(ArrowLeft, ArrowRight), self.axis(ArrowUp, ArrowDown));
        let turn = std::mem::take(&mut self.look) * RADIANS_PER_COUNT + arrows * KEY_RADIANS_PER_SECOND * seconds;
        if turn != Vec2::ZERO {
            let (yaw, pitch, _) = camera.rotation.to_euler(EulerRot::YXZ);
            camera.rotation = Quat::from_euler(EulerRot::YXZ, yaw - turn.x, (pitch - turn.y).clamp(-1.55, 1.55), 0.0);
        }
        let direction = camera.rotation * Vec3::new(self.axis(KeyA, KeyD), 0.0, self.axis(KeyW, KeyS))
            + Vec3::Y * self.axis(KeyQ, KeyE);
        let boost = if self.keys.contains(&ShiftLeft) || self.keys.contains(&ShiftRight) { 5.0 } else { 1.0 };
        camera.translation += (direction.normalize_or_zero() * self.speed * boost * seconds).as_dvec3();
    }
}
