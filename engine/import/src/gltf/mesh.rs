//! Joins a glTF mesh's primitives into one source mesh, so that it gets one hierarchy across its materials.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use glam::{DVec2, DVec3, DVec4};
use rayon::prelude::*;

use super::accessor::Buffers;
use super::draco::Draco;
use super::item;
use super::material::Materials;
use super::scene::Pose;
use super::schema::Primitive;
use super::skin::Influence;
use crate::error::{Result, ensure, invalid};
use crate::{MaterialRun, SourceMesh, limits};

pub(super) const TRIANGLES: u32 = 4;
const TRIANGLE_STRIP: u32 = 5;
const TRIANGLE_FAN: u32 = 6;

type Accessors = BTreeMap<String, usize>;

impl Primitive {
    fn has_triangles(&self) -> bool {
        self.mode.unwrap_or(TRIANGLES) >= TRIANGLES && self.attributes.contains_key("POSITION")
    }

    /// Equal for primitives with the same vertices. Exporters often give all the same accessors and their own indices.
    fn vertex_key(&self, uv_sets: [u32; 2]) -> (&Accessors, &[Accessors], Option<usize>, [u32; 2]) {
        (&self.attributes, &self.targets, self.extensions.draco.as_ref().map(|draco| draco.buffer_view), uv_sets)
    }

    /// The morph targets that count in `pose`, with their weights.
    fn morphs<'a>(&'a self, pose: &'a Pose) -> impl Iterator<Item = (&'a Accessors, f64)> {
        self.targets.iter().zip(pose.weights.iter().copied()).filter(|&(_, weight)| weight != 0.0)
    }

    /// The accessor that has an element for each corner.
    fn corners(&self) -> usize {
        self.indices.unwrap_or(self.attributes["POSITION"])
    }
}

fn name(buffers: &Buffers, pose: &Pose) -> String {
    let name = buffers.document.meshes[pose.mesh].name.as_ref();
    name.map_or_else(|| pose.mesh.to_string(), |name| format!("{name:.200}"))
}

/// Counts what [`read`] will unpack against the file's allowance, from the JSON alone.
pub(super) fn reserve(buffers: &Buffers, pose: &Pose, materials: &Materials) -> Result<()> {
    // Even an empty accessor takes as long as this many values do.
    const OVERHEAD: usize = 64;
    let mut seen = BTreeSet::new();
    let reserve = |primitive| {
        let accessors = || Primitive::morphs(primitive, pose).map(|(target, _)| target).chain([&primitive.attributes]);
        buffers.reserve(OVERHEAD * (1 + primitive.targets.len() + accessors().map(Accessors::len).sum::<usize>()))?;
        if !primitive.has_triangles() {
            return Ok(());
        }
        buffers.reserve_accessor(primitive.corners(), if primitive.mode > Some(TRIANGLES) { 3 } else { 1 })?;
        if seen.insert(primitive.vertex_key(materials.of(primitive)?.1)) {
            accessors().flat_map(Accessors::values).try_for_each(|&accessor| buffers.reserve_accessor(accessor, 1))?;
        }
        Ok(())
    };
    let reserved: Result<()> = buffers.document.meshes[pose.mesh].primitives.iter().try_for_each(reserve);
    reserved.map_err(|error| error.within(format_args!("mesh \"{}\"", name(buffers, pose))))
}

pub(super) fn read(buffers: &Buffers, pose: &Pose, materials: &Materials) -> Result<SourceMesh> {
    let origin = pose.skin.as_ref().map_or(DVec3::ZERO, |(skin, _)| skin.origin());
    // glTF asks for flat shading where there are no normals, which is the default crease angle.
    let mut mesh = SourceMesh { name: name(buffers, pose), origin, ..SourceMesh::default() };
    let read = read_primitives(buffers, pose, materials, &mut mesh);
    read.map_err(|error| error.within(format_args!("mesh \"{}\"", mesh.name)))?;
    // A skinned mesh leaves its node, so it takes over the node's say in which side is the front.
    if pose.skin.as_ref().is_some_and(|(_, place)| place.matrix3.determinant() < 0.0) {
        mesh.triangles.iter_mut().for_each(|triangle| triangle.swap(1, 2));
    }
    Ok(mesh)
}

fn read_primitives(buffers: &Buffers, pose: &Pose, materials: &Materials, mesh: &mut SourceMesh) -> Result<()> {
    let primitives = buffers.document.meshes[pose.mesh].primitives.par_iter().filter(|p| p.has_triangles());
    let readers: Vec<_> = primitives.map(|primitive| Reader::new(buffers, primitive, pose)).collect();
    let mut vertex_ranges = BTreeMap::new();
    for reader in readers {
        let reader = reader?;
        let (material, uv_sets) = materials.of(reader.primitive)?;
        let (first, count) = match vertex_ranges.entry(reader.primitive.vertex_key(uv_sets)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(reader.append_vertices(uv_sets, mesh)?),
        };
        let mut triangles = reader.triangles(count)?;
        let largest = triangles.par_iter_mut().with_min_len(1 << 14).map(|triangle| {
            let largest = triangle[0].max(triangle[1]).max(triangle[2]);
            *triangle = triangle.map(|index| first.wrapping_add(index));
            largest
        });
        if let Some(index) = largest.max() {
            ensure!(index < count, "a triangle uses vertex {index}, but there are only {count}");
        }
        append(&mut mesh.triangles, triangles);
        ensure!(mesh.triangles.len() <= limits::TRIANGLES, "too many triangles; split the mesh");
        mesh.materials.push(MaterialRun { end: mesh.triangles.len() as u32, material });
    }
    Ok(())
}

/// Spares the copy for a mesh's first primitive.
fn append<T>(all: &mut Vec<T>, mut more: Vec<T>) {
    if all.is_empty() { *all = more } else { all.append(&mut more) }
}

/// One primitive's data, compressed or not.
struct Reader<'a> {
    buffers: &'a Buffers<'a>,
    primitive: &'a Primitive,
    pose: &'a Pose<'a>,
    draco: Option<Draco>,
}

impl<'a> Reader<'a> {
    fn new(buffers: &'a Buffers<'a>, primitive: &'a Primitive, pose: &'a Pose<'a>) -> Result<Self> {
        let count = |accessor| item(&buffers.document.accessors, accessor, "accessor").map(|accessor| accessor.count);
        let draco = primitive.extensions.draco.as_ref().map(|draco| {
            let (corners, points) = (count(primitive.corners())?, count(primitive.attributes["POSITION"])?);
            Draco::decode(buffers.view(draco.buffer_view)?, corners, points)
        });
        Ok(Self { buffers, primitive, pose, draco: draco.transpose()? })
    }

    fn triangles(&self, vertices: u32) -> Result<Vec<[u32; 3]>> {
        let (mut indices, mode) = match (&self.draco, self.primitive.indices) {
            (Some(draco), _) => (draco.indices(), None),
            (_, Some(accessor)) => (self.buffers.read(accessor, |[index]| index as u32)?, self.primitive.mode),
            _ => ((0..vertices).collect(), self.primitive.mode),
        };
        let windows = indices.windows(3);
        Ok(match mode.unwrap_or(TRIANGLES) {
            TRIANGLES => {
                indices.truncate(indices.len() / 3 * 3);
                bytemuck::cast_slice_box(indices.into_boxed_slice()).into_vec()
            }
            TRIANGLE_STRIP => windows.enumerate().map(|(i, w)| [w[0], w[1 + i % 2], w[2 - i % 2]]).collect(),
            TRIANGLE_FAN => windows.map(|w| [w[1], w[2], indices[0]]).collect(),
            other => return Err(invalid!("{other} is not a primitive mode")),
        })
    }

    /// An attribute as it is stored.
    fn stored<const N: usize, T: Send>(&self, name: &str, convert: impl Fn([f64; N]) -> T + Sync) -> Result<Vec<T>> {
        let index = self.primitive.attributes[name];
        let id = self.primitive.extensions.draco.as_ref().and_then(|draco| draco.attributes.get(name));
        let Some((draco, &id)) = self.draco.as_ref().zip(id) else { return self.buffers.read(index, convert) };
        draco.attribute(id, item(&self.buffers.document.accessors, index, "accessor")?.normalized)?.read(&convert)
    }

    /// An attribute with its morph targets applied; `None` if the primitive lacks it.
    fn attribute<const N: usize, T: Send>(
        &self,
        name: &str,
        convert: impl Fn([f64; N]) -> T + Sync,
    ) -> Result<Option<Vec<T>>> {
        if !self.primitive.attributes.contains_key(name) {
            return Ok(None);
        }
        let mut morphs =
            self.primitive.morphs(self.pose).filter_map(|(t, weight)| Some((*t.get(name)?, weight))).peekable();
        if morphs.peek().is_none() {
            return self.stored(name, convert).map(Some);
        }
        let mut values = self.stored(name, |value: [f64; N]| value)?;
        for (accessor, weight) in morphs {
            let changes = self.buffers.read(accessor, |change: [f64; N]| change)?;
            ensure!(changes.len() == values.len(), "a morph target of {name} does not have one value for each vertex");
            // A tangent's target has no fourth component.
            let components = self.buffers.document.accessors[accessor].components();
            for (value, change) in values.iter_mut().zip(changes) {
                (0..components).for_each(|k| value[k] += weight * change[k]);
            }
        }
        Ok(Some(values.into_iter().map(convert).collect()))
    }

    /// Returns the first new vertex and the number of them.
    fn append_vertices(&self, uv_sets: [u32; 2], mesh: &mut SourceMesh) -> Result<(u32, u32)> {
        let first = mesh.positions.len();
        append(&mut mesh.positions, self.attribute("POSITION", |p| DVec3::from(p).as_vec3())?.unwrap_or_default());
        let end = mesh.positions.len();
        ensure!(end <= limits::TRIANGLES, "too many vertices; split the mesh");

        // Where only some primitives have an attribute, the others get a neutral value.
        macro_rules! append {
            ($name:expr, $values:expr, $neutral:expr, $convert:expr) => {
                if let Some(values) = self.attribute($name, $convert)? {
                    ensure!(values.len() == end - first, "{} does not have one value for each position", $name);
                    $values.resize(first, $neutral);
                    append(&mut $values, values);
                } else if !$values.is_empty() {
                    $values.resize(end, $neutral);
                }
            };
        }
        append!("NORMAL", mesh.normals, Default::default(), |n| DVec3::from(n).as_vec3());
        // glTF says to ignore tangents that come without normals.
        let kept = f32::from(self.primitive.attributes.contains_key("NORMAL"));
        append!("TANGENT", mesh.tangents, Default::default(), |t| DVec4::from(t).as_vec4() * kept);
        for (slot, set) in uv_sets.into_iter().enumerate() {
            append!(&format!("TEXCOORD_{set}"), mesh.uvs[slot], Default::default(), |uv| DVec2::from(uv).as_vec2());
        }
        append!("COLOR_0", mesh.colors, [255; 4], |[r, g, b, a]: [f64; 4]| {
            let [r, g, b] = [r, g, b].map(|linear| clastic_geometry::srgb_from_linear(linear as f32));
            [r, g, b, a as f32].map(|value| (value * 255.0 + 0.5) as u8)
        });
        if let Some((skin, place)) = &self.pose.skin {
            skin.apply(mesh, first, &self.influences(end - first)?, *place)?;
        }
        Ok((first as u32, (end - first) as u32))
    }

    fn influences(&self, vertices: usize) -> Result<Vec<Vec<Influence>>> {
        let mut sets = Vec::new();
        while let Some(joints) = self.attribute(&format!("JOINTS_{}", sets.len()), |j: [f64; 4]| j.map(|j| j as u16))? {
            let weights = self.attribute(&format!("WEIGHTS_{}", sets.len()), |w| DVec4::from(w).as_vec4())?;
            let weights = weights.filter(|weights| weights.len() == vertices && joints.len() == vertices);
            let weights =
                weights.ok_or_else(|| invalid!("joints and weights do not have one value for each position"))?;
            sets.push(joints.into_iter().zip(weights).collect());
        }
        Ok(sets)
    }
}
