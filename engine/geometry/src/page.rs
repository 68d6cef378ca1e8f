//! Pages: runs of groups, compressed together, that decode without any other page.

use std::cell::RefCell;

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::CParameter;

use crate::blob::Blob;
use crate::decode::Decoder;
use crate::encode::STREAM_COUNT;
use crate::error::{FormatError, check};
use crate::stream::{self, Stream};
use crate::{Cluster, ClusterId, EncodedGroup, GroupId, Mesh, pack};

thread_local! {
    // Fresh contexts and buffers would cost more than a page does to code.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(compressor().expect("valid zstd parameters"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
    static VALUES: RefCell<[Vec<u32>; STREAM_COUNT]> = RefCell::default();
}

/// Residuals have few repeats, and short matches cost more to decode than they save.
fn compressor() -> std::io::Result<Compressor<'static>> {
    let mut compressor = Compressor::new(1)?;
    compressor.set_parameter(CParameter::MinMatch(7))?;
    compressor.set_parameter(CParameter::HashLog(8))?;
    Ok(compressor)
}

pub(crate) fn compress(bytes: &[u8]) -> Vec<u8> {
    COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes)).expect("zstd sizes its own output")
}

/// The unit of reading, decoding and residency.
#[derive(Clone, Debug, PartialEq)]
pub struct Page {
    /// It holds the groups from this one up to the next page's first.
    pub first_group: GroupId,
    /// Its size on the GPU.
    pub resident_bytes: u32,
    pub(crate) bytes: Blob,
}

/// A page as the GPU reads it.
pub struct ResidentPage {
    /// Every cluster's header, and then their data.
    pub words: Vec<u32>,
    /// One more than the highest material index that a cluster uses.
    pub material_count: u32,
    /// The classes of its clusters, or-ed together.
    pub class_bits: u8,
}

impl Page {
    /// The most resident bytes that a reader accepts.
    pub const MAX_BYTES: u32 = 4 << 20;

    /// Compresses consecutive groups.
    pub fn new(first_group: GroupId, groups: &[EncodedGroup]) -> Self {
        puffin::profile_function!();
        let mut bytes = Vec::new();
        for stream in 0..STREAM_COUNT {
            let join = |part: fn(&Stream) -> &[u8]| {
                groups.iter().map(|group| part(&group.streams[stream])).collect::<Vec<_>>().concat()
            };
            for part in [compress(&join(|stream| &stream.bytes)), join(|stream| &stream.spill)] {
                bytes.extend((part.len() as u32).to_le_bytes());
                bytes.extend(part);
            }
        }
        let resident_bytes = groups.iter().map(|group| group.resident_bytes).sum();
        Self { first_group, resident_bytes, bytes: bytes.into() }
    }

    /// The values of each stream, or `None` if the page does not decompress.
    fn expand(mut rest: &[u8], streams: &mut [Vec<u32>; STREAM_COUNT]) -> Option<()> {
        let mut part = || {
            let length = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
            rest.split_off(..length as usize)
        };
        for values in streams {
            let (frame, spill) = (part()?, part()?);
            let size = zstd::zstd_safe::get_frame_content_size(frame).ok()??.min(Self::MAX_BYTES.into()) as usize;
            let bytes = DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(frame, size)).ok()?;
            stream::expand(&bytes, spill, values)?;
        }
        rest.is_empty().then_some(())
    }
}

impl Mesh {
    /// Calls `visit` with each cluster of page number `page`, in order.
    pub fn decode_page(&self, page: usize, mut visit: impl FnMut(ClusterId, &Cluster)) -> Result<(), FormatError> {
        puffin::profile_function!();
        let mut streams = VALUES.take();
        check(Page::expand(&self.pages[page].bytes.bytes()?, &mut streams).is_some(), "a page does not decompress")?;
        let mut decoder = Decoder::new(&streams);
        let mut cluster = Cluster::default();
        for group in self.page_groups(page) {
            for (index, &(source_group, triangles)) in self.groups[group].clusters.iter().enumerate() {
                cluster.source_group = source_group;
                decoder.decode(&mut cluster, triangles, self.quantizer.planes)?;
                visit(ClusterId { group: GroupId(group as u32), index: index as u32 }, &cluster);
            }
        }
        decoder.finish()?;
        VALUES.set(streams);
        Ok(())
    }

    /// For each group of page number `page`, the bytes from the start of the resident page to its first cluster's header.
    pub fn group_offsets(&self, page: usize) -> impl Iterator<Item = u32> {
        let sizes = self.groups[self.page_groups(page)]
            .iter()
            .map(|group| 4 * (group.clusters.len() * pack::HEADER_WORDS) as u32);
        sizes.scan(0, |offset: &mut u32, size| Some(std::mem::replace(offset, offset.saturating_add(size))))
    }

    /// Decodes page number `page` for the GPU. Every index and offset in the result is in range.
    pub fn resident_page(&self, page: usize) -> Result<ResidentPage, FormatError> {
        const WRONG_SIZE: &str = "a page does not have its stated size";
        let expected = self.pages[page].resident_bytes as usize / 4;
        let clusters: usize = self.groups[self.page_groups(page)].iter().map(|group| group.clusters.len()).sum();
        check(clusters * pack::HEADER_WORDS <= expected, WRONG_SIZE)?;
        let (mut words, mut packed, mut material_count) = (Vec::with_capacity(expected + 2), 0, 0);
        let mut class_bits = 0;
        words.resize(clusters * pack::HEADER_WORDS, 0);
        let align =
            |words: &mut Vec<u32>| words.resize(words.len().next_multiple_of(pack::GROUP_ALIGNMENT as usize / 4), 0);
        self.decode_page(page, |id, cluster| {
            if words.len() > expected {
                return;
            }
            if id.index == 0 {
                align(&mut words);
            }
            pack::pack(cluster, &mut words, packed * pack::HEADER_WORDS);
            packed += 1;
            class_bits |= cluster.class;
            material_count = cluster.materials.iter().map(|r| u32::from(r.material) + 1).fold(material_count, u32::max);
        })?;
        align(&mut words);
        check(words.len() == expected && packed == clusters, WRONG_SIZE)?;
        Ok(ResidentPage { words, material_count, class_bits })
    }
}
