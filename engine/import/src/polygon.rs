//! Cuts polygons into triangles: convex ones as a fan, and others by clipping ears.
//!
//! A polygon of `n` corners always gives `n − 2` triangles, whatever its shape, so no crack opens along its edges. The
//! time is bounded in proportion to `n`.

use glam::{DVec2, DVec3, Vec3};

/// Tests of a point against an ear that each corner pays for: enough for thousands of corners that turn inwards.
const TESTS_PER_CORNER: usize = 4096;

/// Keeps its buffers from one polygon to the next.
#[derive(Default)]
pub(crate) struct Triangulator {
    points: Vec<DVec3>,
    /// Polygons that cross themselves or are too intricate, and were cut without regard to their outline.
    pub tangled: usize,
}

impl Triangulator {
    /// Calls `emit` with the corner numbers of each triangle, in the polygon's own winding.
    #[inline]
    pub fn cut(&mut self, corners: usize, position: impl Fn(usize) -> Vec3, mut emit: impl FnMut([usize; 3])) {
        if corners <= 3 {
            return (corners == 3).then_some([0, 1, 2]).into_iter().for_each(emit);
        }
        let first = position(0).as_dvec3();
        self.points.clear();
        self.points.extend((0..corners).map(|corner| position(corner).as_dvec3() - first));
        let fan = || self.points[1..].windows(2).map(|edge| edge[0].cross(edge[1]));
        let normal: DVec3 = fan().sum();
        // A fan is right if none of its triangles faces backwards.
        if !fan().any(|own| own.dot(normal) < 0.0) {
            return (2..corners).for_each(|corner| emit([0, corner - 1, corner]));
        }
        let across = normal.any_orthogonal_vector().normalize();
        let up = normal.cross(across).normalize();
        let flat: Vec<DVec2> = self.points.iter().map(|point| DVec2::new(point.dot(across), point.dot(up))).collect();
        self.tangled += usize::from(!clip_ears(&flat, &mut emit));
    }

    /// What to tell the user of `tangled` polygons.
    pub fn warning(tangled: usize) -> Option<String> {
        (tangled > 0)
            .then(|| format!("{tangled} polygons cross themselves or are too intricate, and may be filled wrongly"))
    }
}

/// `points` run counter-clockwise. False if it ran out of ears or of time, and finished with a fan.
fn clip_ears(points: &[DVec2], emit: &mut dyn FnMut([usize; 3])) -> bool {
    let count = points.len();
    let mut links: Vec<[usize; 2]> = (0..count).map(|at| [(at + count - 1) % count, (at + 1) % count]).collect();
    let turn = |[a, b, c]: [usize; 3]| (points[b] - points[a]).perp_dot(points[c] - points[b]);
    // Only a corner that does not turn outwards can lie in an ear, and clipping never makes a new one.
    let mut inward: Vec<usize> = (0..count).filter(|&at| turn([links[at][0], at, links[at][1]]) <= 0.0).collect();
    let (mut at, mut left, mut misses, mut budget) = (0, count, 0, TESTS_PER_CORNER * count);
    while left > 3 && misses < 2 * left && budget > inward.len() {
        let ear @ [before, _, after] = [links[at][0], at, links[at][1]];
        // A hole is joined to the outline by an edge that is walked twice, so a point may be there twice.
        let blocks = |&other: &usize| {
            ear.iter().all(|&corner| points[corner] != points[other])
                && [[before, at], [at, after], [after, before]].iter().all(|&[a, b]| turn([a, b, other]) >= 0.0)
        };
        let blocker = if turn(ear) > 0.0 { inward.iter().position(blocks) } else { Some(0) };
        budget -= 1 + blocker.unwrap_or(inward.len());
        // An ear of no area is taken only when a whole round has found no other.
        if blocker.is_none() || turn(ear) == 0.0 && misses >= left {
            emit(ear);
            (links[before][1], links[after][0]) = (after, before);
            inward.retain(|&other| {
                other != at && (!ear.contains(&other) || turn([links[other][0], other, links[other][1]]) <= 0.0)
            });
            (at, left, misses) = (links[after][1], left - 1, 0);
        } else {
            (at, misses) = (after, misses + 1);
        }
    }
    let mut corner = links[at][1];
    for _ in 2..left {
        emit([at, corner, links[corner][1]]);
        corner = links[corner][1];
    }
    left == 3
}
