//! No damage to a file makes a reader panic, hang or ask for memory out of proportion.

#![expect(unsafe_code, reason = "an allocator that notes the largest request")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::*;

/// No test of this program needs as much at once.
const MOST_BYTES: usize = 64 << 20;
static LARGEST_REQUEST: AtomicUsize = AtomicUsize::new(0);

struct Watched;

// SAFETY: every call goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_REQUEST.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

const EXTREMES: [&str; 9] =
    ["0", "-1", "255", "65536", "2147483647", "4294967295", "18446744073709551615", "1e39", "nan"];

fn mutate(file: &mut Vec<u8>, (kind, place, byte): (u8, Index, u8)) {
    if file.is_empty() {
        return;
    }
    let at = place.index(file.len());
    let end = (at + usize::from(byte)).min(file.len());
    match kind {
        // A number for a number keeps the syntax, and so reaches the checks behind it.
        0..=3 => {
            let start = (at..file.len()).find(|&at| file[at].is_ascii_digit()).unwrap_or(at);
            let digits = file[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            let number =
                if kind < 2 { (byte % 10).to_string() } else { EXTREMES[usize::from(byte) % EXTREMES.len()].into() };
            file.splice(start..start + digits, number.bytes());
        }
        4..=6 => file[at] = byte,
        7 => file[at..end].iter_mut().take(4).for_each(|byte| *byte = 0xff),
        8 => drop(file.drain(at..end)),
        9 => drop(file.splice(at..at, file[at..end].to_vec())),
        _ => file.truncate(at),
    }
}

/// Calls `read` with many damaged copies of `parts`. It must accept some of them and refuse others.
fn torment(cases: u32, parts: &[&[u8]], read: impl Fn(&[Vec<u8>]) -> bool) {
    let cases = cases * std::env::var("CLASTIC_MUTATIONS").map_or(1, |factor| factor.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let (edits, accepted) = (prop::collection::vec((0..11u8, any::<Index>(), any::<u8>()), 1..4), AtomicUsize::new(0));
    let outcome = TestRunner::new(config).run(&(0..parts.len(), edits), |(part, edits)| {
        let mut parts: Vec<_> = parts.iter().map(|part| part.to_vec()).collect();
        edits.into_iter().for_each(|edit| mutate(&mut parts[part], edit));
        accepted.fetch_add(read(&parts).into(), Relaxed);
        prop_assert!(LARGEST_REQUEST.load(Relaxed) < MOST_BYTES, "{LARGEST_REQUEST:?} bytes were asked for");
        Ok(())
    });
    outcome.unwrap();
    assert!((1..cases as usize).contains(&accepted.into_inner()));
}

fn is_sound(files: &[(&str, &[u8])]) -> bool {
    let model = import(files);
    for mesh in model.iter().flat_map(|model| &model.meshes) {
        assert!(by_corner(mesh, &mesh.positions).as_flattened().iter().all(|position| position.is_finite()));
    }
    model.is_ok()
}

#[test]
fn a_mutated_ply_or_stl_is_refused_or_valid() {
    let ply = [ply::ascii_ply().into(), ply::binary_ply(true), ply::TEXTURED.into(), ply::STRIPS.into()]
        .map(|file| ("a.ply", file));
    let stl = [stl::ascii_stl().into(), stl::binary_stl(b"solid COLOR=abcd", 1)].map(|file| ("a.stl", file));
    for (name, file) in ply.iter().chain(&stl) {
        torment(1000, &[file], |parts| is_sound(&[(name, &parts[0])]));
    }
}

#[test]
fn a_mutated_obj_or_mtl_is_refused_or_valid() {
    let mtl = format!("{}map_d a.png\nmap_Pr a.png\nbump -bm 2 a.png\n", obj::MTL);
    let obj = format!("{}v 3 1 0\nf 1 2 5 3 4 3 2\n", obj::OBJ);
    let image = png(&[[9; 4]; 2]);
    torment(3000, &[obj.as_bytes(), mtl.as_bytes()], |parts| {
        is_sound(&[("a.obj", &parts[0]), ("my look.mtl", &parts[1]), ("a.png", &image)])
    });
}

#[test]
fn a_mutated_gltf_is_refused_or_valid() {
    torment(500, &[&gltf::glb(gltf::gltf())], |parts| is_sound(&[("a.glb", &parts[0])]));
    let compressed = [compression::draco(), compression::meshopt("EXT_meshopt_compression")];
    let others = [
        pose::instanced(),
        pose::morphed(),
        pose::skinned(),
        materials::everything(),
        materials::specular_glossiness(),
    ];
    for (mut document, binary) in compressed.into_iter().chain(others).map(gltf::Builder::finish).chain([gltf::gltf()])
    {
        document["buffers"][0] = serde_json::json!({ "uri": "a.bin" });
        torment(1000, &[document.to_string().as_bytes(), &binary], |parts| {
            is_sound(&[("a.gltf", &parts[0]), ("a.bin", &parts[1])])
        });
    }
}

#[test]
fn a_mutated_image_is_refused_or_has_its_stated_size() {
    for image in compression::images() {
        torment(500, &[&image.encoded], |parts| {
            let image = clastic_import::SourceImage { name: image.name.clone(), encoded: parts[0].clone() };
            // A header may rightly claim up to a gigabyte.
            let small = image.size().ok().filter(|[width, height]| width * height < 1 << 18);
            small.is_some_and(|size| {
                image.decode().inspect(|decoded| assert_eq!(decoded.dimensions(), size.into())).is_ok()
            })
        });
    }
}
