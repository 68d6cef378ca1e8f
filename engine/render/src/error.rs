use clastic_geometry::FormatError;
use clastic_gpu::GpuError;

/// Why a model was not uploaded, or a frame not drawn.
#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    /// The device failed, or lacks something.
    #[error(transparent)]
    Gpu(#[from] GpuError),
    /// A model's data is damaged.
    #[error(transparent)]
    Format(#[from] FormatError),
    /// A setting is out of range, or the scene is past a limit.
    #[error("{0}")]
    Invalid(String),
}

impl RenderError {
    /// Fails with the text of the first rule that does not hold.
    pub(crate) fn unless<const N: usize>(rules: [(bool, &str); N]) -> Result<()> {
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |&(_, rule)| Err(Self::Invalid(rule.into())))
    }
}

pub(crate) type Result<T> = std::result::Result<T, RenderError>;
