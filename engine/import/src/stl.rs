//! STL, binary and ASCII. Facet normals are too often wrong to be of use, so the builder generates its own.

use glam::{DVec3, Vec3, Vec4};
use rayon::prelude::*;

use crate::assemble::{CREASE_DEGREES, join};
use crate::error::{Result, ensure};
use crate::text::{self, Cursor};
use crate::{MAY_BE_TRUNCATED, ModelData, SourceMesh, limits};

const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;
/// The colour of a facet that has none among others that do.
const PLAIN: [u8; 4] = [160, 160, 160, 255];

pub(crate) fn read(file: &[u8], name: String) -> Result<ModelData> {
    let mut data = ModelData::from(SourceMesh { name, crease_degrees: CREASE_DEGREES, ..SourceMesh::default() });
    let stated = file.get(80..).and_then(|rest| rest.first_chunk()).map(|&count| u32::from_le_bytes(count) as usize);
    // A binary header may begin with "solid" too, but the count after it has a byte that no text has.
    let sized = stated.is_some_and(|count| file.len() == HEADER_BYTES + count * FACET_BYTES);
    let start = &file[..file.len().min(HEADER_BYTES + FACET_BYTES)];
    if !sized && (!start.contains(&0) || text::body(start).is_err()) {
        read_ascii(Cursor::new(file)?, &mut data)?;
    } else {
        read_binary(file, stated, &mut data)?;
    }
    let mesh = &mut data.meshes[0];
    let facets = (0..(mesh.positions.len() / 3) as u32).into_par_iter().with_min_len(1 << 14);
    mesh.triangles = facets.map(|facet| [3 * facet, 3 * facet + 1, 3 * facet + 2]).collect();
    Ok(data)
}

fn read_binary(file: &[u8], stated: Option<usize>, data: &mut ModelData) -> Result<()> {
    let (header, rest) = file.split_at(HEADER_BYTES.min(file.len()));
    let (facets, spare) = rest.as_chunks::<FACET_BYTES>();
    // An exporter that writes to a stream cannot go back to fill in the count.
    let count = if stated == Some(0) && spare.is_empty() { facets.len() } else { stated.unwrap_or(1) };
    ensure!(
        count <= facets.len(),
        "the file is truncated, or is not STL: it has room for {} of its {count} triangles",
        facets.len()
    );
    ensure!(3 * count <= limits::TRIANGLES, "more than {} vertices; split the mesh", limits::TRIANGLES);
    if count < facets.len() {
        data.warnings.push(format!("{} bytes after the last triangle are ignored", rest.len() - count * FACET_BYTES));
    }
    let facets = || facets[..count].par_iter().with_min_len(1 << 13);
    let corners: Vec<[Vec3; 3]> = facets().map(|facet| bytemuck::pod_read_unaligned(&facet[12..48])).collect();
    data.meshes[0].positions = corners.into_flattened();

    // Materialise's files say so in the header, and differ from VisCAM's in the flag's sense and the channels' order.
    let whole = header.windows(10).find_map(|window| window.strip_prefix(b"COLOR=")?.first_chunk::<3>().copied());
    let color = |facet: &[u8; FACET_BYTES]| {
        let bits = u16::from_le_bytes([facet[48], facet[49]]);
        let [low, green, high] = [0, 5, 10].map(|shift| ((bits >> shift & 31) * 255 / 31) as u8);
        match (whole, bits >> 15 != 0) {
            (Some([red, green, blue]), true) => Some([red, green, blue, 255]),
            (Some(_), false) => Some([low, green, high, 255]),
            (None, flagged) => flagged.then_some([high, green, low, 255]),
        }
    };
    // Many exporters name a colour for the whole, and leave every facet's field zero.
    if facets().any(|facet| facet[48..] != [0, 0] && color(facet).is_some()) {
        let colors: Vec<_> = facets().map(|facet| [color(facet).unwrap_or(PLAIN); 3]).collect();
        (data.meshes[0].colors, data.materials[0].base_color) = (colors.into_flattened(), Vec4::ONE);
    }
    Ok(())
}

/// What one run of lines holds.
#[derive(Default)]
struct Chunk<'a> {
    positions: Vec<Vec3>,
    /// The end of each facet, with the number of positions before it.
    ends: Vec<(Cursor<'a>, usize)>,
    /// The last keyword.
    last: &'a [u8],
}

fn parse(mut cursor: Cursor<'_>, origin: DVec3) -> Result<Chunk<'_>> {
    let mut chunk = Chunk::default();
    while cursor.next_line() {
        let word = cursor.word();
        let is = |keyword: &str| word.eq_ignore_ascii_case(keyword.as_bytes());
        if is("vertex") {
            chunk.positions.push((cursor.vector()? - origin).as_vec3());
        } else if is("endfacet") {
            chunk.ends.push((cursor, chunk.positions.len()));
        } else if !["facet", "outer", "endloop", "solid", "endsolid", "end", "color", ""].into_iter().any(is) {
            return Err(cursor.error(format_args!(
                "{} is not a word of STL; the file is truncated or of another kind",
                text::quote(word)
            )));
        }
        chunk.last = if word.is_empty() { chunk.last } else { word };
        cursor.line();
    }
    Ok(chunk)
}

fn read_ascii(text: Cursor, data: &mut ModelData) -> Result<()> {
    let origin = text.origin("vertex");
    let chunks = text::parse_chunks(text, |cursor| parse(cursor, origin))?;
    let (mut vertices, mut facets) = (0, 0);
    for chunk in &chunks {
        for (cursor, before) in &chunk.ends {
            facets += 1;
            if vertices + before != 3 * facets {
                return Err(cursor.error("a facet does not have three vertices"));
            }
        }
        vertices += chunk.positions.len();
    }
    let last =
        chunks.iter().map(|chunk| chunk.last).rfind(|word| !word.is_empty()).unwrap_or_default().to_ascii_lowercase();
    let ended = matches!(&last[..], b"endsolid" | b"end" | b"endfacet");
    ensure!(ended && vertices == 3 * facets, "the file is truncated: it ends within a solid");
    if last == b"endfacet" {
        data.warnings.push(format!("{MAY_BE_TRUNCATED}; if it is whole, end it with a line endsolid"));
    }
    data.meshes[0].origin = origin;
    data.meshes[0].positions = join(&chunks.iter().map(|chunk| &chunk.positions).collect::<Vec<_>>());
    Ok(())
}
