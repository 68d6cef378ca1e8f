//! The rasterisers against a ray cast, and against each other.

use clastic::glam::{DVec3, Quat, UVec2, Vec3, dvec3, vec3};
use clastic::{DebugView, Mesh, Placement, Raster, Transform};
use clastic_testkit::{Random, Soup, shapes};

use crate::rig::*;

#[test]
fn depth_at_no_error_agrees_with_a_ray_cast_of_the_source() {
    let mut rig = Rig::new();
    let (rock, floor) = (rig.upload(&ROCK), square(60.0, 1, Vec3::ONE));
    let placements = [
        Placement { rotation: Quat::from_rotation_y(0.7), ..at(-0.8, 0.0, 0.0) },
        Placement { scale: vec3(-0.6, 1.5, 0.8), ..at(1.1, 0.2, -1.0) },
        // It passes under the camera, so it crosses the near plane.
        Placement { rotation: Quat::from_rotation_x(-1.5), ..at(0.0, -0.7, 0.0) },
    ];
    rig.spawn(&rock, placements[0]);
    rig.spawn(&rock, placements[1]);
    rig.spawn(&rig.upload(&bake(floor.clone())), placements[2]);
    let source =
        Soup::placed([&*ROCK_SOURCE, &*ROCK_SOURCE, &floor.meshes[0]].into_iter().zip(placements.map(|p| p.affine())));
    rig.look(dvec3(0.2, 0.6, 2.6), DVec3::ZERO);
    rig.camera().pixel_error = 0.0;
    let eye = rig.eye();
    let expected: Vec<Option<f64>> = rig.rays().into_iter().map(|ray| source.cast(eye, ray)).collect();

    for raster in RASTERS.into_iter().chain([Raster::Auto]) {
        rig.camera().raster = raster;
        let (capture, near) = (rig.settled(), f64::from(rig.camera().near));
        let agrees = |&(&depth, expected): &(&f32, &Option<f64>)| {
            expected.map_or(depth == 0.0, |distance| (near / f64::from(depth) / distance - 1.0).abs() < 1e-3)
        };
        let wrong = capture.depth.iter().zip(&expected).filter(|pair| !agrees(pair)).count();
        // Snapping moves a silhouette by a hair, across a few pixel centres.
        assert!(wrong <= 12 && covered(&capture) > 15_000, "{raster:?}: {wrong} pixels");
    }
}

#[test]
fn all_rasterisers_cover_the_same_pixels_on_new_and_old_devices() {
    let mut pictures = Vec::new();
    for (mut rig, rasters) in
        [(Rig::new(), &RASTERS[..]), (Rig::old_device(), &[Raster::Vertex, Raster::Compute, Raster::Split(3.0)])]
    {
        rig.scatter(60, vec3(8.0, 4.0, 2.0));
        rig.look(dvec3(0.0, 0.0, 6.0), DVec3::ZERO);
        rig.camera().size = UVec2::new(487, 301);
        for &raster in rasters {
            rig.camera().raster = raster;
            pictures.push(rig.settled());
            let stats = rig.stats();
            match raster {
                Raster::Compute => assert_eq!(stats.hardware_clusters, 0),
                Raster::Split(_) => {
                    assert!(stats.hardware_clusters > 20 && stats.clusters > stats.hardware_clusters + 20, "{stats:?}")
                }
                _ => assert_eq!(stats.hardware_clusters, stats.clusters),
            }
        }
    }
    for (index, picture) in pictures.iter().enumerate() {
        let far_off = |(a, b): &(&[u8; 4], &[u8; 4])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 16);
        let repainted = picture.pixels.iter().zip(&pictures[0].pixels).filter(far_off).count();
        assert!(coverage_difference(picture, &pictures[0]) * 10_000 <= picture.depth.len(), "picture {index}");
        assert!(repainted * 1000 <= covered(picture), "picture {index}: {repainted}");
    }
    // Compute does the same arithmetic with and without 64-bit atomics.
    assert_eq!(difference(&pictures[0], &pictures[5]), 0);
}

#[test]
fn from_inside_a_closed_mesh_no_rasteriser_shows_the_background_at_any_error() {
    let mut source = ROCK_SOURCE.clone();
    source.triangles.iter_mut().for_each(|triangle| triangle.reverse());
    let cave = bake_with(source, 6);
    for (mut rig, rasters) in [(Rig::new(), &RASTERS[..]), (Rig::old_device(), &[Raster::Split(3.0)])] {
        rig.spawn(&rig.upload(&cave), Placement { scale: vec3(1.0, -1.3, 2.0), ..Placement::default() });
        (rig.camera().view, rig.camera().size) = (DebugView::Mask, UVec2::new(401, 263));
        for (step, pixel_error) in [0.0, 0.5, 1.0, 3.0, 10.0, 40.0, 1e6].into_iter().enumerate() {
            let eye = if pixel_error < 20.0 { dvec3(0.6, 0.1, 0.4) } else { DVec3::ZERO };
            rig.look(eye, eye + dvec3((step as f64).cos(), 0.3, (step as f64).sin()));
            for &raster in rasters {
                (rig.camera().raster, rig.camera().pixel_error) = (raster, pixel_error);
                let holes = rig.frame().pixels.iter().filter(|&&pixel| pixel != [255; 4]).count();
                assert_eq!(holes, 0, "{raster:?} at {pixel_error} px");
            }
        }
    }
}

#[test]
fn winding_follows_the_determinant_and_double_sided_faces_are_lit_on_both_sides() {
    let mut rig = Rig::new();
    rig.sun().direction = Vec3::Z;
    let mut two_sided = square(2.0, 8, Vec3::splat(0.3));
    two_sided.materials[0].double_sided = true;
    let models = [square(2.0, 8, Vec3::splat(0.3)), two_sided].map(|data| rig.upload(&bake(data)));
    let entity = rig.spawn(&models[0], Placement::default());
    for raster in RASTERS {
        rig.camera().raster = raster;
        let mut centre = |model: usize, scale: Vec3| {
            rig.world
                .insert(
                    entity,
                    (Mesh::new(&models[model]), Transform::from(Placement { scale, ..Placement::default() })),
                )
                .unwrap();
            let capture = rig.frame();
            (covered(&capture) > 0).then(|| capture.pixels[capture.pixels.len() / 2])
        };
        let front = centre(0, Vec3::ONE);
        assert!(front.is_some_and(|pixel| pixel[0] > 150), "{raster:?}: {front:?}");
        assert_eq!(centre(0, vec3(-1.0, 1.0, 1.0)), front, "{raster:?}");
        for away in [vec3(1.0, 1.0, -1.0), vec3(-1.0, 1.0, -1.0)] {
            assert_eq!([centre(0, away), centre(1, away)], [None, front], "{raster:?}");
        }
    }
}

#[test]
fn coplanar_surfaces_resolve_the_same_way_whichever_pass_draws_them() {
    for (mut rig, rasters) in [(Rig::new(), &RASTERS[..]), (Rig::old_device(), &[Raster::Vertex, Raster::Compute])] {
        rig.camera().pixel_error = 0.0;
        // Twelve copies of one surface, each in a colour of its own, and a wall that comes and goes in front of half.
        for copy in 0..12 {
            rig.spawn(&rig.upload(&bake(square(3.0, 24, vec3(copy as f32 / 12.0, 0.2, 0.0)))), Placement::default());
        }
        let wall =
            rig.spawn(&rig.upload(&bake(square(2.0, 1, Vec3::ONE))), Placement { visible: false, ..at(0.8, 0.0, 1.0) });
        rig.sun().color = Vec3::ZERO;
        for &raster in rasters {
            rig.camera().raster = raster;
            let first = rig.frame();
            let reds =
                first.pixels.iter().zip(&first.depth).filter(|(_, depth)| **depth > 0.0).map(|(pixel, _)| pixel[0]);
            assert!(reds.clone().max().unwrap() - reds.min().unwrap() <= 2, "{raster:?}: one copy wins everywhere");
            for round in 0..4 {
                rig.get::<Transform>(wall).visible = true;
                rig.camera().occlusion = round != 2;
                rig.settled();
                rig.get::<Transform>(wall).visible = false;
                assert_eq!(difference(&rig.frame(), &first), 0, "{raster:?}");
            }
        }
    }
}

#[test]
fn triangles_larger_than_the_screen_and_smaller_than_a_pixel_are_drawn_once() {
    let mut rig = Rig::new();
    (rig.camera().view, rig.camera().pixel_error) = (DebugView::Overdraw, 0.0);
    let entity = rig.world.spawn(());
    for (side, quads) in [(5000.0, 1), (12.0, 1), (7.0, 9), (7.0, 400)] {
        let sheet = shapes::sheet(quads, quads, |uv| Quat::from_rotation_z(0.02) * ((uv - 0.5) * side).extend(0.0));
        rig.world.insert_one(entity, Mesh::new(&rig.upload(&bake(sheet)))).unwrap();
        for raster in RASTERS {
            rig.camera().raster = raster;
            let pixels = rig.frame().pixels;
            assert!(
                pixels.iter().all(|&pixel| pixel == pixels[0] && pixel[2] == 255),
                "{raster:?}, {quads} quads: {:?}",
                pixels[0]
            );
        }
    }
}

#[test]
fn huge_faces_around_the_camera_leave_no_crack_and_end_at_the_near_plane() {
    let mut rig = Rig::new();
    // A long room, whose walls are triangles that pass the eye on every side.
    let mut room = shapes::join(shapes::cube_faces(1, |point| point * vec3(1.5, 1.0, 900.0)), |_| 0);
    room.triangles.iter_mut().for_each(|triangle| triangle.reverse());
    let (source, mut random) = (Soup::of_source(&room), Random(3));
    rig.show(room, Placement::default());
    (rig.camera().size, rig.camera().near, rig.camera().pixel_error) = (UVec2::new(331, 197), 0.4, 0.0);
    for _ in 0..6 {
        let eye = (random.in_cube() * vec3(1.4, 0.9, 5.0)).as_dvec3();
        rig.look(eye, eye + random.in_cube().as_dvec3());
        let expected = Vec::from_iter(rig.rays().into_iter().map(|ray| 0.4 / source.cast(eye, ray).unwrap()));
        for raster in RASTERS {
            rig.camera().raster = raster;
            // Forced to clip, the hardware magnifies the snap of the far vertices.
            let tolerance = if matches!(raster, Raster::Mesh | Raster::Vertex) { 0.5 } else { 0.002 };
            for (&found, &expected) in rig.frame().depth.iter().zip(&expected) {
                let miss = (f64::from(found) - expected).abs();
                let agrees = found > 0.0 && found <= 1.0 && miss < tolerance * expected + 1e-4;
                assert!(
                    agrees || (found == 0.0 && expected > 1.0 - tolerance),
                    "{raster:?} from {eye}: {found} for {expected}"
                );
            }
        }
    }
}

#[test]
fn a_huge_floor_ends_at_both_planes_of_an_orthographic_lens() {
    let mut rig = Rig::new();
    // It recedes by ten metres for each that it rises, so 20 m of depth are half of a picture 4 m high.
    let slope = shapes::sheet(1, 1, |uv| (uv - 0.5).extend(5.0 - 10.0 * uv.y) * 400.0);
    rig.show(slope, at(0.0, 0.0, -7.0));
    rig.head_on(4.0, 200);
    for raster in RASTERS {
        rig.camera().raster = raster;
        let depth = rig.frame().depth;
        let rows = Vec::from_iter((0..200).filter(|row| depth[row * 200..][..200].iter().all(|&depth| depth > 0.0)));
        assert!(rows[0] == 50 && (99..=100).contains(&rows.len()), "{raster:?}: {rows:?}");
        assert_eq!(depth.iter().filter(|&&depth| depth > 0.0).count(), 200 * rows.len(), "{raster:?}");
    }
}
