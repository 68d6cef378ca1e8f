//! Camera paths: the game records them, and `bench` follows them.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clastic::Placement;
use clastic::glam::{DVec3, EulerRot, Quat};
use clastic::mods::{Problem, limits, parse_toml};
use serde::Deserialize;

/// A recording has at most one key in this many seconds.
const KEY_SECONDS: f64 = 1.0 / 30.0;
/// Half an hour or more, which stays within the size that a text file may have.
const MOST_KEYS: usize = 54_000;
/// Beyond this many metres or seconds, a number can only be a mistake.
const LARGEST: f64 = 1e9;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    keys: Vec<Vec<f64>>,
}

/// Places of the camera, each with its time in seconds. The times rise.
#[derive(Default)]
pub struct CameraPath(Vec<(f64, Placement)>);

impl CameraPath {
    /// Adds where the camera is now. Returns `false` once the path is full.
    pub fn record(&mut self, seconds: f64, camera: Placement) -> bool {
        // The last key is provisional, so that the path always ends where the camera is.
        if matches!(self.0[..], [.., (before, _), (last, _)] if last - before < KEY_SECONDS) {
            self.0.pop();
        }
        // A file keeps times to the microsecond.
        self.0.extend(self.0.last().is_none_or(|&(last, _)| seconds > last + 1e-5).then_some((seconds, camera)));
        self.0.len() < MOST_KEYS
    }

    pub fn seconds(&self) -> f64 {
        self.0.last().zip(self.0.first()).map_or(0.0, |(last, first)| last.0 - first.0)
    }

    /// The camera after a `share` of the time. The path has a key.
    pub fn at(&self, share: f64) -> Placement {
        let seconds = self.0[0].0 + share * self.seconds();
        let next = self.0.partition_point(|&(time, _)| time <= seconds).max(1);
        let (start, from) = self.0[next - 1];
        let Some(&(end, to)) = self.0.get(next) else { return from };
        let blend = (seconds - start) / (end - start);
        // By angles, because the shortest arc between two level views rolls the camera on its way.
        let [(yaw, pitch, _), (to_yaw, to_pitch, _)] = [from, to].map(|key| key.rotation.to_euler(EulerRot::YXZ));
        let turn = (to_yaw - yaw + std::f32::consts::PI).rem_euclid(std::f32::consts::TAU) - std::f32::consts::PI;
        let angles = [yaw + turn * blend as f32, pitch + (to_pitch - pitch) * blend as f32];
        placement(from.translation.lerp(to.translation, blend), angles)
    }

    pub fn to_toml(&self) -> String {
        let mut text = String::from("keys = [\n  # seconds, x, y, z, degrees to the left, degrees up\n");
        for (seconds, camera) in &self.0 {
            let ([x, y, z], (yaw, pitch, _)) = (camera.translation.to_array(), camera.rotation.to_euler(EulerRot::YXZ));
            let (yaw, pitch) = (yaw.to_degrees(), pitch.to_degrees());
            // Positions keep all their digits, since a model may be of any size.
            let _ = writeln!(text, "  [{seconds:.6}, {x:?}, {y:?}, {z:?}, {yaw:.4}, {pitch:.4}],");
        }
        text + "]\n"
    }

    pub fn read(path: &Path) -> Result<Self> {
        use std::io::Read;
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        let read = std::fs::File::open(path).and_then(|file| file.take(limits::TEXT_BYTES + 1).read_to_end(&mut bytes));
        read.with_context(|| format!("{name}: cannot read the camera path"))?;
        let file = parse_toml(&bytes).map_err(|problem| Problem { file: Some(name.clone()), ..problem })?;
        Self::new(file).context(name)
    }

    fn new(file: File) -> Result<Self> {
        ensure!(!file.keys.is_empty(), "the camera path has no keys");
        let mut keys: Vec<(f64, Placement)> = Vec::new();
        for (key, number) in file.keys.iter().zip(1..) {
            let &[seconds, x, y, z, yaw, pitch] = &key[..] else {
                bail!("key {number} has {} numbers; give six: seconds, x, y, z, degrees left and degrees up", key.len())
            };
            ensure!(key.iter().all(|value| value.abs() <= LARGEST), "key {number} has a number that is out of range");
            ensure!(pitch.abs() <= 90.0, "key {number} looks up or down by more than 90 degrees");
            ensure!(keys.last().is_none_or(|last| seconds > last.0), "key {number} is no later than the one before it");
            keys.push((seconds, placement(DVec3::new(x, y, z), [yaw, pitch].map(|angle| angle.to_radians() as f32))));
        }
        Ok(Self(keys))
    }
}

fn placement(translation: DVec3, [yaw, pitch]: [f32; 2]) -> Placement {
    Placement { translation, rotation: Quat::from_euler(EulerRot::YXZ, yaw, pitch, 0.0), ..Placement::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl AsRef<[u8]>) -> Result<CameraPath> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        CameraPath::read(file.path())
    }

    #[test]
    fn a_recording_replays_as_it_was_flown_even_after_notepad_saved_it() {
        let flown = |time: f64| placement(DVec3::new(5e6 + time.cos(), time, 0.0), [2.0 * time as f32, -1.0]);
        let mut path = CameraPath::default();
        (0..=1000).map(|frame| f64::from(frame) / 250.0).for_each(|time| assert!(path.record(time, flown(time))));
        assert!(path.0.len() <= 122);

        let windows = format!("\u{feff}{}", path.to_toml().replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for path in [path.to_toml().into_bytes(), windows.into_bytes(), utf16].map(|bytes| read(bytes).unwrap()) {
            assert_eq!(path.seconds(), 4.0);
            for share in (0..=333).map(|step| f64::from(step) / 333.0) {
                let (replayed, wanted) = (path.at(share), flown(4.0 * share));
                assert!(replayed.translation.distance(wanted.translation) < 1e-3, "{share}");
                assert!(replayed.rotation.angle_between(wanted.rotation) < 2e-3, "{share}");
            }
            assert_eq!(path.at(1.5), path.at(1.0));
        }
    }

    #[test]
    fn a_bad_path_says_what_is_wrong_with_it() {
        for (text, cause) in [
            ("", "`keys` is missing"),
            ("key = []", "did you mean `keys`?"),
            ("keys = []", "no keys"),
            ("keys = [\n[0, 1, 2", "line 2"),
            ("keys = [[0, 1, 2, 3]]", "key 1 has 4 numbers"),
            ("keys = [[0, nan, 0, 0, 0, 0]]", "out of range"),
            ("keys = [[0, 0, 0, 0, 0, 91]]", "90 degrees"),
            ("keys = [[1, 0, 0, 0, 0, 0], [1, 5, 0, 0, 0, 0]]", "key 2 is no later"),
        ] {
            let message = format!("{:#}", read(text).err().unwrap());
            assert!(message.contains(cause), "{text}: {message}");
        }
    }
}
