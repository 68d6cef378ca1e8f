//! The bytes of a page or of a mip level: in memory, or still in their file.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use crate::error::{FormatError, check};

/// Clones share the bytes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Blob {
    Memory(Arc<Vec<u8>>),
    /// The file is opened for each read, so any number of models can be open, and each may be replaced on any system.
    Stored {
        file: Arc<Path>,
        offset: u64,
        length: u64,
        checksum: u64,
    },
}

impl From<Vec<u8>> for Blob {
    fn from(mut bytes: Vec<u8>) -> Self {
        bytes.shrink_to_fit();
        Self::Memory(Arc::new(bytes))
    }
}

/// Reads `length` bytes, which the file once had, from `offset`.
pub(crate) fn read_range(file: &mut File, offset: u64, length: u64) -> Result<Vec<u8>, FormatError> {
    let mut bytes = vec![0; length as usize];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn verify(bytes: &[u8], checksum: u64) -> Result<(), FormatError> {
    check(xxh3_64(bytes) == checksum, "a page or a texture fails its checksum")
}

impl From<io::Error> for FormatError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::Truncated } else { Self::Unreadable(error.to_string()) }
    }
}

impl Blob {
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>, FormatError> {
        match self {
            Self::Memory(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Stored { file, offset, length, checksum } => {
                let bytes = read_range(&mut File::open(file)?, *offset, *length)?;
                verify(&bytes, *checksum).map(|()| Cow::Owned(bytes))
            }
        }
    }

    /// Brings it into memory from its file, which is open.
    pub fn fetch(&mut self, file: &mut File) -> Result<(), FormatError> {
        if let Self::Stored { offset, length, checksum, .. } = *self {
            let bytes = read_range(file, offset, length)?;
            *self = verify(&bytes, checksum).map(|()| bytes.into())?;
        }
        Ok(())
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::Stored { length, .. } => *length,
        }
    }

    pub fn checksum(&self) -> u64 {
        match self {
            Self::Memory(bytes) => xxh3_64(bytes),
            Self::Stored { checksum, .. } => *checksum,
        }
    }
}
