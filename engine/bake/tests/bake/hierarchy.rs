//! What holds of every hierarchy.

use std::collections::BTreeSet;

use clastic_bake::{BakeError, Settings};
use clastic_geometry::*;
use clastic_import::{ModelData, SourceMesh, SourceModel};
use clastic_jobs::{Cancelled, Pool, Priority, Progress};
use clastic_testkit::{Random, Soup, shapes};
use glam::{DAffine3, Vec2};
use proptest::prelude::*;

use crate::{assert_true_error, bake, bake_with, cuts, seeded};

/// Small groups give a small mesh many borders and levels.
fn any_model() -> impl Strategy<Value = (SourceMesh, Model)> {
    (0..4usize, 6..40u32, any::<u64>(), 4..12u32).prop_map(|(kind, quads, seed, group_size)| {
        let mesh = match kind {
            0 => shapes::rock(quads, seed),
            1 => shapes::torus(2 * quads, seed),
            2 => shapes::flat_soup(&shapes::rock(quads, seed)),
            _ => shapes::terrain(2 * quads, seed, Vec2::ZERO),
        };
        let model = bake_with(mesh.clone(), &Settings { group_size, ..Settings::default() });
        (mesh, model)
    })
}

/// Each way from a root down to a leaf meets the cut exactly once.
fn assert_covers_once(mesh: &Mesh, cut: &[ClusterId]) {
    let cut: BTreeSet<_> = cut.iter().collect();
    // For each group, the fewest and the most times that a way down from it meets the cut.
    let mut meetings: Vec<(u32, u32)> = Vec::new();
    for (group, id) in mesh.groups.iter().zip(0..) {
        let through = group.clusters.iter().zip(0..).map(|((source, _), index)| {
            let here = u32::from(cut.contains(&ClusterId { group: GroupId(id), index }));
            source.map_or((here, here), |source| {
                (here + meetings[source.0 as usize].0, here + meetings[source.0 as usize].1)
            })
        });
        meetings.push(through.fold((u32::MAX, 0), |all, one| (all.0.min(one.0), all.1.max(one.1))));
        assert!(
            !group.is_root() || meetings[id as usize] == (1, 1),
            "root {id} meets the cut {:?} times",
            meetings[id as usize]
        );
    }
}

/// The closed loops that open edges form. A crack would add one.
fn border_loops(edges: &[[glam::DVec3; 2]]) -> usize {
    let mut loops: Vec<Vec<glam::DVec3>> = Vec::new();
    for edge in edges {
        let touched: Vec<_> = loops.extract_if(.., |points| edge.iter().any(|end| points.contains(end))).collect();
        loops.push([touched.concat(), edge.to_vec()].concat());
    }
    loops.len()
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn errors_and_bounds_never_shrink_towards_the_root((_, model) in any_model()) {
        let mesh = &model.meshes[0];
        for group in &mesh.groups {
            prop_assert!(mesh.leaf_error <= group.geometric_error && group.geometric_error <= group.visual_error);
            for below in group.clusters.iter().filter_map(|(source, _)| source.map(|source| mesh.group(source))) {
                prop_assert!(below.geometric_error < group.geometric_error && below.visual_error < group.visual_error);
                prop_assert!(group.sphere.contains(below.sphere));
            }
        }
        for page in 0..mesh.pages.len() {
            mesh.decode_page(page, |id, cluster| {
                let bounds = mesh.group(id.group).bounds;
                assert_eq!(bounds.union(cluster.bounds()), bounds);
                assert!(cluster.triangles.len().max(cluster.positions.len()) <= CLUSTER_SIZE as usize);
            })?;
        }
        let bvh = Bvh::new(mesh);
        let mut reached = BTreeSet::new();
        for node in bvh.children.iter().chain([&bvh.root]) {
            match node.target {
                BvhTarget::Group(id) => prop_assert!(reached.insert(id)),
                BvhTarget::Node { first, count } => for child in &bvh.children[first as usize..][..count as usize] {
                    prop_assert!(node.sphere.contains(child.sphere) && node.bounds.union(child.bounds) == node.bounds);
                    prop_assert!(node.geometric_error >= child.geometric_error && node.visual_error >= child.visual_error);
                },
            }
        }
        prop_assert_eq!(reached.len(), mesh.groups.len());
    }

    #[test]
    fn every_cut_covers_the_surface_once_and_opens_no_edge((source, model) in any_model(), seed: u64) {
        let (mesh, source, mut random) = (&model.meshes[0], Soup::of_source(&source), Random(seed));
        let place = mesh.local_from_grid();
        for round in 0..12 {
            let cut = if round % 2 == 0 {
                let error = mesh.groups[(random.fraction() * mesh.groups.len() as f32) as usize].geometric_error;
                mesh.cut(|group| group.geometric_error > error)
            } else {
                let view = Projection::Perspective { eye: random.in_cube().as_dvec3() * 1.5, focal_pixels: 900.0, near: 0.01 };
                let pixels = 200f64.powf(random.fraction().into());
                mesh.cut(|group| view.error_pixels(group, Metric::Visual, &place) > pixels)
            };
            assert_covers_once(mesh, &cut);
            let mut triangles = Triangles::default();
            triangles.append(mesh, &cut, place)?;
            let soup = Soup::of_cut(&triangles);
            prop_assert_eq!(border_loops(&soup.open_edges()), border_loops(&source.open_edges()));
            if source.open_edges().is_empty() {
                let slack = f64::from(mesh.cut_error(&cut)) * mesh.step * source.area();
                prop_assert!((soup.volume() - source.volume()).abs() <= slack);
            }
        }
    }

    #[test]
    fn the_stated_error_is_true_and_ends_in_one_small_root((source, model) in any_model()) {
        assert_true_error(&Soup::of_source(&source), &model);
        let roots: Vec<_> = model.meshes[0].groups.iter().filter(|group| group.is_root()).collect();
        prop_assert!(roots.len() == 1 && roots[0].clusters.len() == 1 && roots[0].triangle_count() <= 32, "{roots:?}");
    }
}

#[test]
fn the_stated_error_is_tight() {
    let source = shapes::rock(80, 3);
    let soup = Soup::of_source(&source);
    for cut in &cuts(&bake(source))[1..] {
        let largest = soup.distances(&Soup::of_cut(&cut.mesh), 20_000).pop().unwrap();
        assert!(
            cut.error < 2.0 * largest,
            "{} triangles: stated {}, measured {largest}",
            cut.mesh.triangles.len(),
            cut.error
        );
    }
}

#[test]
fn each_level_saves_at_least_an_eighth() {
    for model in [bake(shapes::rock(40, 1)), bake(shapes::leaves(900, [0.1, 0.05], 1))] {
        let groups = &model.meshes[0].groups;
        let mut made = vec![0; groups.len()];
        for &(source, triangles) in groups.iter().flat_map(|group| &group.clusters) {
            source.inspect(|source| made[source.0 as usize] += u64::from(triangles));
        }
        assert!(
            groups
                .iter()
                .zip(made)
                .all(|(group, made)| group.is_root() || (made > 0 && 8 * made <= 7 * group.triangle_count()))
        );
    }
}

#[test]
fn the_bytes_do_not_depend_on_the_number_of_threads() {
    let mut data = ModelData::from(shapes::rock(70, 1));
    data.meshes.extend([shapes::leaves(2000, [0.1, 0.03], 2), shapes::torus(30, 3)]);
    data.nodes.extend([1, 2].map(|mesh| Node {
        parent: Some(0),
        parent_from_local: DAffine3::IDENTITY,
        mesh: Some(mesh),
    }));
    let files = [1, 2, 7].map(|threads| {
        let mut file = Vec::new();
        Pool::new(threads).unwrap().threads().install(|| bake(data.clone())).write(&mut file).unwrap();
        file
    });
    assert!(files[0] == files[1] && files[0] == files[2]);
}

#[test]
fn a_triangle_budget_gives_the_finest_cut_within_it() {
    let model = bake(shapes::rock(60, 2));
    let counts = [30_000, 9_000, 2_000, 100]
        .map(|budget| (budget, model.export(Detail::Triangles(budget)).unwrap().mesh.triangles.len() as u64));
    assert!(counts.iter().all(|&(budget, count)| count <= budget && 5 * count >= 2 * budget), "{counts:?}");
}

#[test]
fn progress_reaches_the_end_and_a_cancelled_bake_stops_short_of_it() {
    let source = || SourceModel::new(shapes::rock(120, 1).into()).unwrap();
    let progress = Progress::default();
    clastic_bake::bake(source(), &Settings::default(), &progress).unwrap();
    assert!(progress.fraction() > 0.97);

    // The job cancels itself from another thread as soon as it has begun.
    let job = Pool::new(1).unwrap().spawn("rock", Priority::default(), move |progress| {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while progress.fraction() == 0.0 {
                    std::thread::yield_now();
                }
                progress.cancel();
            });
            (clastic_bake::bake(source(), &Settings::default(), progress).err(), progress.fraction())
        })
    });
    let (error, fraction) = job.wait().unwrap();
    assert!(error == Some(BakeError::Cancelled(Cancelled)) && fraction < 0.9, "{error:?} at {fraction}");
}

#[test]
fn a_collision_mesh_is_connected_across_seams_and_within_its_stated_error() {
    let source = shapes::flat_soup(&shapes::rock(24, 3));
    let (truth, model) = (Soup::of_source(&source), bake(source));
    let mesh = model.collision_mesh(clastic_geometry::Detail::Triangles(1500)).unwrap();
    assert!((300..=1500).contains(&mesh.triangles.len()));
    let edges = || mesh.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    let known: std::collections::HashSet<_> = edges().collect();
    assert!(edges().all(|[a, b]| known.contains(&[b, a])), "an edge has no neighbour by index");
    assert!(mesh.positions.iter().all(|&position| truth.distance(position) <= 1.5 * mesh.error));
}
