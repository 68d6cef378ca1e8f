//! Records the camera's path into a file for `bench`.

use anyhow::Result;
use clastic::Placement;

use crate::camera_path::CameraPath;
use crate::output;

pub struct Recorder {
    path: CameraPath,
    pub seconds: f64,
}

impl Recorder {
    /// Starts with the camera where it is.
    pub fn new(camera: Placement) -> Self {
        let mut recorder = Self { path: CameraPath::default(), seconds: 0.0 };
        recorder.advance(camera, 0.0);
        recorder
    }

    /// Notes where a frame of `seconds` has left the camera. Returns `false` if there is no room for more.
    pub fn advance(&mut self, camera: Placement, seconds: f64) -> bool {
        self.seconds += seconds;
        self.path.record(self.seconds, camera)
    }

    /// Writes the file, and says where.
    pub fn save(self) -> Result<String> {
        let file = output::free_name("clastic-path", "toml")?;
        output::save(&file, |out| out.write_all(self.path.to_toml().as_bytes()))?;
        Ok(format!("Saved {:.1} s. To replay it: clastic bench --path {}", self.path.seconds(), file.display()))
    }
}
