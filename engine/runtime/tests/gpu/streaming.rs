//! Streaming: whole surfaces whatever is resident, budgets and bad files.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use clastic::geometry::{ClusterId, Material, Model, Triangles};
use clastic::glam::{DVec3, UVec2, Vec2, Vec3, Vec4, dvec3};
use clastic::gpu::{Buffer, GpuError, Memory};
use clastic::{Capture, DeviceOptions, GpuMaterial, Mesh, Placement, RenderError, Transform};
use clastic_testkit::painted::{card, image, map};
use clastic_testkit::{Random, Soup, shapes};

use crate::rig::*;

/// [`ROCK`], in some 200 pages.
static PAGED: LazyLock<Model> = LazyLock::new(|| bake_pages(ROCK_SOURCE.clone(), 6, 4 << 10));

/// Each has its own pages.
fn distinct_rocks(rig: &mut Rig, model: &Model, count: u32) {
    for index in 0..count {
        let place = at(f64::from(index % 4) * 2.0 - 3.0, f64::from(index % 3) * 0.4, -f64::from(index / 4) * 2.5);
        rig.spawn(&rig.upload(model), place);
    }
}

fn assert_whole(capture: &Capture, instances: usize) {
    for view in &capture.views {
        let mut cuts: BTreeMap<u32, Vec<ClusterId>> = BTreeMap::new();
        view.clusters.iter().for_each(|drawn| cuts.entry(drawn.slot.0).or_default().push(drawn.cluster));
        assert_eq!(cuts.len(), instances);
        for cut in cuts.into_values() {
            let (mesh, mut triangles) = (&PAGED.meshes[0], Triangles::default());
            triangles.append(mesh, &cut, mesh.local_from_grid()).unwrap();
            let surface = Soup::of_cut(&triangles);
            assert!(surface.open_edges().is_empty() && (2.5..5.5).contains(&surface.volume()), "{}", surface.volume());
        }
    }
}

#[test]
fn the_settled_picture_is_exactly_the_one_with_every_page_resident() {
    let [mut streamed, mut whole] = [&*PAGED, &*ROCK].map(|model| {
        let mut rig = Rig::new();
        distinct_rocks(&mut rig, model, 12);
        rig.camera().pixel_error = 0.25;
        rig
    });
    let first = streamed.frame();
    assert!(
        streamed.stats().effective_pixel_error > 1.0
            && coverage_difference(&first, &whole.frame()) * 10 < covered(&first)
    );
    let eyes = [dvec3(0.0, 0.0, 3.0), dvec3(-1.0, 1.5, -1.2), dvec3(9.0, 4.0, 20.0), dvec3(3.0, 0.3, 1.1)];
    for (eye, raster) in eyes.into_iter().zip(RASTERS) {
        let [streamed, whole] = [&mut streamed, &mut whole].map(|rig| {
            rig.look(eye, DVec3::NEG_Z);
            rig.camera().raster = raster;
            (rig.settled(), rig.stats().effective_pixel_error, rig.runner.engine.resident_bytes())
        });
        assert_eq!((difference(&streamed.0, &whole.0), streamed.1), (0, 0.25), "from {eye}");
        assert!(4 * streamed.2 < 3 * whole.2, "{} of {} bytes", streamed.2, whole.2);
    }
}

#[test]
fn every_frame_has_whole_surfaces_while_the_camera_and_the_budgets_jump() {
    let (mut rig, mut random) = (Rig::new(), Random(4));
    distinct_rocks(&mut rig, &PAGED, 3);
    (rig.camera().culling, rig.camera().size, rig.sun().cascades) = (false, UVec2::new(96, 64), 1);
    for frame in 0..60 {
        if frame % 6 == 0 {
            rig.look((random.in_cube() * 4.0).as_dvec3(), DVec3::ZERO);
            rig.camera().pixel_error = 0.3 * random.fraction();
            rig.camera().max_clusters = (frame % 18 == 12).then_some(100);
            rig.runner.engine.budgets().geometry_bytes = (100e3 + 2e6 * random.fraction().powi(2)) as u64;
            rig.runner.engine.budgets().upload_bytes = (4e3 + 400e3 * random.fraction()) as u64;
        }
        let (before, budgets) = (rig.runner.engine.stream_stats(), *rig.runner.engine.budgets());
        assert_whole(&rig.frame(), 3);
        let stats = rig.runner.engine.stream_stats();
        assert!(stats.resident_bytes <= stats.pool_bytes && stats.pool_bytes <= budgets.geometry_bytes, "{stats:?}");
        assert!(stats.uploaded_bytes - before.uploaded_bytes <= budgets.upload_bytes.max(280_000));
        rig.runner.engine.wait_for_reads();
    }
    assert!(rig.runner.engine.stream_stats().evictions > 100);
}

#[test]
fn a_tenth_of_the_wanted_memory_gives_a_whole_still_picture_that_is_evenly_coarser() {
    let mut rig = Rig::new();
    distinct_rocks(&mut rig, &PAGED, 12);
    rig.look(dvec3(0.0, 4.0, 3.0), DVec3::NEG_Z * 2.0);
    rig.camera().pixel_error = 0.05;
    let (full, wanted) = (rig.settled(), rig.runner.engine.resident_bytes());
    rig.runner.engine.budgets().geometry_bytes = wanted / 10;
    let (squeezed, stats, error) = (rig.settled(), rig.runner.engine.stream_stats(), rig.stats().effective_pixel_error);
    assert!(
        stats.pool_bytes <= wanted / 10 && stats.resident_bytes > wanted / 14 && stats.waiting_pages > 0,
        "{stats:?}"
    );
    assert!(error > 0.2 && coverage_difference(&full, &squeezed) * 20 < covered(&full), "{error}");
    for frame in 0..24 {
        // Jitter, as of anti-aliasing, must not keep it from resting.
        rig.camera().jitter = if frame % 2 == 0 { Vec2::splat(1e-3) } else { Vec2::ZERO };
        let again = rig.frame();
        assert!(frame % 2 == 0 || difference(&again, &squeezed) == 0);
        rig.runner.engine.wait_for_reads();
    }
    assert_eq!(rig.runner.engine.stream_stats().uploaded_bytes, stats.uploaded_bytes);

    // Even: a third of that error everywhere would not have fitted.
    let mut other = Rig::new();
    distinct_rocks(&mut other, &PAGED, 12);
    other.look(dvec3(0.0, 4.0, 3.0), DVec3::NEG_Z * 2.0);
    other.camera().pixel_error = error / 1.5;
    other.settled();
    assert!(other.runner.engine.resident_bytes() > stats.resident_bytes);
}

#[test]
fn a_file_that_is_damaged_replaced_or_deleted_in_use_stays_coarse_and_is_reported_once() {
    let folder = tempfile::tempdir().unwrap();
    let save =
        |model: &Model, path: &Path| clastic::geometry::write_atomically(path, |file| model.write(file)).unwrap();
    let flip_bytes = |path: &Path| {
        let mut bytes = std::fs::read(path).unwrap();
        let length = bytes.len();
        [length / 3, length / 2, length * 3 / 4].into_iter().for_each(|at| bytes[at] ^= 1);
        std::fs::write(path, bytes).unwrap();
    };
    let accidents: [&dyn Fn(&Path); 4] = [
        &flip_bytes,
        &|path| save(&bake(shapes::rock(60, 2)), path),
        &|path| std::fs::File::options().write(true).open(path).unwrap().set_len(20_000).unwrap(),
        &|path| std::fs::remove_file(path).unwrap(),
    ];
    let mut rig = Rig::new();
    (rig.camera().culling, rig.camera().pixel_error, rig.sun().shadow_distance) = (false, 0.0, 0.0);
    for (accident, index) in accidents.into_iter().zip(0..) {
        let path = folder.path().join(format!("{index}.clastic"));
        save(&PAGED, &path);
        let rock = rig.spawn(&rig.upload(&Model::open(&path).unwrap()), Placement::default());
        accident(&path);
        assert_whole(&rig.settled(), 1);
        assert!(rig.stats().effective_pixel_error > 0.0);
        rig.look(dvec3(index.into(), 1.0, 2.0), DVec3::ZERO);
        rig.settled();
        let problems = rig.runner.engine.take_stream_problems();
        assert!(problems.len() == 1 && problems[0].file.as_ref() == Some(&path), "{problems:?}");
        rig.world.despawn(rock).unwrap();
    }
}

#[test]
fn textures_lose_their_largest_levels_to_fit_and_get_them_back() {
    let mut rig = Rig::with(DeviceOptions { block_compression: Some(true), ..DeviceOptions::default() });
    rig.head_on(2.0, 256);
    // Stripes two texels wide, which the second level still has and the third has not.
    let stripes = image(256, |uv| if (uv.x * 64.0).fract() < 0.5 { [255; 4] } else { [0, 0, 0, 255] });
    let material = Material { base_color: Vec4::ONE, base_color_texture: map(0), unlit: true, ..Material::default() };
    let panel = rig.show(card(2.0, material, vec![stripes]), Placement::default());
    // A row at a time.
    rig.runner.engine.budgets().upload_bytes = 5000;
    for (budget, side, contrast) in
        [(1 << 20, 16384, 1.0), (60_000, 128, 0.5), (10_000, 64, 0.0), (1 << 20, 16384, 1.0)]
    {
        rig.runner.engine.budgets().texture_bytes = budget;
        let (capture, stats) = (rig.settled(), rig.runner.engine.stream_stats());
        assert!(stats.texture_bytes <= budget && stats.texture_side == side, "{stats:?}");
        [3, 128, 252].into_iter().for_each(|y| {
            assert_near(light_at(&capture, 101, y) - light_at(&capture, 102, y), Vec3::splat(contrast), 0.03)
        });
    }
    // An override keeps them when their own model has gone, and an edit of its entity does not read them again.
    let source = rig.get::<Mesh>(panel).model.clone();
    let material = GpuMaterial::new(rig.runner.engine.device(), &source.materials()[0], Some(&source)).unwrap();
    let other = rig.show(square(2.0, 1, Vec3::ONE), Placement::default());
    rig.get::<Mesh>(other).material = Some(Arc::new(material));
    rig.frame();
    rig.world.despawn(panel).unwrap();
    for tint in [0.5, 1.0] {
        rig.get::<Mesh>(other).tint.x = tint;
        let capture = rig.frame();
        assert_near(light_at(&capture, 101, 9) - light_at(&capture, 102, 9), Vec3::ONE.with_x(tint), 0.03);
    }
    rig.world.despawn(other).unwrap();
    rig.frame();
    assert_eq!(rig.runner.engine.stream_stats().texture_bytes, 0);
}

#[test]
fn running_out_of_device_memory_is_an_error_or_a_coarser_picture_and_passes() {
    let mut rig = Rig::with(DeviceOptions { memory_limit: 96 << 20, ..DeviceOptions::default() });
    distinct_rocks(&mut rig, &PAGED, 4);
    let glass = rig.show(square(1.0, 1, Vec3::ONE), at(0.0, 0.0, 1.0));
    rig.get::<Mesh>(glass).tint.w = 0.5;
    let good = rig.settled();
    let size = std::mem::replace(&mut rig.camera().size, UVec2::splat(2048));
    assert!(matches!(rig.runner.frame(&mut rig.world), Err(RenderError::Gpu(GpuError::OutOfMemory { .. }))));
    rig.camera().size = size;
    assert_eq!(difference(&rig.settled(), &good), 0);

    // The host takes all that is left, and many entities move at once.
    let device = rig.runner.engine.device().clone();
    let hog = |spared: u64| {
        Buffer::new(&device, "the host's", (device.free_bytes() - spared) & !255, Memory::Device).unwrap()
    };
    let (all, model) = (hog(1024), rig.get::<Mesh>(glass).clone());
    let crowd: Vec<_> =
        rig.world.spawn_batch((0..5000).map(|_| (model.clone(), Transform::at(DVec3::Z * 9.0)))).collect();
    rig.runner.engine.update(&mut rig.world).unwrap();
    assert!(rig.runner.frame(&mut rig.world).is_err());
    crowd.into_iter().chain([glass]).for_each(|entity| rig.world.despawn(entity).unwrap());
    drop(all);
    assert!(difference(&rig.settled(), &good) > 100);
    assert_eq!(rig.runner.engine.instance_count(), 4);

    // It takes nearly all that is left, and then the view wants more.
    let most = hog(400 << 10);
    (rig.camera().culling, rig.camera().pixel_error) = (false, 0.0);
    rig.runner.settle(&mut rig.world).unwrap();
    let problems = rig.runner.engine.take_stream_problems();
    assert!(
        !problems.is_empty()
            && problems.iter().all(|problem| matches!(problem.cause, RenderError::Gpu(GpuError::OutOfMemory { .. })))
    );
    drop(most);
    assert_whole(&rig.settled(), 4);
    rig.runner.engine.budgets().geometry_bytes += 1;
    rig.settled();
    assert_eq!(rig.stats().effective_pixel_error, 0.0);
}
