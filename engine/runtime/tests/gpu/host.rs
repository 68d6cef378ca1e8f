//! What a host's own renderer gets and gives: depth, shadow maps and the G-buffer.
#![allow(unsafe_code, reason = "the tests play a host with Vulkan objects of its own")]

use std::sync::Arc;

use clastic::ash::vk::{self, Format};
use clastic::geometry::Material;
use clastic::glam::{DMat4, DVec3, Vec3, Vec4, camera, dcamera, dvec3, vec3, vec4};
use clastic::gpu::{Buffer, Image, Memory};
use clastic::*;
use clastic_testkit::Soup;

use crate::rig::*;

const SIDE: u32 = 256;
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// Part of the second layer of a depth image, which is cleared to one value.
struct Theirs {
    device: Arc<Device>,
    host: HostDepth,
    memory: vk::DeviceMemory,
}

impl Theirs {
    fn new(rig: &mut Rig, format: Format, reversed: bool, [width, height]: [u32; 2], depth: f32) -> Self {
        use vk::ImageUsageFlags as Usage;
        let device = rig.runner.engine.device().clone();
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width: SIDE, height: SIDE, depth: 1 })
            .mip_levels(1)
            .array_layers(2)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::SAMPLED | Usage::DEPTH_STENCIL_ATTACHMENT | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let stencil = vk::ImageAspectFlags::from_raw(4 * u32::from(format == Format::D32_SFLOAT_S8_UINT));
        let range = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::DEPTH | stencil);
        let (range, raw) = (range.level_count(1).layer_count(2), device.raw());
        // SAFETY: plain use of objects made here, which validation checks.
        let (image, memory) = unsafe {
            let image = raw.create_image(&info, None).unwrap();
            let needs = raw.get_image_memory_requirements(image);
            let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
            let memory = raw.allocate_memory(&info.memory_type_index(needs.memory_type_bits.trailing_zeros()), None);
            raw.bind_image_memory(image, memory.unwrap(), 0).unwrap();
            rig.submit(|commands, _| {
                let ready = vk::ImageMemoryBarrier2::default().image(image).subresource_range(range).new_layout(LAYOUT);
                let ready = [ready
                    .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
                    .dst_access_mask(vk::AccessFlags2::MEMORY_WRITE)];
                raw.cmd_pipeline_barrier2(commands.raw(), &vk::DependencyInfo::default().image_memory_barriers(&ready));
                let value = vk::ClearDepthStencilValue { depth, stencil: 0 };
                raw.cmd_clear_depth_stencil_image(commands.raw(), image, LAYOUT, &value, &[range]);
            });
            (image, memory.unwrap())
        };
        let area = vk::Rect2D { offset: vk::Offset2D { x: 7, y: 12 }, extent: vk::Extent2D { width, height } };
        Self { host: HostDepth { image, format, layout: LAYOUT, layer: 1, area, reversed }, memory, device }
    }

    fn lend(&self) -> Arc<DepthImage> {
        // SAFETY: each test drops its rig, which waits for its frames, before this.
        unsafe { DepthImage::new(&self.device, self.host) }.unwrap()
    }

    fn read(&self, rig: &mut Rig) -> Vec<f32> {
        let HostDepth { image, area, format, .. } = self.host;
        let count = (area.extent.width * area.extent.height) as usize;
        let buffer = Buffer::new(&self.device, "depth", 4 * count as u64, Memory::Readback).unwrap();
        let layer = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::DEPTH).base_array_layer(1);
        let region = vk::BufferImageCopy::default()
            .image_subresource(layer.layer_count(1))
            .image_offset(vk::Offset3D { x: area.offset.x, y: area.offset.y, z: 0 })
            .image_extent(area.extent.into());
        // SAFETY: the buffer holds the area.
        rig.submit(|commands, _| unsafe {
            self.device.raw().cmd_copy_image_to_buffer(commands.raw(), image, LAYOUT, buffer.raw(), &[region])
        });
        match format {
            Format::D16_UNORM => buffer.read::<u16>(0, count).iter().map(|&depth| f32::from(depth) / 65535.0).collect(),
            _ => buffer.read(0, count).to_vec(),
        }
    }

    /// Ends the rig's use of it.
    fn destroy(self, rig: &mut Rig) {
        let _ = (rig.world.remove_one::<SharedDepth>(rig.camera), rig.world.remove_one::<ShadowMaps>(rig.camera));
        rig.frame();
        // SAFETY: no frame uses it any more.
        unsafe {
            self.device.raw().destroy_image(self.host.image, None);
            self.device.raw().free_memory(self.memory, None);
        }
    }
}

#[test]
fn a_hosts_wall_and_our_rocks_hide_each_other_in_every_depth_convention() {
    let (near, wall) = (0.5, 3.1);
    let conventions = [
        (Format::D32_SFLOAT, true, f32::INFINITY, None),
        (Format::D32_SFLOAT_S8_UINT, false, 50.0, None),
        (Format::D16_UNORM, true, 20.0, None),
        // The cut is redone, which starts from an empty buffer.
        (Format::D32_SFLOAT, false, f32::INFINITY, Some(40)),
    ];
    for (mut rig, conventions) in [(Rig::new(), &conventions[..]), (Rig::old_device(), &conventions[..1])] {
        rig.scatter(30, vec3(2.0, 1.0, 1.2));
        rig.sun().shadow_distance = 0.0;
        for &(format, reversed, far, max_clusters) in conventions {
            *rig.camera() = Camera { near, max_clusters, ..*rig.camera() };
            let (alone, size, clusters_alone) = (rig.settled(), rig.camera().size, rig.stats().clusters);
            let theirs_at = |distance: f32| {
                let standard = (1.0 - near / distance) / (1.0 - near / far);
                if reversed { 1.0 - standard } else { standard }
            };
            let theirs = Theirs::new(&mut rig, format, reversed, size.into(), theirs_at(wall));
            let shared = SharedDepth { far, write: false, ..SharedDepth::new(&theirs.lend()) };
            rig.world.insert_one(rig.camera, shared).unwrap();
            rig.settled();
            rig.get::<SharedDepth>(rig.camera).write = true;
            let (both, written) = (rig.frame(), theirs.read(&mut rig));

            let mut counts = [0; 2];
            for (pixel, &depth) in both.depth.iter().enumerate() {
                let (distance, is_ours) = (near / depth, both.radiance[pixel].w == 1.0);
                assert!((written[pixel] - theirs_at(distance)).abs() < 2e-5, "{format:?} at {pixel}");
                assert!(if is_ours { distance < wall + 1e-3 } else { (distance - wall).abs() < 1e-3 });
                if max_clusters.is_none() && (near / alone.depth[pixel] - wall).abs() > 1e-3 {
                    let expected = if near / alone.depth[pixel] < wall { alone.radiance[pixel] } else { Vec4::ZERO };
                    assert_eq!(both.radiance[pixel], expected, "{format:?} at {pixel}");
                }
                counts[usize::from(is_ours)] += 1;
            }
            assert!(counts[0] > 2000 && counts[1] > 2000, "{counts:?}");
            assert!(max_clusters.is_some() || rig.stats().clusters < clusters_alone, "the wall hid no cluster");
            theirs.destroy(&mut rig);
        }
    }
}

#[test]
fn depth_of_another_size_is_refused() {
    let mut rig = Rig::new();
    let theirs = Theirs::new(&mut rig, Format::D32_SFLOAT, true, [64, 64], 0.0);
    rig.world.insert_one(rig.camera, SharedDepth::new(&theirs.lend())).unwrap();
    assert!(rig.runner.frame(&mut rig.world).unwrap_err().to_string().contains("the camera's size"));
    theirs.destroy(&mut rig);
}

#[test]
fn the_projection_for_a_host_is_the_one_that_draws() {
    let mut rig = Rig::new();
    rig.runner.engine.update(&mut rig.world).unwrap();
    let (size, near) = (rig.camera().size.as_vec2(), rig.camera().near);
    let expected = camera::rh::proj::vulkan::perspective_infinite_reverse(60f32.to_radians(), size.x / size.y, near);
    assert!(rig.runner.engine.clip_from_view(rig.camera).unwrap().abs_diff_eq(expected, 1e-5));
}

#[test]
fn a_hosts_shadow_maps_hold_what_rays_from_their_lights_meet() {
    let mut rig = Rig::new();
    let rocks = rig.scatter(12, vec3(1.5, 1.0, 1.5));
    let places: Vec<_> = rocks.iter().map(|&rock| rig.get::<Transform>(rock).affine()).collect();
    let truth = Soup::placed(places.into_iter().map(|place| (&*ROCK_SOURCE, place)));
    // The camera sees none of the casters.
    rig.look(dvec3(0.0, 0.0, 5.0), dvec3(0.0, 0.0, 9.0));
    rig.camera().output = Output::Visibility;

    let from = |light: DVec3| dcamera::rh::view::look_at_mat4(light, DVec3::ZERO, DVec3::Y);
    // The sun's near plane cuts through the rocks.
    let sun = dcamera::rh::proj::vulkan::orthographic(-3.0, 3.0, -2.0, 2.0, 3.6, 9.0) * from(dvec3(1.0, 3.0, 2.0));
    let lamp = dcamera::rh::proj::vulkan::perspective_infinite_reverse(1.0, 1.0, 0.5) * from(dvec3(-3.0, 4.0, 1.0));
    let maps = [(sun, false, [120, 80]), (lamp, true, [96, 96])].map(|(clip_from_world, reversed, size)| {
        (Theirs::new(&mut rig, Format::D32_SFLOAT, reversed, size, f32::from(!reversed)), clip_from_world)
    });
    let lent =
        maps.iter().map(|(map, clip_from_world)| ShadowMap { image: map.lend(), clip_from_world: *clip_from_world });
    rig.world.insert_one(rig.camera, ShadowMaps(lent.collect())).unwrap();
    rig.frame();
    assert!(rig.stats().shadow_triangles > 0);

    for (map, clip_from_world) in &maps {
        let (depths, vk::Extent2D { width, height }) = (map.read(&mut rig), map.host.area.extent);
        let (back, reversed): (DMat4, _) = (clip_from_world.inverse(), map.host.reversed);
        let (mut covered, mut wrong, mut flattened) = (0, 0, 0);
        for (texel, &depth) in (0u32..).zip(&depths) {
            let [x, y] = [(texel % width, width), (texel / width, height)]
                .map(|(at, side)| (f64::from(at) + 0.5) / f64::from(side) * 2.0 - 1.0);
            let [start, middle] = [if reversed { 1.0 } else { -1.0 }, 0.5].map(|z| back.project_point3(dvec3(x, y, z)));
            let met = truth
                .cast(start, middle - start)
                .map(|share| clip_from_world.project_point3(start.lerp(middle, share)).z);
            let expected = met.map_or(f64::from(!reversed), |depth| depth.clamp(0.0, 1.0));
            let [found, expected] =
                [depth.into(), expected].map(|z: f64| back.project_point3(dvec3(x, y, z.max(1e-9))));
            (covered, flattened) =
                (covered + u32::from(met.is_some()), flattened + u32::from(met.is_some_and(|z| z < 0.0)));
            wrong += u32::from(found.distance(expected) > 0.05);
        }
        assert!(covered > 1000 && wrong * 50 < covered, "{wrong} wrong for {covered} covered");
        assert_eq!(flattened > 50, !reversed);
    }
    maps.into_iter().for_each(|(map, _)| map.destroy(&mut rig));
}

#[test]
fn the_g_buffer_holds_materials_without_light() {
    let mut rig = Rig::new();
    rig.head_on(4.0, 64);
    rig.camera().output = Output::GBuffer;
    let base_color = vec4(0.8, 0.4, 0.1, 1.0);
    let lit =
        Material { base_color, metallic: 0.25, roughness: 0.6, emissive: vec3(0.0, 3.0, 0.0), ..Material::default() };
    let turned = Placement { rotation: glam::Quat::from_rotation_y(0.5), ..at(-1.0, 0.0, 0.0) };
    for (material, place) in [(lit.clone(), turned), (Material { unlit: true, ..lit }, at(1.0, 0.0, 1.0))] {
        rig.show(import::ModelData { materials: vec![material], ..square(1.0, 2, Vec3::ONE) }, place);
    }
    let capture = rig.settled();
    assert!(capture.pixels.is_empty() && capture.radiance.is_empty() && rig.stats().shadow_triangles == 0);

    let (camera, device) = (rig.camera, rig.runner.engine.device().clone());
    let copies = [(); 4].map(|()| Buffer::new(&device, "a copy", 8 * 64 * 64, Memory::Readback).unwrap());
    rig.submit(|commands, engine| {
        let GBuffer { base_color, normal, emissive, depth } = engine.g_buffer(camera).unwrap();
        let images: [&Image; 4] = [base_color, normal, emissive, depth];
        images.iter().zip(&copies).for_each(|(image, copy)| commands.read_picture(image, copy));
    });
    let holds = |x: u64, expected: [Vec4; 3]| {
        for (copy, expected) in copies.iter().zip(expected) {
            let found = Vec4::from(copy.read::<[half::f16; 4]>(8 * (32 * 64 + x), 1)[0].map(f32::from));
            assert!(found.abs_diff_eq(expected, 0.01), "{found} for {expected}");
        }
    };
    holds(16, [base_color, vec4(0.5f32.sin(), 0.0, 0.5f32.cos(), 0.6), vec4(0.0, 3.0, 0.0, 0.25)]);
    holds(48, [Vec4::W, vec4(0.0, 0.0, 1.0, 0.6), base_color]);
    holds(32, [Vec4::ZERO; 3]);
    assert_eq!(copies[3].read::<f32>(0, 64 * 64), capture.depth);
}
