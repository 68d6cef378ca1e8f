//! One mesh's DAG: leaves, then rounds of grouping and simplifying until a single small cluster is left.

use clastic_geometry::*;
use clastic_import::SourceMesh;
use clastic_jobs::{Cancelled, Progress};
use rayon::prelude::*;

use crate::distance::Source;
use crate::grid::{self, Grid};
use crate::grouping::{self, Members};
use crate::leaves::LeafBuilder;
use crate::nearest::{Patch, Shape};
use crate::palette::Palette;
use crate::simplify::{ROOT_TRIANGLES, Simplifier, Stall, saves_enough};
use crate::spatial::{self, Item};
use crate::surface::Piece;
use crate::{BakeError, Settings};

/// Progress counts a triangle once when it becomes part of a leaf, and once for each level, which halve.
pub(crate) const WORK_PER_TRIANGLE: u64 = 3;

/// A parent's errors and radius exceed its children's by this factor, so that no rounding in a shader can reverse the
/// order of their projected errors.
const ORDER_MARGIN: f32 = 1.0005;

/// A finished group.
struct Sealed {
    group: Group,
    encoded: EncodedGroup,
}

/// What became of a group: sealed with new clusters above it, or stalled with its own clusters back.
type Outcome = (Result<Sealed, Stall>, Vec<Piece>);

/// Returns `None` for a mesh with no triangle of any size.
pub(crate) fn build(
    source: SourceMesh,
    palette: &Palette,
    settings: &Settings,
    progress: &Progress,
) -> Result<Option<Mesh>, BakeError> {
    puffin::profile_function!(&source.name);
    if source.triangles.is_empty() {
        return Ok(None);
    }
    let (grid, quantizer) = (Grid::new(&source, settings)?, grid::quantizer(&source, palette, settings));
    let leaves = LeafBuilder { mesh: &source, grid: &grid, quantizer: &quantizer, palette }.build(progress)?;
    if leaves.pieces.is_empty() {
        return Ok(None);
    }
    let mut mesh = Mesh {
        name: source.name.clone(),
        source_triangles: source.triangles.len() as u64,
        origin: grid.origin,
        step: grid.step,
        leaf_error: leaves.error,
        quantizer,
        groups: Vec::new(),
        pages: Vec::new(),
        stalls: Stalls::default(),
    };
    drop(source);

    let patches =
        leaves.pieces.par_iter().with_min_len(16).map(|piece| progress.check().map(|()| Patch::new(&piece.cluster)));
    // Extra probes start at the level with a thirty-second of the triangles, where they cost little.
    let [spacing, cell] =
        [512.0, 16384.0].map(|least| (leaves.area / (mesh.source_triangles as f32 / 32.0).max(least)).sqrt().max(1.0));
    let source = Source { shape: Shape::new(patches.collect::<Result<_, _>>()?), error: leaves.error, spacing, cell };
    let max_error = settings.max_error.map_or(f32::INFINITY, |error| (error / grid.step) as f32);
    let simplifier =
        Simplifier { source: &source, quantizer: &quantizer, classes: &palette.classes, settings, max_error };

    let mut pages = PageWriter { page_bytes: settings.page_bytes, ..PageWriter::default() };
    let mut pending = leaves.pieces;
    let mut level = 0;
    while saves_enough(triangle_count(&pending), ROOT_TRIANGLES) {
        puffin::profile_scope!("level");
        let groups = grouping::gather(std::mem::take(&mut pending), settings.group_size as usize, level, progress)?;
        let simplify = |members| run_job(members, level, &mesh.groups, &simplifier, progress);
        let (outcomes, ()) = rayon::join(
            || groups.into_par_iter().with_max_len(1).map(simplify).collect::<Result<Vec<Outcome>, _>>(),
            || pages.compress(false),
        );
        let before = mesh.groups.len();
        for (outcome, mut pieces) in outcomes? {
            match outcome {
                Ok(sealed) => {
                    pieces
                        .iter_mut()
                        .for_each(|piece| piece.cluster.source_group = Some(GroupId(mesh.groups.len() as u32)));
                    mesh.groups.push(sealed.group);
                    pages.waiting.push(sealed.encoded);
                }
                Err(Stall::Locked) => mesh.stalls.locked += 1,
                Err(Stall::Topology) => mesh.stalls.topology += 1,
                Err(Stall::ErrorCap) => mesh.stalls.error_cap += 1,
            }
            pending.append(&mut pieces);
        }
        if mesh.groups.len() == before {
            break;
        }
        level += 1;
    }

    let item = |(piece, id): (&Piece, u32)| Item { center: piece.cluster.bounds().center(), id };
    let mut items: Vec<Item> = pending.iter().zip(0..).map(item).collect();
    spatial::order(&mut items, settings.group_size as usize);
    let seal_root = |items: &[Item]| {
        let clusters: Vec<&Cluster> = items.iter().map(|item| &pending[item.id as usize].cluster).collect();
        seal(&clusters, [f32::INFINITY; 2], level, &mesh.groups, quantizer.planes)
    };
    for root in items.par_chunks(settings.group_size as usize).map(seal_root).collect::<Vec<_>>() {
        mesh.groups.push(root.group);
        pages.waiting.push(root.encoded);
    }
    pages.compress(true);
    mesh.pages = pages.done;
    Ok(Some(mesh))
}

fn triangle_count<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> usize {
    pieces.into_iter().map(|piece| piece.cluster.triangles.len()).sum()
}

fn run_job(
    members: Members,
    level: u32,
    below: &[Group],
    simplifier: &Simplifier,
    progress: &Progress,
) -> Result<Outcome, Cancelled> {
    progress.advance(triangle_count(members.iter().map(|(piece, _)| piece)) as u64)?;
    let clusters: Vec<&Cluster> = members.iter().map(|(piece, _)| &piece.cluster).collect();
    let error_below = sources(&clusters, below).map(|group| group.geometric_error).fold(0.0, f32::max);
    Ok(match simplifier.simplify(&members, error_below) {
        Ok(simplified) => {
            let errors = [simplified.geometric_error, simplified.visual_error];
            (Ok(seal(&clusters, errors, level, below, simplifier.quantizer.planes)), simplified.pieces)
        }
        Err(stall) => (Err(stall), members.into_iter().map(|(piece, _)| piece).collect()),
    })
}

/// The groups that made `clusters`.
fn sources<'a>(clusters: &'a [&Cluster], groups: &'a [Group]) -> impl Iterator<Item = &'a Group> + Clone {
    clusters.iter().filter_map(|cluster| cluster.source_group).map(|id| &groups[id.0 as usize])
}

/// Makes a group of `clusters`, with at least the given geometric and visual error.
fn seal(clusters: &[&Cluster], errors: [f32; 2], level: u32, below: &[Group], planes: Planes) -> Sealed {
    let boxes: Vec<Aabb> = clusters.iter().map(|cluster| cluster.bounds()).collect();
    let own = boxes.iter().map(|bounds| Sphere { center: bounds.center(), radius: bounds.size().length() / 2.0 });
    let leaves = own.zip(clusters).filter(|(_, cluster)| cluster.source_group.is_none()).map(|(sphere, _)| sphere);
    let sphere = Sphere::around(leaves.chain(sources(clusters, below).map(|group| group.sphere)));
    let at_least =
        |own: f32, of: fn(&Group) -> f32| sources(clusters, below).map(|g| of(g) * ORDER_MARGIN).fold(own, f32::max);
    let group = Group {
        sphere: Sphere { radius: sphere.radius * ORDER_MARGIN + 1.0, ..sphere },
        bounds: boxes.iter().copied().fold(Aabb::EMPTY, Aabb::union),
        geometric_error: at_least(errors[0], |group| group.geometric_error),
        visual_error: at_least(errors[1], |group| group.visual_error),
        level,
        clusters: clusters.iter().map(|cluster| (cluster.source_group, cluster.triangles.len() as u8)).collect(),
    };
    Sealed { group, encoded: EncodedGroup::new(clusters.iter().copied(), planes) }
}

/// Fills pages with groups in the order in which they were sealed.
#[derive(Default)]
struct PageWriter {
    page_bytes: u32,
    done: Vec<Page>,
    groups_done: usize,
    waiting: Vec<EncodedGroup>,
}

impl PageWriter {
    /// Compresses the pages that are full and, with `all`, the last one too.
    fn compress(&mut self, all: bool) {
        let (mut starts, mut bytes) = (vec![0], 0);
        for (index, group) in self.waiting.iter().enumerate() {
            if bytes > 0 && bytes + group.resident_bytes() > self.page_bytes {
                starts.push(index);
                bytes = 0;
            }
            bytes += group.resident_bytes();
        }
        starts.extend(all.then_some(self.waiting.len()));
        let page =
            |span: &[usize]| Page::new(GroupId((self.groups_done + span[0]) as u32), &self.waiting[span[0]..span[1]]);
        let pages: Vec<Page> = starts.par_windows(2).map(page).collect();
        self.done.extend(pages);
        self.groups_done += self.waiting.drain(..starts[starts.len() - 1]).count();
    }
}
