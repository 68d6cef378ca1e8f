//! Draco and meshopt geometry, and every kind of image.

use clastic_import::SourceImage;
use draco_core::{DataType, EncoderBuffer, EncoderOptions, GeometryAttributeType, Mesh, MeshEncoder, PointAttribute};
use glam::{Vec2, Vec3};
use image::ImageFormat;
use serde_json::{Value, json};

use crate::gltf::Builder;
use crate::*;

/// A bumpy grid of 4 × 4 unit squares.
fn grid() -> (Vec<[f32; 3]>, Vec<u32>) {
    let positions = (0..25).map(|i| [(i % 5) as f32, (i / 5) as f32, (i % 3) as f32]).collect();
    (positions, (0..20).filter(|i| i % 5 < 4).flat_map(|i| [i, i + 1, i + 6, i, i + 6, i + 5]).collect())
}

pub fn draco() -> Builder {
    let ((positions, indices), mut mesh) = (grid(), Mesh::new());
    let uvs: Vec<[u8; 2]> = positions.iter().map(|p| [p[0] as u8 * 51, p[1] as u8 * 51]).collect();
    for (kind, components, data_type, bytes) in [
        (GeometryAttributeType::Position, 3, DataType::Float32, bytemuck::cast_slice(&positions)),
        (GeometryAttributeType::TexCoord, 2, DataType::Uint8, uvs.as_flattened()),
    ] {
        let mut attribute = PointAttribute::new();
        attribute.init(kind, components, data_type, false, positions.len());
        attribute.buffer_mut().write(0, bytes);
        mesh.add_attribute(attribute);
    }
    mesh.set_num_faces(indices.len() / 3);
    mesh.set_faces_from_flat_indices(&indices);
    let (mut encoder, mut encoded, mut options) = (MeshEncoder::new(), EncoderBuffer::new(), EncoderOptions::new());
    options.set_attribute_int(0, "quantization_bits", 14);
    encoder.set_mesh(mesh);
    encoder.encode(&options, &mut encoded).unwrap();

    let mut file = Builder::new();
    let extension =
        json!({ "bufferView": file.view(encoded.data()), "attributes": { "POSITION": 0, "TEXCOORD_0": 1 } });
    let (position, uv) = (file.accessor(None, 5126, 25, "VEC3"), file.accessor(None, 5121, 25, "VEC2"));
    file.json["accessors"][uv]["normalized"] = true.into();
    *file.primitive() = json!({
        "attributes": { "POSITION": position, "TEXCOORD_0": uv },
        "indices": file.accessor(None, 5123, indices.len(), "SCALAR"),
        "extensions": { "KHR_draco_mesh_compression": extension },
    });
    file.json["extensionsRequired"] = json!(["KHR_draco_mesh_compression"]);
    file
}

#[test]
fn draco_gives_the_same_surface_with_its_attributes() {
    let mesh = &draco().import().unwrap().meshes[0];
    let [front, back] = areas(mesh);
    assert!(mesh.triangles.len() == 32 && (front - 16.0).abs() < 0.01 && back == 0.0);
    for (position, uv) in mesh.positions.iter().zip(&mesh.uvs[0]) {
        assert!((uv * 5.0).abs_diff_eq(position.truncate(), 1e-3), "{uv} at {position}");
    }
}

pub fn meshopt(name: &str) -> Builder {
    let ((positions, indices), mut file) = (grid(), Builder::new());
    let normals = meshopt::encode_filter_oct::<i8>(&[[0.6, 0.0, -0.8, 0.0]; 25], 8);
    let mut accessor = |encoded: Vec<u8>, (mode, filter), [stride, count, component_type]: [usize; 3], shape| {
        let mut packed = file.place(&encoded);
        (packed["mode"], packed["filter"]) = (Value::from(mode), Value::from(filter));
        (packed["byteStride"], packed["count"]) = (stride.into(), count.into());
        let view =
            json!({ "buffer": 1, "byteLength": stride * count, "byteStride": stride, "extensions": { name: packed } });
        let view = file.push("bufferViews", view);
        file.accessor(Some(view), component_type as u32, count, shape)
    };
    let position =
        accessor(meshopt::encode_vertex_buffer(&positions).unwrap(), ("ATTRIBUTES", "NONE"), [12, 25, 5126], "VEC3");
    let normal =
        accessor(meshopt::encode_vertex_buffer(&normals).unwrap(), ("ATTRIBUTES", "OCTAHEDRAL"), [4, 25, 5120], "VEC3");
    let corners =
        accessor(meshopt::encode_index_buffer(&indices, 25).unwrap(), ("TRIANGLES", "NONE"), [2, 96, 5123], "SCALAR");
    file.json["accessors"][normal]["normalized"] = true.into();
    *file.primitive() = json!({ "attributes": { "POSITION": position, "NORMAL": normal }, "indices": corners });
    file.json["extensionsRequired"] = json!([name]);
    file
}

#[test]
fn meshopt_gives_the_same_surface_under_either_name() {
    for name in ["EXT_meshopt_compression", "KHR_meshopt_compression"] {
        let mesh = &meshopt(name).import().unwrap().meshes[0];
        assert_eq!((bytemuck::cast_slice(&mesh.positions), areas(mesh)), (&grid().0[..], [16.0, 0.0]));
        assert!(
            mesh.normals.len() == 25 && mesh.normals.iter().all(|n| n.abs_diff_eq(Vec3::new(0.6, 0.0, -0.8), 0.02))
        );
        assert_eq!(mesh.uvs[0], Vec::<Vec2>::new());
        for (key, value, cause) in
            [("count", 1u64 << 40, "far more data"), ("byteStride", 7, "do not suit"), ("byteLength", 9, "damaged")]
        {
            let mut file = meshopt(name);
            file.json["bufferViews"][1]["extensions"][name][key] = value.into();
            assert_refused(file.import(), cause);
        }
    }
}

/// One UASTC block of a solid colour, which covers an image of 2 × 1.
fn ktx2(color: [u8; 4]) -> Vec<u8> {
    let header: [u32; 17] = [0, 1, 2, 1, 0, 0, 1, 1, 0, 104, 44, 0, 0, 0, 0, 0, 0];
    let level: [u64; 3] = [160, 16, 16];
    let descriptor: [u32; 14] =
        [44, 0, 40 << 16 | 2, 2 << 16 | 1 << 8 | 166, 0x303, 16, 0, 3 << 24 | 127 << 16, 0, 0, !0, 0, 0, 0];
    let block = 0x17 | u128::from(u32::from_le_bytes(color)) << 5;
    let parts: [&[u8]; 5] = [
        b"\xabKTX 20\xbb\r\n\x1a\n",
        bytemuck::bytes_of(&header),
        bytemuck::bytes_of(&level),
        bytemuck::bytes_of(&descriptor),
        &block.to_le_bytes(),
    ];
    parts.concat()
}

const ORANGE: [u8; 4] = [250, 120, 10, 255];

pub fn images() -> Vec<SourceImage> {
    let formats = [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP, ImageFormat::Bmp, ImageFormat::Tga];
    let files = formats
        .map(|format| (format!("a.{}", format.extensions_str()[0].to_uppercase()), picture(format, &[ORANGE; 2])));
    files
        .into_iter()
        .chain([("a.ktx2".into(), ktx2(ORANGE))])
        .map(|(name, encoded)| SourceImage { name, encoded })
        .collect()
}

#[test]
fn every_kind_of_image_decodes_to_its_colour() {
    for image in images() {
        let decoded = image.decode().unwrap();
        assert_eq!((image.size().unwrap(), decoded.len()), ([2, 1], 8), "{}", image.name);
        assert!(decoded.iter().zip(ORANGE.repeat(2)).all(|(a, b)| a.abs_diff(b) <= 3), "{}: {decoded:?}", image.name);
    }
}
