//! OBJ and MTL.

use std::fmt::Write;

use clastic_geometry::{AlphaMode, Wrap};
use glam::{Vec2, Vec3, Vec4, dvec3, vec2};

use crate::*;

pub const OBJ: &str = "# a quad and a triangle\nmtllib my look.mtl\no thing\n\
    v 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 1 1 0 0 0 1\nv 0 1 0.5 1 1 0.2\nvt 0 0\nvt 1 0.25 0\nvn 0 0 1\nvn 0 0 -1\n\
    g front\ns 1\nusemtl café noir\nf 1/1/1 2/2/1 3/2/1 4/1/1\nusemtl glass\nf -1//-1 -2//-1 -3//-1\n";
pub const MTL: &str = "newmtl café noir\nKa 1 1 1\nKd 0 0 0\nNs 250\nillum 2\nmap_Kd -s 2 3 1 -o 0.5 0.25 -clamp on maps\\é a.png\n\n\
    newmtl glass\nKd 0.25 0.5 1\nKe 2 2 2\nTr 0.75\nPr 0.125\nPm 1\n";

fn read(text: &str) -> Result<ModelData, String> {
    import(&[("a.obj", text.as_bytes())])
}

fn read_saved_as(save: impl Fn(&str) -> Vec<u8>) -> Result<ModelData, String> {
    import(&[("a.OBJ", &save(OBJ)), ("my look.mtl", &save(MTL)), ("maps/é a.png", &png(&[[7; 4]]))])
}

#[test]
fn corners_keep_their_own_attributes_and_faces_their_materials() {
    let model = read_saved_as(|text| text.into()).unwrap();
    let mesh = &model.meshes[0];
    let expected = [[0, 1, 2], [0, 2, 3], [3, 2, 1]].map(|triangle| triangle.map(|vertex| Vec3::from(SQUARE[vertex])));
    assert_eq!(by_corner(mesh, &mesh.positions), expected);
    assert_eq!(by_corner(mesh, &mesh.normals), [[Vec3::Z; 3], [Vec3::Z; 3], [Vec3::NEG_Z; 3]]);
    assert_eq!(by_corner(mesh, &mesh.uvs[0])[0], [Vec2::Y, vec2(1.0, 0.75), vec2(1.0, 0.75)]);
    assert_eq!(by_corner(mesh, &mesh.colors)[2], [[255, 255, 51, 255], [0, 0, 255, 255], [0, 255, 0, 255]]);

    assert_eq!(mesh.materials.iter().map(|run| run.end).collect::<Vec<_>>(), [2, 3]);
    let [first, glass] = [0, 1].map(|run| &model.materials[mesh.materials[run].material as usize]);
    let map = first.base_color_texture.unwrap();
    assert_eq!(
        (first.base_color, first.roughness, map.wrap, texels(&model, Some(map))),
        (Vec4::ONE, 0.5, [Wrap::Clamp; 2], vec![[7; 4]])
    );
    // (1, 0.25) in the file becomes (2.5, 1), which is the top of the image.
    assert_eq!(map.transform.transform_point2(vec2(1.0, 0.75)), vec2(2.5, 0.0));
    assert_eq!((glass.base_color, glass.alpha), (Vec4::new(0.25, 0.5, 1.0, 0.25), AlphaMode::Blend));
    assert_eq!((glass.emissive, glass.roughness, glass.metallic), (Vec3::splat(2.0), 0.125, 1.0));
    assert_warns(&model, &[]);
}

#[test]
fn it_reads_alike_however_it_was_saved() {
    let clean = read_saved_as(|text| text.into());
    let ways: [fn(&str) -> Vec<u8>; 7] = [
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n").trim_end()).into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.replace('\n', " \t\n\n  ").replace(" 0", "\t 0").into(),
        |text| text.chars().map(|c| c as u8).collect(),
        |text| text.replace("0.", "0,").into(),
        |text| text.replace("2/2/1 ", "2/2/1 \\\r\n ").replace("-3//-1", "-3//-1 # back\\").into(),
        |text| text.replace("map_Kd", "MAP_KD").replace("my look.mtl", "\"C:\\Users\\me\\my look.mtl\"").into(),
    ];
    for (index, save) in ways.into_iter().enumerate() {
        assert_eq!(read_saved_as(save), clean, "way {index}");
    }
    assert_refused(read_saved_as(|text| text.encode_utf16().flat_map(u16::to_be_bytes).collect()), "UTF-16");
}

#[test]
fn concave_polygons_are_filled_exactly_within_their_outlines() {
    let comb = (0..300).flat_map(|tooth| [[0, 9], [0, 1], [-1, 1], [-1, 9]].map(|[x, y]| [599 - 2 * tooth + x, y]));
    let comb: Vec<_> = [[-3, 0], [600, 0], [600, 9]].into_iter().chain(comb).chain([[-3, 9]]).collect();
    let frame = vec![[0, 0], [2, 0], [4, 0], [4, 4], [0, 4], [0, 0], [1, 1], [1, 3], [3, 3], [3, 1], [1, 1]];
    for (outline, area) in [(vec![[0, 0], [2, 1], [4, 0], [2, 3]], 4.0), (frame, 12.0), (comb, 603.0 * 9.0 - 2400.0)] {
        let count = outline.len();
        let vertices: String = outline.iter().map(|[x, y]| format!("v {x} {y} 0\n")).collect();
        for (start, backwards) in (0..count.min(11)).flat_map(|start| [(start, false), (start, true)]) {
            let corner = |k: usize| format!(" {}", 1 + (start + if backwards { count - k } else { k }) % count);
            let model = read(&format!("{vertices}f{}", (0..count).map(corner).collect::<String>())).unwrap();
            let expected = if backwards { [0.0, area] } else { [area, 0.0] };
            assert_eq!(
                (areas(&model.meshes[0]), model.meshes[0].triangles.len()),
                (expected, count - 2),
                "from {start}"
            );
            assert_warns(&model, &[]);
        }
    }
}

#[test]
fn a_vast_tangled_polygon_ends_in_a_warning() {
    let mut random = clastic_testkit::Random(1);
    let vertices: String = (0..20_000).map(|_| format!("v {} {} 0\n", random.fraction(), random.fraction())).collect();
    let model = read(&format!("{vertices}f{}", (1..=20_000).map(|k| format!(" {k}")).collect::<String>())).unwrap();
    assert_eq!(model.meshes[0].triangles.len(), 19_998);
    assert_warns(&model, &["1 polygons cross themselves"]);
}

#[test]
fn negative_indices_materials_and_line_numbers_carry_across_a_large_file() {
    let (mut text, count) = (String::from("mtllib a.mtl\nv 5000000.001 0 0\nv 5000000.002 0 0\nusemtl a\n"), 90_000);
    for row in 1..=count {
        writeln!(text, "v 5000000 {row} 0\nvt {row} 1\nf -1/-1 -2/-1 \\\n{}/1", -2 - row).unwrap();
        text += if row == 70_000 { "usemtl b\n" } else { "" };
    }
    let read = |text: &str| import(&[("a.obj", text.as_bytes()), ("a.mtl", b"newmtl a\nnewmtl b")]);
    let mesh = &read(&text).unwrap().meshes[0];
    assert_eq!(
        mesh.materials.iter().map(|run| (run.end, run.material)).collect::<Vec<_>>(),
        [(70_000, 1), (90_000, 2)]
    );
    for ((positions, uvs), row) in by_corner(mesh, &mesh.positions).iter().zip(by_corner(mesh, &mesh.uvs[0])).zip(1..) {
        let row = row as f32;
        assert_eq!((positions.map(|p| p.y), uvs.map(|uv| uv.x)), ([row, row - 1.0, 0.0], [row, row, 1.0]));
        assert!((mesh.origin + positions[2].as_dvec3()).abs_diff_eq(dvec3(5_000_000.001, 0.0, 0.0), 1e-8));
    }
    assert_refused(
        read(&(text + "f 1 2 99999")),
        &format!("line {}: a face uses a vertex that does not", 4 * count + 6),
    );
}

#[test]
fn a_bad_obj_names_the_line_and_what_is_ignored_is_listed() {
    for (from, to, cause) in [
        ("v 1 1 0", "v 1 one 0", "line 6: \"one\" is not a number"),
        ("v 1 1 0 0 0 1", "v 1 1", "line 6: a number is missing"),
        ("v 1 1 0", "v 1 1.#QNAN 0", "mesh \"a\": vertex 2"),
        ("f 1/1/1", "f 0/1/1", "line 15: \"0/1/1\" is not a face's corner"),
        ("f 1/1/1", "f 1.5", "line 15: \"1.5\""),
        ("f 1/1/1", "f 1/3/1", "line 15: a face uses a UV that does not exist; there are 2"),
        ("f -1//", "f -5//", "line 17: a face uses a vertex"),
        ("f -1//", "f 4294967297//", "line 17: a face uses a vertex"),
        ("\nf ", "\nl ", "no triangles"),
    ] {
        assert_refused(read(&OBJ.replace(from, to)), cause);
    }
    let model = read(&format!("{OBJ}l 1 2\ncurv 0 1 1 2\n")).unwrap();
    assert_warns(&model, &["cannot read \"my look.mtl\"", "points and lines", "\"curv\""]);
    let model =
        import(&[("a.obj", OBJ.as_bytes()), ("my look.mtl", b"newmtl glass\nKd spectral a.rfl\nmap_Ks a.png\n")])
            .unwrap();
    assert_warns(&model, &["my look.mtl: line 2", "\"map_Ks\"", "defines the material \"café noir\""]);
}

#[test]
fn separate_maps_are_merged_and_heights_become_normals() {
    let obj = b"mtllib a.mtl b.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl a\nf 1 2 3\nusemtl b\nf 3 2 1";
    let ramp: Vec<_> = (0..=255).map(|height| [height, height, height, 255]).collect();
    let model = import(&[
        ("a.obj", obj),
        ("a.mtl", b"newmtl a\nmap_Kd red.png\nmap_d grey.png\nmap_Pr grey.png\nmap_Bump -bm 3 ramp.png"),
        ("b.mtl", b"newmtl b\nmap_Bump blue.png\nmap_Kd gone.png"),
        ("red.png", &png(&[[200, 0, 0, 255]])),
        ("grey.png", &png(&[[10, 10, 10, 255], [90, 90, 90, 255]])),
        ("blue.png", &png(&[[100, 128, 250, 255]])),
        ("ramp.png", &png(&ramp)),
    ])
    .unwrap();
    let [_, a, b] = &model.materials[..] else { panic!("two materials and the plain one") };
    assert_eq!(
        (texels(&model, a.base_color_texture), a.alpha),
        (vec![[200, 0, 0, 10], [200, 0, 0, 90]], AlphaMode::Mask(0.5))
    );
    assert_eq!((texels(&model, a.metallic_roughness_texture)[1][1], a.roughness, a.metallic), (90, 1.0, 0.0));
    // The ramp rises by a hundredth of its length, so its normal leans that much towards −X.
    assert_eq!((texels(&model, a.normal_texture)[100], a.normal_scale), ([126, 128, 255, 255], 3.0));
    assert_eq!(texels(&model, b.normal_texture), [[100, 128, 250, 255]]);
    let missing = &model.images[b.base_color_texture.unwrap().texture as usize];
    assert_eq!((missing.name.as_str(), missing.size().unwrap_err().to_string().as_str()), ("gone.png", "is missing"));
}
