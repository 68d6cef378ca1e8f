//! Puts a skinned mesh in the pose that its joints have in the file.

use glam::{DAffine3, DMat4, DVec3, DVec4, Vec3, Vec4};
use rayon::prelude::*;

use super::accessor::Buffers;
use super::item;
use crate::SourceMesh;
use crate::error::{Result, ensure};

/// Four joints of a vertex, and their weights.
pub(super) type Influence = ([u16; 4], Vec4);

/// For each joint, the map from the mesh's space to the model's.
pub(super) struct Skin(Vec<DAffine3>);

impl Skin {
    /// `places` has each of the document's nodes in the model's space.
    pub fn read(buffers: &Buffers, index: usize, places: &[DAffine3]) -> Result<Self> {
        let skin = item(&buffers.document.skins, index, "skin")?;
        let inverse_binds = match skin.inverse_bind_matrices {
            Some(accessor) => {
                buffers.reserve_accessor(accessor, 16)?;
                buffers.read(accessor, |matrix| DAffine3::from_mat4(DMat4::from_cols_array(&matrix)))?
            }
            None => vec![DAffine3::IDENTITY; skin.joints.len()],
        };
        ensure!(inverse_binds.len() >= skin.joints.len(), "skin {index} has fewer matrices than joints");
        let joints = skin.joints.iter().zip(inverse_binds).map(|(&node, bind)| Ok(*item(places, node, "node")? * bind));
        joints.collect::<Result<_>>().map(Self)
    }

    /// A point near the posed mesh, for its positions to be relative to.
    pub fn origin(&self) -> DVec3 {
        self.0.first().map_or(DVec3::ZERO, |joint| joint.translation)
    }

    /// Moves the vertices from `first` on. Each of `sets` has a value for each; a vertex with no weight goes to `rest`.
    pub fn apply(&self, mesh: &mut SourceMesh, first: usize, sets: &[Vec<Influence>], rest: DAffine3) -> Result<()> {
        let weighted =
            |&(joints, weights): &Influence| joints.into_iter().zip(weights.to_array()).filter(|(_, w)| *w > 0.0);
        let exist = sets.iter().flatten().flat_map(weighted).all(|(joint, _)| usize::from(joint) < self.0.len());
        ensure!(exist, "a vertex follows a joint that its skin does not have");
        let blend = |vertex: usize| {
            let (mut sum, mut total) = (DMat4::ZERO, 0.0);
            for (joint, weight) in sets.iter().flat_map(|set| weighted(&set[vertex])) {
                sum += DMat4::from(self.0[usize::from(joint)]) * f64::from(weight);
                total += f64::from(weight);
            }
            if total > 0.0 { DAffine3::from_mat4(sum / total) } else { rest }
        };
        fn change<T: Send + Copy>(values: &mut [T], first: usize, new: impl Fn(usize, T) -> T + Sync) {
            let values = values.get_mut(first..).unwrap_or_default().par_iter_mut().with_min_len(1 << 12);
            values.enumerate().for_each(|(vertex, value)| *value = new(vertex, *value));
        }
        let origin = mesh.origin;
        change(&mut mesh.positions, first, |vertex, p| (blend(vertex).transform_point3(p.into()) - origin).as_vec3());
        change(&mut mesh.normals, first, |vertex, normal: Vec3| {
            (blend(vertex).matrix3.inverse().transpose() * normal.as_dvec3()).normalize_or_zero().as_vec3()
        });
        change(&mut mesh.tangents, first, |vertex, tangent: Vec4| {
            let (linear, tangent) = (blend(vertex).matrix3, tangent.as_dvec4());
            let direction = (linear * tangent.truncate()).normalize_or_zero();
            DVec4::from((direction, tangent.w * linear.determinant().signum())).as_vec4()
        });
        Ok(())
    }
}
