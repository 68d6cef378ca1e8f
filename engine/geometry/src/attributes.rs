//! Vertex attributes and their integer forms.

use clastic_layout::*;
use glam::{IVec2, Vec2, Vec3, Vec3Swizzles, Vec4, ivec2};

use crate::Planes;

/// Everything about a vertex but its position.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Attributes {
    /// Need not have unit length.
    pub normal: Vec3,
    /// Both UV sets.
    pub uvs: [Vec2; 2],
    /// sRGB with linear alpha, from 0 to 1.
    pub color: Vec4,
    /// `w` is −1 where UVs are mirrored, and 1 elsewhere.
    pub tangent: Vec4,
}

/// How a mesh turns attributes into integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantizer {
    /// The attributes that are kept.
    pub planes: Planes,
    /// Octahedral coordinates run from minus this to plus this.
    pub normal_scale: f32,
    /// The spacing of UVs: a power of two.
    pub uv_step: f32,
}

impl Quantizer {
    /// Every quantised value is smaller than this in magnitude.
    pub const LIMIT: i32 = 1 << 24;

    /// The octahedral form of a direction of any length.
    #[inline]
    pub fn quantize_direction(&self, direction: Vec3) -> IVec2 {
        round(fold(direction) * self.normal_scale)
    }

    /// The unit vector that [`Self::quantize_direction`] stands for.
    #[inline]
    pub fn restore_direction(&self, value: IVec2) -> Vec3 {
        unfold(value.as_vec2() / self.normal_scale)
    }

    /// The octahedral form of a tangent, with its handedness in the lowest bit of `y`.
    #[inline]
    pub fn quantize_tangent(&self, tangent: Vec4) -> IVec2 {
        let folded = self.quantize_direction(tangent.truncate());
        ivec2(folded.x, folded.y * 2 + i32::from(tangent.w < 0.0))
    }

    /// The inverse of [`Self::quantize_tangent`].
    #[inline]
    pub fn restore_tangent(&self, IVec2 { x, y }: IVec2) -> Vec4 {
        self.restore_direction(ivec2(x, y >> 1)).extend(if y & 1 == 0 { 1.0 } else { -1.0 })
    }

    /// The integer form by plane, zero for planes that are not kept.
    #[inline]
    pub fn quantize(&self, vertex: &Attributes) -> [IVec2; PLANE_COUNT as usize] {
        let mut values = [IVec2::ZERO; PLANE_COUNT as usize];
        for plane in self.planes.iter() {
            values[plane] = match plane as u32 {
                PLANE_NORMAL => self.quantize_direction(vertex.normal),
                PLANE_UV0 => round(vertex.uvs[0] / self.uv_step),
                PLANE_UV1 => round(vertex.uvs[1] / self.uv_step),
                PLANE_RED_GREEN => round(Vec2::new(vertex.color.x, vertex.color.y).saturate() * 255.0),
                PLANE_BLUE_ALPHA => round(Vec2::new(vertex.color.z, vertex.color.w).saturate() * 255.0),
                _ => self.quantize_tangent(vertex.tangent),
            };
        }
        values
    }

    /// The inverse of [`Self::quantize`]. A mesh without colours is white.
    #[inline]
    pub fn restore(&self, values: &[IVec2; PLANE_COUNT as usize]) -> Attributes {
        let value = |plane: u32| values[plane as usize];
        let mut vertex = Attributes {
            normal: self.restore_direction(value(PLANE_NORMAL)),
            uvs: [PLANE_UV0, PLANE_UV1].map(|plane| value(plane).as_vec2() * self.uv_step),
            color: Vec4::ONE,
            tangent: Vec4::ZERO,
        };
        if self.planes.has(PLANE_RED_GREEN) {
            vertex.color = Vec4::from((value(PLANE_RED_GREEN).as_vec2(), value(PLANE_BLUE_ALPHA).as_vec2())) / 255.0;
        }
        if self.planes.has(PLANE_TANGENT) {
            vertex.tangent = self.restore_tangent(value(PLANE_TANGENT));
        }
        vertex
    }
}

/// `f32::round` is a library call on baseline x86-64; this is not.
#[inline]
fn round(value: Vec2) -> IVec2 {
    let limit = Vec2::splat((Quantizer::LIMIT - 1) as f32);
    (value + Vec2::splat(0.5).copysign(value)).clamp(-limit, limit).as_ivec2()
}

/// The octahedral map (Cigolle et al., "A survey of efficient representations for independent unit vectors").
#[inline]
fn fold(direction: Vec3) -> Vec2 {
    let flat = direction.xy() / direction.abs().element_sum().max(f32::MIN_POSITIVE);
    if direction.z < 0.0 { (1.0 - Vec2::new(flat.y, flat.x).abs()).copysign(flat) } else { flat }
}

#[inline]
fn unfold(flat: Vec2) -> Vec3 {
    let z = 1.0 - flat.abs().element_sum();
    (flat - Vec2::splat((-z).max(0.0)).copysign(flat)).extend(z).normalize()
}
