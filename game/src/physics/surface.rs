//! The solid triangles of a model, decoded from its hierarchy a page at a time, as they are first needed.
//!
//! A cut of all of a kilometre of ground would take seconds and hundreds of megabytes. This takes the same cut, but decodes
//! only the pages that reach the place in question.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use clastic::Placement;
use clastic::geometry::{Aabb, ClusterId, FormatError, Mesh, Part, largest_stretch};
use clastic::glam::{DAffine3, DVec3, Vec3};

use super::{Baked, foliage};

/// How far a collider may lie from the source, in metres. Rounding to a shared cut makes it up to twice as fine.
pub const ERROR: f64 = 0.04;
/// A copy that is no longer than this in any direction is too small to trip over.
const SMALLEST: f64 = 0.3;

/// The lowest and the highest corner of a box.
pub type Region = [DVec3; 2];

fn overlap([low, high]: Region, [other_low, other_high]: Region) -> bool {
    low.cmple(other_high).all() && other_low.cmple(high).all()
}

fn around([low, high]: Region, placed: &DAffine3) -> Region {
    let (center, reach) = (placed.transform_point3(low.midpoint(high)), placed.matrix3.abs() * (high - low) / 2.0);
    [center - reach, center + reach]
}

fn region(Aabb { low, high }: Aabb) -> Region {
    [low.into(), high.into()]
}

/// What one page has of a cut, on its mesh's grid.
struct Patch {
    page: usize,
    bounds: Aabb,
    clusters: Vec<ClusterId>,
    triangles: Option<Vec<[Vec3; 3]>>,
}

struct Layout {
    bounds: Region,
    /// Each with the box around it, in the model's space.
    parts: Vec<(Part, Region)>,
}

/// All but [`Self::new`] is for the collision thread.
pub struct Surface {
    model: Arc<dyn Baked>,
    layout: OnceLock<Layout>,
    /// For each material.
    is_foliage: OnceLock<Result<Vec<bool>, String>>,
    /// By the mesh, and the power of two that is the cut's error in grid steps.
    cuts: Mutex<HashMap<(usize, i32), Vec<Patch>>>,
}

impl Surface {
    pub fn new(model: Arc<dyn Baked>) -> Self {
        Self { model, layout: OnceLock::new(), is_foliage: OnceLock::new(), cuts: Mutex::default() }
    }

    fn layout(&self) -> &Layout {
        self.layout.get_or_init(|| {
            let model = self.model.baked();
            let boxes: Vec<Region> = model.meshes.iter().map(|mesh| region(mesh.bounds())).collect();
            let boxed = |part: Part| (part, around(boxes[part.mesh], &part.model_from_grid));
            Layout { bounds: model.bounds(), parts: model.parts().into_iter().map(boxed).collect() }
        })
    }

    /// Whether a copy is large enough to matter, and may reach into `wanted`.
    pub fn reaches(&self, copy: &Placement, wanted: Region) -> bool {
        let bounds @ [low, high] = self.layout().bounds;
        ((high - low) * copy.scale.abs().as_dvec3()).max_element() > SMALLEST
            && overlap(around(bounds, &copy.affine()), wanted)
    }

    /// Adds the triangles of a copy that may reach into `wanted`, in the world's space.
    pub fn gather(&self, copy: &Placement, wanted: Region, out: &mut Vec<[DVec3; 3]>) -> Result<(), String> {
        let (model, world_from_model) = (self.model.baked(), copy.affine());
        let is_foliage = self.is_foliage.get_or_init(|| foliage::materials(model).map_err(|error| error.to_string()));
        let is_foliage = is_foliage.as_ref()?;
        if is_foliage.iter().all(|&is| is) {
            return Ok(());
        }
        let mut cuts = self.cuts.lock().map_err(|error| error.to_string())?;
        for (part, _) in self.layout().parts.iter().filter(|part| overlap(around(part.1, &world_from_model), wanted)) {
            let (mesh, world_from_grid) = (&model.meshes[part.mesh], world_from_model * part.model_from_grid);
            let power = (ERROR / largest_stretch(world_from_grid.matrix3)).log2().floor() as i32;
            let patches = cuts.entry((part.mesh, power)).or_insert_with(|| patches(mesh, 2f32.powi(power)));
            for patch in
                patches.iter_mut().filter(|patch| overlap(around(region(patch.bounds), &world_from_grid), wanted))
            {
                if patch.triangles.is_none() {
                    patch.triangles = Some(patch.decode(mesh, is_foliage).map_err(|error| error.to_string())?);
                }
                let place = |corners: &[Vec3; 3]| corners.map(|corner| world_from_grid.transform_point3(corner.into()));
                let counts = |&[a, b, c]: &[DVec3; 3]| {
                    overlap([a.min(b).min(c), a.max(b).max(c)], wanted) && (b - a).cross(c - a).length_squared() > 1e-20
                };
                out.extend(patch.triangles.iter().flatten().map(place).filter(counts));
            }
        }
        Ok(())
    }
}

/// The coarsest cut within `error` grid steps of the source.
fn patches(mesh: &Mesh, error: f32) -> Vec<Patch> {
    let cut = mesh.cut(|group| group.geometric_error > error);
    let patch = |page: usize| {
        let groups = mesh.page_groups(page);
        let [start, end] = [groups.start, groups.end].map(|at| cut.partition_point(|id| (id.group.0 as usize) < at));
        let bounds = cut[start..end].iter().map(|id| mesh.group(id.group).bounds).reduce(Aabb::union)?;
        Some(Patch { page, bounds, clusters: cut[start..end].to_vec(), triangles: None })
    };
    (0..mesh.pages.len()).filter_map(patch).collect()
}

impl Patch {
    fn decode(&self, mesh: &Mesh, is_foliage: &[bool]) -> Result<Vec<[Vec3; 3]>, FormatError> {
        let mut triangles = Vec::new();
        mesh.decode_page(self.page, |id, cluster| {
            if self.clusters.binary_search(&id).is_ok() {
                let corner = |vertex| cluster.position(vertex).as_vec3();
                let solid =
                    cluster.runs().filter(|&(material, _)| is_foliage.get(usize::from(material)) != Some(&true));
                triangles.extend(solid.flat_map(|(_, run)| run).map(|vertices| vertices.map(corner)));
            }
        })?;
        Ok(triangles)
    }
}
