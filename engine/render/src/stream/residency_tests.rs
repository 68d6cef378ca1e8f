use std::collections::VecDeque;

use clastic_geometry::{Group, Mesh, Triangles};
use clastic_import::SourceModel;
use clastic_testkit::{Random, Soup, shapes};

use super::*;

fn rock() -> Mesh {
    let settings = clastic_bake::Settings { group_size: 4, page_bytes: 4 << 10, ..Default::default() };
    let source = SourceModel::new(shapes::rock(28, 3).into()).unwrap();
    clastic_bake::bake(source, &settings, &Default::default()).unwrap().meshes.remove(0)
}

/// The finest surface that the resident pages allow is closed, and covers the source's volume once.
fn assert_whole(mesh: &Mesh, resident: impl Fn(usize) -> bool, volume: f64) {
    let page_of = |group: &Group| {
        let index = mesh.groups.element_offset(group).unwrap();
        mesh.pages.partition_point(|page| page.first_group.0 as usize <= index) - 1
    };
    let mut triangles = Triangles::default();
    triangles.append(mesh, &mesh.cut(|group| resident(page_of(group))), mesh.local_from_grid()).unwrap();
    let surface = Soup::of_cut(&triangles);
    assert!(surface.open_edges().is_empty() && (surface.volume() / volume - 1.0).abs() < 0.1);
}

fn assert_consistent(all: &Residency, budget: u64) {
    let is_resident = |id: u32| matches!(all.pages[id as usize].state, State::Root | State::Resident(_));
    let mut ranges = Vec::new();
    for (page, id) in all.pages.iter().zip(0..).filter(|(page, _)| page.state != State::Unused) {
        assert!(!is_resident(id) || all.parents(id).all(is_resident), "page {id} lacks a parent");
        let (graph, first) = all.graph(id);
        let missing = graph.children.of(page.index).iter().filter(|&child| !is_resident(first + child)).count();
        assert_eq!(page.missing_children as usize, missing);
        if let State::Loading(place) | State::Resident(place) = page.state {
            assert!(u64::from(place.offset + page.bytes) <= all.space.block_bytes(place.block).unwrap());
            ranges.push((place.block, place.offset, place.offset + page.bytes));
        }
    }
    ranges.sort_unstable();
    assert!(ranges.windows(2).all(|pair| pair[0].0 != pair[1].0 || pair[0].2 <= pair[1].1), "pages overlap");
    let bytes: u64 = (0..all.pages.len() as u32)
        .filter(|&id| is_resident(id))
        .map(|id| u64::from(all.pages[id as usize].bytes))
        .sum();
    assert_eq!(bytes, all.counts.resident_bytes);
    assert!(all.space.bytes + all.counts.root_bytes <= budget.max(all.counts.root_bytes));
}

#[test]
fn any_order_of_requests_reads_failures_and_budgets_leaves_a_whole_surface() {
    let (mesh, volume) = (rock(), Soup::of_source(&shapes::rock(28, 3)).volume());
    let graph = Arc::new(PageGraph::new(&mesh));
    let (count, bytes) = (graph.bytes.len() as f32, mesh.resident_bytes() as f32);
    assert!(count > 40.0);
    for seed in 0..6 {
        let (mut all, mut random, mut reads, mut budget) = (Residency::new(), Random(seed), VecDeque::new(), 0);
        (0..8).for_each(|index| all.add_mesh(index, &graph));
        for step in 0..600 {
            let (choice, index) = (random.fraction(), (random.fraction() * 8.0) as u32);
            if step == 0 || choice < 0.03 {
                budget = (bytes * 8.0 * random.fraction()) as u64;
            } else if choice < 0.05 {
                all.remove_mesh(index);
                all.add_mesh(index, &graph);
            } else if choice < 0.35 {
                let request = |_| Request {
                    page: (random.fraction() * 8.0 * count) as u32,
                    urgency: 1 + (random.fraction() * 200.0) as u32,
                };
                all.request(&(0..40).map(request).collect::<Vec<_>>(), choice < 0.25);
            } else if choice < 0.65 {
                reads.extend(std::iter::from_fn(|| all.next_order()).take(5 * index as usize));
            } else {
                for order in reads.drain(..reads.len().min(5 * index as usize)) {
                    if random.fraction() < 0.003 { all.fail(order) } else { _ = all.finish(order) }
                }
            }
            all.set_budget(budget);
            assert_consistent(&all, budget);
            if step % 20 == 0 {
                let pages = &all.pages[all.first_page(index) as usize..];
                assert_whole(&mesh, |page| matches!(pages[page].state, State::Root | State::Resident(_)), volume);
            }
        }
        assert!(all.counts.evictions > 100, "{:?}", all.counts);
        (0..8).for_each(|index| all.remove_mesh(index));
        assert_eq!((all.space.bytes, all.counts.resident_bytes, all.counts.resident_pages), (0, 0, 0));
    }
}

#[test]
fn a_still_view_settles_even_if_what_it_asks_for_depends_on_what_is_resident() {
    let mesh = rock();
    let (mut all, mut random) = (Residency::new(), Random(1));
    all.add_mesh(0, &Arc::new(PageGraph::new(&mesh)));
    all.set_budget(mesh.resident_bytes() / 2);
    let urgencies: Vec<u32> = mesh.pages.iter().map(|_| 1 + (random.fraction() * 100.0) as u32).collect();
    let mut frame = || {
        // Each page is asked for only while it is absent, as one is whose coarser stand-in sticks out.
        let absent = (0..).zip(&urgencies).filter(|&(page, _)| all.pages[page as usize].state == State::Absent);
        all.request(&absent.map(|(page, &urgency)| Request { page, urgency }).collect::<Vec<_>>(), false);
        std::iter::from_fn(|| all.next_order().and_then(|order| all.finish(order))).count()
    };
    let loads: Vec<usize> = (0..20).map(|_| frame()).collect();
    assert!(loads[0] > 10 && loads[2..].iter().all(|&count| count == 0), "{loads:?}");
}
