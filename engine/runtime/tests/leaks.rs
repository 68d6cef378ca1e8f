//! A program of its own, so that the whole heap is this one test's.

#[path = "gpu/rig.rs"]
#[allow(dead_code, reason = "the other program uses the rest")]
mod rig;

use std::sync::Arc;

use clastic::geometry::Model;
use clastic::glam::UVec2;
use clastic::{DebugView, GpuModel, Mesh, Placement, Raster};
use clastic_testkit::painted::{image, map};
use clastic_testkit::{Counting, shapes};
use rig::*;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn ten_thousand_cycles_of_load_spawn_and_despawn_leak_nothing() {
    let mut data = clastic::import::ModelData::from(shapes::rock(14, 1));
    data.materials[0].base_color_texture = map(0);
    data.images.push(image(96, |uv| [(uv.x * 255.0) as u8; 4]));
    let file = tempfile::NamedTempFile::new().unwrap();
    bake_pages(data, 4, 4 << 10).write(&mut file.as_file()).unwrap();
    let mut rig = Rig::new();
    *rig.camera() = clastic::Camera {
        size: UVec2::splat(8),
        pixel_error: 0.0,
        culling: false,
        view: DebugView::Mask,
        raster: Raster::Compute,
        ..*rig.camera()
    };
    let device = rig.runner.engine.device().clone();
    // Each frame replaces the oldest 25 of 100 entities, so that some go with their reads under way and some after.
    let mut cycles = |count: usize| {
        let mut alive = std::collections::VecDeque::new();
        for cycle in 0..count {
            let model = Arc::new(GpuModel::new(&device, &Model::open(file.path()).unwrap()).unwrap());
            alive.push_back(rig.spawn(&model, Placement::default()));
            rig.get::<Mesh>(alive[alive.len() - 1]).tint.x = (cycle % 2) as f32;
            alive.drain(..alive.len().saturating_sub(100)).for_each(|entity| rig.world.despawn(entity).unwrap());
            if cycle % 25 == 0 {
                rig.runner.frame(&mut rig.world).unwrap();
            }
        }
        alive.into_iter().for_each(|entity| rig.world.despawn(entity).unwrap());
        // Spare upload buffers go once they have been idle for a while.
        (0..400).for_each(|_| rig.runner.settle(&mut rig.world).unwrap());
        (device.allocated_bytes(), Counting::live_bytes(), rig.runner.engine.stream_stats())
    };
    // Tables and queues find their size in the first run, or in a later one if the threads fall further behind there.
    // Each run is as long as all before it, so one that kept growing would double every time.
    let mut held = Vec::new();
    for count in [10_000, 10_000, 20_000, 40_000] {
        let (device_bytes, host_bytes, stats) = cycles(count);
        assert!(stats.uploaded_bytes > 50 << 20, "{stats:?}");
        assert_eq!((stats.pool_bytes, stats.resident_pages, stats.texture_bytes), (0, 0, 0));
        // Less than eight bytes a cycle.
        if held
            .last()
            .is_some_and(|&(device, host)| device_bytes <= device + (64 << 10) && host_bytes <= host + (64 << 10))
        {
            return;
        }
        held.push((device_bytes, host_bytes));
    }
    panic!("the bytes on the device and on the host kept growing: {held:?}");
}
