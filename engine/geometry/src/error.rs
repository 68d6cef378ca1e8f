/// Why a baked file, or a part of one, cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// The file is of some other kind.
    #[error("not a .clastic file; make one with `clastic bake`")]
    NotClastic,
    /// The file's format version is one that this build does not know.
    #[error("format version {0} is not supported; update Clastic, or bake the model again")]
    Version(u32),
    /// The system cannot open or read the file, for this reason.
    #[error("cannot read the file: {0}")]
    Unreadable(String),
    /// The end of the file is missing.
    #[error("the file is truncated; copy or bake it again")]
    Truncated,
    /// A checksum or a consistency check failed.
    #[error("the file is damaged ({0}); copy or bake it again")]
    Damaged(&'static str),
}

/// Fails with [`FormatError::Damaged`] unless `holds`.
#[inline]
pub(crate) fn check(holds: bool, otherwise: &'static str) -> Result<(), FormatError> {
    if holds { Ok(()) } else { Err(FormatError::Damaged(otherwise)) }
}
