use crate::BakeError;

/// How a model is baked. The defaults suit any mesh.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Clusters that are simplified together, from 4 to 96. Larger groups lock fewer vertices, but switch level in
    /// larger patches.
    pub group_size: u32,
    /// How much lost normals count in the visual error; 0 ignores them.
    pub normal_weight: f32,
    /// How much shifted UVs and material borders count in the visual error.
    pub uv_weight: f32,
    /// How much lost vertex colours count in the visual error.
    pub color_weight: f32,
    /// The spacing of positions in the mesh's own units, rounded down to a power of two. Tiles whose borders must match
    /// need the same value. By default it follows the size of the mesh and of its triangles.
    pub position_step: Option<f64>,
    /// Bits in each of a normal's two coordinates, from 8 (within 1°) to 16.
    pub normal_bits: u32,
    /// No level lies farther from the source than this, in the mesh's own units.
    pub max_error: Option<f64>,
    /// Keeps open borders exactly as they are at every level, so that neighbouring tiles always meet.
    pub lock_borders: bool,
    /// A page is filled up to this many bytes on the GPU, from 1 KiB to 4 MiB, unless one group is larger. Small pages
    /// stream with less waste, and make a larger file.
    pub page_bytes: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            group_size: 24,
            normal_weight: 1.0,
            uv_weight: 1.0,
            color_weight: 1.0,
            position_step: None,
            normal_bits: 9,
            max_error: None,
            lock_borders: false,
            page_bytes: 64 << 10,
        }
    }
}

impl Settings {
    /// Fails if a setting is out of range.
    pub fn check(&self) -> Result<(), BakeError> {
        let weights = [self.normal_weight, self.uv_weight, self.color_weight];
        let rules = [
            ((4..=96).contains(&self.group_size), "the group size must be from 4 to 96"),
            (weights.iter().all(|weight| (0.0..=100.0).contains(weight)), "attribute weights must be from 0 to 100"),
            (
                self.position_step.is_none_or(|step| (1e-15..1e15).contains(&step)),
                "the position step must be from 1e-15 to 1e15",
            ),
            (
                (1 << 10..=clastic_geometry::Page::MAX_BYTES).contains(&self.page_bytes),
                "pages must be from 1 KiB to 4 MiB",
            ),
            ((8..=16).contains(&self.normal_bits), "normal bits must be from 8 to 16"),
            (self.max_error.is_none_or(|error| error >= 0.0), "the cap on error must not be negative"),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |&(_, rule)| Err(BakeError::Settings(rule.into())))
    }
}
