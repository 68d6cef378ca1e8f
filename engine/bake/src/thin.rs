//! Thins a crowd of small parts, such as leaves or blades of grass, evenly.
//!
//! To an edge collapse all leaves cost the same, so it clears whole patches and leaves wide gaps. Here neighbours that are
//! alike merge instead: one of them moves to the middle of both and grows to cover what both did (after Cook et al.,
//! "Stochastic simplification of aggregate detail"). It keeps its shape and its attributes.

use clastic_geometry::{CLASS_BLENDED, CLASS_MASKED, connect};
use glam::Vec3A;

use crate::silhouette::{Screen, shown_area};
use crate::surface::{Surface, Three, area_normal};

/// A part with more triangles than this has a shape to simplify first.
const MOST_TRIANGLES: u32 = 12;
/// Fewer parts than this are no crowd.
const FEWEST_PARTS: usize = 12;
/// How far a quad's outline moves when one of its triangles stands for it, in half widths.
const FOLD_REACH: f32 = 0.7;

/// The share of a triangle that is taken to be solid, if its material has alpha.
const CUT_OUT_OPACITY: f32 = 0.4;
/// The most by which a level changes a crowd's area, to cover what it did.
const MOST_SWELL: f32 = 1.7;

/// A surface whose crowd has half its triangles.
pub(crate) struct Thinned {
    /// The triangles that are no part of the crowd.
    pub others: Vec<[u32; 3]>,
    /// What is left of the crowd.
    pub kept: Vec<[u32; 3]>,
    /// Each point of those, and where it is shown.
    moves: Vec<(u32, Vec3A)>,
    /// About how far the crowd has changed, in steps.
    pub estimate: f32,
    /// Whether nearly all of the surface is quads and triangles, which an edge collapse can only delete.
    pub is_only_way: bool,
}

impl Thinned {
    /// `positions`, which are by point, with the crowd's where they are shown.
    pub fn shown(&self, positions: &[Vec3A]) -> Vec<Vec3A> {
        let mut shown = positions.to_vec();
        self.moves.iter().for_each(|&(point, position)| shown[point as usize] = position);
        shown
    }
}

/// The measures of some connected triangles.
#[derive(Clone, Copy)]
struct Form {
    center: Vec3A,
    /// Of unit length, along its longest extent.
    direction: Vec3A,
    /// The mean of its triangles', which is shorter the more they differ.
    normal: Vec3A,
    half_length: f32,
    half_width: f32,
    area: f32,
}

impl Form {
    fn of(surface: &Surface, triangles: &[[u32; 3]]) -> Self {
        let corners = || triangles.iter().map(|&triangle| surface.triangle_positions(triangle));
        let (mut area, mut centroid, mut normal) = (0.0, Vec3A::ZERO, Vec3A::ZERO);
        for [a, b, c] in corners() {
            let own = area_normal([a, b, c]) / 2.0;
            let weight = own.length().max(1e-3);
            (area, normal) = (area + weight, normal + own);
            centroid = centroid.lerp((a + b + c) / 3.0, weight / area);
        }
        let farthest = |from: Vec3A| {
            corners()
                .flatten()
                .fold(from, |a, b| if b.distance_squared(from) > a.distance_squared(from) { b } else { a })
        };
        let tip = farthest(centroid);
        let (direction, length) = (farthest(tip) - tip).normalize_and_length();
        let half_length = length.max(1.0) / 2.0;
        let center = centroid + direction * (half_length - direction.dot(centroid - tip));
        let half_width = (area / (2.0 * half_length)).min(half_length);
        Self { center, direction, normal: normal / area, half_length, half_width, area }
    }

    /// As a leaf is, and a pebble or a wire is not.
    fn is_sheet(&self) -> bool {
        self.normal.length() > 0.5
    }

    /// What length and width must each gain for it to have `area`.
    fn growth(&self, area: f32) -> f32 {
        let (sum, product) = (self.half_length + self.half_width, self.half_length * self.half_width);
        ((sum * sum + 4.0 * product * (area / self.area - 1.0)).max(0.0).sqrt() - sum) / 2.0
    }

    /// Where one of its points goes, for it to have this centre and area.
    fn place(&self, point: Vec3A, center: Vec3A, area: f32) -> Vec3A {
        let (growth, offset) = (self.growth(area), point - self.center);
        let along = offset.project_onto_normalized(self.direction);
        // A sheet keeps its bend.
        let bend = if self.is_sheet() { (offset - along).project_onto(self.normal) } else { Vec3A::ZERO };
        center + offset + along * (growth / self.half_length) + (offset - along - bend) * (growth / self.half_width)
    }
}

/// A part, and all that it has come to stand for.
struct Survivor<'a> {
    /// Empty once it has merged into another.
    triangles: &'a [[u32; 3]],
    material: u16,
    form: Form,
    center: Vec3A,
    area: f32,
    /// How far it lies from the farthest of those.
    reach: f32,
}

impl Survivor<'_> {
    /// The distance between their ends and their edges, roughly.
    fn distance(&self, other: &Self) -> f32 {
        let either_way = |of: fn(&Form) -> Vec3A| {
            let (a, b) = (of(&self.form), of(&other.form));
            a.distance_squared(b).min(a.distance_squared(-b))
        };
        let ends = either_way(|form| form.direction * (form.half_length - form.half_width));
        let edges = either_way(|form| form.normal * form.half_width);
        (self.center.distance_squared(other.center) + ends + edges).sqrt()
    }

    /// Its reach if it took in `other`.
    fn reach_with(&self, other: &Self) -> f32 {
        let (distance, share) = (self.distance(other), other.area / (self.area + other.area));
        (self.reach + distance * share).max(other.reach + distance * (1.0 - share))
    }

    fn cost_with(&self, other: &Self) -> f32 {
        self.reach_with(other) + self.form.growth(self.area + other.area)
    }
}

/// Returns `None` unless a crowd is at least a third of `surface`. `classes` gives each material's class.
pub(crate) fn thin(surface: &Surface, classes: &[u8]) -> Option<Thinned> {
    // A sheet has twice as many triangles as points.
    if 3 * surface.points.len() < 2 * surface.triangles.len() || surface.triangles.len() < FEWEST_PARTS {
        return None;
    }
    puffin::profile_function!();
    let (part_of, count) = connect(surface.points.len(), surface.triangles.iter().map(|&t| surface.triangle_points(t)));
    let part = |triangle: &[u32; 3]| part_of[surface.vertex(triangle[0]).point as usize];
    let mut sizes = vec![0u32; count];
    surface.triangles.iter().for_each(|triangle| sizes[part(triangle)] += 1);
    let mut locked = vec![false; count];
    part_of.iter().zip(&surface.locked).for_each(|(&part, &is_locked)| locked[part] |= is_locked);
    let (small, others): (Vec<[u32; 3]>, Vec<_>) =
        surface.triangles.iter().partition(|triangle| sizes[part(triangle)] <= MOST_TRIANGLES);
    // A part that reaches into another group waits until it lies within one.
    let (mut kept, mut crowd): (Vec<[u32; 3]>, Vec<_>) = small.iter().partition(|triangle| locked[part(triangle)]);
    crowd.sort_by_key(part);
    let survivor = |triangles| {
        let form = Form::of(surface, triangles);
        let material = surface.vertex(triangles[0][0]).material;
        Survivor { triangles, material, form, center: form.center, area: form.area, reach: 0.0 }
    };
    let mut survivors = Vec::from_iter(crowd.chunk_by(|a, b| part(a) == part(b)).map(survivor));
    if survivors.len() < FEWEST_PARTS || 2 * crowd.len() < others.len() {
        return None;
    }

    let is_only_way = crowd.len() <= 2 * survivors.len() && 8 * others.len() < crowd.len();
    let mut excess = crowd.len() / 2;
    while excess > 0 && merge_cheapest(surface, &mut survivors, &mut excess) {}

    // Parts that lay on each other had more area than they showed, and tiles that met now leave gaps.
    let screen = |triangle: [u32; 3], corners: [Vec3A; 3]| -> Screen {
        let class = u32::from(classes[usize::from(surface.vertex(triangle[0]).material)]);
        (corners, if class & (CLASS_MASKED | CLASS_BLENDED) == 0 { 1.0 } else { CUT_OUT_OPACITY })
    };
    let wanted = shown_area(&Vec::from_iter(crowd.iter().map(|&t| screen(t, surface.triangle_positions(t)))));
    let shortfall = |swell: f32| {
        let placed = survivors.iter().flat_map(|part| {
            let place = move |point| part.form.place(point, part.center, swell * part.area);
            part.triangles.iter().map(move |&t| screen(t, surface.triangle_positions(t).each(place)))
        });
        wanted.max(1.0) / shown_area(&Vec::from_iter(placed)).max(1.0)
    };
    // One secant step. The denser the crowd, the less of a gain in area shows.
    let first = shortfall(1.0);
    let second = shortfall(first);
    let shown_share = if first == 1.0 { 1.0 } else { ((first - second) / (first - 1.0)).clamp(0.2, 1.0) };
    let swell = (first + first * (second - 1.0) / shown_share).clamp(MOST_SWELL.recip(), MOST_SWELL);

    let (mut moves, mut estimate) = (Vec::new(), 1f32);
    for Survivor { triangles, form, center, area, reach, .. } in survivors {
        estimate = estimate.max(reach + form.growth(swell * area));
        kept.extend(triangles);
        let place = |point: u32| (point, form.place(surface.points[point as usize].position, center, swell * area));
        moves.extend(triangles.iter().flat_map(|&triangle| surface.triangle_points(triangle).each(place)));
    }
    Some(Thinned { others, kept, moves, estimate, is_only_way })
}

/// One round, which takes up to `excess` triangles away. Returns whether it took any.
fn merge_cheapest(surface: &Surface, survivors: &mut Vec<Survivor>, excess: &mut usize) -> bool {
    let centers = || survivors.iter().map(|survivor| survivor.center);
    let axis = (centers().fold(Vec3A::MIN, Vec3A::max) - centers().fold(Vec3A::MAX, Vec3A::min)).max_position();
    survivors.sort_by(|a, b| a.center[axis].total_cmp(&b.center[axis]));
    let centers = Vec::from_iter(survivors.iter().map(|survivor| survivor.center));

    // For each, the cheapest way for it to go. A quad that is its own taker loses one of its triangles.
    let cheapest = |(index, leaver): (usize, &Survivor)| {
        let is_quad = leaver.triangles.len() == 2 && leaver.form.is_sheet();
        let fold = if is_quad { leaver.reach + FOLD_REACH * leaver.form.half_width } else { f32::INFINITY };
        let mut best = (fold, index, index);
        for step in [1, usize::MAX] {
            let mut at = index.wrapping_add(step);
            // One of a pair moves by at least half of their distance.
            while let Some(offset) = centers.get(at).map(|center| (center - leaver.center) / 2.0)
                && offset[axis].abs() < best.0
            {
                if offset.length_squared() < best.0 * best.0 && survivors[at].material == leaver.material {
                    let cost = survivors[at].cost_with(leaver);
                    best = if cost < best.0 { (cost, index, at) } else { best };
                }
                at = at.wrapping_add(step);
            }
        }
        best.0.is_finite().then_some(best)
    };
    let mut merges = Vec::from_iter(survivors.iter().enumerate().filter_map(cheapest));
    merges.sort_by(|a, b| a.0.total_cmp(&b.0));

    // The dearer half waits, since the next round may find it something better.
    let (mut busy, before) = (vec![false; survivors.len()], *excess);
    for &(_, leaver, taker) in &merges[..merges.len().div_ceil(2)] {
        if *excess == 0 || busy[leaver] || busy[taker] {
            continue;
        }
        (busy[leaver], busy[taker]) = (true, true);
        let lost = if let Ok([leaver, taker]) = survivors.get_disjoint_mut([leaver, taker]) {
            let center = taker.center.lerp(leaver.center, leaver.area / (taker.area + leaver.area));
            (taker.reach, taker.area) = (taker.reach_with(leaver), taker.area + leaver.area);
            taker.center = center;
            std::mem::take(&mut leaver.triangles).len()
        } else {
            let quad = &mut survivors[taker];
            // Neighbours keep opposite halves, as a texture may cover more of one. A sliver would not do for the whole.
            let half =
                |index: usize| (&quad.triangles[index..=index], Form::of(surface, &quad.triangles[index..=index]));
            let kept =
                Some(half(taker % 2)).filter(|half| 3.0 * half.1.area > quad.form.area).unwrap_or(half(1 - taker % 2));
            quad.reach += FOLD_REACH * quad.form.half_width;
            (quad.triangles, quad.form) = kept;
            1
        };
        *excess = excess.saturating_sub(lost);
    }
    survivors.retain(|survivor| !survivor.triangles.is_empty());
    *excess < before
}
