//! Our builder beside meshoptimizer's `clod_build`, on the same meshes in the same run. Times are the best of three.

use std::time::{Duration, Instant};

use anyhow::Result;
use clastic::bake::{Settings, bake};
use clastic::geometry::{Detail, Model, Node};
use clastic::import::{ModelData, SourceFiles, SourceMesh, SourceModel};
use clastic::jobs::{Pool, Priority, Progress};
use clastic_testkit::{Soup, median, shapes};
use meshopt::{ClodMesh, VertexDataAdapter, clod_build, clod_default_config};

use crate::frames::at;
use crate::setup::Setup;
use crate::table::{figure, figures, heading};

const BUDGETS: [usize; 3] = [100_000, 12_000, 1_000];
const DISTANCE_SAMPLES: u32 = 200_000;

/// The shortest of three runs in seconds, with `prepare` untimed, and the last result.
fn best<I, T>(mut prepare: impl FnMut() -> I, mut run: impl FnMut(I) -> T) -> (f64, T) {
    let mut once = || {
        let (input, start) = (prepare(), Instant::now());
        let result = run(input);
        (start.elapsed().as_secs_f64(), result)
    };
    let earlier = once().0.min(once().0);
    let (last, result) = once();
    (earlier.min(last), result)
}

fn ours(source: &SourceModel, threads: usize) -> Result<(f64, Model)> {
    let pool = Pool::new(threads)?;
    let (seconds, model) = best(
        || source.clone(),
        |source| pool.threads().install(|| bake(source, &Settings::default(), &Progress::default())),
    );
    Ok((seconds, model?))
}

struct PeerCluster {
    error: f32,
    parent_error: f32,
    indices: Vec<u32>,
}

/// With its raster defaults, normals weighed at 0.5 and UV seams protected.
fn peer(mesh: &SourceMesh) -> Result<(f64, Vec<PeerCluster>)> {
    let attribute = |vertex: usize| {
        let (normal, uv) = (
            mesh.normals.get(vertex).copied().unwrap_or_default(),
            mesh.uvs[0].get(vertex).copied().unwrap_or_default(),
        );
        [normal.x, normal.y, normal.z, uv.x, uv.y]
    };
    let attributes: Vec<f32> = (0..mesh.positions.len()).flat_map(attribute).collect();
    let positions = VertexDataAdapter::new(bytemuck::cast_slice(&mesh.positions), 12, 0)?;
    let input = ClodMesh {
        vertex_attributes: &attributes,
        vertex_attributes_stride: 5 * size_of::<f32>(),
        attribute_weights: &[0.5; 3],
        attribute_protect_mask: 0b11000,
        ..ClodMesh::new(mesh.triangles.as_flattened(), &positions)
    };
    Ok(best(Vec::<f32>::new, |mut group_errors| {
        let mut clusters = Vec::new();
        clod_build(clod_default_config(128), &input, |group, members| {
            for member in members {
                let error = group_errors.get(member.refined as usize).copied().unwrap_or(0.0);
                clusters.push(PeerCluster {
                    error,
                    parent_error: group.simplified.error,
                    indices: member.indices.to_vec(),
                });
            }
            group_errors.push(group.simplified.error);
            group_errors.len() as i32 - 1
        });
        clusters
    }))
}

/// The peer's finest cut of at most `budget` triangles, if it has one.
fn peer_cut(mesh: &SourceMesh, clusters: &[PeerCluster], budget: usize) -> Option<Soup> {
    let cut = |error: f32| {
        clusters
            .iter()
            .filter(move |c| c.error <= error && error < c.parent_error)
            .flat_map(|c| c.indices.as_chunks::<3>().0)
    };
    let mut errors: Vec<f32> = clusters.iter().map(|cluster| cluster.error).collect();
    errors.sort_by(f32::total_cmp);
    let error = *errors.get(errors.partition_point(|&error| cut(error).count() > budget))?;
    Some(Soup::new(
        cut(error).map(|triangle| triangle.map(|v| mesh.origin + mesh.positions[v as usize].as_dvec3())).collect(),
    ))
}

/// The longest that a bake ran on after it was cancelled, over moments spread across its `seconds`.
fn cancel_latency(source: &SourceModel, seconds: f64) -> Result<Duration> {
    let (pool, mut longest) = (Pool::new(0)?, Duration::ZERO);
    for tenth in 1..10 {
        let source = source.clone();
        let job = pool.spawn("cancelled", Priority::default(), move |progress| {
            bake(source, &Settings::default(), progress).is_ok()
        });
        std::thread::sleep(Duration::from_secs_f64(seconds * f64::from(tenth) / 10.0));
        let asked = Instant::now();
        job.progress().cancel();
        job.wait()?;
        longest = longest.max(asked.elapsed());
    }
    Ok(longest)
}

/// The name and the value of each row.
fn measure(setup: &Setup, name: &str) -> Result<Vec<(String, f64)>> {
    let path = setup.mesh(name)?;
    let mesh = SourceFiles::read(&path)?.import()?.into_data().meshes.swap_remove(0);
    let source = SourceModel::new(SourceMesh { materials: Vec::new(), ..mesh.clone() }.into())?;
    let ((peer_seconds, clusters), (serial, model), (parallel, _)) =
        (peer(&mesh)?, ours(&source, 1)?, ours(&source, 0)?);
    let baked = setup.work.join("baked.clastic");
    let whole = |_| Ok(at(&setup.clastic(&setup.work, "bake", &path, "-o", &[baked.as_os_str()])?, "total_seconds"));
    let (triangles, resident, one_thread) =
        (mesh.triangles.len() as f64, model.meshes[0].resident_bytes() as f64, Pool::new(1)?);
    let (decode_seconds, verified) = best(|| (), |()| one_thread.threads().install(|| model.verify()));
    verified?;
    let rows = [
        ("`clod_build`, which is serial, s", peer_seconds),
        ("Clastic on one thread, s", serial),
        ("Clastic on all threads, s", parallel),
        ("A whole bake on all threads, s", median((0..5).map(whole).collect::<Result<Vec<_>>>()?)),
        ("Cancelling, at most, ms", cancel_latency(&source, parallel)?.as_secs_f64() * 1e3),
        ("Decoding pages on one thread, MB/s", resident / decode_seconds / 1e6),
        ("Bytes for each triangle, in the file", model.file_bytes() as f64 / triangles),
        ("Bytes for each triangle, resident", resident / triangles),
    ];
    let mut rows = Vec::from_iter(rows.map(|(name, value)| (name.into(), value)));

    let (truth, mut worst) = (Soup::of_source(&mesh), 0f64);
    let distance = |cut: &Soup| {
        let distances = truth.distances(cut, setup.count(DISTANCE_SAMPLES) as usize);
        ((distances.iter().map(|d| d * d).sum::<f64>() / distances.len() as f64).sqrt(), distances[distances.len() - 1])
    };
    for budget in BUDGETS {
        let ratio = rows.push_mut((format!("RMS distance at {budget} triangles, over `clod_build`'s"), f64::NAN));
        let theirs = peer_cut(&mesh, &clusters, budget).filter(|_| budget < mesh.triangles.len());
        let Some(theirs) = theirs else { continue };
        let export = model.export(Detail::Triangles(theirs.triangles.len() as u64))?;
        let ((peer_rms, _), (rms, max)) = (distance(&theirs), distance(&Soup::of_cut(&export.mesh)));
        (ratio.1, worst) = (rms / peer_rms, worst.max(max / export.error));
    }
    rows.push(("The largest distance in those, over the stated error".into(), worst));
    Ok(rows)
}

pub fn run(setup: &Setup) -> Result<()> {
    heading(["", "dragon", "rock-1m"]);
    for ((name, dragon), (_, rock)) in measure(setup, "dragon")?.into_iter().zip(measure(setup, "rock-1m")?) {
        figures(name, [dragon, rock]);
    }
    let (mut many, count) = (ModelData::from(shapes::rock(40, 0)), setup.count(1000));
    many.meshes.extend((1..count).map(|seed| shapes::rock(2 + seed % 14, seed.into())));
    many.nodes.extend((1..count).map(|mesh| Node { mesh: Some(mesh), ..Node::SINGLE }));
    let many = SourceModel::new(many)?;
    let gain = figure(ours(&many, 1)?.0 / ours(&many, 0)?.0);
    println!("\n{count} small meshes bake {gain} times as fast on all threads as on one.");
    Ok(())
}
