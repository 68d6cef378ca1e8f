//! STL.

use glam::Vec3;

use crate::*;

const FACETS: [[usize; 3]; 2] = [[0, 1, 2], [0, 2, 3]];

/// A solid for each facet.
pub fn ascii_stl() -> String {
    let solid = |facet: [usize; 3]| {
        let vertices =
            facet.map(|vertex| SQUARE[vertex]).map(|[x, y, z]| format!("   vertex {x:e} {y} {z}\n")).concat();
        format!("solid my vertex\n facet normal 0 0 -1.#IND\n  outer loop\n{vertices}  endloop\n endfacet\nendsolid\n")
    };
    FACETS.map(solid).concat()
}

pub fn binary_stl(header: &[u8], field: u16) -> Vec<u8> {
    let mut file = [header, &[b' '; 80][header.len()..], &2u32.to_le_bytes()].concat();
    for facet in FACETS {
        file.extend([&[0; 12], bytemuck::bytes_of(&facet.map(|vertex| SQUARE[vertex])), &field.to_le_bytes()].concat());
    }
    file
}

fn read(file: impl AsRef<[u8]>) -> Result<ModelData, String> {
    import(&[("a.STL", file.as_ref())])
}

#[test]
fn stl_reads_alike_in_every_form() {
    let clean = read(ascii_stl()).unwrap();
    let mesh = &clean.meshes[0];
    assert_eq!(by_corner(mesh, &mesh.positions), FACETS.map(|facet| facet.map(|vertex| Vec3::from(SQUARE[vertex]))));
    let mut uncounted = binary_stl(b"", 0);
    uncounted[80] = 0;
    let windows = format!("\u{feff}{}", ascii_stl().to_uppercase().replace('\n', "\r\n").replace(' ', "\t"));
    for file in [binary_stl(b"solid but binary\n", 0), binary_stl(b"", 0x2020), uncounted, windows.into()] {
        assert_eq!(read(file).as_ref(), Ok(&clean));
    }
    assert_warns(&read([binary_stl(b"solid", 0), vec![0; 70]].concat()).unwrap(), &["70 bytes after"]);
}

#[test]
fn facets_have_colours_in_either_convention() {
    let color = |header, field| read(binary_stl(header, field)).unwrap().meshes[0].colors.first().copied();
    assert_eq!(color(b"", 0x801f), Some([0, 0, 255, 255]));
    assert_eq!(color(b"COLOR=abcd", 0x001f), Some([255, 0, 0, 255]));
    assert_eq!(color(b"COLOR=abcd", 0x8000), Some(*b"abc\xff"));
}

#[test]
fn a_bad_stl_names_the_cause() {
    let (text, binary) = (ascii_stl(), binary_stl(b"solid", 0));
    (0..binary.len()).for_each(|length| assert_refused(read(&binary[..length]), "truncated"));
    (0..text.find("endfacet").unwrap()).for_each(|length| assert!(read(&text[..length]).is_err(), "{length}"));
    assert_refused(read(&text[..text.rfind("endloop").unwrap()]), "truncated");
    assert_refused(read(text.replacen("   vertex 1e0 0 0\n", "", 1)), "line 7: a facet does not have three vertices");
    assert_refused(read(text.replace("0.5", "half")), "line 15: \"half\" is not a number");
    assert_refused(read(crate::ply::ascii_ply()), "line 1: \"ply\" is not a word of STL");
    assert_refused(read(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), "UTF-16");
    assert_refused(read("solid empty\nendsolid empty\n"), "no triangles");
}
