//! The GPU's cut against the CPU's.

use std::collections::BTreeMap;

use clastic::geometry::{ClusterId, Group, Metric, Projection};
use clastic::glam::{DAffine3, DVec3, Quat, Vec3, dvec3, vec3};
use clastic::hecs::Entity;
use clastic::{Camera, Capture, Lens, Parent, Placement, Transform};

use crate::rig::*;

/// Asserts that `drawn` is a valid cut of the rock, and that it refines the groups whose error is above `threshold`, but
/// for those within rounding of it.
fn assert_cut(drawn: &[ClusterId], threshold: f64, error_pixels: impl Fn(&Group) -> f64) {
    let mesh = &ROCK.meshes[0];
    let mut refined: Vec<bool> = Vec::new();
    for (index, group) in mesh.groups.iter().enumerate() {
        let below = group.clusters.iter().any(|(source, _)| source.is_some_and(|source| refined[source.0 as usize]));
        refined.push(below || drawn.iter().any(|id| id.group.0 as usize == index));
        let pixels = error_pixels(group);
        assert!(
            refined[index] == (pixels > threshold) || (pixels / threshold - 1.0).abs() < 1e-3,
            "group {index} spans {pixels} of {threshold}"
        );
    }
    assert_eq!(drawn, mesh.cut(|group| refined[mesh.groups.element_offset(group).unwrap()]));
}

fn world_from_local(rig: &mut Rig, entity: Entity) -> DAffine3 {
    let parent = rig.world.get::<&Parent>(entity).ok().map(|parent| **parent);
    parent.map_or(DAffine3::IDENTITY, |parent| world_from_local(rig, parent)) * rig.get::<Transform>(entity).affine()
}

/// Checks every instance in the camera's view and in each shadow view. Culling must be off.
pub fn assert_cuts(rig: &mut Rig, capture: &Capture) {
    let (camera, eye): (Camera, DVec3) = (*rig.camera(), rig.eye());
    let owners = rig.runner.engine.instance_owners();
    assert_eq!(capture.views.len(), 5);
    for (index, view) in capture.views.iter().enumerate() {
        let mut drawn: BTreeMap<u32, Vec<ClusterId>> = owners.keys().map(|&slot| (slot, Vec::new())).collect();
        view.clusters.iter().for_each(|cluster| drawn.get_mut(&cluster.slot.0).unwrap().push(cluster.cluster));
        let own = match camera.lens {
            Lens::Perspective { fov_degrees } => {
                let focal_pixels = f64::from(camera.size.y) / 2.0 / (f64::from(fov_degrees).to_radians() / 2.0).tan();
                Projection::Perspective { eye, focal_pixels, near: view.near.into() }
            }
            Lens::Orthographic { height, .. } => {
                Projection::Orthographic { pixels_per_unit: f64::from(camera.size.y) / f64::from(height) }
            }
        };
        let texels =
            Projection::Orthographic { pixels_per_unit: view.screen_from_world.row(0).truncate().length().into() };
        for (slot, clusters) in drawn {
            let place = world_from_local(rig, owners[&slot].0) * ROCK.meshes[0].local_from_grid();
            assert_cut(&clusters, view.threshold.into(), |group| match index {
                0 => own.error_pixels(group, Metric::Visual, &place),
                _ => own.error_pixels(group, Metric::Geometric, &place).max(texels.error_pixels(
                    group,
                    Metric::Geometric,
                    &place,
                )),
            });
        }
    }
}

/// Rocks around `center`: plain, distant, uneven, mirrored, tiny, huge and sheared.
fn awkward_scene(center: DVec3) -> Rig {
    let mut rig = Rig::new();
    rig.camera().culling = false;
    let rock = rig.upload(&ROCK);
    let placed = |offset: Vec3, scale: Vec3| Placement {
        translation: center + offset.as_dvec3(),
        rotation: Quat::from_scaled_axis(offset),
        scale,
        visible: true,
    };
    for step in 0..12 {
        rig.spawn(&rock, placed(vec3(0.3, 0.1, -1.0) * (1.7f32.powi(step) - 1.0), Vec3::ONE));
    }
    rig.spawn(&rock, placed(vec3(3.0, 0.0, -2.0), vec3(0.2, 4.0, 1.0)));
    rig.spawn(&rock, placed(vec3(-3.0, 1.0, -4.0), vec3(-1.0, 1.0, 1.5)));
    rig.spawn(&rock, placed(vec3(0.0, 0.1, 2.0), Vec3::splat(0.002)));
    rig.spawn(&rock, placed(vec3(0.0, 0.0, -900.0), Vec3::splat(400.0)));
    let stretcher = rig.world.spawn((Transform::from(placed(vec3(2.0, 2.0, -6.0), vec3(5.0, 1.0, 0.3))),));
    let sheared = rig.spawn(&rock, Placement { rotation: Quat::from_rotation_z(0.8), ..Placement::default() });
    rig.world.insert_one(sheared, Parent::from(stretcher)).unwrap();
    rig
}

#[test]
fn the_gpu_cuts_as_the_cpu_does_for_the_camera_and_its_shadows_anywhere() {
    for center in [DVec3::ZERO, dvec3(100_000.0, -3_000.0, 100_000.0)] {
        let mut rig = awkward_scene(center);
        // The second and third are inside a rock's bounds.
        for (eye, pixel_error) in [
            (dvec3(0.0, 0.3, 2.5), 1.0),
            (dvec3(0.1, 0.2, 0.0), 4.0),
            (dvec3(0.0, 1.05, 0.2), 0.3),
            (dvec3(40.0, 9.0, 30.0), 1.0),
        ] {
            rig.look(center + eye, center - DVec3::Z);
            rig.camera().pixel_error = pixel_error;
            let capture = rig.frame();
            assert_eq!([capture.views[0].threshold, capture.views[1].threshold], [pixel_error, 0.5]);
            assert_cuts(&mut rig, &capture);
        }
    }
}

#[test]
fn an_orthographic_camera_cuts_alike_at_any_distance() {
    let mut rig = awkward_scene(DVec3::ZERO);
    rig.camera().lens = Lens::Orthographic { height: 6.0, far: 5000.0 };
    let cuts = [3.0, 2000.0].map(|distance| {
        rig.look(dvec3(0.0, 0.0, distance), DVec3::ZERO);
        let capture = rig.frame();
        assert_cuts(&mut rig, &capture);
        capture.views[0].clusters.clone()
    });
    assert_eq!(cuts[0], cuts[1]);
}

#[test]
fn turning_the_camera_does_not_change_the_cut() {
    let mut rig = awkward_scene(DVec3::ZERO);
    let cuts = [DVec3::NEG_Z, DVec3::ONE].map(|direction| {
        rig.look(dvec3(0.0, 0.0, 2.0), dvec3(0.0, 0.0, 2.0) + direction);
        rig.frame().views.swap_remove(0).clusters
    });
    assert_eq!(cuts[0], cuts[1]);
}

#[test]
fn culling_removes_much_and_changes_no_pixel() {
    let mut rig = awkward_scene(DVec3::ZERO);
    rig.scatter(400, Vec3::splat(10.0));
    for raster in RASTERS {
        (rig.camera().raster, rig.camera().culling) = (raster, false);
        let all = rig.frame();
        rig.camera().culling = true;
        let culled = rig.frame();
        assert_eq!(difference(&all, &culled), 0, "{raster:?}");
        assert!(3 * culled.views[0].clusters.len() < 2 * all.views[0].clusters.len());
    }
}

#[test]
fn a_scene_100_km_away_looks_as_it_does_at_the_origin() {
    for raster in RASTERS {
        let [near, far] = [DVec3::ZERO, dvec3(100_000.3, 777.7, -100_000.9)].map(|center| {
            let mut rig = awkward_scene(center);
            *rig.camera() = Camera { raster, culling: true, view: clastic::DebugView::Normals, ..*rig.camera() };
            rig.look(center + dvec3(0.5, 0.3, 2.5), center);
            rig.frame()
        });
        let changed = near
            .pixels
            .iter()
            .zip(&far.pixels)
            .filter(|(a, b)| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 2))
            .count();
        assert!(coverage_difference(&near, &far) <= 2 && changed * 1000 < covered(&near), "{raster:?}: {changed}");
    }
}
