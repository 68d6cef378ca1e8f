/// Why a model cannot be imported. The caller knows which file it asked for, so messages name only side files.
#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    /// The file itself cannot be read.
    #[error("cannot read the file: {0}")]
    Io(std::io::Error),
    /// The extension is not one that we read.
    #[error("not a model format that Clastic reads; use .glb, .gltf, .obj, .ply, .stl or .clastic")]
    UnknownFormat,
    /// The content is malformed, or needs something that we do not support.
    #[error("{0}")]
    Invalid(String),
}

pub(crate) type Result<T> = std::result::Result<T, ImportError>;

impl ImportError {
    /// Says where in the file the problem is.
    pub(crate) fn within(self, place: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("{place}: {self}"))
    }
}

/// Runs another crate's decoder, whose panic on a damaged file is then an error like any other.
pub(crate) fn contain<T>(decode: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode));
    outcome.unwrap_or_else(|_| Err(ImportError::Invalid("is damaged in a way that its decoder cannot handle".into())))
}

/// An [`ImportError::Invalid`] from a format string.
macro_rules! invalid {
    ($($format:tt)*) => { crate::ImportError::Invalid(format!($($format)*)) };
}

/// Returns [`invalid!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {
        match $condition {
            true => {}
            false => return Err(crate::error::invalid!($($format)*)),
        }
    };
}
pub(crate) use {ensure, invalid};

/// Begins the warning for a text file that can be read, but seems to be only the start of one.
pub const MAY_BE_TRUNCATED: &str = "the file may be truncated";
