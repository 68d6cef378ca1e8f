//! Occlusion culling saves work and never changes a picture.

use clastic::glam::{DVec3, UVec2, Vec3, dvec3, vec3};
use clastic::{Camera, DeviceOptions, Lens, Mesh, Placement, Raster, Transform, Validation};
use clastic_testkit::Random;

use crate::rig::*;

/// Flies a path with cuts while occluders move, appear and vanish, with a twin camera that has occlusion off.
fn fly(mut rig: Rig, settings: &[(Raster, UVec2)], frames: u32) {
    let rocks = rig.scatter(260, vec3(9.0, 3.0, 9.0));
    let (boulder, mut random) = (rig.upload(&ROCK), Random(3));
    let occluder = |x, z| Placement { scale: Vec3::splat(3.0), ..at(x, 0.0, z) };
    let mover = rig.spawn(&boulder, occluder(0.0, 8.0));
    let blinker = rig.world.spawn((Transform::from(occluder(3.0, 7.0)),));
    let twin = rig.world.spawn(());
    rig.sun().shadow_distance = 0.0;

    let mut drawn = [0, 0];
    for (index, &(raster, size)) in settings.iter().enumerate() {
        let lens = if index == 1 { Lens::Orthographic { height: 7.0, far: 60.0 } } else { Camera::default().lens };
        *rig.camera() = Camera { raster, size, lens, ..Camera::default() };
        for frame in 0..frames {
            let eye = if frame % 5 == 4 {
                random.in_cube().as_dvec3() * 12.0
            } else {
                dvec3(0.3 * f64::from(frame), 0.5, 13.0)
            };
            rig.look(eye, DVec3::ZERO);
            rig.get::<Transform>(mover).translation.x = 1.5 * f64::from(frame).sin();
            rig.get::<Transform>(rocks[frame as usize]).translation = random.in_cube().as_dvec3() * 9.0;
            match frame % 3 {
                0 => rig.world.insert_one(blinker, Mesh::new(&boulder)).unwrap(),
                2 => drop(rig.world.remove_one::<Mesh>(blinker)),
                _ => {}
            }
            let plain = Camera { occlusion: false, ..*rig.camera() };
            rig.world.insert(twin, (plain, Transform::looking_at(eye, DVec3::ZERO))).unwrap();

            let captures = rig.runner.capture_all(&mut rig.world).unwrap();
            assert_eq!(difference(&captures[0], &captures[1]), 0, "{raster:?} at {size}, frame {frame}");
            drawn = [0, 1].map(|camera| drawn[camera] + captures[camera].views[0].clusters.len());
        }
    }
    assert!(5 * drawn[0] < 4 * drawn[1], "{drawn:?}");
}

const SIZES: [UVec2; 4] = [UVec2::new(257, 131), UVec2::new(191, 193), UVec2::new(320, 64), UVec2::new(129, 255)];

#[test]
fn occlusion_on_and_off_give_identical_pictures() {
    fly(Rig::new(), &RASTERS.into_iter().zip(SIZES).chain([(Raster::Compute, UVec2::ONE)]).collect::<Vec<_>>(), 11);
}

#[test]
fn and_on_a_device_without_mesh_shaders_or_wide_atomics() {
    fly(Rig::old_device(), &[(Raster::Split(3.0), SIZES[0])], 11);
}

#[test]
fn and_no_shader_strays_outside_its_buffers() {
    let options = DeviceOptions { validation: Validation::GpuAssisted, ..DeviceOptions::default() };
    fly(Rig::with(options.clone()), &[(Raster::Split(3.0), SIZES[0])], 4);
    let mut rig = Rig::with(options);
    rig.scatter(40, Vec3::splat(2.0));
    rig.camera().max_clusters = Some(100);
    assert!(covered(&rig.frame()) > 0 && rig.stats().effective_pixel_error > 1.0);
}

#[test]
fn repeated_frames_are_identical() {
    let mut rig = Rig::new();
    rig.scatter(120, vec3(5.0, 2.0, 5.0));
    rig.look(dvec3(1.0, 1.0, 8.0), DVec3::ZERO);
    // A CPU runs few threads, so there is little for more frames to find.
    let (frames, size) =
        if rig.runner.engine.device().capabilities().software { (4, SIZES[0]) } else { (60, UVec2::new(1280, 720)) };
    for raster in RASTERS {
        (rig.camera().raster, rig.camera().size) = (raster, size);
        let first = rig.frame();
        (0..frames).for_each(|frame| assert_eq!(difference(&rig.frame(), &first), 0, "{raster:?}, frame {frame}"));
    }
}
