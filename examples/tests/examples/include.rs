//! What the GLSL include gives a host's shader, and what a host's device must have.
#![allow(unsafe_code, reason = "the tests play a host")]

use std::sync::Arc;
use std::time::Duration;

use clastic::ash::vk;
use clastic::glam::{Quat, UVec2, Vec3, Vec4, dvec3, vec3};
use clastic::gpu::{Buffer, Memory, Pipeline, Queue};
use clastic::*;
use clastic_examples::spirv;
use clastic_testkit::shapes;

#[test]
fn each_camera_keeps_its_attributes_and_derivatives_for_the_host() {
    let options = DeviceOptions { validation: Validation::Standard, ..Default::default() };
    let device = Device::new(&options).unwrap();
    let mut engine = Engine::new(&device, Config::default()).unwrap();
    // A square of side 2 whose U runs along X and V along Y, without a texture.
    let mut square = shapes::sheet(24, 24, |uv| (uv * 2.0 - 1.0).extend(0.0));
    square.uvs[0] = square.positions.iter().map(|position| position.truncate() / 2.0 + 0.5).collect();
    let model = engine.load(Source::generated("square", || square.into())).wait().unwrap();

    let mut world = hecs::World::new();
    let lens = Lens::Orthographic { height: 8.0, far: 10.0 };
    let cameras = [1u16, 2].map(|tag| {
        let (mut mesh, middle) = (Mesh::new(&model), dvec3(100.0 * f64::from(tag), 0.0, 0.0));
        (mesh.tag, mesh.tint) = (1000 * tag, Vec4::new(0.5, 0.25, 2.0, 1.0));
        let rotation = Quat::from_rotation_z(std::f32::consts::FRAC_PI_2);
        world.spawn((
            mesh,
            Transform::from(Placement { translation: middle, rotation, scale: Vec3::splat(2.0), visible: true }),
        ));
        let camera =
            Camera { size: UVec2::splat(64), lens, near: 2.0, output: Output::Visibility, ..Camera::default() };
        world.spawn((camera, Transform::at(middle + dvec3(0.0, 0.0, 4.0))))
    });

    // SAFETY: it is given the frame's own addresses, and a buffer with room for what it writes.
    let probe =
        unsafe { Pipeline::new(&device, &[(vk::ShaderStageFlags::COMPUTE, spirv!("attributes.comp"))]) }.unwrap();
    let (found, mut queue) =
        (Buffer::new(&device, "answers", 256, Memory::Readback).unwrap(), Queue::new(&device).unwrap());
    engine.update(&mut world).unwrap();
    let submitted = queue.submit(None, |commands| {
        engine.record(commands)?;
        for (camera, offset) in cameras.into_iter().zip([0, 128]) {
            commands.dispatch(&probe, &[engine.visibility(camera).unwrap(), found.address() + offset, 39, 27], [1; 3]);
        }
        commands.host_barrier();
        Ok::<_, RenderError>(None)
    });
    submitted.and(queue.wait_for_all().map_err(Into::into)).unwrap();

    let (x, y) = (7.5 / 8.0, 4.5 / 8.0);
    let vectors = [vec3(x, y, -4.0), Vec3::X / 8.0, vec3(y, -x, 0.0) / 2.0, Vec3::Z, Vec3::Y];
    let uvs = [y / 4.0 + 0.5, 0.5 - x / 4.0, 0.0, -1.0 / 32.0, -1.0 / 32.0, 0.0];
    for (tag, offset) in [(1000.0, 0), (2000.0, 128)] {
        let expected = [bytemuck::cast_slice(&vectors), &uvs[..], &[0.5, 0.25, 2.0, 1.0, tag, 0.0, 0.75]].concat();
        let found: &[f32] = found.read(offset, expected.len());
        assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?} for {expected:?}");
    }
    assert_eq!(options.log.take(), [""; 0]);
}

#[test]
fn a_borrowed_device_is_checked_and_outlives_its_borrower() {
    let options = DeviceOptions { validation: Validation::Standard, ..Default::default() };
    let owner = Device::new(&options).unwrap();
    let borrow = |features: &Features, queue_family| {
        let ((instance, physical), entry, device) = (owner.instance(), owner.entry(), owner.raw());
        // SAFETY: the owner has all these features, and lives longer.
        unsafe {
            Device::from_host(&HostDevice {
                entry,
                instance,
                physical,
                device,
                features,
                queue_family,
                debug_utils: false,
            })
        }
    };
    let (mut features, family) = (Features::needed(), owner.queue().0);
    assert!(borrow(&features, 99).err().unwrap().to_string().contains("queue family 99"));
    let device = borrow(&features, family).unwrap();
    assert!(!device.capabilities().atomics64 && device.capabilities().mesh_groups.is_none());
    assert!(Queue::new(&device).is_err());
    features.v12.scalar_block_layout = vk::FALSE;
    assert!(borrow(&features, family).err().unwrap().to_string().contains("scalarBlockLayout"));

    let engine = Engine::new(&device, Config::default()).unwrap();
    let loading = engine.load(Source::generated("rock", || shapes::rock(64, 1).into()));
    let device: Arc<Device> = device.release(Duration::ZERO).expect_err("the engine holds it");
    drop((engine, loading));
    assert!(device.release(Duration::from_secs(60)).is_ok());
    Buffer::new(&owner, "proof of life", 16, Memory::Device).unwrap();
    drop(owner);
    assert_eq!(options.log.take(), [""; 0]);
}
