use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use clastic::geometry::Node;
use clastic::glam::Vec3;
use clastic::import::{SourceMesh, SourceModel};
use clastic::jobs::Pool;
use clastic::mods::{BuiltIn, Library, Live, Loader, Show};
use clastic_content::BASE;

use super::noise::Plane;
use super::*;

/// The base content at a `detail`, and a recipe called `own`.
struct Base(f32, &'static str);

impl Folder for Base {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        let found = BASE.iter().copied().chain([("own", self.1.as_bytes())]).find(|(name, _)| *name == path);
        Ok([format!("detail = {}\n", self.0).as_bytes(), found.ok_or(io::ErrorKind::NotFound)?.1].concat())
    }
}

fn build(path: &str, detail: f32) -> ModelData {
    Recipes.read(&Base(detail, ""), path).unwrap()().unwrap()
}

fn recipes() -> impl Iterator<Item = &'static str> {
    BASE.iter().map(|&(path, _)| path).filter(|path| path.ends_with(".recipe"))
}

fn corners(mesh: &SourceMesh) -> impl Iterator<Item = [Vec3; 3]> {
    mesh.triangles.iter().map(|triangle| triangle.map(|vertex| mesh.positions[vertex as usize]))
}

#[test]
fn every_recipe_gives_the_same_valid_model_on_any_number_of_threads() {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (path, detail) in recipes().flat_map(|path| [(path, 0.0), (path, 0.08)]) {
        let model = SourceModel::new(build(path, detail)).unwrap_or_else(|error| panic!("{path}: {error}")).into_data();
        assert!(model.warnings.is_empty() && model.images.iter().all(|image| image.decode().is_ok()), "{path}");
        assert!(model == one_thread.install(|| build(path, detail)), "{path}");
    }
}

#[test]
fn rocks_and_building_stones_are_closed_and_face_outwards() {
    for path in recipes().filter(|path| path.starts_with("rocks/") || path.starts_with("ruin")) {
        for mesh in build(path, 0.1).meshes {
            let (mut edges, mut volume) = (HashMap::new(), 0.0);
            for [a, b, c] in corners(&mesh) {
                volume += a.cross(b).dot(c) / 6.0;
                for edge in [[a, b], [b, c], [c, a]] {
                    let [from, to] = edge.map(|end| (end + 0.0).to_array().map(f32::to_bits));
                    *edges.entry((from.min(to), from.max(to))).or_insert(0) += from.cmp(&to) as i32;
                }
            }
            assert!(edges.values().all(|&balance| balance == 0) && (0.3..4.2).contains(&volume), "{path}: {volume}");
        }
    }
}

#[test]
fn textures_on_rock_are_hardly_ever_stretched_to_twice_their_area() {
    for path in ["cliffs/butte.recipe", "rocks/slab.recipe"] {
        let mesh = &build(path, 0.4).meshes[0];
        let (mut stretched, mut all) = (0.0, 0.0);
        for ([a, b, c], triangle) in corners(mesh).zip(&mesh.triangles) {
            let [u, v, w] = triangle.map(|vertex| mesh.uvs[0][vertex as usize]);
            let area = (b - a).cross(c - a).length();
            stretched += if area > 2.0 * (v - u).perp_dot(w - u).abs() { area } else { 0.0 };
            all += area;
        }
        assert!(stretched < 0.05 * all, "{path}: {}", stretched / all);
    }
}

#[test]
fn noise_on_a_plane_repeats() {
    let plane = Plane { seed: 1, period: [3.0, 2.0].into() };
    let sample = |at| plane.fractal(0, at, [0.7, 0.3], 3, 0.5) + plane.cell(1, at, [0.4; 2]).border;
    let points = (0..100).map(|step| plane.period * step as f32 / 100.0);
    assert!(points.clone().all(|at| (sample(at) - sample(at - plane.period)).abs() < 1e-3));
    assert!(points.map(sample).fold(0.0, f32::max) > 0.5);
}

#[test]
fn a_mistake_names_its_remedy() {
    for (recipe, remedy) in [
        ("", "give it one of [ground]"),
        ("[rock]\nseed = 1\nquads = 1e6\ncolor = '#808080'", "use 1 to 1024"),
        ("[rock]\nseed = 1\nquads = 9\ncolour = '#808080'", "did you mean `color`?"),
        ("[ground.land]\nseed = 1\ntiers = []\ncourse = []", "give two points or more"),
        ("[ground.land]\ncourse = [{ at = [0, 9000], width = 50 }]", "from -2000 to 2000"),
        ("[ground.land]\ntiers = [{height=9}, {height=9}, {height=9}, {height=9}, {height=9}]", "give at most 4"),
    ] {
        let problem = Recipes.read(&Base(1.0, recipe), "own").err().unwrap();
        assert!(problem.message.contains(remedy), "{problem}");
    }

    let cliffs = String::from_utf8(Base(1.0, "").read("cliffs/lower.recipe").unwrap()).unwrap();
    for (from, to, remedy) in [
        ("tier = 1", "tier = 4", "no such tier"),
        ("ground.recipe", "ruin.recipe", "it has no [ground]"),
        ("ground.recipe", "gone.recipe", "its ground, gone.recipe"),
    ] {
        let recipe = cliffs.split_once('\n').unwrap().1.replace(from, to).leak();
        let problem = Recipes.read(&Base(1.0, recipe), "own").err().unwrap();
        assert!(problem.message.contains(remedy), "{problem}");
    }
}

/// The base recipes, with enough of the ground to place things on, and the least of everything else.
struct Sketches;

impl Importer for Sketches {
    fn extensions(&self) -> &[&str] {
        Recipes.extensions()
    }

    fn version(&self) -> u32 {
        0
    }

    fn read(&self, _: &dyn Folder, path: &str) -> Result<Build, Problem> {
        Recipes.read(&Base(if path == "ground.recipe" { 0.25 } else { 0.0 }, ""), path)
    }
}

#[test]
fn the_rocks_of_the_canyon_alone_are_over_ten_billion_triangles() {
    let built_in = vec![BuiltIn { name: "base", files: BASE }];
    let library = Library { built_in, importers: vec![Arc::new(Sketches)], mods_folder: None };
    let loader = Loader { pool: Pool::new(0).unwrap(), cache: None };
    let live = Live::start(library, Show::World, loader, false, |_, _| Ok(())).unwrap();
    let mut snapshots = std::iter::from_fn(|| live.poll(Duration::from_secs(120)));
    let world = snapshots.find(|snapshot| snapshot.pending.is_empty()).unwrap();
    assert!(world.problems.is_empty(), "{:?}", world.problems);

    let (mut triangles, mut instances) = (0, 0);
    for batch in &world.batches {
        let path = format!("{}.recipe", batch.asset.as_str().strip_prefix("base:").unwrap());
        let recipe: Recipe = parse_toml(&Base(1.0, "").read(&path).unwrap()).unwrap();
        triangles += batch.copies.len() * recipe.rock.map_or(0, |rock| 12 * (rock.quads.0 as usize).pow(2));
        instances += batch.copies.len() * Node::flatten(&world.models[&batch.asset].model.nodes).count();
    }
    println!("{triangles} triangles of rock, and {instances} instances");
    assert!(triangles > 10_000_000_000 && instances < 110_000, "{triangles} {instances}");
}
