//! Materials and their maps, against glTF's formulas.

use std::sync::Arc;

use clastic::geometry::{Material, TextureRef, Wrap, linear_from_srgb};
use clastic::glam::{Affine2, DVec3, Quat, Vec2, Vec3, Vec4, dvec3, vec2, vec3};
use clastic::import::ModelData;
use clastic::{DebugView, DeviceOptions, GpuMaterial, Mesh, Placement};
use clastic_testkit::painted::{card, image, map};
use clastic_testkit::shapes;

use crate::rig::*;

const QUARTERS: [[u8; 4]; 4] = [[200, 0, 0, 255], [0, 200, 0, 255], [0, 0, 200, 255], [128, 128, 128, 255]];

fn quarter(uv: Vec2) -> [u8; 4] {
    QUARTERS[usize::from(uv.x > 0.5) + 2 * usize::from(uv.y > 0.5)]
}

fn linear([r, g, b, _]: [u8; 4]) -> Vec3 {
    Vec3::from([r, g, b].map(|byte| linear_from_srgb(f32::from(byte) / 255.0)))
}

fn white() -> Material {
    Material { base_color: Vec4::ONE, roughness: 1.0, ..Material::default() }
}

/// Head on, a rough dielectric gives 96% of its colour and 1% of the light's.
fn matte(base: Vec3) -> Vec3 {
    base * 0.96 + 0.01
}

fn normal_at(pixel: [u8; 4]) -> Vec3 {
    vec3(pixel[0].into(), pixel[1].into(), pixel[2].into()) / 127.5 - 1.0
}

/// What the middles of the four quarters of a card of 4 m show.
fn quarters(rig: &mut Rig, data: ModelData) -> [Vec3; 4] {
    let entity = rig.show(data, Placement::default());
    let capture = rig.settled();
    rig.world.despawn(entity).unwrap();
    [(16, 16), (48, 16), (16, 48), (48, 48)].map(|(x, y)| light_at(&capture, x, y))
}

#[test]
fn the_drivers_decoder_and_ours_show_the_same_textures_at_every_mip_level() {
    let waves = |uv: Vec2| (uv * 9.0).map(|turn| 128.0 + 70.0 * turn.sin()).as_u8vec2();
    let images = [0, 255].map(|blue| image(100, |uv| [waves(uv).x, waves(uv).y, blue, 255]));
    let material = Material { base_color_texture: map(0), normal_texture: map(1), ..white() };
    let [compressed, decoded] = [true, false].map(|on| {
        let mut rig = Rig::with(DeviceOptions { block_compression: Some(on), ..DeviceOptions::default() });
        rig.show(card(4.0, material.clone(), images.to_vec()), Placement::default());
        let mut seen_in = |side| {
            rig.head_on(4.0, side);
            rig.settled().radiance
        };
        ([128, 40, 12, 3].map(&mut seen_in).concat(), rig.runner.engine.stream_stats().texture_bytes)
    });
    assert!(3 * compressed.1 < decoded.1 && decoded.0.iter().all(|light| light.x > 0.01));
    compressed.0.iter().zip(&decoded.0).for_each(|(a, b)| assert_near(a.truncate(), b.truncate(), 0.01));
}

#[test]
fn each_material_and_texel_shows_its_own_colour_in_every_rasteriser() {
    let half = |side: f32| shapes::sheet(6, 6, move |uv| vec3(uv.x * 2.0 + side - 1.0, 2.0 - uv.y * 4.0, 0.0));
    let mut data = ModelData::from(shapes::join([half(-1.0), half(1.0)], |part| part));
    data.meshes[0].triangles.iter_mut().for_each(|triangle| triangle.reverse());
    data.images.push(image(16, quarter));
    data.materials = vec![
        Material { base_color_texture: map(0), ..white() },
        Material { base_color: Vec4::new(0.1, 0.3, 0.5, 1.0), ..white() },
    ];
    let mut rig = Rig::new();
    rig.show(data, Placement::default());
    rig.head_on(4.0, 102);
    for raster in RASTERS {
        rig.camera().raster = raster;
        let capture = rig.settled();
        for ((x, y), texel) in [(12, 25), (38, 25), (12, 76), (38, 76)].into_iter().zip(QUARTERS) {
            assert_near(light_at(&capture, x, y), matte(linear(texel)), 0.015);
        }
        assert_near(light_at(&capture, 76, 50), matte(vec3(0.1, 0.3, 0.5)), 0.015);
    }
}

#[test]
fn transforms_uv_sets_and_samplers_choose_the_texel() {
    let mut rig = Rig::new();
    rig.head_on(4.0, 64);
    let (plain, shift) = (TextureRef::default(), Affine2::from_translation(vec2(1.0, 0.0)));
    let quarter_turn = Affine2::from_angle_translation(std::f32::consts::FRAC_PI_2, Vec2::X);
    for (used, order) in [
        (TextureRef { transform: shift, ..plain }, [0, 1, 2, 3]),
        (TextureRef { transform: shift, wrap: [Wrap::Mirror; 2], ..plain }, [1, 0, 3, 2]),
        (TextureRef { transform: shift, wrap: [Wrap::Clamp; 2], ..plain }, [1, 1, 3, 3]),
        (TextureRef { transform: quarter_turn, ..plain }, [1, 3, 0, 2]),
        (TextureRef { uv_set: 1, ..plain }, [3, 2, 1, 0]),
        // Within a texel of the middle, where a linear filter would mix all four.
        (
            TextureRef {
                nearest: true,
                transform: Affine2::from_scale_angle_translation(Vec2::splat(0.02), 0.0, Vec2::splat(0.49)),
                ..plain
            },
            [0, 1, 2, 3],
        ),
    ] {
        let mut data =
            card(4.0, Material { base_color_texture: Some(used), unlit: true, ..white() }, vec![image(16, quarter)]);
        data.meshes[0].uvs[1] = data.meshes[0].uvs[0].iter().map(|uv| 1.0 - uv).collect();
        quarters(&mut rig, data)
            .into_iter()
            .zip(order)
            .for_each(|(found, index)| assert_near(found, linear(QUARTERS[index]), 0.015));
    }
}

#[test]
fn emission_metal_and_occlusion_follow_their_maps() {
    let mut rig = Rig::new();
    rig.head_on(4.0, 64);
    let glowing = Material { base_color: Vec4::W, emissive: Vec3::splat(20.0), emissive_texture: map(0), ..white() };
    let found = quarters(&mut rig, card(4.0, glowing, vec![image(16, quarter)]));
    found.into_iter().zip(QUARTERS).for_each(|(found, texel)| assert_near(found / 20.0, linear(texel), 0.015));

    // Head on, GGX gives its reflectance over 4α².
    let gold = vec3(0.9, 0.6, 0.2);
    let metal = Material { base_color: gold.extend(1.0), metallic: 1.0, metallic_roughness_texture: map(0), ..white() };
    let mixture = |uv: Vec2| [0, if uv.y > 0.5 { 255 } else { 153 }, if uv.x > 0.5 { 255 } else { 0 }, 255];
    let found = quarters(&mut rig, card(4.0, metal, vec![image(16, mixture)]));
    let lobe = 1.0 / (4.0 * 0.6f32.powi(4));
    let expected = [gold * 0.96 + 0.04 * lobe, gold * lobe, matte(gold), gold / 4.0];
    found.into_iter().zip(expected).for_each(|(found, expected)| assert_near(found / expected, Vec3::ONE, 0.04));

    (rig.sun().color, rig.sun().sky) = (Vec3::ZERO, 1.0);
    let shaded = Material { occlusion_texture: map(0), occlusion_strength: 0.8, ..white() };
    let [open, dark, ..] =
        quarters(&mut rig, card(4.0, shaded, vec![image(16, |uv| [if uv.x > 0.5 { 0 } else { 255 }; 4])]));
    assert_near(dark / open, Vec3::splat(0.2), 0.02);
}

#[test]
fn a_normal_map_leans_along_u_and_up_the_image_on_mirrored_uvs_mirrored_instances_and_back_faces() {
    let mut rig = Rig::new();
    rig.head_on(4.0, 32);
    rig.camera().view = DebugView::Normals;
    let (lean, bumpy) = (vec3(0.48, 0.6, 0.64), Material { normal_texture: map(0), double_sided: true, ..white() });
    let bytes = ((lean * 0.5 + 0.5) * 255.0).round().extend(255.0).as_u8vec4().to_array();
    let source = rig.upload(&bake(card(4.0, bumpy.clone(), vec![image(8, |_| bytes)])));
    let borrowed =
        Arc::new(GpuMaterial::new(rig.runner.engine.device(), &source.materials()[0], Some(&source)).unwrap());
    let turned = Placement { rotation: Quat::from_rotation_y(std::f32::consts::PI), ..Placement::default() };
    for (mirror_uvs, placement, signs) in [
        (false, Placement::default(), vec3(1.0, 1.0, 1.0)),
        (true, Placement::default(), vec3(-1.0, 1.0, 1.0)),
        (false, Placement { scale: vec3(1.0, -1.0, 1.0), ..Placement::default() }, vec3(1.0, -1.0, 1.0)),
        (false, turned, vec3(1.0, -1.0, 1.0)),
    ] {
        // With tangents from the bake, and as an override on a mesh that has none.
        for material in [None, Some(borrowed.clone())] {
            let own = if material.is_some() { white() } else { bumpy.clone() };
            let mut data = card(4.0, own, vec![image(8, |_| bytes)]);
            data.meshes[0].uvs[0].iter_mut().filter(|_| mirror_uvs).for_each(|uv| uv.x = 1.0 - uv.x);
            let entity = rig.show(data, placement);
            rig.get::<Mesh>(entity).material = material;
            rig.settled().pixels.into_iter().for_each(|pixel| assert_near(normal_at(pixel), lean * signs, 0.025));
            rig.world.despawn(entity).unwrap();
        }
    }
}

#[test]
fn a_normal_mapped_ball_shades_alike_at_every_level_with_no_break_between_clusters() {
    let mut ball = ModelData::from(shapes::sheet(192, 96, |uv| {
        Quat::from_rotation_y((uv.x - 0.5) * 3.0) * Quat::from_rotation_x((0.5 - uv.y) * 2.6) * Vec3::Z
    }));
    ball.materials[0].normal_texture = map(0);
    ball.images.push(image(8, |_| [204, 128, 230, 255]));
    let mut rig = Rig::new();
    rig.show(ball, Placement::default());
    rig.head_on(1.2, 96);
    rig.camera().view = DebugView::Normals;
    let counts = [0.0, 0.3, 1.0].map(|pixel_error| {
        rig.camera().pixel_error = pixel_error;
        for (pixel, index) in rig.settled().pixels.into_iter().zip(0..) {
            let at = (vec2((index % 96) as f32, (index / 96) as f32) - 47.5) * vec2(1.2, -1.2) / 96.0;
            let outward = at.extend((1.0 - at.length_squared()).sqrt());
            assert_near(
                normal_at(pixel),
                outward * 0.8 + Vec3::Y.cross(outward).normalize() * 0.6,
                0.03 + 0.05 * pixel_error,
            );
        }
        rig.stats().triangles
    });
    assert!(counts[0] > 8 * counts[2] && counts[1] > counts[2], "{counts:?}");
}

#[test]
fn distant_and_slanted_textures_are_filtered_in_linear_light_whatever_the_level_of_detail() {
    // Black and white checks of one texel, with red stripes that run into the distance.
    let texel = |uv: Vec2| {
        let check = 255 * ((uv * 256.0).as_uvec2().element_sum() % 2) as u8;
        [if (uv.x * 8.0).fract() < 0.5 { 255 } else { 0 }, check, check, 255]
    };
    let mut data = square(8.0, 64, Vec3::ONE);
    data.materials[0] = Material { base_color_texture: map(0), unlit: true, ..white() };
    data.images.push(image(256, texel));
    let mut rig = Rig::new();
    rig.show(data, level(0.0));
    rig.head_on(8.0, 64);
    rig.look(dvec3(0.0, 1.0, 6.0), DVec3::ZERO);
    let [fine, coarse] = [0.0, 4.0].map(|pixel_error| {
        rig.camera().pixel_error = pixel_error;
        rig.settled()
    });
    assert!(fine.views[0].clusters.len() > 8 * coarse.views[0].clusters.len());
    for x in 0..64 {
        assert_near(light_at(&fine, x, 32), light_at(&coarse, x, 32), 0.02);
        assert!((light_at(&fine, x, 32).y - 0.5).abs() < 0.03, "{}", light_at(&fine, x, 32));
    }
    // A filter as wide across the slant as along it would have lost the stripes.
    assert!(light_at(&fine, 33, 32).x - light_at(&fine, 37, 32).x > 0.7);
}

#[test]
fn tints_and_overrides_belong_to_one_entity_and_go_with_it() {
    let mut rig = Rig::new();
    rig.head_on(4.0, 64);
    let model = rig.upload(&bake(card(2.0, Material { unlit: true, ..white() }, Vec::new())));
    let [left, right] = [-1.0, 1.0].map(|x| rig.spawn(&model, at(x, 0.0, 0.0)));
    let expect = |rig: &mut Rig, colors: [Vec3; 2]| {
        let capture = rig.frame();
        [16, 48].into_iter().zip(colors).for_each(|(x, color)| assert_near(light_at(&capture, x, 32), color, 0.005));
    };
    expect(&mut rig, [Vec3::ONE; 2]);
    rig.get::<Mesh>(left).tint = Vec4::new(0.5, 0.25, 2.0, 1.0);
    expect(&mut rig, [vec3(0.5, 0.25, 2.0), Vec3::ONE]);

    let red = Material { base_color: Vec4::new(0.5, 0.0, 0.0, 1.0), unlit: true, ..white() };
    let red = Arc::new(GpuMaterial::new(rig.runner.engine.device(), &red, None).unwrap());
    [left, right].into_iter().for_each(|entity| rig.get::<Mesh>(entity).material = Some(red.clone()));
    expect(&mut rig, [Vec3::X * 0.25, Vec3::X * 0.5]);

    rig.get::<Mesh>(right).material = None;
    rig.world.despawn(left).unwrap();
    rig.spawn(&model, at(-1.0, 0.0, 0.0));
    expect(&mut rig, [Vec3::ONE; 2]);
    assert_eq!(Arc::strong_count(&red), 1);
    assert!(
        GpuMaterial::new(rig.runner.engine.device(), &Material { normal_texture: map(0), ..white() }, None).is_err()
    );
}
