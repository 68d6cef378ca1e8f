//! Keeps foliage, wires and other crowds of small parts from eroding with distance.
//!
//! Edge collapses take parts from such a crowd. The mean silhouette of a part is in proportion to its area (Cauchy), so the
//! parts that are left grow until they have the area that the crowd had. They gain the same length and width, so a blade
//! of grass widens and a leaf keeps its shape.

use clastic_geometry::connect;
use glam::Vec3A;

use crate::decimate::Decimated;
use crate::grid;
use crate::seams::Seams;
use crate::surface::{Three, area_normal};

/// A part with more triangles than this loses area by getting smoother, which does not shrink its silhouette.
const SMALL_PART_TRIANGLES: u32 = 48;

#[derive(Clone, Copy, Default)]
struct Part {
    locked: bool,
    old_area: f32,
    area: f32,
    triangles: u32,
    center: Vec3A,
    /// From the centre to the farthest point.
    axis: Vec3A,
}

/// Where each point is shown, if that differs from where the simplifier left it.
pub(crate) fn enlarge(seams: &Seams, decimated: &Decimated) -> Option<Vec<Vec3A>> {
    puffin::profile_function!();
    let surface = seams.surface;
    // Most groups have no part that could grow, and the simplified surface is the cheaper one to ask.
    let new_triangles = || decimated.triangles.iter().map(|&triangle| decimated.triangle_points(seams, triangle));
    let (part_of, count) = connect(surface.points.len(), new_triangles());
    let mut sizes = vec![0u32; count];
    new_triangles().for_each(|[point, ..]| sizes[part_of[point as usize]] += 1);
    part_of.iter().zip(&surface.locked).for_each(|(&part, &locked)| sizes[part] *= u32::from(!locked));
    if !sizes.iter().any(|size| (1..=SMALL_PART_TRIANGLES).contains(size)) {
        return None;
    }

    let (part_of, count) = connect(surface.points.len(), surface.triangles.iter().map(|&t| surface.triangle_points(t)));
    let mut parts = vec![Part::default(); count];
    part_of.iter().zip(&surface.locked).for_each(|(&part, &locked)| parts[part].locked |= locked);
    for &triangle in &surface.triangles {
        parts[part_of[surface.vertex(triangle[0]).point as usize]].old_area +=
            area_normal(surface.triangle_positions(triangle)).length();
    }
    let mut triangles: Vec<[usize; 3]> = new_triangles().map(|points| points.each(|point| point as usize)).collect();
    let area =
        |positions: &[Vec3A], triangle: &[usize; 3]| area_normal(triangle.each(|point| positions[point])).length();
    for triangle in &triangles {
        let part = &mut parts[part_of[triangle[0]]];
        part.triangles += 1;
        part.area += area(&decimated.positions, triangle);
        let middle = triangle.iter().map(|&point| decimated.positions[point]).sum::<Vec3A>() / 3.0;
        part.center = part.center.lerp(middle, 1.0 / part.triangles as f32);
    }

    let small = |part: &Part| part.triangles <= SMALL_PART_TRIANGLES;
    triangles.retain(|triangle| !parts[part_of[triangle[0]]].locked && small(&parts[part_of[triangle[0]]]));
    let free = parts.iter().filter(|part| !part.locked && small(part));
    let have: f32 = free.map(|part| part.area).sum();
    let lost: f32 = parts.iter().filter(|part| small(part)).map(|part| part.old_area - part.area).sum();
    if have == 0.0 || lost < 0.005 * have {
        return None;
    }
    for &point in triangles.as_flattened() {
        let part = &mut parts[part_of[point]];
        let offset = decimated.positions[point] - part.center;
        part.axis = if offset.length_squared() > part.axis.length_squared() { offset } else { part.axis };
    }

    let grown = |growth: f32| {
        let mut positions = decimated.positions.clone();
        for &point in triangles.as_flattened() {
            let part = &parts[part_of[point]];
            let (direction, length) = part.axis.normalize_and_length();
            let width = (part.area / (4.0 * length).max(1.0)).clamp(1.0, length.max(1.0));
            let offset = decimated.positions[point] - part.center;
            let along = direction * offset.dot(direction);
            // A sliver among larger parts would otherwise blow up into a sheet.
            positions[point] = decimated.positions[point]
                + along * (growth / length.max(1.0)).min(1.0)
                + (offset - along) * (growth / width).min(3.0);
        }
        positions
    };
    // Area rises steadily with growth, and not far from linearly, so a few secant steps from zero settle it.
    let mut growth = (have / triangles.len() as f32).sqrt() * 0.1;
    for _ in 0..4 {
        let positions = grown(growth);
        let gained = triangles.iter().map(|triangle| area(&positions, triangle)).sum::<f32>() - have;
        growth *= (lost / gained.max(1e-3 * lost)).min(8.0);
    }
    Some(grown(growth).into_iter().map(|position| grid::round(position).as_vec3a()).collect())
}
