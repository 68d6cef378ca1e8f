//! Full lists, caps, and scenes past what one dispatch or one id could number.

use clastic::glam::{DVec3, UVec2, Vec3, dvec3, vec3};
use clastic::{Camera, DebugView, Mesh, Raster, Transform};

use crate::cut::assert_cuts;
use crate::rig::*;

#[test]
fn under_a_cap_the_cut_is_coarser_but_whole_in_that_same_frame() {
    for (mut rig, rasters) in [(Rig::new(), &RASTERS[..]), (Rig::old_device(), &[Raster::Split(3.0)])] {
        rig.scatter(30, vec3(3.0, 2.0, 1.0));
        rig.camera().culling = false;
        for (&raster, cap) in rasters.iter().zip([700, 200, 60, 30]) {
            *rig.camera() = Camera { raster, pixel_error: 0.1, max_clusters: Some(cap), ..*rig.camera() };
            let (capped, stats) = (rig.frame(), rig.stats());
            assert!(stats.effective_pixel_error > 0.1 && stats.dropped_clusters == 0, "{stats:?}");
            assert!(stats.clusters <= cap && 2 * stats.clusters > cap, "{stats:?}");
            assert!(capped.views[1..].iter().map(|view| view.clusters.len()).sum::<usize>() <= 4 * cap as usize);
            assert_cuts(&mut rig, &capped);

            // It is exactly the picture that the reported errors give.
            let errors = Camera {
                pixel_error: stats.effective_pixel_error,
                shadow_error: stats.effective_shadow_error,
                ..*rig.camera()
            };
            let before = std::mem::replace(rig.camera(), Camera { max_clusters: None, ..errors });
            assert_eq!(difference(&rig.frame(), &capped), 0, "{raster:?}");
            *rig.camera() = before;
        }
    }
}

#[test]
fn a_capped_picture_stays_still_with_occlusion_on() {
    let mut rig = Rig::new();
    rig.scatter(80, vec3(2.0, 1.0, 2.0));
    rig.look(dvec3(0.0, 0.0, 5.0), DVec3::ZERO);
    for raster in RASTERS {
        (rig.camera().raster, rig.camera().max_clusters) = (raster, Some(250));
        let first = rig.frame();
        assert!(rig.stats().effective_pixel_error > 1.0);
        (0..3).for_each(|_| assert_eq!(difference(&rig.frame(), &first), 0, "{raster:?}"));
    }
}

#[test]
fn when_even_the_roots_pass_the_cap_the_rest_are_counted_as_dropped() {
    let mut rig = Rig::new();
    rig.scatter(50, Vec3::splat(3.0));
    rig.sun().shadow_distance = 0.0;
    (rig.camera().culling, rig.camera().max_clusters) = (false, Some(20));
    rig.frame();
    assert_eq!((rig.stats().clusters, rig.stats().dropped_clusters), (20, 30));
}

#[test]
fn a_full_list_coarsens_one_frame_and_then_grows_past_any_single_dispatch() {
    let mut rig = Rig::new();
    let rock = rig.upload(&ROCK);
    for index in 0..480 {
        rig.spawn(&rock, at(f64::from(index % 24) * 2.5 - 29.0, f64::from(index / 24) * 2.5 - 24.0, -45.0));
    }
    *rig.camera() =
        Camera { size: UVec2::new(160, 120), pixel_error: 0.0, culling: false, view: DebugView::Mask, ..*rig.camera() };
    let (first, coarse) = (rig.frame(), rig.stats());
    assert!(coarse.effective_pixel_error > 0.0 && coarse.dropped_clusters == 0, "{coarse:?}");
    for raster in [Raster::Compute, Raster::Mesh] {
        rig.camera().raster = raster;
        let (full, stats) = (rig.frame(), rig.stats());
        assert_eq!((stats.effective_pixel_error, stats.triangles), (0.0, 480 * ROCK_SOURCE.triangles.len() as u64));
        assert!(stats.clusters > 2 * 65_535 && coverage_difference(&first, &full) * 100 < covered(&full), "{raster:?}");
    }
}

#[test]
fn a_scene_of_more_than_2_to_the_25_clusters_draws_what_its_near_part_does() {
    let mut rig = Rig::new();
    let rock = rig.upload(&ROCK);
    let clusters: usize = ROCK.meshes[0].groups.iter().map(|group| group.clusters.len()).sum();
    rig.sun().shadow_distance = 0.0;
    rig.spawn(&rock, at(0.0, 0.0, 0.0));
    let alone = RASTERS.map(|raster| {
        rig.camera().raster = raster;
        rig.frame()
    });
    let behind = |index: u32| {
        (
            Mesh::new(&rock),
            Transform::at(dvec3(f64::from(index % 300) * 3.0 - 450.0, 0.0, f64::from(index / 300) * 3.0 + 9.0)),
        )
    };
    rig.world.spawn_batch((0..((1 << 25) / clusters + 1) as u32).map(behind));
    for (raster, alone) in RASTERS.into_iter().zip(alone) {
        rig.camera().raster = raster;
        assert_eq!(difference(&rig.frame(), &alone), 0, "{raster:?}");
    }
}

#[test]
fn a_request_that_the_device_cannot_meet_is_an_error_and_the_next_frame_works() {
    let mut rig = Rig::old_device();
    rig.scatter(5, Vec3::ONE);
    let good = *rig.camera();
    for (camera, cause) in [
        (Camera { raster: Raster::Mesh, ..good }, "mesh shaders"),
        (Camera { size: UVec2::splat(1 << 20), ..good }, "pixels on a side"),
    ] {
        *rig.camera() = camera;
        let error = rig.runner.frame(&mut rig.world).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    *rig.camera() = good;
    assert!(covered(&rig.frame()) > 0);
}
