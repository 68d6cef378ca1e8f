//! Tangents follow the UVs, at every level.

use std::collections::HashMap;

use clastic_geometry::*;
use clastic_import::{ModelData, SourceImage, SourceMesh};
use clastic_testkit::{Random, shapes};
use glam::{Affine2, Vec2, Vec3, Vec4};

use crate::{bake, cuts};

pub fn with_normal_map(mesh: SourceMesh, map: TextureRef) -> ModelData {
    let materials = vec![Material { normal_texture: Some(map), ..Material::default() }];
    ModelData { materials, images: vec![SourceImage::default()], ..mesh.into() }
}

/// The share of the area whose corners' tangents and bitangents point, within about 45°, the way that U rises and V falls.
fn share_that_follows_uvs(mesh: &Triangles) -> f32 {
    let (mut right, mut all) = (0.0, 0.0);
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize].as_vec3());
        let vertices = triangle.map(|vertex| mesh.attributes[vertex as usize]);
        assert!(vertices.iter().all(|vertex| vertex.tangent.w == vertices[0].tangent.w), "mixed handedness");
        let [p, q] = [1, 2].map(|k| vertices[k].uvs[0] - vertices[0].uvs[0]);
        let along_u = ((b - a) * q.y - (c - a) * p.y) * p.perp_dot(q).signum();
        let along_v = ((c - a) * p.x - (b - a) * q.x) * p.perp_dot(q).signum();
        let follows = |vertex: &Attributes| {
            let (tangent, flat) = (vertex.tangent.truncate(), |v: Vec3| v.reject_from(vertex.normal).normalize());
            let bitangent = vertex.normal.cross(tangent) * vertex.tangent.w;
            tangent.dot(flat(along_u)) > 0.7 && bitangent.dot(flat(along_v)) < 0.0
        };
        let area = (b - a).cross(c - a).length();
        (right, all) = (right + area * f32::from(vertices.iter().all(follows)), all + area);
    }
    right / all
}

#[test]
fn a_tangent_points_along_u_of_the_maps_own_uvs_and_its_bitangent_up_the_image() {
    // The image stands upright on a square that faces +Z.
    let mut square = shapes::sheet(1, 1, |uv| Vec3::new(1.0 - uv.x, 1.0 - uv.y, 0.0));
    square.uvs[1] = square.positions.iter().map(|p| Vec2::new(p.x, 1.0 - p.y)).collect();
    for (uv_set, transform, expected) in [
        (1, Affine2::IDENTITY, Vec4::new(1.0, 0.0, 0.0, 1.0)),
        (0, Affine2::IDENTITY, Vec4::new(-1.0, 0.0, 0.0, -1.0)),
        (1, Affine2::from_angle(std::f32::consts::FRAC_PI_2), Vec4::new(0.0, 1.0, 0.0, 1.0)),
    ] {
        let model = bake(with_normal_map(square.clone(), TextureRef { uv_set, transform, ..TextureRef::default() }));
        for vertex in model.export(Detail::Error(0.0)).unwrap().mesh.attributes {
            assert!(vertex.normal == Vec3::Z && vertex.tangent.abs_diff_eq(expected, 0.01), "{vertex:?}");
        }
    }
}

#[test]
fn a_mesh_without_a_normal_map_keeps_no_tangents() {
    let mut square = shapes::sheet(1, 1, |uv| uv.extend(0.0));
    square.tangents = vec![Vec4::ONE; 4];
    assert!(!bake(square).meshes[0].quantizer.planes.has(PLANE_TANGENT));
}

#[test]
fn a_mirror_line_is_the_only_break_in_tangents_in_any_cut() {
    let mut source = shapes::terrain(128, 3, Vec2::ZERO);
    source.uvs[0].iter_mut().for_each(|uv| uv.x = (uv.x - 0.5).abs());
    source.crease_degrees = 180.0;
    let model = bake(with_normal_map(source, TextureRef::default()));
    // From a corner, so that one cut has many levels.
    let projection = Projection::Perspective { eye: glam::DVec3::ZERO, focal_pixels: 100.0, near: 0.01 };
    let mixed = [0.05, 0.2, 1.0].map(|pixels| model.export(Detail::View { projection, pixels }).unwrap());
    for Export { mesh, .. } in cuts(&model).into_iter().chain(mixed).filter(|cut| cut.mesh.triangles.len() > 100) {
        let (share, count) = (share_that_follows_uvs(&mesh), mesh.triangles.len());
        assert!(share > 0.99, "{share} of {count} triangles");
        let mut tangents = HashMap::new();
        for (position, vertex) in mesh.positions.iter().zip(&mesh.attributes) {
            let key = (position.to_array().map(f64::to_bits), vertex.tangent.w > 0.0);
            assert_eq!(*tangents.entry(key).or_insert(vertex.tangent), vertex.tangent, "at {position} among {count}");
        }
    }
}

#[test]
fn where_seams_dissolve_a_tangent_goes_with_the_chart_that_its_triangle_takes() {
    // Every run of six triangles is a chart, turned and perhaps mirrored; far apart in the atlas, or all in a heap.
    for spread in [200.0, 0.0] {
        let (mut source, mut random) = (shapes::flat_soup(&shapes::rock(36, 1)), Random(2));
        source.normals.clear();
        for chart in source.uvs[0].chunks_mut(18) {
            let scale = Vec2::new(random.in_cube().x.signum(), 1.0);
            let place = Affine2::from_scale_angle_translation(
                scale,
                random.fraction() * 6.3,
                random.in_cube().truncate() * spread,
            );
            let first = chart[0];
            chart.iter_mut().for_each(|uv| *uv = place.transform_point2(*uv - first));
        }
        let shares: Vec<_> = (cuts(&bake(with_normal_map(source, TextureRef::default()))).iter())
            .map(|cut| (cut.mesh.triangles.len(), share_that_follows_uvs(&cut.mesh)))
            .collect();
        assert!(shares.iter().all(|&(count, share)| count < 100 || share > 0.97), "spread {spread}: {shares:?}");
    }
}

#[test]
#[ignore = "needs CLASTIC_CORPUS"]
fn generated_tangents_match_those_that_blender_stored() {
    let files = clastic_testkit::corpus("formats", &["glb"]);
    let path = files.iter().find(|path| path.ends_with("NormalTangentMirrorTest.glb")).unwrap();
    let stored = clastic_import::SourceFiles::read(path).unwrap().import().unwrap().into_data();
    let mut stripped = stored.clone();
    stripped.meshes.iter_mut().for_each(|mesh| mesh.tangents.clear());
    let corners = |data| {
        let leaves = bake(data).export(Detail::Error(0.0)).unwrap().mesh;
        let mut corners = std::collections::BTreeMap::new();
        for triangle in &leaves.triangles {
            let [a, b, c] = triangle.map(|vertex| leaves.positions[vertex as usize].to_array().map(f64::to_bits));
            corners.extend(
                [[a, b, c], [b, c, a], [c, a, b]]
                    .into_iter()
                    .zip(triangle.map(|v| leaves.attributes[v as usize].tangent)),
            );
        }
        Vec::from_iter(corners.into_values())
    };
    let (stored, generated) = (corners(stored), corners(stripped));
    assert!(
        stored.len() == generated.len() && [-1.0, 1.0].iter().all(|&w| stored.iter().any(|tangent| tangent.w == w))
    );
    let worst = stored.iter().zip(&generated).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max);
    assert!(worst < 0.03, "{worst}");
}
