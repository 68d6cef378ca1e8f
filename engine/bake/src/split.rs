//! Splits a surface into clusters: full ones by recursive bisection, each with its triangles in strips.

use clastic_geometry::{CLUSTER_SIZE, Cluster, MaterialRange, Planes};

use crate::spatial::{self, Item};
use crate::surface::{NONE, Surface, Three};

const SIZE: usize = CLUSTER_SIZE as usize;

/// A cluster without its attributes, and where its parts came from.
#[derive(Default)]
pub(crate) struct Outline {
    pub cluster: Cluster,
    /// The surface's point for each position.
    pub points: Vec<u32>,
    /// The surface's vertex for each vertex.
    pub vertices: Vec<u32>,
}

impl Outline {
    /// Completes the cluster with the surface's attributes as they are now.
    pub fn finish(mut self, surface: &Surface, planes: Planes) -> Cluster {
        self.cluster.attributes.reserve_exact(self.vertices.len() * planes.iter().count());
        for plane in planes.iter() {
            self.cluster.attributes.extend(self.vertices.iter().map(|&vertex| surface.vertex(vertex).planes[plane]));
        }
        self.cluster
    }

    /// The surface's vertices of the cluster's triangle number `index`.
    #[inline]
    pub fn triangle(&self, index: u32) -> [u32; 3] {
        self.cluster.triangles[index as usize].each(|vertex| self.vertices[usize::from(vertex)])
    }
}

/// `classes` gives each material's class; a cluster has only one.
pub(crate) fn split(surface: &Surface, classes: &[u8]) -> Vec<Outline> {
    puffin::profile_function!();
    let item = |(&triangle, id)| {
        let [a, b, c] = surface.triangle_positions(triangle);
        Item { center: (a + b + c).into(), id }
    };
    let mut items: Vec<Item> = surface.triangles.iter().zip(0..).map(item).collect();
    let mut splitter = Splitter {
        surface,
        one_material: surface.vertices.windows(2).all(|pair| pair[0].material == pair[1].material),
        vertices: vec![VertexState { unvisited: 0, valence: 0, local: NONE }; surface.vertices.len()],
        local_points: vec![NONE; surface.points.len()],
        outlines: Vec::new(),
    };
    let class = |item: &Item| classes[usize::from(material(surface, item))];
    if splitter.one_material {
        let class = items.first().map_or(0, class);
        splitter.split_class(&mut items, class);
    } else {
        items.sort_by_key(class);
        for items in items.chunk_by_mut(|a, b| class(a) == class(b)) {
            splitter.split_class(items, class(&items[0]));
        }
    }
    splitter.outlines
}

fn material(surface: &Surface, item: &Item) -> u16 {
    surface.vertex(surface.triangles[item.id as usize][0]).material
}

#[derive(Clone, Copy)]
struct VertexState {
    /// A bit for each triangle of the current run that uses the vertex and is in no strip yet.
    unvisited: u128,
    /// The number of those bits.
    valence: u32,
    /// Its index in the current cluster.
    local: u32,
}

struct Splitter<'a> {
    surface: &'a Surface,
    one_material: bool,
    vertices: Vec<VertexState>,
    local_points: Vec<u32>,
    outlines: Vec<Outline>,
}

impl Splitter<'_> {
    fn split_class(&mut self, items: &mut [Item], class: u8) {
        spatial::order(items, SIZE);
        items.chunks_mut(SIZE).for_each(|items| self.emit(items, class));
    }

    fn emit(&mut self, items: &mut [Item], class: u8) {
        let surface = self.surface;
        let mut outline =
            Outline { points: Vec::with_capacity(SIZE), vertices: Vec::with_capacity(SIZE), ..Outline::default() };
        outline.cluster.class = class;
        outline.cluster.triangles.reserve_exact(items.len());
        if self.one_material {
            self.add_run(items, &mut outline);
        } else {
            items.sort_by_key(|item| material(surface, item));
            for run in items.chunk_by(|a, b| material(surface, a) == material(surface, b)) {
                self.add_run(run, &mut outline);
            }
        }

        let local_position = |&vertex: &u32| {
            self.vertices[vertex as usize].local = NONE;
            let point = surface.vertex(vertex).point;
            number(&mut self.local_points[point as usize], &mut outline.points, point) as u8
        };
        outline.cluster.vertex_positions = outline.vertices.iter().map(local_position).collect();
        outline.points.iter().for_each(|&point| self.local_points[point as usize] = NONE);

        if outline.points.len() <= SIZE {
            outline.cluster.positions =
                outline.points.iter().map(|&p| surface.points[p as usize].position.as_ivec3()).collect();
            self.outlines.push(outline);
        } else {
            // Loose triangles reach the limit on positions first.
            let parts = outline.points.len().div_ceil(SIZE);
            let run = items.len().div_ceil(parts);
            spatial::order(items, run);
            items.chunks_mut(run).for_each(|items| self.emit(items, class));
        }
    }

    /// Appends triangles of one material, each sharing an edge with the one before wherever it can.
    fn add_run(&mut self, run: &[Item], outline: &mut Outline) {
        let mut triangles = [[0; 3]; SIZE];
        for (index, item) in run.iter().enumerate() {
            triangles[index] = self.surface.triangles[item.id as usize];
            for vertex in triangles[index] {
                self.vertices[vertex as usize].unvisited |= 1 << index;
                self.vertices[vertex as usize].valence += 1;
            }
        }

        let mut unvisited = u128::MAX >> (SIZE - run.len());
        let mut next = None;
        while unvisited != 0 {
            let (index, [a, b, c]) = next.unwrap_or_else(|| self.start_strip(&triangles, unvisited, &outline.vertices));
            unvisited &= !(1 << index);
            outline.cluster.triangles.push([a, b, c].each(|vertex| {
                let state = &mut self.vertices[vertex as usize];
                state.unvisited &= unvisited;
                state.valence -= 1;
                number(&mut state.local, &mut outline.vertices, vertex) as u16
            }));
            // Turning about the vertex that is nearer to finished hugs what is done, and leaves few islands.
            let valence = |vertex: u32| self.vertices[vertex as usize].valence;
            let edges = if valence(b) <= valence(a) { [[c, b], [a, c]] } else { [[a, c], [c, b]] };
            next = self.across(&triangles, edges[0]).or_else(|| self.across(&triangles, edges[1]));
        }
        let end = outline.cluster.triangles.len() as u8;
        outline.cluster.materials.push(MaterialRange { end, material: material(self.surface, &run[0]) });
    }

    /// An unvisited triangle with the edge from `a` to `b`, turned to start with it.
    #[inline]
    fn across(&self, triangles: &[[u32; 3]; SIZE], [a, b]: [u32; 2]) -> Option<(usize, [u32; 3])> {
        let index =
            (self.vertices[a as usize].unvisited & self.vertices[b as usize].unvisited).trailing_zeros() as usize;
        let &[x, y, z] = triangles.get(index)?;
        let forwards = (x == a) & (y == b) | (y == a) & (z == b) | (z == a) & (x == b);
        forwards.then_some((index, [a, b, x ^ y ^ z ^ a ^ b]))
    }

    /// Starts beside the latest vertex that has triangles left, on an edge that leads nowhere.
    fn start_strip(&self, triangles: &[[u32; 3]; SIZE], unvisited: u128, numbered: &[u32]) -> (usize, [u32; 3]) {
        let recent = numbered.iter().rev().take(16).map(|&vertex| self.vertices[vertex as usize].unvisited);
        let index = recent.into_iter().find(|&left| left != 0).unwrap_or(unvisited).trailing_zeros() as usize;
        let [a, b, c] = triangles[index];
        let dead_end = |[a, b, _]: &[u32; 3]| {
            self.vertices[*a as usize].unvisited & self.vertices[*b as usize].unvisited == 1 << index
        };
        (index, [[a, b, c], [b, c, a]].into_iter().find(dead_end).unwrap_or([c, a, b]))
    }
}

/// Gives `id` the next local number unless it has one.
#[inline]
fn number(local: &mut u32, numbered: &mut Vec<u32>, id: u32) -> u32 {
    if *local == NONE {
        *local = numbered.len() as u32;
        numbered.push(id);
    }
    *local
}
