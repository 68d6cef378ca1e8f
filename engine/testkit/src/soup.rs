//! Plain triangles in `f64`, with exact queries.

use std::collections::HashMap;
use std::ops::Range;

use clastic_geometry::Triangles;
use clastic_import::SourceMesh;
use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use crate::Random;

type Triangle = [DVec3; 3];

struct Node {
    low: DVec3,
    high: DVec3,
    triangles: Range<usize>,
    children: Option<Box<[Node; 2]>>,
}

/// Triangles under a box tree.
pub struct Soup {
    /// In the tree's order.
    pub triangles: Vec<Triangle>,
    root: Node,
}

fn build(triangles: &mut [Triangle], first: usize) -> Node {
    let (low, high) =
        triangles.as_flattened().iter().fold((DVec3::MAX, DVec3::MIN), |(low, high), &p| (low.min(p), high.max(p)));
    let (axis, half, range) = ((high - low).max_position(), triangles.len() / 2, first..first + triangles.len());
    let children = (half > 2).then(|| {
        let key = |[a, b, c]: &Triangle| a[axis] + b[axis] + c[axis];
        triangles.select_nth_unstable_by(half, |a, b| key(a).total_cmp(&key(b)));
        let (left, right) = triangles.split_at_mut(half);
        Box::new([build(left, first), build(right, first + half)])
    });
    Node { low, high, triangles: range, children }
}

fn normal([a, b, c]: Triangle) -> DVec3 {
    (b - a).cross(c - a)
}

fn distance_to_triangle(point: DVec3, triangle @ [a, b, c]: Triangle) -> f64 {
    let (normal, edges) = (normal(triangle), [(a, b), (b, c), (c, a)]);
    if edges.iter().all(|&(from, to)| (to - from).cross(point - from).dot(normal) > 0.0) {
        return (point - a).dot(normal.normalize()).abs();
    }
    let to_edge = |(from, to): (DVec3, DVec3)| {
        let along = (point - from).dot(to - from) / from.distance_squared(to).max(f64::MIN_POSITIVE);
        point.distance(from.lerp(to, along.clamp(0.0, 1.0)))
    };
    edges.into_iter().map(to_edge).fold(f64::MAX, f64::min)
}

impl Soup {
    /// Builds the tree.
    pub fn new(mut triangles: Vec<Triangle>) -> Self {
        Self { root: build(&mut triangles, 0), triangles }
    }

    /// Source meshes, each at a place.
    pub fn placed<'a>(meshes: impl IntoIterator<Item = (&'a SourceMesh, DAffine3)>) -> Self {
        let place = |(mesh, transform): (&'a SourceMesh, DAffine3)| {
            let corner =
                move |vertex: u32| transform.transform_point3(mesh.origin + mesh.positions[vertex as usize].as_dvec3());
            mesh.triangles.iter().map(move |triangle| triangle.map(corner))
        };
        Self::new(meshes.into_iter().flat_map(place).collect())
    }

    /// A source mesh where it is.
    pub fn of_source(mesh: &SourceMesh) -> Self {
        Self::placed([(mesh, DAffine3::IDENTITY)])
    }

    /// An exported cut.
    pub fn of_cut(mesh: &Triangles) -> Self {
        Self::new(
            mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize])).collect(),
        )
    }

    /// The least `measure` of any triangle, where `bound` is never above that of the triangles in a box.
    fn least(&self, bound: impl Fn(&Node) -> f64, measure: impl Fn(Triangle) -> f64) -> f64 {
        let (mut best, mut stack) = (f64::INFINITY, vec![(0.0, &self.root)]);
        while let Some((least, node)) = stack.pop() {
            match node.children.as_deref() {
                _ if least >= best => {}
                None => best = self.triangles[node.triangles.clone()].iter().map(|&t| measure(t)).fold(best, f64::min),
                Some([a, b]) => {
                    let (a, b) = ((bound(a), a), (bound(b), b));
                    stack.extend(if a.0 < b.0 { [b, a] } else { [a, b] });
                }
            }
        }
        best
    }

    /// From `point` to the nearest triangle.
    pub fn distance(&self, point: DVec3) -> f64 {
        self.least(
            |node| point.distance(point.clamp(node.low, node.high)),
            |triangle| distance_to_triangle(point, triangle),
        )
    }

    /// How many lengths of `direction` a ray travels before it meets a triangle, from either side.
    pub fn cast(&self, origin: DVec3, direction: DVec3) -> Option<f64> {
        let enter = |node: &Node| {
            let (a, b) = ((node.low - 1e-9 - origin) / direction, (node.high + 1e-9 - origin) / direction);
            let (near, far) = (a.min(b).max_element().max(0.0), a.max(b).min_element());
            if near <= far { near } else { f64::INFINITY }
        };
        let meet = |triangle: Triangle| {
            let [a, b, c] = triangle.map(|corner| corner - origin);
            let sides = [a.cross(b), b.cross(c), c.cross(a)].map(|plane| plane.dot(direction));
            let length = normal(triangle).dot(a) / normal(triangle).dot(direction);
            let inside = sides.iter().all(|&side| side >= 0.0) || sides.iter().all(|&side| side <= 0.0);
            if inside && length > 0.0 { length } else { f64::INFINITY }
        };
        Some(self.least(enter, meet)).filter(|length| length.is_finite())
    }

    /// The sum of the triangles' areas.
    pub fn area(&self) -> f64 {
        self.triangles.iter().map(|&triangle| normal(triangle).length() / 2.0).sum()
    }

    /// The volume that a closed surface encloses. A part that is missing or drawn twice changes it.
    pub fn volume(&self) -> f64 {
        self.triangles.iter().map(|&triangle| (triangle[0] - self.root.low).dot(normal(triangle)) / 6.0).sum()
    }

    /// The edges, welded by position, that are not run as often one way as the other.
    pub fn open_edges(&self) -> Vec<[DVec3; 2]> {
        let mut balance = HashMap::new();
        for [a, b, c] in self.triangles.iter().map(|triangle| triangle.map(|p| (p + 0.0).to_array().map(f64::to_bits)))
        {
            for (from, to) in [(a, b), (b, c), (c, a)] {
                *balance.entry([from.min(to), from.max(to)]).or_insert(0) += from.cmp(&to) as i32;
            }
        }
        balance
            .into_iter()
            .filter(|&(_, count)| count != 0)
            .map(|(edge, _)| edge.map(|p| DVec3::from(p.map(f64::from_bits))))
            .collect()
    }

    /// `count` points, uniform by area.
    fn samples(&self, count: usize) -> Vec<DVec3> {
        let (mut random, step, mut covered) = (Random(5), self.area() / count as f64, 0.0);
        let mut points = Vec::with_capacity(count);
        for &triangle @ [a, b, c] in &self.triangles {
            covered += normal(triangle).length() / 2.0;
            while (points.len() as f64 + 0.5) * step < covered {
                points.push(a.lerp(b.lerp(c, random.fraction().into()), random.fraction().sqrt().into()));
            }
        }
        points
    }

    /// The distances from `count` points of each surface to the other, in ascending order.
    pub fn distances(&self, other: &Self, count: usize) -> Vec<f64> {
        let one_way = |from: &Self, to: &Self| {
            from.samples(count).par_iter().map(|&point| to.distance(point)).collect::<Vec<_>>()
        };
        let mut both = [one_way(self, other), one_way(other, self)].concat();
        both.sort_by(f64::total_cmp);
        both
    }
}
