//! Primitives compressed with `KHR_draco_mesh_compression`.

use draco_core::{DataType, DecodeLimits, DecoderBuffer, Mesh, MeshDecoder, PointIndex};

use super::accessor::Elements;
use crate::error::{Result, contain, ensure, invalid};

/// Position, normal, tangent, colour, skin and eight UV sets, as floats.
const MAX_POINT_BYTES: u64 = 160;

/// A decoded primitive.
pub(super) struct Draco(Mesh);

impl Draco {
    /// Refuses a stream that is far larger than the `corners` and `points` that the JSON states.
    pub fn decode(encoded: &[u8], corners: usize, points: usize) -> Result<Self> {
        puffin::profile_function!();
        // Encoders split and merge points after the JSON is written, so the stated number is only a guide.
        let bytes = MAX_POINT_BYTES * (2 * points as u64 + 1024);
        let limits = DecodeLimits::default().with_max_faces(corners as u64).with_max_decoded_bytes(bytes);
        contain(|| {
            let mut mesh = Mesh::new();
            let status = MeshDecoder::new().decode(&mut DecoderBuffer::new(encoded).with_limits(limits), &mut mesh);
            status.map_err(|error| invalid!("its Draco data is damaged ({error})"))?;
            ensure!(mesh.num_points() <= 3 * corners.max(points), "its Draco data has more points than it states");
            Ok(Self(mesh))
        })
    }

    pub fn indices(&self) -> Vec<u32> {
        self.0.faces().iter().flatten().map(|point| point.0).collect()
    }

    /// The attribute with this id, with a value for each point.
    pub fn attribute(&self, id: u32, normalized: bool) -> Result<Elements<'static>> {
        let attribute = self.0.attribute_by_unique_id(id).ok_or_else(|| invalid!("Draco attribute {id} is missing"))?;
        let (component_type, size) = match attribute.data_type() {
            DataType::Int8 => (5120, 1),
            DataType::Uint8 => (5121, 1),
            DataType::Int16 => (5122, 2),
            DataType::Uint16 => (5123, 2),
            DataType::Uint32 => (5125, 4),
            DataType::Float32 => (5126, 4),
            other => return Err(invalid!("Draco attribute {id} is of type {other:?}, which glTF does not have")),
        };
        let (count, components) = (self.0.num_points(), usize::from(attribute.num_components()));
        ensure!((1..=4).contains(&components), "Draco attribute {id} has {components} components");
        let (stride, values) = (size * components, attribute.buffer().data());
        let mut bytes = Vec::with_capacity(count * stride);
        for point in 0..count as u32 {
            let start =
                (attribute.mapped_index(PointIndex(point)).0 as usize).saturating_mul(attribute.byte_stride() as usize);
            let value = values.get(start..).and_then(|rest| rest.get(..stride));
            bytes.extend_from_slice(value.ok_or_else(|| invalid!("Draco attribute {id} lacks a value"))?);
        }
        Ok(Elements { bytes: bytes.into(), count, stride, component_type, components, normalized })
    }
}
