//! The `.clastic` container: a header, the index, then the pages and textures that the index lists.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::blob::{self, Blob};
use crate::error::{FormatError, check};
use crate::index::Blobs;
use crate::{Model, Texture, index};

/// The version that this build writes. It reads this one and every earlier one.
pub const FORMAT_VERSION: u32 = 2;

const MAGIC: &[u8; 8] = b"CLASTIC\0";
const HEADER_BYTES: u64 = 28;

/// Writes a file beside `path` and renames it into place, so that no reader sees half of it and a failure loses nothing.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let create = |path: &Path| File::create_new(path);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(Path::new(".")), create)?;
    let mut buffered = BufWriter::with_capacity(1 << 20, file.as_file_mut());
    write(&mut buffered)?;
    buffered.flush()?;
    drop(buffered);
    file.persist(path)?;
    Ok(())
}

impl Model {
    /// Writes the model as a `.clastic` file.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        puffin::profile_function!();
        let (index, blobs) = index::write(self);
        out.write_all(MAGIC)?;
        out.write_all(&FORMAT_VERSION.to_le_bytes())?;
        out.write_all(&(index.len() as u64).to_le_bytes())?;
        out.write_all(&xxh3_64(&index).to_le_bytes())?;
        out.write_all(&index)?;
        blobs.iter().try_for_each(|blob| out.write_all(&blob.bytes().map_err(io::Error::other)?))
    }

    /// The size of what [`Self::write`] writes.
    pub fn file_bytes(&self) -> u64 {
        let (index, blobs) = index::write(self);
        HEADER_BYTES + index.len() as u64 + blobs.iter().map(|blob| blob.length()).sum::<u64>()
    }

    /// Reads a `.clastic` file and checks its checksums. Pages stay compressed, and are checked further as they decode.
    pub fn read(file: &[u8]) -> Result<Self, FormatError> {
        let read = |offset: u64, length: u64| Ok(file[offset as usize..][..length as usize].to_vec());
        Self::parse(file.len() as u64, read, Blobs::Memory(file))
    }

    /// Reads only the index, the [roots](crate::Mesh::first_root_page) and the [smallest](Texture::SMALLEST_SIDE) mip levels of
    /// a `.clastic` file. Each other page and level is read, and checked, whenever it is decoded.
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let path = std::path::absolute(path)?;
        let read = |offset, length| blob::read_range(&mut File::open(&path)?, offset, length);
        let mut model = Self::parse(path.metadata()?.len(), read, Blobs::File(path.as_path().into()))?;
        let mut file = File::open(&path)?;
        for texture in &mut model.textures {
            let first = texture.first_level(Texture::SMALLEST_SIDE);
            texture.levels[first..].iter_mut().try_for_each(|level| level.fetch(&mut file))?;
        }
        for mesh in &mut model.meshes {
            let first = mesh.first_root_page();
            mesh.pages[first..].iter_mut().try_for_each(|page| page.bytes.fetch(&mut file))?;
        }
        Ok(model)
    }

    /// The file that it still reads from, if it was [opened](Self::open).
    pub fn file(&self) -> Option<&Path> {
        let pages = self.meshes.iter().flat_map(|mesh| &mesh.pages).map(|page| &page.bytes);
        pages.chain(self.textures.iter().flat_map(|texture| &texture.levels)).find_map(|blob| match blob {
            Blob::Stored { file, .. } => Some(&**file),
            Blob::Memory(_) => None,
        })
    }

    /// `read` is asked only for bytes within `file_bytes`.
    fn parse(
        file_bytes: u64,
        read: impl Fn(u64, u64) -> Result<Vec<u8>, FormatError>,
        blobs: Blobs,
    ) -> Result<Self, FormatError> {
        puffin::profile_function!();
        let header = read(0, HEADER_BYTES.min(file_bytes))?;
        if !header.starts_with(&MAGIC[..header.len().min(MAGIC.len())]) {
            return Err(FormatError::NotClastic);
        }
        let rest = file_bytes.checked_sub(HEADER_BYTES).ok_or(FormatError::Truncated)?;
        let version = u32::from_le_bytes(bytemuck::pod_read_unaligned(&header[8..12]));
        if !(1..=FORMAT_VERSION).contains(&version) {
            return Err(FormatError::Version(version));
        }
        let [length, checksum] =
            [12, 20].map(|at| u64::from_le_bytes(bytemuck::pod_read_unaligned(&header[at..at + 8])));
        if length > rest {
            return Err(FormatError::Truncated);
        }
        let index = read(HEADER_BYTES, length)?;
        check(xxh3_64(&index) == checksum, "the index fails its checksum")?;
        index::read(version, &index, blobs, HEADER_BYTES + length..file_bytes)
    }

    /// Decodes every page and texture, and fails at the first that is damaged.
    pub fn verify(&self) -> Result<(), FormatError> {
        puffin::profile_function!();
        self.textures
            .par_iter()
            .try_for_each(|texture| (0..texture.level_count()).try_for_each(|level| texture.level(level).map(drop)))?;
        self.meshes.par_iter().try_for_each(|mesh| {
            (0..mesh.pages.len()).into_par_iter().try_for_each(|page| self.resident_page(mesh, page).map(drop))
        })
    }

    /// [`Mesh::resident_page`](crate::Mesh::resident_page) for one of this model's meshes, with its materials checked.
    pub fn resident_page(&self, mesh: &crate::Mesh, page: usize) -> Result<crate::ResidentPage, FormatError> {
        let page = mesh.resident_page(page)?;
        check(page.material_count as usize <= self.materials.len(), "a cluster uses a material that does not exist")?;
        let class_bits = self.materials.iter().fold(0, |bits, material| bits | material.class());
        check(page.class_bits & !class_bits == 0, "a cluster is masked, blended or double-sided, and no material is")?;
        Ok(page)
    }
}
