//! The source model, and the checks that every model passes before it is baked.

use clastic_geometry::{Material, Node};
use glam::{DVec3, Vec2, Vec3, Vec4};
use rayon::prelude::*;

use crate::error::{Result, ensure};
use crate::{SourceImage, limits};

/// A run of a mesh's triangles with one material.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaterialRun {
    /// One past the run's last triangle.
    pub end: u32,
    /// Indexes the model's materials.
    pub material: u32,
}

/// Indexed triangles. Each attribute is either empty or has one value per position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceMesh {
    /// For messages.
    pub name: String,
    /// Positions are relative to this point, which keeps them precise far from the origin.
    pub origin: DVec3,
    /// Need not be welded: triangles connect wherever their positions are equal.
    pub positions: Vec<Vec3>,
    /// The builder generates those that are absent or zero.
    pub normals: Vec<Vec3>,
    /// Generated normals are smooth across edges that bend by less than this many degrees; 0 is flat shading.
    pub crease_degrees: f32,
    /// Two UV sets, with V pointing down the image as in glTF.
    pub uvs: [Vec<Vec2>; 2],
    /// sRGB with linear alpha.
    pub colors: Vec<[u8; 4]>,
    /// As in glTF. They are kept only under a normal map, where the builder generates those that are absent or zero.
    pub tangents: Vec<Vec4>,
    /// Counter-clockwise.
    pub triangles: Vec<[u32; 3]>,
    /// Covers `triangles` in order. If empty, all have the model's first material.
    pub materials: Vec<MaterialRun>,
}

/// A model that has not been checked yet: what a reader or a generator makes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ModelData {
    /// Parents come before their children.
    pub nodes: Vec<Node>,
    /// Each once, however many nodes show it.
    pub meshes: Vec<SourceMesh>,
    /// Their textures index `images`.
    pub materials: Vec<Material>,
    /// One that no material uses is not baked.
    pub images: Vec<SourceImage>,
    /// What was ignored or repaired.
    pub warnings: Vec<String>,
}

impl From<SourceMesh> for ModelData {
    /// A model of one mesh with the default material.
    fn from(mesh: SourceMesh) -> Self {
        Self { nodes: vec![Node::SINGLE], meshes: vec![mesh], materials: vec![Material::default()], ..Self::default() }
    }
}

/// A [`ModelData`] in which every number is finite and every index is in range.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceModel(ModelData);

impl SourceModel {
    /// Checks `data`. Attributes that are not finite are zeroed with a warning; anything else wrong is an error.
    pub fn new(mut data: ModelData) -> Result<Self> {
        puffin::profile_function!();
        let materials = data.materials.len();
        ensure!(materials <= limits::MATERIALS, "{materials} materials; the limit is {}", limits::MATERIALS);
        for (index, material) in data.materials.iter().enumerate() {
            ensure!(material.is_finite(), "material {index} has a factor that is not finite");
            let exists = |t: clastic_geometry::TextureRef| (t.texture as usize) < data.images.len() && t.uv_set < 2;
            ensure!(
                material.textures().into_iter().flatten().all(exists),
                "material {index} uses a missing image or UV set"
            );
        }
        ensure!(data.nodes.len() <= limits::NODES, "the model has more than {} nodes and instances", limits::NODES);
        for (index, node) in data.nodes.iter().enumerate() {
            ensure!(node.parent.is_none_or(|p| (p as usize) < index), "node {index} comes before its parent");
            ensure!(node.mesh.is_none_or(|m| (m as usize) < data.meshes.len()), "node {index} shows a missing mesh");
        }
        let in_range = |x: &f64| x.abs() <= limits::COORDINATE.into();
        let placed = Node::flatten(&data.nodes).all(|(_, transform)| transform.to_cols_array().iter().all(in_range));
        ensure!(
            placed && data.nodes.iter().all(|n| n.parent_from_local.is_finite()),
            "a node's transform is out of range"
        );
        let shows_triangles = Node::flatten(&data.nodes).any(|(mesh, _)| !data.meshes[mesh].triangles.is_empty());
        let ignored: String = data.warnings.iter().map(|warning| format!("; {warning}")).collect();
        ensure!(shows_triangles, "the model has no triangles{ignored}");

        let checks = data.meshes.par_iter_mut().map(|mesh| {
            let place = format!("mesh \"{}\"", mesh.name);
            check_mesh(mesh, materials).map_err(|error| error.within(&place))?;
            let repaired = repair_attributes(mesh);
            Ok((repaired > 0)
                .then(|| format!("{place}: {repaired} attribute values were not finite and were replaced")))
        });
        for warning in checks.collect::<Vec<Result<_>>>() {
            data.warnings.extend(warning?);
        }
        Ok(Self(data))
    }

    /// The checked data.
    pub fn data(&self) -> &ModelData {
        &self.0
    }

    /// Gives the data up.
    pub fn into_data(self) -> ModelData {
        self.0
    }
}

/// Below this, a parallel scan costs more than it saves.
const MIN_JOB: usize = 1 << 14;

fn check_mesh(mesh: &mut SourceMesh, materials: usize) -> Result<()> {
    let (vertices, triangles) = (mesh.positions.len(), mesh.triangles.len());
    let limit = limits::TRIANGLES;
    ensure!(vertices.max(triangles) <= limit, "more than {limit} triangles or vertices; split the mesh");
    let lengths = [mesh.normals.len(), mesh.uvs[0].len(), mesh.uvs[1].len(), mesh.colors.len(), mesh.tangents.len()];
    ensure!(lengths.iter().all(|&n| n == 0 || n == vertices), "an attribute does not have one value per vertex");

    let in_range = |point: Vec3| point.abs().cmple(Vec3::splat(limits::COORDINATE)).all();
    let origin = mesh.origin.as_vec3();
    if let Some(vertex) = mesh.positions.par_iter().with_min_len(MIN_JOB).position_first(|&p| !in_range(origin + p)) {
        ensure!(
            false,
            "vertex {vertex} is at {:?}, which is not a usable position",
            (origin + mesh.positions[vertex]).to_array()
        );
    }
    let stray = |triangle: &[u32; 3]| triangle.iter().any(|&vertex| vertex as usize >= vertices);
    if let Some(index) = mesh.triangles.par_iter().with_min_len(MIN_JOB).position_first(stray) {
        ensure!(false, "triangle {index} uses vertices {:?}, but there are only {vertices}", mesh.triangles[index]);
    }

    if mesh.materials.is_empty() {
        mesh.materials.push(MaterialRun { end: triangles as u32, material: 0 });
    }
    let covered = mesh.materials.is_sorted_by_key(|run| run.end)
        && mesh.materials.last().map(|r| r.end) == Some(triangles as u32);
    ensure!(covered, "material runs do not cover the triangles");
    ensure!(mesh.materials.iter().all(|run| (run.material as usize) < materials), "a material does not exist");
    Ok(())
}

/// Returns how many values it zeroed.
fn repair_attributes(mesh: &mut SourceMesh) -> usize {
    fn repair<T: Default + Copy + Send>(values: &mut [T], length_squared: impl Fn(T) -> f32 + Sync) -> usize {
        let broken = values.par_iter_mut().with_min_len(MIN_JOB).filter(|value| !length_squared(**value).is_finite());
        broken.map(|value| *value = T::default()).count()
    }
    repair(&mut mesh.normals, Vec3::length_squared)
        + repair(&mut mesh.tangents, Vec4::length_squared)
        + mesh.uvs.iter_mut().map(|uvs| repair(uvs, Vec2::length_squared)).sum::<usize>()
}
