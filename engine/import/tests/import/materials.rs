//! glTF's materials.

use clastic_geometry::{AlphaMode, Material, TextureRef, Wrap};
use glam::{Vec2, Vec3, Vec4, vec2};
use serde_json::{Value, json};

use crate::gltf::Builder;
use crate::*;

/// A triangle with `material`, and a texture for each of `images`.
fn with_material(material: Value, images: &[&[[u8; 4]]]) -> Builder {
    let mut file = Builder::new();
    file.json["images"] = images.iter().map(|texels| json!({ "bufferView": file.view(&png(texels)) })).collect();
    file.json["textures"] = (0..images.len()).map(|image| json!({ "source": image })).collect();
    (file.json["materials"], file.primitive()["material"]) = (json!([material]), 0.into());
    file
}

pub fn everything() -> Builder {
    let transform =
        json!({ "offset": [0.5, 0.25], "rotation": std::f32::consts::FRAC_PI_2, "scale": [2, 3], "texCoord": 1 });
    let material = json!({
        "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 }, "metallicRoughnessTexture": { "index": 1 }, "metallicFactor": 0.5 },
        "normalTexture": { "index": 2, "scale": 2 },
        "occlusionTexture": { "index": 1, "strength": 0.75, "texCoord": 1 },
        "emissiveTexture": { "index": 0, "extensions": { "KHR_texture_transform": transform } },
        "emissiveFactor": [1, 0.5, 0],
        "alphaMode": "BLEND",
        "extensions": {
            "KHR_materials_emissive_strength": { "emissiveStrength": 8 },
            "KHR_materials_unlit": {},
            "KHR_materials_clearcoat": { "clearcoatFactor": 0.25, "clearcoatRoughnessFactor": 0.125 },
            "KHR_materials_transmission": { "transmissionFactor": 1 },
            "KHR_materials_pbrSpecularGlossiness": { "diffuseFactor": [0, 0, 0, 0] },
        },
    });
    let mut file = with_material(material, &[&[[1; 4]], &[[2; 4]], &[[3; 4]]]);
    file.json["textures"][1] = json!({ "sampler": 0, "extensions": { "EXT_texture_webp": { "source": 1 } } });
    file.json["textures"][2] = json!({ "extensions": { "KHR_texture_basisu": { "source": 2 } } });
    file.json["samplers"] = json!([{ "magFilter": 9728, "wrapS": 33071, "wrapT": 33648 }]);
    file
}

#[test]
fn every_part_of_a_material_is_read() {
    let model = everything().import().unwrap();
    let transform = model.materials[0].emissive_texture.unwrap().transform;
    // U turns towards −V, which is up the image.
    assert!(transform.transform_point2(vec2(1.0, 0.0)).abs_diff_eq(vec2(0.5, -1.75), 1e-6));
    assert!(transform.transform_point2(vec2(0.0, 1.0)).abs_diff_eq(vec2(3.5, 0.25), 1e-6));
    let blocky = TextureRef { texture: 1, wrap: [Wrap::Clamp, Wrap::Mirror], nearest: true, ..TextureRef::default() };
    let expected = Material {
        base_color: Vec4::ONE,
        base_color_texture: Some(TextureRef::default()),
        metallic: 0.5,
        roughness: 1.0,
        emissive: Vec3::new(8.0, 4.0, 0.0),
        alpha: AlphaMode::Blend,
        double_sided: false,
        metallic_roughness_texture: Some(blocky),
        normal_texture: Some(TextureRef { texture: 2, ..TextureRef::default() }),
        occlusion_texture: Some(TextureRef { uv_set: 1, ..blocky }),
        emissive_texture: Some(TextureRef { uv_set: 1, transform, ..TextureRef::default() }),
        normal_scale: 2.0,
        occlusion_strength: 0.75,
        unlit: true,
        clearcoat: 0.25,
        clearcoat_roughness: 0.125,
        transmission: 1.0,
    };
    assert_eq!(model.materials[0], expected);
    assert_eq!(expected.textures().map(|texture| texels(&model, texture)[0][0]), [1, 2, 3, 2, 1]);
    assert_warns(&model, &[]);
}

#[test]
fn a_material_may_use_any_two_uv_sets() {
    let info = |set: u32| json!({ "index": 0, "texCoord": set });
    let material = json!({ "normalTexture": info(3), "occlusionTexture": info(0), "emissiveTexture": info(1) });
    let mut file = with_material(material, &[&[[0; 4]]]);
    (0..4).for_each(|set| file.attribute(&format!("TEXCOORD_{set}"), &[[set as f32; 2]; 3]));
    let model = file.import().unwrap();
    let seen = model.materials[0].textures().map(|texture| texture.map(|t| model.meshes[0].uvs[t.uv_set as usize][0]));
    assert_eq!(seen[2..], [Some(Vec2::splat(3.0)), Some(Vec2::ZERO), None]);
    assert_warns(&model, &["third UV set"]);
}

/// Black with a gold reflection beside red with a dielectric's.
pub fn specular_glossiness() -> Builder {
    let old = json!({ "diffuseTexture": { "index": 0 }, "specularGlossinessTexture": { "index": 1 } });
    let images: [&[_]; 2] = [&[[0, 0, 0, 255], [200, 0, 0, 100]], &[[255, 200, 100, 255], [56, 56, 56, 55]]];
    with_material(json!({ "extensions": { "KHR_materials_pbrSpecularGlossiness": old } }), &images)
}

#[test]
fn specular_glossiness_becomes_metal_where_it_reflects_as_metal() {
    let model = specular_glossiness().import().unwrap();
    assert_eq!(texels(&model, model.materials[0].base_color_texture), [[255, 200, 100, 255], [200, 0, 0, 100]]);
    assert_eq!(texels(&model, model.materials[0].metallic_roughness_texture), [[255, 0, 255, 255], [255, 200, 0, 255]]);

    let old = json!({ "diffuseFactor": [0, 0, 0, 1], "specularFactor": [1, 0.5, 0.25], "glossinessFactor": 0.75 });
    let model =
        with_material(json!({ "extensions": { "KHR_materials_pbrSpecularGlossiness": old } }), &[]).import().unwrap();
    let Material { base_color, metallic, roughness, .. } = model.materials[0];
    assert!(base_color.abs_diff_eq(Vec4::new(1.0, 0.5, 0.25, 1.0), 1e-3) && metallic > 0.999 && roughness == 0.25);
}
