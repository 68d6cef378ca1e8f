//! Mip levels, block compression, and what alpha-tested surfaces cover.

use clastic_geometry::*;
use clastic_import::{ModelData, SourceImage, SourceModel};
use clastic_testkit::{Random, shapes};
use glam::{Affine2, Quat, Vec2, Vec3, Vec4, vec2};

use crate::{bake, cuts};

pub fn png([width, height]: [u32; 2], texel: impl Fn(u32, u32) -> [u8; 4]) -> SourceImage {
    let mut encoded = std::io::Cursor::new(Vec::new());
    let image = image::RgbaImage::from_fn(width, height, |x, y| texel(x, y).into());
    image.write_to(&mut encoded, image::ImageFormat::Png).unwrap();
    SourceImage { name: "test.png".into(), encoded: encoded.into_inner() }
}

const FIRST: Option<TextureRef> =
    Some(TextureRef { texture: 0, uv_set: 0, wrap: [Wrap::Repeat; 2], nearest: false, transform: Affine2::IDENTITY });

fn colored(alpha: AlphaMode) -> Material {
    Material { base_color: Vec4::ONE, base_color_texture: FIRST, alpha, ..Material::default() }
}

fn square(image: SourceImage, material: Material) -> ModelData {
    ModelData { images: vec![image], materials: vec![material], ..shapes::sheet(1, 1, |uv| uv.extend(0.0)).into() }
}

fn texels(texture: &Texture, level: usize) -> Vec<[u8; 4]> {
    texture.rgba(level).unwrap().as_chunks().0.to_vec()
}

fn assert_all_near(texels: &[[u8; 4]], expected: &[u8]) {
    let near = |texel: &[u8; 4]| texel.iter().zip(expected).all(|(a, b)| a.abs_diff(*b) <= 2);
    assert_eq!(texels.iter().find(|texel| !near(texel)), None, "expected {expected:?}");
}

#[test]
fn an_image_becomes_a_texture_for_each_use_and_only_colour_is_averaged_as_light() {
    let checks = png([16, 16], |x, y| if (x ^ y) & 1 == 0 { [255; 4] } else { [0, 0, 0, 255] });
    let material = Material {
        metallic_roughness_texture: FIRST,
        occlusion_texture: FIRST,
        emissive_texture: FIRST,
        ..colored(AlphaMode::Opaque)
    };
    let model = bake(square(checks, material));
    let indices = model.materials[0].textures().map(|texture| texture.map(|texture| texture.texture));
    assert_eq!(indices, [Some(0), Some(1), None, Some(1), Some(0)]);
    let [color, data] = &model.textures[..] else { panic!("two textures") };
    assert_eq!((color.format, data.format), (TextureFormat::Bc7Srgb, TextureFormat::Bc7));
    for level in 1..5 {
        assert_all_near(&texels(color, level), &[188; 3]);
        assert_all_near(&texels(data, level), &[128; 3]);
    }
}

#[test]
fn an_image_of_any_size_comes_back_within_40_decibels_and_keeps_its_mean() {
    let waves = shapes::waves(1, 0.3);
    let texel = |x: u32, y: u32| {
        let channel = |z: f32| (128.0 + 100.0 * waves(Vec3::new(x as f32, y as f32, z))) as u8;
        [channel(0.0), channel(2.0), channel(4.0), 255]
    };
    for size @ [width, height] in [[1, 1], [3, 50], [101, 67], [64, 1]] {
        let model = bake(square(png(size, texel), Material { occlusion_texture: FIRST, ..Material::default() }));
        let (texture, count) = (&model.textures[0], (width * height) as f32);
        assert_eq!(texture.level(0).unwrap().len() as u32, 16 * width.div_ceil(4) * height.div_ceil(4));
        let source: Vec<_> = (0..width * height).map(|index| texel(index % width, index / width)).collect();
        let found = texels(texture, 0);
        let misses =
            source.as_flattened().iter().zip(found.as_flattened()).map(|(a, b)| f32::from(a.abs_diff(*b)).powi(2));
        let decibels = 10.0 * (255.0 * 255.0 * 3.0 * count / misses.sum::<f32>()).log10();
        assert!(decibels > 40.0, "{size:?}: {decibels}");
        let mean = [0, 1, 2].map(|k| (source.iter().map(|texel| f32::from(texel[k])).sum::<f32>() / count) as u8);
        assert_all_near(&texels(texture, texture.level_count() - 1), &mean);
    }
}

#[test]
fn the_colour_of_invisible_texels_shows_in_no_level() {
    let disc = |x: u32, y: u32| {
        if vec2(x as f32, y as f32).distance(vec2(20.0, 30.0)) < 14.0 { [0, 200, 0, 255] } else { [255, 0, 255, 0] }
    };
    for alpha in [AlphaMode::Blend, AlphaMode::Mask(0.5)] {
        let texture = &bake(square(png([64, 64], disc), colored(alpha))).textures[0];
        (0..7).for_each(|level| assert_all_near(&texels(texture, level), &[0, 200, 0]));
    }
}

#[test]
fn an_opaque_texel_passes_a_cutoff_of_one() {
    let texture =
        &bake(square(png([32, 32], |x, y| [8 * x as u8, 6 * y as u8, 40, 255]), colored(AlphaMode::Mask(1.0))))
            .textures[0];
    assert!((0..6).flat_map(|level| texels(texture, level)).all(|texel| texel[3] == 255));
}

#[test]
fn normals_are_averaged_as_directions() {
    // Straight up, and 74° towards +X: the mean direction is 37°, whose sine is 0.6.
    let ridges = png([8, 8], |x, _| if x & 1 == 0 { [128, 128, 255, 255] } else { [250, 128, 163, 255] });
    let texture = &bake(square(ridges, Material { normal_texture: FIRST, ..Material::default() })).textures[0];
    assert_eq!(texture.format, TextureFormat::Bc5);
    (1..4).for_each(|level| assert_all_near(&texels(texture, level), &[204, 128, 229]));
}

/// Alpha from 0 to 1 at a UV, as a bilinear sampler with repeat gives it.
fn sampler(texture: &Texture, level: usize) -> impl Fn(Vec2) -> f32 {
    let (texels, size) = (texels(texture, level), glam::UVec2::from(texture.size).as_ivec2() >> level as i32);
    move |uv| {
        let place = uv * size.as_vec2() - 0.5;
        let at = |x: i32, y: i32| {
            let at = (place.floor().as_ivec2() + glam::ivec2(x, y)).rem_euclid(size);
            f32::from(texels[(at.y * size.x + at.x) as usize][3]) / 255.0
        };
        let Vec2 { x, y } = place - place.floor();
        (at(0, 0) * (1.0 - x) + at(1, 0) * x) * (1.0 - y) + (at(0, 1) * (1.0 - x) + at(1, 1) * x) * y
    }
}

#[test]
fn every_level_of_twigs_and_of_a_fence_passes_the_alpha_test_as_often_as_the_largest() {
    let waves = shapes::waves(2, 0.4);
    let twigs =
        png([256, 256], |x, y| [9, 99, 9, 255 * u8::from(waves(Vec3::new(x as f32, y as f32, 0.0)).abs() < 0.08)]);
    let fence = png([256, 256], |x, y| [99, 99, 99, 255 * u8::from(x % 16 < 2 || y % 16 < 2)]);
    for (image, cutoff, factor) in [(&twigs, 0.5, 1.0), (&twigs, 0.1, 1.0), (&twigs, 0.4, 0.5), (&fence, 0.5, 1.0)] {
        let material = Material { base_color: Vec3::ONE.extend(factor), ..colored(AlphaMode::Mask(cutoff)) };
        let texture = &bake(square(image.clone(), material)).textures[0];
        let share = |level| {
            let (alpha, mut random) = (sampler(texture, level), Random(3));
            (0..40_000).filter(|_| factor * alpha(vec2(random.fraction(), random.fraction())) >= cutoff).count() as f32
        };
        for level in 1..7 {
            let ratio = share(level) / share(0);
            assert!((0.85..1.15).contains(&ratio), "cutoff {cutoff}, level {level}: {ratio}");
        }
        assert!(share(8) > 0.0, "the last level must not vanish");
    }
}

#[test]
fn a_crowd_of_cut_out_leaf_cards_keeps_the_area_that_passes_the_alpha_test() {
    let leaves: [fn(Vec2) -> bool; 3] = [
        |uv| ((uv - 0.5) * vec2(1.0, 1.6)).length() < 0.45,
        |uv| (uv.x - 0.5).abs() < 0.45 * uv.y && uv.y < 0.95,
        |uv| uv.distance(vec2(0.65, 0.35)) < 0.3,
    ];
    for (kind, leaf) in leaves.into_iter().enumerate() {
        let mut random = Random(5);
        let card = |_| {
            let (center, turn) = (random.in_cube(), Quat::from_scaled_axis(random.in_cube() * 3.0));
            shapes::sheet(1, 1, |uv| center + turn * ((uv - 0.5) * vec2(0.04, 0.06)).extend(0.0))
        };
        let image = png([64, 64], |x, y| [9, 99, 9, 255 * u8::from(leaf((vec2(x as f32, y as f32) + 0.5) / 64.0))]);
        let meshes = vec![shapes::join((0..6000).map(card), |_| 0)];
        let model = bake(ModelData { meshes, ..square(image, colored(AlphaMode::Mask(0.5))) });
        let alpha = sampler(&model.textures[0], 0);
        let mut covered = |mesh: &Triangles| {
            let samples = 60_000usize.div_ceil(mesh.triangles.len());
            let mut sum = 0.0;
            for triangle in &mesh.triangles {
                let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize]);
                let [p, q, r] = triangle.map(|vertex| mesh.attributes[vertex as usize].uvs[0]);
                let passes = |_: &_| alpha(p.lerp(q.lerp(r, random.fraction()), random.fraction().sqrt())) >= 0.5;
                sum += (b - a).cross(c - a).length() * (0..samples).filter(passes).count() as f64 / samples as f64;
            }
            sum
        };
        // The last few cards are large enough to hide each other, and what is hidden is not kept.
        let cuts = Vec::from_iter(cuts(&model).into_iter().filter(|cut| cut.mesh.triangles.len() > 32));
        let source = covered(&cuts[0].mesh);
        let ratios: Vec<_> = cuts.iter().map(|cut| (cut.mesh.triangles.len(), covered(&cut.mesh) / source)).collect();
        assert!(
            ratios.len() >= 5 && ratios.iter().all(|(_, ratio)| (0.85..1.15).contains(ratio)),
            "leaf {kind}: {ratios:?}"
        );
    }
}

#[test]
fn uvs_stay_within_a_quarter_of_a_texel_after_a_texture_transform() {
    for scale in [300.0, 1.0 / 65535.0] {
        let tiled = FIRST.map(|first| TextureRef { transform: Affine2::from_scale(Vec2::splat(scale)), ..first });
        let mut data =
            square(png([4, 2048], |_, _| [255; 4]), Material { emissive_texture: tiled, ..Material::default() });
        data.meshes[0].uvs[0].iter_mut().for_each(|uv| *uv = (*uv + 0.123_456) / scale);
        let leaves = bake(data).export(Detail::Error(0.0)).unwrap().mesh;
        for (position, vertex) in leaves.positions.iter().zip(&leaves.attributes) {
            assert!((vertex.uvs[0] * scale).abs_diff_eq(position.truncate().as_vec2() + 0.123_456, 0.25 / 2048.0));
        }
    }
}

#[test]
fn an_unusable_image_gives_a_placeholder_and_a_warning_with_the_cause() {
    let whole = png([32, 32], |x, y| [x as u8, y as u8, 0, 255]).encoded;
    let wide = png([Texture::MAX_SIDE + 1, 1], |_, _| [0; 4]).encoded;
    for (encoded, cause) in
        [(&[][..], "is missing"), (&whole[..60], "cannot be read"), (b"GIF89a", "is not PNG"), (&wide, "16385 × 1")]
    {
        let image = SourceImage { name: "bark.png".into(), encoded: encoded.to_vec() };
        let model = bake(square(image, Material { normal_texture: FIRST, ..colored(AlphaMode::Opaque) }));
        assert!(
            matches!(&model.warnings[..], [only] if only.contains("bark.png") && only.contains(cause)),
            "{:?}",
            model.warnings
        );
        assert_all_near(&texels(&model.textures[0], 0)[..8], &[255, 0, 255]);
        assert_all_near(&texels(&model.textures[1], 0), &[128, 128, 255]);
    }
}

#[test]
fn too_many_texels_are_refused_before_any_is_decoded() {
    // A TGA header and nothing more.
    let encoded = [&[0, 0, 2][..], &[0; 9], &[0, 64, 0, 64, 24, 0]].concat();
    let mut data = square(SourceImage { name: "vast.tga".into(), encoded }, Material::default());
    data.materials = (1..=17).map(|cutoff| colored(AlphaMode::Mask(cutoff as f32 / 20.0))).collect();
    let result = clastic_bake::bake(SourceModel::new(data).unwrap(), &Default::default(), &Default::default());
    assert_eq!(result, Err(clastic_bake::BakeError::Textures(17 << 28)));
}
