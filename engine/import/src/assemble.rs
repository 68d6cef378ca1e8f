//! Puts the results of parallel jobs together into one mesh.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::Pod;
use rayon::prelude::*;

use crate::error::{Result, ensure};
use crate::{MaterialRun, SourceMesh, limits};

/// Scans are smooth but for their sharpest folds, and machined parts have their edges at 45° or more.
pub(crate) const CREASE_DEGREES: f32 = 40.0;

/// `concat` on all threads, which then share the page faults.
pub(crate) fn join<T: Pod + Send + Sync>(pieces: &[impl AsRef<[T]> + Sync]) -> Vec<T> {
    let mut all = bytemuck::zeroed_vec(pieces.iter().map(|piece| piece.as_ref().len()).sum());
    let mut rest = &mut all[..];
    let homes: Vec<_> = pieces.iter().filter_map(|piece| rest.split_off_mut(..piece.as_ref().len())).collect();
    homes.into_par_iter().zip(pieces).for_each(|(home, piece)| home.copy_from_slice(piece.as_ref()));
    all
}

/// The triangles of one job, in a format that gives attributes to corners rather than to vertices.
#[derive(Default)]
pub(crate) struct Faces {
    /// Every vertex exists.
    pub triangles: Vec<[u32; 3]>,
    /// By triangle, what tells apart the corners at one vertex; empty if nothing does.
    pub keys: Vec<[[u32; 2]; 3]>,
    /// Each material with the number of triangles before it. The one before the first is that of the job before.
    pub materials: Vec<(usize, u32)>,
}

/// Gives `mesh` the triangles and materials of `jobs`, copying a vertex wherever its corners differ in their keys.
/// Returns the key of each vertex, or nothing if there are none.
pub(crate) fn add_faces(mesh: &mut SourceMesh, mut jobs: Vec<Faces>) -> Result<Vec<[u32; 2]>> {
    puffin::profile_function!();
    let (mut end, mut material) = (0, 0);
    for job in &jobs {
        ensure!(
            end + job.triangles.len() <= limits::TRIANGLES,
            "more than {} triangles; split the mesh",
            limits::TRIANGLES
        );
        for &(before, next) in &job.materials {
            end_run(&mut mesh.materials, end + before, std::mem::replace(&mut material, next));
        }
        end += job.triangles.len();
    }
    end_run(&mut mesh.materials, end, material);
    let keys = if jobs.iter().all(|job| job.keys.is_empty()) { Vec::new() } else { split_vertices(mesh, &mut jobs) };
    mesh.triangles = join(&jobs.iter().map(|job| &job.triangles).collect::<Vec<_>>());
    Ok(keys)
}

fn end_run(runs: &mut Vec<MaterialRun>, end: usize, material: u32) {
    let end = end as u32;
    match runs.last_mut() {
        Some(last) if last.material == material => last.end = end,
        last => {
            if last.map_or(0, |last| last.end) < end {
                runs.push(MaterialRun { end, material });
            }
        }
    }
}

/// A vertex goes to its corners with the least key, which no order of jobs can change. Every other corner gets a copy of
/// its own: they are few, and the builder welds them.
fn split_vertices(mesh: &mut SourceMesh, jobs: &mut [Faces]) -> Vec<[u32; 2]> {
    let least: Vec<_> = mesh.positions.par_iter().map(|_| AtomicU64::new(u64::MAX)).collect();
    jobs.par_iter().for_each(|job| {
        for (&vertex, &key) in job.triangles.as_flattened().iter().zip(job.keys.as_flattened()) {
            let (least, key) = (&least[vertex as usize], bytemuck::cast(key));
            if key < least.load(Relaxed) {
                least.fetch_min(key, Relaxed);
            }
        }
    });
    // Zero is a harmless key for a vertex that no corner uses.
    let own = |key: u64| if key == u64::MAX { [0; 2] } else { bytemuck::cast(key) };
    let differs = |vertex: u32, key: [u32; 2]| own(least[vertex as usize].load(Relaxed)) != key;
    let copies = |job: &Faces| -> (Vec<u32>, Vec<[u32; 2]>) {
        let corners = job.triangles.as_flattened().iter().copied().zip(job.keys.as_flattened().iter().copied());
        corners.filter(|&(vertex, key)| differs(vertex, key)).unzip()
    };
    let (originals, mut keys): (Vec<_>, Vec<_>) = jobs.par_iter().map(copies).unzip();
    let firsts = originals.iter().scan(least.len(), |next, own| Some(std::mem::replace(next, *next + own.len())));
    jobs.par_iter_mut().zip(firsts.collect::<Vec<_>>()).for_each(|(job, first)| {
        let corners = job.triangles.as_flattened_mut().iter_mut().zip(job.keys.as_flattened());
        corners
            .filter(|(vertex, key)| differs(**vertex, **key))
            .zip(first..)
            .for_each(|((vertex, _), copy)| *vertex = copy as u32);
    });

    fn extend<T: Copy + Send + Sync>(values: &mut Vec<T>, originals: &[u32]) {
        if !values.is_empty() {
            let copies: Vec<T> = originals.par_iter().map(|&vertex| values[vertex as usize]).collect();
            values.par_extend(copies);
        }
    }
    let originals = join(&originals);
    extend(&mut mesh.positions, &originals);
    extend(&mut mesh.normals, &originals);
    extend(&mut mesh.uvs[0], &originals);
    extend(&mut mesh.colors, &originals);
    keys.insert(0, least.par_iter().map(|key| own(key.load(Relaxed))).collect());
    join(&keys)
}
