//! The height of the models that scenes mark as ground.

use clastic_geometry::{Cluster, ClusterId, Mesh, Model};
use glam::{DAffine3, DVec2, DVec3, Vec3, Vec3Swizzles, Vec4};

use crate::{Instance, spatial};

/// Ground with more triangles than this is measured on a coarser cut.
const TRIANGLES: u64 = 4_000_000;

/// A cluster in the world.
struct Patch {
    /// A corner of its bounds. Positions are relative to this, which keeps them precise.
    low: DVec3,
    high: DVec3,
    positions: Vec<Vec3>,
    triangles: Vec<[u8; 3]>,
}

/// Patches under a binary tree of boxes.
#[derive(Default)]
pub(crate) struct Ground {
    patches: Vec<Patch>,
    /// Seen from above. Node 1 is around all patches, and nodes 2n and 2n + 1 are around the halves of node n's.
    boxes: Vec<[DVec2; 2]>,
}

impl Ground {
    pub fn new<'a>(batches: impl Iterator<Item = (&'a Model, &'a [Instance])>) -> Self {
        puffin::profile_function!();
        let parts: Vec<_> = batches
            .flat_map(|(model, copies)| {
                model.parts().into_iter().map(move |part| (&model.meshes[part.mesh], part, copies))
            })
            .collect();
        let all: f64 = parts.iter().map(|(mesh, _, copies)| mesh.source_triangles as f64 * copies.len() as f64).sum();
        let (mut ground, mut left) = (Self::default(), 2 * TRIANGLES);
        for (mesh, part, copies) in parts {
            let cut = cut_within(mesh, (mesh.source_triangles as f64 * TRIANGLES as f64 / all) as u64);
            // Even the roots may be too many.
            let Some(rest) = left.checked_sub(mesh.cut_triangles(&cut) * copies.len() as u64) else { continue };
            left = rest;
            let places: Vec<_> = copies.iter().map(|copy| copy.world_from_model() * part.model_from_grid).collect();
            ground.add(mesh, &cut, &places);
        }
        spatial::sort(&mut ground.patches, 1, &|patch| patch.low.midpoint(patch.high).with_y(0.0));
        if !ground.patches.is_empty() {
            ground.boxes = vec![[DVec2::ZERO; 2]; 2 * ground.patches.len().next_power_of_two()];
            fit(&mut ground.boxes, 1, &ground.patches);
        }
        ground
    }

    fn add(&mut self, mesh: &Mesh, cut: &[ClusterId], places: &[DAffine3]) {
        for page in 0..mesh.pages.len() {
            let groups = mesh.page_groups(page);
            let first = cut.get(cut.partition_point(|id| (id.group.0 as usize) < groups.start));
            if first.is_none_or(|id| id.group.0 as usize >= groups.end) {
                continue;
            }
            // A damaged page is not drawn either, so nothing should stand on it.
            let _ = mesh.decode_page(page, |id, cluster| {
                if cut.binary_search(&id).is_ok() {
                    self.patches.extend(places.iter().map(|world_from_grid| Patch::new(cluster, world_from_grid)));
                }
            });
        }
    }

    /// The height and the upward unit normal of the highest ground above or below `point`. Where there is none, it is
    /// level at 0.
    pub fn surface(&self, point: DVec3) -> (f64, Vec3) {
        self.search(1, &self.patches, point.xz()).unwrap_or((0.0, Vec3::Y))
    }

    fn search(&self, node: usize, patches: &[Patch], at: DVec2) -> Option<(f64, Vec3)> {
        self.boxes.get(node).filter(|[low, high]| low.cmple(at).all() && at.cmple(*high).all())?;
        if let [patch] = patches {
            return patch.surface(at);
        }
        let (first, second) = patches.split_at(patches.len() / 2);
        [self.search(2 * node, first, at), self.search(2 * node + 1, second, at)]
            .into_iter()
            .flatten()
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }
}

/// The finest cut with at most `triangles`, to within a factor of two in its error; or else the roots.
fn cut_within(mesh: &Mesh, triangles: u64) -> Vec<ClusterId> {
    let errors = std::iter::successors(Some(0.5f32), |error| Some(error * 2.0).filter(|error| error.is_finite()));
    let cuts = [-1.0].into_iter().chain(errors).map(|error| mesh.cut(|group| group.geometric_error > error));
    let enough = triangles.max(mesh.root_triangles());
    cuts.into_iter().find(|cut| mesh.cut_triangles(cut) <= enough).unwrap_or_else(|| mesh.cut(|_| false))
}

fn fit(boxes: &mut [[DVec2; 2]], node: usize, patches: &[Patch]) -> [DVec2; 2] {
    boxes[node] = match patches {
        [patch] => [patch.low.xz(), patch.high.xz()],
        _ => {
            let (first, second) = patches.split_at(patches.len() / 2);
            let (first, second) = (fit(boxes, 2 * node, first), fit(boxes, 2 * node + 1, second));
            [first[0].min(second[0]), first[1].max(second[1])]
        }
    };
    boxes[node]
}

impl Patch {
    fn new(cluster: &Cluster, world_from_grid: &DAffine3) -> Self {
        let points = || cluster.positions.iter().map(|&point| world_from_grid.transform_point3(point.into()));
        let [low, high] = spatial::bounds(points());
        let corners = |triangle: &[u16; 3]| triangle.map(|vertex| cluster.vertex_positions[usize::from(vertex)]);
        let positions = points().map(|point| (point - low).as_vec3()).collect();
        Self { low, high, positions, triangles: cluster.triangles.iter().map(corners).collect() }
    }

    fn surface(&self, at: DVec2) -> Option<(f64, Vec3)> {
        /// Triangles overlap by this share, so that rounding opens no gap between them.
        const OVERLAP: f32 = 1e-4;
        let at = (at - self.low.xz()).as_vec2();
        // A triangle whose corners all lie to one side of the point is passed over, as nearly all are.
        let mut sides = [0; 256];
        for (sides, position) in sides.iter_mut().zip(&self.positions) {
            let offset = position.xz() - at;
            *sides = Vec4::from((offset, -offset)).cmpgt(Vec4::splat(1e-3)).bitmask() as u8;
        }
        let is_near =
            |triangle: &&[u8; 3]| triangle.iter().fold(!0, |all, &corner| all & sides[usize::from(corner)]) == 0;
        let hit = |triangle: &[u8; 3]| {
            let [a, b, c] = triangle.map(|corner| self.positions[usize::from(corner)]);
            let [to_a, to_b, to_c] = [a, b, c].map(|corner| corner.xz() - at);
            let areas = Vec3::new(to_b.perp_dot(to_c), to_c.perp_dot(to_a), to_a.perp_dot(to_b));
            let weights = areas / areas.element_sum();
            weights
                .cmpge(Vec3::splat(-OVERLAP))
                .all()
                .then(|| (weights.dot(Vec3::new(a.y, b.y, c.y)), (b - a).cross(c - a)))
        };
        let hits = self.triangles.iter().filter(is_near).filter_map(hit).filter(|(height, _)| height.is_finite());
        let (height, normal) = hits.max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some((self.low.y + f64::from(height), (normal * normal.y.signum()).normalize_or(Vec3::Y)))
    }
}
