//! Writes a cut as GLB, with a primitive for each material.

use std::collections::BTreeMap;
use std::io::{self, Write};

use clastic::geometry::*;
use clastic::glam::{Vec3, Vec4};
use serde_json::{Value, json};

use super::material::Tables;
use crate::output;

/// The binary chunk, and the JSON that describes it.
#[derive(Default)]
struct Binary {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
}

impl Binary {
    fn view(&mut self, bytes: &[u8]) -> usize {
        self.views.push(json!({ "buffer": 0, "byteOffset": self.bytes.len(), "byteLength": bytes.len() }));
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.views.len() - 1
    }

    /// A value of one word is an index; wider ones are vectors of floats.
    fn accessor<T: bytemuck::Pod>(&mut self, values: impl Iterator<Item = T>) -> usize {
        let values: Vec<T> = values.collect();
        let (kind, component) = match size_of::<T>() / 4 {
            1 => ("SCALAR".to_owned(), 5125),
            words => (format!("VEC{words}"), 5126),
        };
        let view = self.view(bytemuck::cast_slice(&values));
        self.accessors
            .push(json!({ "bufferView": view, "count": values.len(), "type": kind, "componentType": component }));
        self.accessors.len() - 1
    }
}

pub fn write(out: &mut dyn Write, mesh: &Triangles, model: &Model) -> io::Result<()> {
    let mut binary = Binary::default();
    // Far from the origin, the node carries the offset, which floats could not.
    let [low, high] = model.bounds();
    let origin = if low.length() > 16.0 * low.distance(high) { low } else { Default::default() };
    let positions = || mesh.positions.iter().map(|position| (position - origin).as_vec3());
    let bounds = Aabb::around(positions());
    let mut attributes = json!({ "POSITION": binary.accessor(positions()) });
    binary.accessors[0]["min"] = json!(bounds.low.to_array());
    binary.accessors[0]["max"] = json!(bounds.high.to_array());
    attributes["NORMAL"] = binary.accessor(mesh.attributes.iter().map(|vertex| vertex.normal)).into();
    if mesh.planes.has(PLANE_TANGENT) {
        // glTF wants a unit tangent at every vertex, even of the parts that have none.
        let tangent = |&Attributes { normal, tangent, .. }| {
            let direction =
                tangent.truncate().reject_from_normalized(normal).normalize_or(normal.any_orthonormal_vector());
            direction.extend(if tangent.w < 0.0 { -1.0 } else { 1.0 })
        };
        attributes["TANGENT"] = binary.accessor(mesh.attributes.iter().map(tangent)).into();
    }
    for set in (0..2).filter(|&set| mesh.planes.has(PLANE_UV0 + set) || mesh.planes.has(PLANE_UV1)) {
        attributes[format!("TEXCOORD_{set}")] =
            binary.accessor(mesh.attributes.iter().map(|vertex| vertex.uvs[set as usize])).into();
    }
    if mesh.planes.has(PLANE_RED_GREEN) {
        let linear = |color: Vec4| Vec3::from(color.truncate().to_array().map(linear_from_srgb)).extend(color.w);
        attributes["COLOR_0"] = binary.accessor(mesh.attributes.iter().map(|vertex| linear(vertex.color))).into();
    }

    let mut by_material: BTreeMap<u16, Vec<u32>> = BTreeMap::new();
    for (triangle, &material) in mesh.triangles.iter().zip(&mesh.materials) {
        by_material.entry(material).or_default().extend(triangle);
    }
    let primitive = |(material, indices): (u16, Vec<u32>)| json!({ "attributes": attributes, "indices": binary.accessor(indices.into_iter()), "material": material });
    let primitives: Vec<Value> = by_material.into_iter().map(primitive).collect();

    let mut images = Vec::new();
    for texture in &model.textures {
        let (mut png, texels) = (Vec::new(), texture.rgba(0).map_err(io::Error::other)?);
        output::write_png(&mut png, texture.size.into(), &texels)?;
        images.push(json!({ "bufferView": binary.view(&png), "mimeType": "image/png" }));
    }
    let mut tables = Tables::default();
    let materials: Vec<Value> = model.materials.iter().map(|material| tables.material(material)).collect();

    let mut document = json!({
        "asset": { "version": "2.0", "generator": "Clastic" },
        "scene": 0,
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0, "translation": origin.to_array() }],
        "meshes": [{ "primitives": primitives }],
        "materials": materials,
        "accessors": binary.accessors,
        "bufferViews": binary.views,
        "buffers": [{ "byteLength": binary.bytes.len() }],
    });
    // glTF forbids empty arrays.
    let extensions = tables.extensions.into_iter().map(Value::from).collect();
    let lists = [
        ("images", images),
        ("textures", tables.textures),
        ("samplers", tables.samplers),
        ("extensionsUsed", extensions),
    ];
    for (key, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
        document[key] = items.into();
    }
    let mut text = document.to_string().into_bytes();
    text.resize(text.len().next_multiple_of(4), b' ');

    let length = u32::try_from(28 + text.len() + binary.bytes.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
    let words = |words: [u32; 2]| words.map(u32::to_le_bytes).concat();
    let parts: [&[u8]; 8] = [
        b"glTF",
        &words([2, length]),
        &(text.len() as u32).to_le_bytes(),
        b"JSON",
        &text,
        &(binary.bytes.len() as u32).to_le_bytes(),
        b"BIN\0",
        &binary.bytes,
    ];
    parts.iter().try_for_each(|part| out.write_all(part))
}

#[cfg(test)]
mod tests {
    use clastic::glam::{Affine2, vec2};
    use clastic::import::{ModelData, SourceFiles, SourceImage, SourceModel};

    use super::*;

    #[test]
    fn a_full_material_and_its_tangents_survive_export_and_import() {
        let mut png = Vec::new();
        output::write_png(&mut png, [1, 1].into(), &[90, 128, 240, 255]).unwrap();
        let plain = Some(TextureRef::default());
        let transform = Affine2::from_scale_angle_translation(vec2(2.0, -3.0), 0.5, vec2(0.25, 0.5));
        let material = Material {
            base_color_texture: Some(TextureRef {
                wrap: [Wrap::Clamp, Wrap::Mirror],
                nearest: true,
                ..TextureRef::default()
            }),
            metallic_roughness_texture: plain,
            normal_texture: plain,
            occlusion_texture: Some(TextureRef { uv_set: 1, ..TextureRef::default() }),
            emissive_texture: Some(TextureRef { transform, ..TextureRef::default() }),
            emissive: Vec3::new(8.0, 2.0, 0.0),
            alpha: AlphaMode::Mask(0.25),
            normal_scale: 2.0,
            occlusion_strength: 0.5,
            clearcoat: 0.75,
            clearcoat_roughness: 0.125,
            transmission: 0.5,
            ..Material::default()
        };
        let source = ModelData {
            materials: vec![material, Material { unlit: true, ..Material::default() }],
            images: vec![SourceImage { name: "a.png".into(), encoded: png }],
            ..clastic_testkit::shapes::sheet(1, 1, |uv| uv.extend(0.0)).into()
        };
        let model =
            clastic::bake::bake(SourceModel::new(source).unwrap(), &Default::default(), &Default::default()).unwrap();
        let file = tempfile::Builder::new().suffix(".glb").tempfile().unwrap();
        write(&mut file.as_file(), &model.export(Detail::Error(0.0)).unwrap().mesh, &model).unwrap();

        let mut back = SourceFiles::read(file.path()).unwrap().import().unwrap().into_data();
        assert_eq!((&back.meshes[0].tangents[..], back.warnings.len()), (&[Vec4::new(1.0, 0.0, 0.0, -1.0); 4][..], 0));
        for (found, expected) in back.materials[0].textures_mut().into_iter().zip(model.materials[0].textures()) {
            let (found, expected) = (found.as_mut().unwrap(), expected.unwrap());
            let texels = back.images[found.texture as usize].decode().unwrap().into_raw();
            assert_eq!(texels, model.textures[expected.texture as usize].rgba(0).unwrap());
            assert!(found.transform.abs_diff_eq(expected.transform, 1e-5));
            (found.texture, found.transform) = (expected.texture, expected.transform);
        }
        assert_eq!(back.materials[..2], model.materials);
    }
}
