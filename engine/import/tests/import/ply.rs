//! PLY.

use glam::{Vec3, dvec3, vec2};

use crate::*;

const PLY_HEADER: &str = "comment a quad and a triangle\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n\
                          property uchar red\nproperty uchar green\nproperty uchar blue\n\
                          element face 2\nproperty list uchar int vertex_indices\nproperty short flags\nend_header\n";

pub fn ascii_ply() -> String {
    format!(
        "ply\nformat ascii 1.0\n{PLY_HEADER}0 0 0 9 8 7\n1 0 0 9 8 7\n1 1 0 9 8 7\n0 1 5e-1 9 8 7\n4 0 1 2 3 0\n3 3 2 1 0\n"
    )
}

pub fn binary_ply(big_endian: bool) -> Vec<u8> {
    let mut file = format!("ply\nformat binary_{}_endian 1.0\n{PLY_HEADER}", if big_endian { "big" } else { "little" })
        .into_bytes();
    let word = |bits: u32| if big_endian { bits.to_be_bytes() } else { bits.to_le_bytes() };
    SQUARE.iter().for_each(|vertex| file.extend(vertex.iter().flat_map(|x| word(x.to_bits())).chain([9, 8, 7])));
    for face in [&[0, 1, 2, 3][..], &[3, 2, 1]] {
        file.extend([face.len() as u8].into_iter().chain(face.iter().flat_map(|&index| word(index))).chain([0, 0]));
    }
    file
}

#[test]
fn ply_reads_alike_in_every_encoding_and_as_windows_saves_it() {
    let clean = import(&[("a.ply", ascii_ply().as_bytes())]).unwrap();
    assert_eq!(clean.meshes[0].positions, SQUARE.map(Vec3::from));
    assert_eq!(clean.meshes[0].triangles, [[0, 1, 2], [0, 2, 3], [3, 2, 1]]);
    assert_eq!(clean.meshes[0].colors, [[9, 8, 7, 255]; 4]);
    let windows = format!("\u{feff}{}", ascii_ply().replace("7\n", "7 \n\n").replace('\n', "\r\n").trim_end());
    for file in [binary_ply(false), binary_ply(true), windows.into_bytes()] {
        assert_eq!(import(&[("a.PLY", &file)]).as_ref(), Ok(&clean));
    }
}

#[test]
fn a_binary_file_of_triangles_alone_reads_in_both_byte_orders() {
    let source = clastic_testkit::shapes::rock(3, 1);
    let little = clastic_testkit::shapes::to_ply(&source);
    let (header, body) = little.split_at(little.len() - 12 * source.positions.len() - 13 * source.triangles.len());
    let mut body = body.to_vec();
    let (vertices, faces) = body.split_at_mut(12 * source.positions.len());
    faces
        .chunks_mut(13)
        .map(|face| &mut face[1..])
        .chain([vertices])
        .flat_map(|words| words.chunks_mut(4))
        .for_each(<[u8]>::reverse);
    let big = [String::from_utf8_lossy(header).replace("little", "big").as_bytes(), &body].concat();
    for file in [&little, &big] {
        let mesh = &import(&[("a.ply", file)]).unwrap().meshes[0];
        assert_eq!((&mesh.positions, &mesh.triangles), (&source.positions, &source.triangles));
    }
}

#[test]
fn ply_doubles_keep_their_precision_far_from_the_origin() {
    let file = "ply\nformat ascii 1.0\nelement vertex 3\nproperty double x\nproperty double y\nproperty double z\nproperty float s\n\
                property float t\nelement face 1\nproperty list uchar int vertex_index\nend_header\n\
                5000000.001 0 0 0 0.25\n5000000.002 0 0 0 0\n5000000.001 1 0 0 0\n3 0 1 2\n";
    let mesh = &import(&[("a.ply", file.as_bytes())]).unwrap().meshes[0];
    assert!((mesh.origin + mesh.positions[1].as_dvec3()).distance(dvec3(5_000_000.002, 0.0, 0.0)) < 1e-8);
    assert_eq!(mesh.uvs[0][0], vec2(0.0, 0.75));
}

#[test]
fn a_bad_ply_names_the_cause() {
    let cases = [
        ("1 1 0 9", "1 one 0 9", "line 17: \"one\" is not a number"),
        ("1 1 0 9", "1 nan 0 9", "mesh \"a\": vertex 2"),
        ("1 1 0 9", "1 1e38 0 9", "mesh \"a\": vertex 2"),
        ("3 3 2 1", "3 3 4 1", "face 1 uses vertex 4, but there are only 4"),
        ("3 3 2 1", "3 3 -1 1", "face 1 uses vertex -1"),
        ("face 2", "face 99999999999999", "truncated"),
        ("face 2", "face 0", "no triangles"),
        ("float y", "half y", "line 6 of the header"),
        ("ply\n", "solid\n", "not a PLY file"),
    ];
    for (from, to, cause) in cases {
        assert_refused(import(&[("a.ply", ascii_ply().replace(from, to).as_bytes())]), cause);
    }
    let file = binary_ply(false);
    (3..file.len()).for_each(|length| assert_refused(import(&[("a.ply", &file[..length])]), "truncated"));
    assert_refused(import(&[("a.txt", &file)]), "not a model format");
}

/// As MeshLab saves a scan with two textures.
pub const TEXTURED: &str = "ply\nformat ascii 1.0\ncomment TextureFile my scan.png\ncomment TextureFile maps\\second.png\n\
    element vertex 4\nproperty float x\nproperty float y\nproperty float z\nproperty float quality\n\
    element face 2\nproperty list uchar int vertex_indices\nproperty list uchar float texcoord\nproperty int texnumber\n\
    element edge 1\nproperty int vertex1\nend_header\n\
    0 0 0 1\n1 0 0 1\n1 1 0 1\n0 1 0 1\n3 0 1 2 6 0 0 1 0 1 1 1\n3 0 2 3 6 0.5 0.25 1 1 0 1 0\n7\n";

#[test]
fn faces_have_their_own_uvs_and_textures() {
    let (first, second) = (png(&[[1; 4]]), png(&[[2; 4]]));
    let model =
        import(&[("a.ply", TEXTURED.as_bytes()), ("my scan.png", &first), ("maps/second.png", &second)]).unwrap();
    let mesh = &model.meshes[0];
    let expected =
        [[vec2(0.0, 1.0), vec2(1.0, 1.0), vec2(1.0, 0.0)], [vec2(0.5, 0.75), vec2(1.0, 0.0), vec2(0.0, 0.0)]];
    assert_eq!((by_corner(mesh, &mesh.uvs[0]), mesh.positions.len(), areas(mesh)), (expected.to_vec(), 5, [1.0, 0.0]));
    let shown = mesh
        .materials
        .iter()
        .map(|run| (run.end, texels(&model, model.materials[run.material as usize].base_color_texture)));
    assert_eq!(shown.collect::<Vec<_>>(), [(1, vec![[2; 4]]), (2, vec![[1; 4]])]);
    assert_warns(&model, &["vertex properties are ignored: quality", "\"edge\" is ignored"]);
}

pub const STRIPS: &str = "ply\nformat ascii 1.0\nelement tristrips 1\nproperty list int int vertex_indices\n\
    element vertex 6\nproperty short x\nproperty uchar y\nproperty double z\nend_header\n\
    14 1 0 3 -1 3 0 2 2 2 3 3 2 5 4\n0 0 0\n0 1 0\n1 0 0\n1 1 0\n2 0 0\n2 1 0\n";

#[test]
fn strips_restart_and_keep_their_winding() {
    let mesh = &import(&[("a.ply", STRIPS.as_bytes())]).unwrap().meshes[0];
    assert_eq!((mesh.triangles.len(), areas(mesh)), (4, [2.0, 0.0]));
}

#[test]
fn a_concave_face_is_filled_within_its_outline_in_its_own_colour() {
    let file = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\nelement face 1\n\
                property list uchar int vertex_indices\nproperty float red\nproperty float green\nproperty float blue\n\
                end_header\n0 0 0\n2 1 0\n4 0 0\n2 3 0\n4 0 1 2 3 1 0 0.2\n";
    let mesh = &import(&[("a.ply", file.as_bytes())]).unwrap().meshes[0];
    assert_eq!((areas(mesh), &mesh.colors[..]), ([4.0, 0.0], &[[255, 0, 51, 255]; 4][..]));
}
