//! The call to meshopt's simplifier.

use clastic_geometry::Quantizer;
use glam::Vec3A;
use meshopt::{SimplifyOptions, SimplifyVertex};

use crate::seams::Seams;
use crate::surface::Three;
use crate::{grid, shading};

/// What the simplifier takes for a vertex.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Topology {
    /// A point. Seams dissolve.
    Points,
    /// A point within one chart. Seams stay seams.
    Corners,
    /// A vertex with its attributes, which then steer the choice of collapses. That nearly doubles the time, and on most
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
    quantizer: &Quantizer,
    triangles: &[[u32; 3]],
    topology: Topology,
    pinned: &[u32],
    target: usize,
) -> Decimated {
    puffin::profile_function!();
    let surface = seams.surface;
    let mut locked = surface.locked.clone();
    pinned.iter().for_each(|&point| locked[point as usize] = true);
    let vertices = triangles.as_flattened().iter();
    let (mut indices, corners): (Vec<u32>, Vec<u32>) = match topology {
        Topology::Vertices => (vertices.copied().collect(), seams.corner_of.clone()),
        Topology::Corners => {
            (vertices.map(|&v| seams.corner_of[v as usize]).collect(), (0..seams.corners.len() as u32).collect())
        }
        Topology::Points | Topology::Cells => {
            let corners = surface.points.iter().map(|point| seams.corner_of[point.vertex as usize]);
            (vertices.map(|&vertex| surface.vertex(vertex).point).collect(), corners.collect())
        }
    };
    let points = || corners.iter().map(|&corner| seams.corner(corner).point);
    let mut positions: Vec<[f32; 3]> = points().map(|point| surface.points[point as usize].position.into()).collect();
    if topology == Topology::Cells {
        let mut estimate = 0.0;
        // meshopt counts triangles before it drops duplicates, so even its coarsest grid may seem to leave too many.
        let merge = |count: usize| {
            meshopt::simplify_sloppy_decoder(&indices, &positions, 3 * count, f32::MAX, Some(&mut estimate))
        };
        let kept = [target, triangles.len() * 7 / 8].into_iter().map(merge).find(|kept| !kept.is_empty());
        let kept = kept.unwrap_or_default();
        let estimate = estimate * meshopt::simplify_scale_decoder(&positions);
        let positions = surface.points.iter().map(|point| point.position).collect();
        return Decimated { dissolved: true, triangles: kept.as_chunks().0.to_vec(), positions, estimate };
    }
    let flags: Vec<SimplifyVertex> = points()
        .map(|point| match locked[point as usize] {
            true => SimplifyVertex::Lock,
            false if topology != Topology::Points && seams.corners_at(point).nth(1).is_some() => {
                SimplifyVertex::Protect
            }
            false => SimplifyVertex::None,
        })
        .collect();
    let (mut guides, weights) =
        if topology == Topology::Vertices { shading::guides(seams, quantizer) } else { Default::default() };

    let options = SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive | SimplifyOptions::ErrorClamped;
    let mut estimate = 0.0;
    let stride = size_of_val(&weights[..]);
    let count = meshopt::simplify_with_update(
        &mut indices,
        &mut positions,
        &mut guides,
        &weights,
        stride,
        Some(&flags),
        3 * target,
        f32::MAX,
        options,
        Some(&mut estimate),
    );

    let mut moved: Vec<Vec3A> = surface.points.iter().map(|point| point.position).collect();
    // Where attributes steer, a vertex that slides along the surface would leave the feature it was kept for.
    if topology != Topology::Vertices {
        for &index in &indices[..count] {
            let point = seams.corner(corners[index as usize]).point as usize;
            if !locked[point] {
                moved[point] = grid::round(positions[index as usize].into()).as_vec3a();
            }
        }
    }
    let dissolved = topology == Topology::Points;
    let triangle =
        |indices: &[u32; 3]| if dissolved { *indices } else { indices.each(|index| corners[index as usize]) };
    Decimated {
        dissolved,
        triangles: indices[..count].as_chunks().0.iter().map(triangle).collect(),
        positions: moved,
        estimate,
    }
}
