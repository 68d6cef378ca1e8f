//! Our builder beside meshoptimizer's `clod_build`, on the same meshes in the same run.
//!
//!     cargo run --release -p clastic-profiling --example builder -- [MODEL...]
//!
//! It takes the first mesh of each model, or a generated rock. Times are the best of three.

use std::time::{Duration, Instant};

use anyhow::Result;
use clastic::bake::{Settings, bake};
use clastic::geometry::{Detail, Model, Node};
use clastic::import::{ModelData, SourceFiles, SourceMesh, SourceModel};
use clastic::jobs::{Pool, Priority, Progress};
use clastic_testkit::{Soup, shapes};
use meshopt::{ClodMesh, VertexDataAdapter, clod_build, clod_default_config};

const BUDGETS: [usize; 3] = [100_000, 12_000, 1_000];
const DISTANCE_SAMPLES: usize = 200_000;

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

/// Prints the time on 1, 2, 4... threads, and returns the first, the last and the model.
fn scaling(source: &SourceModel) -> Result<(f64, f64, Model)> {
    let (serial, model) = ours(source, 1)?;
    let (cores, mut parallel) = (std::thread::available_parallelism()?.get(), serial);
    print!("  threads: 1 in {serial:.3} s");
    for threads in (1..=cores.ilog2()).map(|power| 1 << power) {
        parallel = ours(source, threads)?.0;
        print!(", {threads} in {parallel:.3} s ({:.1}x)", serial / parallel);
    }
    println!();
    Ok((serial, parallel, model))
}

fn compare(mesh: SourceMesh) -> Result<()> {
    let triangles = mesh.triangles.len() as f64;
    println!("{}: {triangles} triangles", mesh.name);
    let source = SourceModel::new(SourceMesh { materials: Vec::new(), ..mesh.clone() }.into())?;
    let ((peer_seconds, clusters), (serial, parallel, model)) = (peer(&mesh)?, scaling(&source)?);
    println!(
        "  clod_build: {peer_seconds:.3} s, {:.2}x ours on one thread and {:.1}x on all",
        peer_seconds / serial,
        peer_seconds / parallel
    );

    let resident = model.meshes[0].resident_bytes() as f64;
    let one_thread = Pool::new(1)?;
    let (decode_seconds, verified) = best(|| (), |()| one_thread.threads().install(|| model.verify()));
    verified?;
    println!(
        "  bytes for each triangle: {:.1} in the file, {:.1} resident",
        model.file_bytes() as f64 / triangles,
        resident / triangles
    );
    println!("  pages decode at {:.0} MB/s on one thread", resident / decode_seconds / 1e6);
    println!("  cancelling takes at most {:.0?}", cancel_latency(&source, parallel)?);

    let truth = Soup::of_source(&mesh);
    let measure = |cut: &Soup| {
        let distances = truth.distances(cut, DISTANCE_SAMPLES);
        ((distances.iter().map(|d| d * d).sum::<f64>() / distances.len() as f64).sqrt(), distances[distances.len() - 1])
    };
    for theirs in BUDGETS.into_iter().filter_map(|budget| peer_cut(&mesh, &clusters, budget)) {
        let export = model.export(Detail::Triangles(theirs.triangles.len() as u64))?;
        let ((peer_rms, _), (rms, max)) = (measure(&theirs), measure(&Soup::of_cut(&export.mesh)));
        println!(
            "  RMS distance: {peer_rms:.2e} at {} triangles; ours {rms:.2e} ({:.2}x) at {}, whose largest is {:.2} of the stated error",
            theirs.triangles.len(),
            rms / peer_rms,
            export.mesh.triangles.len(),
            max / export.error
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    for path in &paths {
        compare(SourceFiles::read(path.as_ref())?.import()?.into_data().meshes.swap_remove(0))?;
    }
    if paths.is_empty() {
        compare(shapes::rock(290, 1))?;
    }

    let mut many = ModelData::from(shapes::rock(40, 0));
    many.meshes.extend((1..1000).map(|seed| shapes::rock(2 + seed % 14, seed.into())));
    many.nodes.extend((1..1000).map(|mesh| Node { mesh: Some(mesh), ..Node::SINGLE }));
    println!("1,000 small meshes: {} triangles", many.meshes.iter().map(|mesh| mesh.triangles.len()).sum::<usize>());
    scaling(&SourceModel::new(many)?).map(drop)
}
