//! The kinds of mesh that other builders fail on, each with default settings.

use std::collections::BTreeSet;

use clastic_bake::{BakeError, Settings};
use clastic_geometry::*;
use clastic_import::{ModelData, SourceMesh, SourceModel};
use clastic_testkit::{Random, Soup, shapes};
use glam::{DVec3, Vec2, Vec3, Vec4, dvec3, vec2, vec3};

use crate::{assert_true_error, bake, cuts};

fn assert_one_root(model: &Model) {
    assert!(
        model.meshes[0].root_triangles() <= 128,
        "{} root triangles, {:?}",
        model.meshes[0].root_triangles(),
        model.meshes[0].stalls
    );
}

fn assert_sound(source: SourceMesh) -> Model {
    let (soup, model) = (Soup::of_source(&source), bake(source));
    assert_one_root(&model);
    assert_true_error(&soup, &model);
    model
}

#[test]
fn a_fragmented_atlas_ends_in_one_root_and_no_triangle_smears_across_it() {
    // Every run of six triangles is a chart of its own, moved to a far place in UV space.
    let (mut source, mut random) = (shapes::flat_soup(&shapes::rock(36, 1)), Random(2));
    source.normals.clear();
    for chart in source.uvs[0].chunks_mut(18) {
        let offset = (random.in_cube().truncate() * 30.0).round() * 8.0;
        chart.iter_mut().for_each(|uv| *uv += offset);
    }
    for cut in cuts(&assert_sound(source)) {
        for triangle in &cut.mesh.triangles {
            let [a, b, c] = triangle.map(|vertex| cut.mesh.attributes[vertex as usize].uvs[0]);
            assert!(a.distance(b).max(b.distance(c)) < 4.0, "{a} {b} {c} among {} triangles", cut.mesh.triangles.len());
        }
    }
}

#[test]
fn a_mirror_line_in_the_uvs_stays_where_it_is() {
    let mut source = shapes::sheet(64, 64, |uv| uv.extend(0.0));
    source.uvs[0].iter_mut().for_each(|uv| uv.x = (uv.x - 0.5).abs());
    let model = bake(source);
    let mesh = &model.meshes[0];
    // The coarsest cut that claims to look within a hundredth of the source.
    let (cut, mut triangles) =
        (mesh.cut(|group| f64::from(group.visual_error) * mesh.step > 0.01), Triangles::default());
    triangles.append(mesh, &cut, mesh.local_from_grid()).unwrap();
    assert!(triangles.triangles.len() < 600, "{}", triangles.triangles.len());
    for triangle in &triangles.triangles {
        let x = triangle.iter().map(|&vertex| triangles.positions[vertex as usize].x as f32).sum::<f32>() / 3.0;
        let u = triangle.iter().map(|&vertex| triangles.attributes[vertex as usize].uvs[0].x).sum::<f32>() / 3.0;
        assert!((u - (x - 0.5).abs()).abs() < 0.02, "u is {u} at {x}");
    }
}

#[test]
fn leaves_keep_every_attribute_within_its_precision() {
    let (mut source, mut random) = (shapes::sheet(30, 30, |uv| uv.extend(0.0)), Random(1));
    for uv in &mut source.uvs[0] {
        source.normals.push(random.in_cube().normalize());
        source.tangents.push(random.in_cube().normalize().extend(random.in_cube().x.signum()));
        source.colors.push((random.in_cube().abs().extend(random.fraction()) * 255.0).as_u8vec4().to_array());
        *uv = *uv * 300.0 - 100.0;
    }
    source.uvs[1] = source.normals.iter().map(|normal| normal.truncate()).collect();
    let leaves = bake(crate::tangents::with_normal_map(source.clone(), TextureRef::default()))
        .export(Detail::Error(0.0))
        .unwrap()
        .mesh;
    assert_eq!((leaves.positions.len(), leaves.triangles.len()), (source.positions.len(), source.triangles.len()));
    for (position, found) in leaves.positions.iter().zip(&leaves.attributes) {
        let index = (position.y * 30.0).round() as usize * 31 + (position.x * 30.0).round() as usize;
        assert!(position.as_vec3().distance(source.positions[index]) <= 2f32.sqrt() / 32768.0);
        assert!(found.normal.angle_between(source.normals[index]).to_degrees() < 1.0);
        assert!(found.tangent.abs_diff_eq(source.tangents[index], 0.02));
        assert!((0..2).all(|set| found.uvs[set].abs_diff_eq(source.uvs[set][index], 1.0 / 8192.0)));
        assert_eq!((found.color * 255.0).round().as_u8vec4().to_array(), source.colors[index]);
    }
}

#[test]
fn generated_normals_are_smooth_on_a_ball_and_sharp_on_a_box() {
    let normals = |faces| {
        let leaves = bake(shapes::join(faces, |_| 0)).export(Detail::Error(0.0)).unwrap().mesh;
        leaves
            .positions
            .into_iter()
            .zip(leaves.attributes)
            .map(|(position, vertex)| (position.as_vec3(), vertex.normal))
    };
    assert!(
        normals(shapes::cube_faces(16, Vec3::normalize))
            .all(|(position, normal)| position.angle_between(normal).to_degrees() < 3.0)
    );
    assert!(
        normals(shapes::cube_faces(4, |point| point))
            .all(|(position, normal)| normal.abs().max_element() == 1.0 && position.dot(normal) == 1.0)
    );
}

#[test]
fn many_materials_share_one_watertight_hierarchy_and_never_mix_classes() {
    let mut source = shapes::rock(30, 4);
    source.materials = (1..=60).map(|run| clastic_import::MaterialRun { end: run * 180, material: run % 20 }).collect();
    let alpha =
        |index: usize| [AlphaMode::Opaque, AlphaMode::Opaque, AlphaMode::Mask(0.5), AlphaMode::Blend][index % 4];
    let materials = (0..20)
        .map(|index| Material { alpha: alpha(index), double_sided: index == 5, ..Material::default() })
        .collect();
    let model = bake(ModelData { materials, ..source.clone().into() });
    assert_one_root(&model);
    assert_true_error(&Soup::of_source(&source), &model);
    assert_eq!(cuts(&model)[1].mesh.materials.iter().collect::<BTreeSet<_>>().len(), 20);
    let (mesh, mut most_ranges) = (&model.meshes[0], 0);
    for page in 0..mesh.pages.len() {
        let check = |_, cluster: &Cluster| {
            assert!(
                cluster.runs().all(|(material, _)| model.materials[usize::from(material)].class() == cluster.class)
            );
            most_ranges = most_ranges.max(cluster.materials.len());
        };
        mesh.decode_page(page, check).unwrap();
    }
    assert!(most_ranges > 1);
}

#[test]
fn flat_plates_collapse_to_a_few_triangles_at_almost_no_error() {
    let turn = glam::Quat::from_scaled_axis(vec3(0.3, 0.5, 0.7));
    let plate = shapes::join(shapes::cube_faces(40, |point| turn * (point * vec3(1.0, 0.05, 0.6))), |_| 0);
    let model = assert_sound(SourceMesh { uvs: Default::default(), ..plate });
    let coarse = model.export(Detail::Error(0.001)).unwrap();
    assert!(coarse.mesh.triangles.len() <= 40, "{} triangles", coarse.mesh.triangles.len());
}

#[test]
fn a_stripe_of_colour_on_a_flat_sheet_counts_as_visual_error_but_still_simplifies() {
    let mut source = shapes::sheet(96, 96, |uv| uv.extend(0.0));
    source.colors = source
        .positions
        .iter()
        .map(|p| if (p.x - 0.5).abs() < 0.03 { [255, 0, 0, 255] } else { [0, 0, 255, 255] })
        .collect();
    let model = bake(source);
    let (mesh, mut triangles) = (&model.meshes[0], Triangles::default());
    triangles
        .append(mesh, &mesh.cut(|group| f64::from(group.visual_error) * mesh.step > 0.005), mesh.local_from_grid())
        .unwrap();
    assert!(triangles.triangles.len() < 3000, "{}", triangles.triangles.len());
    let red = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| triangles.positions[vertex as usize]);
        (b - a).cross(c - a).z / 6.0
            * triangle
                .iter()
                .map(|&vertex| f64::from(triangles.attributes[vertex as usize].color.dot(Vec4::X)))
                .sum::<f64>()
    };
    let red_area: f64 = triangles.triangles.iter().map(red).sum();
    assert!((red_area / (5.0 / 96.0) - 1.0).abs() < 0.15, "{red_area}");
}

#[test]
fn non_manifold_and_degenerate_triangles_do_no_harm() {
    let (mut source, mut random) = (shapes::rock(24, 5), Random(6));
    for index in (0..source.triangles.len()).step_by(37) {
        let [a, b, c] = source.triangles[index];
        let tip = source.positions.len() as u32;
        source.positions.push(source.positions[a as usize] * 1.03 + random.in_cube() * 0.01);
        source.uvs[0].push(Vec2::ZERO);
        // A two-sided fin on an edge, a face that is there three times, a line and a point.
        source.triangles.extend([[a, b, tip], [b, a, tip], [a, b, c], [a, c, b], [a, a, b], [c, c, c]]);
    }
    source.materials.clear();
    assert_sound(source);
}

#[test]
fn a_tangle_in_which_no_edge_can_collapse_ends_in_one_root() {
    let mut random = Random(7);
    let positions = (0..150).map(|_| random.in_cube()).collect();
    let triangles = (0..2000).map(|_| [0; 3].map(|_| (random.fraction() * 150.0) as u32)).collect();
    assert_sound(SourceMesh { positions, triangles, ..SourceMesh::default() });
}

#[test]
fn a_fan_of_thousands_around_one_vertex_bakes() {
    assert_sound(shapes::sheet(6000, 1, |uv| {
        (Vec2::from_angle(uv.x.fract() * std::f32::consts::TAU) * uv.y).extend(uv.y)
    }));
}

#[test]
fn thousands_of_loose_parts_end_in_one_root() {
    let mut random = Random(3);
    let pebble = |_| {
        let center = random.in_cube();
        shapes::join(shapes::cube_faces(1, |point| center + point * 0.015), |_| 0)
    };
    assert_sound(shapes::join((0..2000).map(pebble), |_| 0));
}

/// The share of parallel rays through [−2, 2]² that meet `soup`, over three directions.
fn coverage(soup: &Soup) -> f64 {
    let mut random = Random(8);
    let hits = (0..60_000).filter(|ray| {
        let direction = DVec3::AXES[ray % 3];
        soup.cast((random.in_cube().as_dvec3() * 2.0).reject_from(direction) - direction * 9.0, direction).is_some()
    });
    hits.count() as f64 / 60_000.0
}

#[test]
fn leaves_grass_and_wires_keep_their_coverage_without_being_tagged() {
    let mut random = Random(4);
    let wire = |_| {
        let (center, turn) = (random.in_cube() * 0.7, glam::Quat::from_scaled_axis(random.in_cube() * 3.0));
        shapes::sheet(4, 6, |uv| {
            center + turn * (Vec2::from_angle(uv.x.fract() * std::f32::consts::TAU) * 0.002).extend(uv.y * 0.5 - 0.25)
        })
    };
    let wires = shapes::join((0..500).map(wire), |_| 0);
    for (name, source) in [
        ("leaves", shapes::leaves(3000, [0.05, 0.03], 1)),
        ("grass", shapes::leaves(3000, [0.3, 0.004], 2)),
        ("wires", wires),
    ] {
        let (soup, model) = (Soup::of_source(&source), bake(source));
        assert_one_root(&model);
        assert_true_error(&soup, &model);
        // Beyond a third of its size in error, the whole crowd is a pixel or two. A handful of parts face where they happen to.
        let cuts: Vec<_> =
            cuts(&model).into_iter().filter(|cut| cut.error < 0.7 && cut.mesh.triangles.len() > 16).collect();
        assert!(cuts.len() >= 4, "{name}");
        for cut in cuts {
            let ratio = coverage(&Soup::of_cut(&cut.mesh)) / coverage(&soup);
            assert!(
                (0.85..1.15).contains(&ratio),
                "{name}: {} triangles cover {ratio} of the source",
                cut.mesh.triangles.len()
            );
        }
    }
}

#[test]
fn leaves_thin_evenly_so_that_no_gap_is_much_wider_than_the_spacing_of_those_that_are_left() {
    let source = shapes::leaves(4000, [0.03, 0.02], 5);
    let (soup, model) = (Soup::of_source(&source), bake(source));
    for triangles in [2000, 500] {
        let cut = model.export(Detail::Triangles(triangles)).unwrap().mesh;
        // They fill a ball of radius 1.
        let spacing = (4.19 / cut.triangles.len() as f64).cbrt();
        let widest = soup.distances(&Soup::of_cut(&cut), 20_000).pop().unwrap();
        assert!(widest < 1.3 * spacing, "{widest} among {triangles}, which are {spacing} apart");
    }
}

#[test]
fn a_wall_of_loose_tiles_stays_as_closed_as_it_was() {
    let tile = |index: u32| {
        let corner = Vec2::new((index % 60) as f32, (index / 60) as f32) - 30.0;
        shapes::sheet(1, 1, move |uv| ((corner + 0.94 * uv) / 30.0).extend(0.0))
    };
    let source = shapes::join((0..3600).map(tile), |_| 0);
    let (soup, model) = (Soup::of_source(&source), bake(source));
    for triangles in [4000, 1000, 250] {
        let ratio =
            coverage(&Soup::of_cut(&model.export(Detail::Triangles(triangles)).unwrap().mesh)) / coverage(&soup);
        assert!((0.9..1.1).contains(&ratio), "{triangles} triangles cover {ratio} of the source");
    }
}

#[test]
fn a_mesh_far_from_the_origin_bakes_as_it_does_near_it() {
    let (near, offset) = (shapes::rock(24, 7), dvec3(4e6, -1e5, 3e7));
    let far = assert_sound(SourceMesh { origin: offset, ..near.clone() });
    let positions = |model: &Model| model.export(Detail::Triangles(900)).unwrap().mesh.positions;
    assert!(positions(&bake(near)).iter().map(|position| position + offset).eq(positions(&far)));
}

#[test]
fn the_smallest_and_the_largest_scales_bake() {
    for scale in [1e-9, 1e12] {
        let mut source = shapes::rock(8, 1);
        source.positions.iter_mut().for_each(|position| *position *= scale);
        let leaves = bake(source).export(Detail::Error(0.0)).unwrap();
        assert!(leaves.mesh.triangles.len() == 768 && leaves.error < f64::from(scale) * 1e-4);
    }
}

#[test]
fn one_triangle_bakes_and_a_model_of_none_says_so() {
    let triangle = |corner| SourceMesh {
        positions: vec![Vec3::ZERO, Vec3::X, corner],
        triangles: vec![[0, 1, 2]],
        ..SourceMesh::default()
    };
    assert_eq!(assert_sound(triangle(vec2(0.3, 0.7).extend(0.1))).meshes[0].levels(), 1);
    let flat = SourceModel::new(triangle(Vec3::X).into()).unwrap();
    assert_eq!(clastic_bake::bake(flat, &Settings::default(), &Default::default()), Err(BakeError::Degenerate));
}

#[test]
fn the_dense_middle_of_a_wide_terrain_keeps_its_slope() {
    let ground = shapes::sheet(300, 300, |at| {
        let at = (at * 2.0 - 1.0).map(|u| u * (0.96 * u * u + 0.04) * 400.0);
        Vec3::new(at.x, 0.13 * at.x + 0.07 * at.y, -at.y)
    });
    let leaves = bake(ground).export(Detail::Error(0.0)).unwrap().mesh;
    let normal = glam::dvec3(-0.13, 1.0, 0.07).normalize();
    let corners = leaves.triangles.iter().map(|triangle| triangle.map(|vertex| leaves.positions[vertex as usize]));
    let tilts = corners.map(|[a, b, c]| (b - a).cross(c - a).normalize().dot(normal).abs().min(1.0).acos());
    let worst = tilts.fold(0.0, f64::max).to_degrees();
    assert!(worst < 6.0, "a triangle is tilted by {worst}°");
}
