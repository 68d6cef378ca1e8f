//! Gathers neighbouring clusters into groups, and finds the positions that groups share.

use clastic_geometry::NODE_WIDTH;
use clastic_jobs::{Cancelled, Progress};
use glam::{Quat, Vec3};
use meshopt::VertexDataAdapter;
use rayon::prelude::*;

use crate::grid;
use crate::spatial::{self, Item};
use crate::surface::{NONE, Piece, Table};

/// Positions in one job of the search for shared ones.
const SHARD_POSITIONS: usize = 1 << 13;

/// Clusters, each with a bit for every position of it that another group also uses.
pub(crate) type Members = Vec<(Piece, u128)>;

/// A position of a piece, as `piece << 7 | position`.
type Use = u32;

/// Every position that several pieces use: the uses of each, one list after another, and where each list ends.
struct Shared {
    uses: Vec<Use>,
    ends: Vec<u32>,
}

impl Shared {
    fn lists(&self) -> impl Iterator<Item = &[Use]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.uses[std::mem::replace(&mut start, end) as usize..end as usize])
    }
}

/// Divides `pieces` into groups of about `size`, in the order that the BVH wants.
pub(crate) fn gather(
    pieces: Vec<Piece>,
    size: usize,
    level: u32,
    progress: &Progress,
) -> Result<Vec<Members>, Cancelled> {
    puffin::profile_function!();
    if pieces.len() <= size + size / 3 {
        return Ok(vec![pieces.into_iter().map(|piece| (piece, 0)).collect()]);
    }
    let shards = find_shared(&pieces, progress)?;
    let centers: Vec<Vec3> = pieces.par_iter().with_min_len(64).map(|piece| piece.cluster.bounds().center()).collect();
    let (homes, count) = partition(&shards, &centers, size, level);
    progress.check()?;

    let mut locks = vec![0u128; pieces.len()];
    let home = |&used: &Use| homes[used as usize >> 7];
    let crossing = |shard: &Shared| -> Vec<Use> {
        shard.lists().filter(|uses| uses.iter().any(|used| home(used) != home(&uses[0]))).flatten().copied().collect()
    };
    for used in shards.par_iter().map(crossing).collect::<Vec<_>>().into_iter().flatten() {
        locks[used as usize >> 7] |= 1 << (used & 127);
    }

    let mut groups: Vec<Members> = (0..count).map(|_| Vec::with_capacity(size + size / 3)).collect();
    let mut items: Vec<Item> = (0..count as u32).map(|id| Item { center: Vec3::ZERO, id }).collect();
    for (index, piece) in pieces.into_iter().enumerate() {
        let home = homes[index] as usize;
        groups[home].push((piece, locks[index]));
        items[home].center = items[home].center.lerp(centers[index], 1.0 / groups[home].len() as f32);
    }
    spatial::order(&mut items, NODE_WIDTH as usize);
    // Within a node, order decides only which groups share a page.
    items.chunks_mut(NODE_WIDTH as usize).for_each(|items| spatial::order(items, 4));
    Ok(items.iter().map(|item| std::mem::take(&mut groups[item.id as usize])).collect())
}

/// Matching is by position alone, so borders hold across seams and materials.
fn find_shared(pieces: &[Piece], progress: &Progress) -> Result<Vec<Shared>, Cancelled> {
    puffin::profile_function!();
    let shard_count = (pieces.len() * 80).div_ceil(SHARD_POSITIONS);
    let chunk = (shard_count / 2).max(64);
    let scatter = |(index, pieces): (usize, &[Piece])| {
        progress.check()?;
        let mut shards = vec![Vec::new(); shard_count];
        shards.iter_mut().for_each(|shard| shard.reserve(pieces.len() * 100 / shard_count));
        for (piece, id) in pieces.iter().zip((index * chunk) as u32..) {
            for (&position, local) in piece.cluster.positions.iter().zip(0..) {
                let key = grid::key(position);
                // The table below takes the hash's high bits, so the shard takes its middle ones.
                let shard = ((grid::hash(key) >> 16 & 0xff_ffff) * shard_count as u64) >> 24;
                shards[shard as usize].push(([key as u32, (key >> 32) as u32], id << 7 | local));
            }
        }
        Ok(shards)
    };
    let chunks: Vec<_> = pieces.par_chunks(chunk).enumerate().map(scatter).collect::<Result<_, _>>()?;

    let collect = |shard: usize| {
        progress.check()?;
        let entries: Vec<([u32; 2], Use)> = chunks.iter().map(|chunk| &chunk[shard][..]).collect::<Vec<_>>().concat();
        let mut table = Table::new(entries.len());
        let mut is_last = vec![true; entries.len()];
        let link = |(&([low, high], _), index): (&([u32; 2], Use), u32)| {
            let earlier = std::mem::replace(
                table.entry(u64::from(high) << 32 | u64::from(low), |other| entries[other].0 == [low, high]),
                index,
            );
            if earlier != NONE {
                is_last[earlier as usize] = false;
            }
            earlier
        };
        let earlier: Vec<u32> = entries.iter().zip(0..).map(link).collect();
        let mut shared = Shared { uses: Vec::new(), ends: Vec::new() };
        for last in (0..entries.len()).filter(|&index| is_last[index] && earlier[index] != NONE) {
            shared
                .uses
                .extend(crate::surface::chain(last as u32, |at| earlier[at as usize]).map(|at| entries[at as usize].1));
            shared.ends.push(shared.uses.len() as u32);
        }
        Ok(shared)
    };
    (0..shard_count).into_par_iter().map(collect).collect()
}

/// The group of each piece, and the number of groups.
///
/// meshopt's partitioner is serial, so it runs on one region of space at a time. The planes between regions turn with
/// every `level`; if they stayed, so would the borders that they lock.
fn partition(shards: &[Shared], centers: &[Vec3], size: usize, level: u32) -> (Vec<u32>, usize) {
    puffin::profile_function!();
    // Borders are weighed by their shared positions, and every third one tells as much.
    const THINNING: usize = 3;
    // A hub that many clusters touch says nothing about which are neighbours, and costs time in their square.
    const MAX_USES: usize = 8;
    const REGION_GROUPS: usize = 48;

    let turn = Quat::from_axis_angle(Vec3::new(0.48, 0.6, 0.64), level as f32);
    let mut items: Vec<Item> =
        centers.iter().zip(0..).map(|(&center, id)| Item { center: turn * center + (1 << 22) as f32, id }).collect();
    let region = items.len().div_ceil(items.len().div_ceil(REGION_GROUPS * size));
    spatial::order(&mut items, region);
    let mut ranks = vec![0; items.len()];
    items.iter().zip(0..).for_each(|(item, rank)| ranks[item.id as usize] = rank);

    // For each region, pairs of its pieces that share a position.
    let mut pairs = vec![Vec::new(); items.len().div_ceil(region)];
    let links = |shard: &Shared| -> Vec<[u32; 2]> {
        let lists = shard.lists().step_by(THINNING).filter(|uses| uses.len() <= MAX_USES);
        lists
            .flat_map(|uses| uses.array_windows().map(|&[a, b]| [ranks[a as usize >> 7], ranks[b as usize >> 7]]))
            .collect()
    };
    for [a, b] in shards.par_iter().map(links).collect::<Vec<_>>().into_iter().flatten() {
        let (home, first) = (a / region as u32, a / region as u32 * region as u32);
        if b.wrapping_sub(first) < region as u32 {
            pairs[home as usize].push([a - first, b - first].map(|piece| piece as usize));
        }
    }

    let partition = |(items, pairs): (&[Item], Vec<_>)| {
        partition_region(items.iter().map(|item| centers[item.id as usize]).collect(), &pairs, size)
    };
    let regions: Vec<_> = items.par_chunks(region).zip(pairs).map(partition).collect();
    let (mut homes, mut count) = (vec![0; items.len()], 0);
    for (items, (local_homes, local_count)) in items.chunks(region).zip(regions) {
        items.iter().zip(local_homes).for_each(|(item, home)| homes[item.id as usize] = count as u32 + home);
        count += local_count;
    }
    (homes, count)
}

/// Takes the centre of each piece.
fn partition_region(mut positions: Vec<Vec3>, pairs: &[[usize; 2]], size: usize) -> (Vec<u32>, usize) {
    let pieces = positions.len();
    // Each piece also gets a vertex of its own at its centre, which places those that touch no other.
    let mut counts = vec![1u32; pieces];
    pairs.as_flattened().iter().for_each(|&piece| counts[piece] += 1);
    let mut total = 0;
    let mut cursors = counts.clone();
    cursors.iter_mut().for_each(|cursor| total += std::mem::replace(cursor, total));
    let mut indices = vec![0; total as usize];
    let mut add = |piece: usize, vertex: usize| {
        indices[cursors[piece] as usize] = vertex as u32;
        cursors[piece] += 1;
    };
    (0..pieces).for_each(|piece| add(piece, piece));
    for &[a, b] in pairs {
        add(a, positions.len());
        add(b, positions.len());
        positions.push(positions[a].midpoint(positions[b]));
    }

    let adapter =
        VertexDataAdapter::new(bytemuck::cast_slice(&positions), size_of::<Vec3>(), 0).expect("whole vertices");
    let mut homes = vec![0; pieces];
    let count = meshopt::partition_clusters_with_positions(&mut homes, &indices, &counts, &adapter, size);
    (homes, count)
}
