//! Materials as glTF's JSON.

use std::collections::BTreeSet;

use clastic::geometry::{AlphaMode, Material, TextureRef};
use clastic::glam::Affine2;
use serde_json::{Value, json};

/// The lists that materials refer to. An image has the index of the model's texture.
#[derive(Default)]
pub struct Tables {
    pub textures: Vec<Value>,
    pub samplers: Vec<Value>,
    pub extensions: BTreeSet<&'static str>,
}

/// The place of `item` in `list`, to which it is added if it is new.
fn intern(list: &mut Vec<Value>, item: Value) -> usize {
    list.iter().position(|other| *other == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

impl Tables {
    fn extend(&mut self, owner: &mut Value, name: &'static str, extension: Value) {
        self.extensions.insert(name);
        owner["extensions"][name] = extension;
    }

    fn texture(&mut self, texture: TextureRef) -> Value {
        let [s, t] = texture.wrap.map(|wrap| [10497, 33648, 33071][wrap as usize]);
        let sampler = json!({ "wrapS": s, "wrapT": t, "magFilter": if texture.nearest { 9728 } else { 9729 } });
        let entry = json!({ "source": texture.texture, "sampler": intern(&mut self.samplers, sampler) });
        let mut info = json!({ "index": intern(&mut self.textures, entry), "texCoord": texture.uv_set });
        if texture.transform != Affine2::IDENTITY {
            let (scale, angle, offset) = texture.transform.to_scale_angle_translation();
            let transform = json!({ "offset": offset.to_array(), "rotation": -angle, "scale": scale.to_array() });
            self.extend(&mut info, "KHR_texture_transform", transform);
        }
        info
    }

    pub fn material(&mut self, material: &Material) -> Value {
        let strength = material.emissive.max_element().max(1.0);
        let mut value = json!({
            "pbrMetallicRoughness": {
                "baseColorFactor": material.base_color.to_array(),
                "metallicFactor": material.metallic,
                "roughnessFactor": material.roughness,
            },
            "emissiveFactor": (material.emissive / strength).to_array(),
            "doubleSided": material.double_sided,
        });
        match material.alpha {
            AlphaMode::Opaque => {}
            AlphaMode::Mask(cutoff) => (value["alphaMode"], value["alphaCutoff"]) = ("MASK".into(), cutoff.into()),
            AlphaMode::Blend => value["alphaMode"] = "BLEND".into(),
        }

        let [color, surface, normal, occlusion, emissive] = material.textures().map(|t| t.map(|t| self.texture(t)));
        for (key, info) in [("baseColorTexture", color), ("metallicRoughnessTexture", surface)] {
            info.into_iter().for_each(|info| value["pbrMetallicRoughness"][key] = info);
        }
        for (key, info, factor) in [
            ("normalTexture", normal, Some(("scale", material.normal_scale))),
            ("occlusionTexture", occlusion, Some(("strength", material.occlusion_strength))),
            ("emissiveTexture", emissive, None),
        ] {
            let Some(info) = info else { continue };
            value[key] = info;
            factor.into_iter().for_each(|(name, factor)| value[key][name] = factor.into());
        }

        let coat =
            json!({ "clearcoatFactor": material.clearcoat, "clearcoatRoughnessFactor": material.clearcoat_roughness });
        let extensions = [
            ("KHR_materials_unlit", material.unlit, json!({})),
            ("KHR_materials_emissive_strength", strength > 1.0, json!({ "emissiveStrength": strength })),
            ("KHR_materials_clearcoat", material.clearcoat > 0.0, coat),
            (
                "KHR_materials_transmission",
                material.transmission > 0.0,
                json!({ "transmissionFactor": material.transmission }),
            ),
        ];
        for (name, _, extension) in extensions.into_iter().filter(|&(_, used, _)| used) {
            self.extend(&mut value, name, extension);
        }
        value
    }
}
