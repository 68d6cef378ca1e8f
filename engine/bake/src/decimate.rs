//! Halves a group's triangles: by shape alone with our own collapses, and otherwise with meshopt's.

use glam::Vec3A;
use meshopt::{SimplifyOptions, SimplifyVertex};

use crate::collapse::{Net, collapse};
use crate::seams::Seams;
use crate::shading;
use crate::surface::Three;

/// What the simplifier takes for a vertex.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Topology {
    /// A point. Seams dissolve.
    Points,
    /// A point within one chart. Seams stay seams.
    Corners,
    /// A vertex with its attributes, which then steer the choice of collapses. That takes several times as long, and on most
    /// surfaces they would only repeat what the shape says.
    Vertices,
    /// All the points in a cell of a grid. It pays no heed to how triangles connect, so it gets past the tangle that the
    /// coarse levels of a building become. It is for a whole mesh only, as it might part from a neighbouring group.
    Cells,
}

pub(crate) struct Decimated {
    /// Whether `triangles` has indices of points; otherwise it has those of corners.
    pub dissolved: bool,
    pub triangles: Vec<[u32; 3]>,
    /// For each point, where it lies now, in whole steps.
    pub positions: Vec<Vec3A>,
    /// The simplifier's own estimate of its worst collapse, in steps: a mean around it, and no bound.
    pub estimate: f32,
}

impl Decimated {
    pub fn triangle_points(&self, seams: &Seams, triangle: [u32; 3]) -> [u32; 3] {
        if self.dissolved { triangle } else { triangle.each(|corner| seams.corner(corner).point) }
    }

    /// Adds triangles of the old surface as they are.
    pub fn keep(&mut self, seams: &Seams, triangles: &[[u32; 3]]) {
        self.triangles.extend(triangles.iter().map(|&triangle| match self.dissolved {
            true => seams.surface.triangle_points(triangle),
            false => triangle.each(|vertex| seams.corner_of[vertex as usize]),
        }));
    }
}

/// Keeps seams unless they would claim most of the vertices that are left.
pub(crate) fn choose_topology(seams: &Seams) -> Topology {
    let points = seams.surface.points.len();
    let junctions = (0..points as u32).filter(|&point| seams.corners_at(point).nth(2).is_some()).count();
    // A junction of three charts can never go.
    if 10 * junctions > points { Topology::Points } else { Topology::Corners }
}

/// Collapses edges of `triangles` until at most `target` are left or none can go, then moves the free vertices to where they
/// fit best, unless attributes steer. `pinned` points stay, as locked ones do.
pub(crate) fn decimate(
    seams: &Seams,
    triangles: &[[u32; 3]],
    topology: Topology,
    pinned: &[u32],
    target: usize,
) -> Decimated {
    puffin::profile_function!();
    let surface = seams.surface;
    let mut locked = surface.locked.clone();
    pinned.iter().for_each(|&point| locked[point as usize] = true);
    let mut positions: Vec<Vec3A> = surface.points.iter().map(|point| point.position).collect();
    // Where no point has two corners, they have the same numbers.
    let by_corner = topology == Topology::Corners && seams.corners.len() > positions.len();
    let node = |vertex: u32| if by_corner { seams.corner_of[vertex as usize] } else { surface.vertex(vertex).point };
    let mut kept: Vec<[u32; 3]> = triangles.iter().map(|triangle| triangle.each(node)).collect();
    let estimate = match topology {
        Topology::Points | Topology::Corners => {
            let points = match by_corner {
                true => Vec::from_iter(seams.corners.iter().map(|corner| corner.point)),
                false => Vec::from_iter(0..positions.len() as u32),
            };
            collapse(Net { positions: &mut positions, locked: &locked, points: &points, triangles: &mut kept }, target)
        }
        Topology::Vertices => {
            kept.copy_from_slice(triangles);
            collapse_with_guides(seams, &locked, &mut kept, target)
        }
        Topology::Cells => merge_cells(&positions, &mut kept, target),
    };
    if topology == Topology::Corners && !by_corner {
        let corner = |point: u32| seams.corner_of[surface.points[point as usize].vertex as usize];
        kept.iter_mut().for_each(|triangle| *triangle = triangle.each(corner));
    }
    Decimated {
        dissolved: matches!(topology, Topology::Points | Topology::Cells),
        triangles: kept,
        positions,
        estimate,
    }
}

/// Turns `triangles` of vertices into fewer, of corners. No vertex moves, since it would leave the feature that it was kept for.
fn collapse_with_guides(seams: &Seams, locked: &[bool], triangles: &mut Vec<[u32; 3]>, target: usize) -> f32 {
    let points = || seams.surface.vertices.iter().map(|vertex| vertex.point);
    let mut positions: Vec<[f32; 3]> = points().map(|point| seams.position(point).into()).collect();
    let flag = |point: u32| match locked[point as usize] {
        true => SimplifyVertex::Lock,
        false if seams.corners_at(point).nth(1).is_some() => SimplifyVertex::Protect,
        false => SimplifyVertex::None,
    };
    let ((mut guides, weights), mut estimate) = (shading::guides(seams), 0.0);
    let count = meshopt::simplify_with_update(
        triangles.as_flattened_mut(),
        &mut positions,
        &mut guides,
        &weights,
        size_of_val(&weights[..]),
        Some(&Vec::from_iter(points().map(flag))),
        3 * target,
        f32::MAX,
        SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive | SimplifyOptions::ErrorClamped,
        Some(&mut estimate),
    );
    triangles.truncate(count / 3);
    triangles.as_flattened_mut().iter_mut().for_each(|index| *index = seams.corner_of[*index as usize]);
    estimate
}

fn merge_cells(positions: &[Vec3A], triangles: &mut Vec<[u32; 3]>, target: usize) -> f32 {
    let (positions, mut estimate) = (Vec::from_iter(positions.iter().map(Vec3A::to_array)), 0.0);
    // meshopt counts triangles before it drops duplicates, so even its coarsest grid may seem to leave too many.
    let merge = |count: usize| {
        meshopt::simplify_sloppy_decoder(triangles.as_flattened(), &positions, 3 * count, f32::MAX, Some(&mut estimate))
    };
    let kept = [target, triangles.len() * 7 / 8].into_iter().map(merge).find(|kept| !kept.is_empty());
    *triangles = kept.unwrap_or_default().as_chunks().0.to_vec();
    estimate * meshopt::simplify_scale_decoder(&positions)
}
