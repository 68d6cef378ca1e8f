//! Every natural way to change a world shows in the next frame, and a still world costs nothing.

use std::sync::Arc;

use clastic::geometry::Node;
use clastic::glam::{DAffine3, DVec3, Quat, UVec2, Vec3, dvec3};
use clastic::hecs::{CommandBuffer, World};
use clastic::{Camera, DebugView, GpuModel, Lens, Mesh, Parent, Placement, Transform};
use clastic_testkit::Counting;

use crate::rig::*;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A camera whose ten pixels look at x = 0 to 9, and a tile that covers one of them.
fn ruler() -> (Rig, Arc<GpuModel>) {
    let mut rig = Rig::new();
    *rig.camera() = Camera {
        size: UVec2::new(10, 1),
        lens: Lens::Orthographic { height: 1.0, far: 10.0 },
        view: DebugView::Mask,
        ..*rig.camera()
    };
    rig.look(dvec3(4.5, 0.0, 5.0), dvec3(4.5, 0.0, 0.0));
    let tile = rig.upload(&bake(square(0.8, 1, Vec3::ONE)));
    (rig, tile)
}

#[track_caller]
fn assert_shows(rig: &mut Rig, expected: &[usize]) {
    for raster in RASTERS {
        rig.camera().raster = raster;
        let depth = rig.frame().depth;
        assert_eq!((0..10).filter(|&x| depth[x] > 0.0).collect::<Vec<_>>(), expected, "{raster:?}");
    }
}

fn x(x: f64) -> Transform {
    Transform::at(DVec3::X * x)
}

#[test]
fn edits_replacements_and_removals_all_show_in_the_next_frame() {
    let (mut rig, tile) = ruler();
    assert_shows(&mut rig, &[]);
    let [a, b] = [1.0, 2.0].map(|at| rig.world.spawn((Mesh::new(&tile), x(at))));
    assert_shows(&mut rig, &[1, 2]);
    rig.get::<Transform>(a).translation.x = 3.0;
    assert_shows(&mut rig, &[2, 3]);
    rig.world
        .query_mut::<&mut Transform>()
        .with::<&Mesh>()
        .into_iter()
        .for_each(|transform| transform.translation.x += 2.0);
    assert_shows(&mut rig, &[4, 5]);
    *rig.get(a) = x(6.0);
    rig.world.insert_one(b, x(7.0)).unwrap();
    assert_shows(&mut rig, &[6, 7]);
    rig.get::<Transform>(a).translation.x = 8.0;
    assert_shows(&mut rig, &[7, 8]);

    // Taken out and kept, so nothing is dropped.
    let mesh = rig.world.remove_one::<Mesh>(a).unwrap();
    let transform = rig.world.remove_one::<Transform>(b).unwrap();
    assert_shows(&mut rig, &[0]);
    let c = rig.world.spawn((mesh, transform));
    assert_shows(&mut rig, &[0, 7]);
    let kept = std::mem::replace(rig.get::<Transform>(c), x(5.0));
    assert_shows(&mut rig, &[0, 5]);
    drop(kept);
    if let [Ok(first), Ok(second)] = rig.world.query_disjoint_mut::<&mut Transform, 2>([a, c]) {
        std::mem::swap(first, second);
    }
    assert_shows(&mut rig, &[0, 8]);

    // The new entity takes the old one's id within one frame.
    rig.world.despawn(c).unwrap();
    let d = rig.world.spawn((Mesh::new(&tile), x(9.0)));
    assert_eq!(d.id(), c.id());
    assert_shows(&mut rig, &[0, 9]);
    rig.get::<Transform>(d).translation.x = f64::NAN;
    assert_shows(&mut rig, &[0]);
    let mut commands = CommandBuffer::new();
    commands.despawn(b);
    commands.insert_one(d, x(4.0));
    commands.run_on(&mut rig.world);
    assert_shows(&mut rig, &[4]);

    let mut elsewhere = World::new();
    let moved = elsewhere.spawn(rig.world.take(d).unwrap());
    assert_shows(&mut rig, &[]);
    let back = rig.world.spawn(elsewhere.take(moved).unwrap());
    assert_shows(&mut rig, &[4]);
    rig.get::<Transform>(back).translation.x = 1.0;
    assert_shows(&mut rig, &[1]);
    assert_eq!(rig.runner.engine.instance_count(), 1);
}

#[test]
fn children_move_and_hide_with_their_ancestors() {
    let (mut rig, tile) = ruler();
    let root = rig.world.spawn((x(1.0),));
    let child = rig.world.spawn((Mesh::new(&tile), x(1.0), Parent::from(root)));
    let grandchild = rig.world.spawn((Mesh::new(&tile), x(2.0), Parent::from(child)));
    assert_shows(&mut rig, &[2, 4]);
    **rig.get::<Transform>(root) =
        Placement { rotation: Quat::from_rotation_z(std::f32::consts::PI), ..at(9.0, 0.0, 0.0) };
    assert_shows(&mut rig, &[6, 8]);
    rig.get::<Transform>(root).visible = false;
    assert_shows(&mut rig, &[]);
    rig.world.remove_one::<Parent>(child).unwrap();
    assert_shows(&mut rig, &[1, 3]);
    rig.world.insert_one(child, Parent::from(grandchild)).unwrap();
    assert_shows(&mut rig, &[]);
    rig.get::<Transform>(root).visible = true;
    **rig.get::<Parent>(grandchild) = root;
    assert_shows(&mut rig, &[6, 7]);
    rig.world.despawn(root).unwrap();
    assert_shows(&mut rig, &[]);
}

#[test]
fn one_entity_shows_every_part_of_its_model_and_the_model_is_freed_with_its_last_user() {
    let (mut rig, tile) = ruler();
    let entity = rig.world.spawn((Mesh::new(&tile), x(1.0)));
    assert_shows(&mut rig, &[1]);
    let mut data = square(0.8, 1, Vec3::ONE);
    data.nodes.extend([0, 1].map(|parent| Node {
        parent: Some(parent),
        parent_from_local: DAffine3::from_translation(DVec3::X * 2.0),
        mesh: Some(0),
    }));
    let triple = rig.upload(&bake(data));
    let weak = Arc::downgrade(&triple);
    rig.get::<Mesh>(entity).model = triple;
    assert_shows(&mut rig, &[1, 3, 5]);
    assert_eq!(rig.runner.engine.instance_count(), 3);
    rig.get::<Mesh>(entity).model = tile;
    assert_shows(&mut rig, &[1]);
    assert!(weak.upgrade().is_none());
}

#[test]
fn each_camera_sees_its_own_layers_from_its_own_place() {
    let (mut rig, tile) = ruler();
    let [a, _] = [2.0, 5.0].map(|at| rig.world.spawn((Mesh::new(&tile), x(at))));
    rig.get::<Mesh>(a).layers = 0b10;
    rig.camera().layers = 0b01;
    let second = Camera { layers: 0b10, size: UVec2::new(6, 1), ..*rig.camera() };
    rig.world.spawn((second, x(-1.0), Parent::from(rig.camera)));
    let seen = |capture: &clastic::Capture| {
        capture.depth.iter().map(|&depth| if depth > 0.0 { '#' } else { '.' }).collect::<String>()
    };
    assert_eq!(
        rig.runner.capture_all(&mut rig.world).unwrap().iter().map(seen).collect::<Vec<_>>(),
        [".....#....", ".#...."]
    );
}

#[test]
fn thousands_of_entities_move_on_several_threads() {
    let (mut rig, tile) = ruler();
    rig.world.spawn_batch((0..20_000).map(|index| (Mesh::new(&tile), x(f64::from(index % 2) * 3.0))));
    assert_shows(&mut rig, &[0, 3]);
    rig.world
        .query_mut::<&mut Transform>()
        .with::<&Mesh>()
        .into_iter()
        .for_each(|transform| transform.translation.x += 5.0);
    assert_shows(&mut rig, &[5, 8]);
    assert_eq!(rig.stats().clusters, 20_000);
}

#[test]
fn a_steady_frame_allocates_nothing_even_while_things_move() {
    let mut rig = Rig::new();
    let rocks = rig.scatter(100, Vec3::splat(5.0));
    rig.camera().size = UVec2::splat(32);
    let mut allocations = [0; 12];
    for count in &mut allocations {
        let before = Counting::allocations();
        rig.get::<Transform>(rocks[0]).translation.x += 0.01;
        rig.get::<Transform>(rig.camera).translation.x += 0.01;
        rig.runner.frame(&mut rig.world).unwrap();
        *count = Counting::allocations() - before;
    }
    assert_eq!(allocations[6..], [0; 6]);
}
