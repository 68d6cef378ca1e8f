//! The cache, seen through an importer of the host's own.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use clastic_import::Folder;
use clastic_mods::{Build, Check, Importer, Problem};
use clastic_testkit::shapes;

use crate::rig::*;

/// A `.pointer` file names another, whose length is the size of a rock.
#[derive(Default)]
struct Pointers {
    version: AtomicU32,
    reads: AtomicU32,
    builds: Arc<AtomicU32>,
}

impl Importer for Pointers {
    fn extensions(&self) -> &[&str] {
        &["pointer"]
    }

    fn version(&self) -> u32 {
        self.version.load(Relaxed)
    }

    fn read(&self, folder: &dyn Folder, path: &str) -> Result<Build, Problem> {
        self.reads.fetch_add(1, Relaxed);
        let (size, builds) = (folder.read(&String::from_utf8_lossy(&folder.read(path)?))?, self.builds.clone());
        Ok(Box::new(move || {
            builds.fetch_add(1, Relaxed);
            assert!(size != b"panic", "an importer's own bug");
            Ok(shapes::rock(size.len() as u32, size[0].into()).into())
        }))
    }
}

fn with_pointers() -> (Rig, Arc<Pointers>) {
    let (mut rig, pointers) = (Rig::new(), Arc::<Pointers>::default());
    rig.library.importers.push(pointers.clone());
    rig.write("m/a.pointer", "size").write("m/size", "xx");
    (rig, pointers)
}

fn entries(rig: &Rig) -> Vec<PathBuf> {
    rig.path("../cache").read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

#[test]
fn the_key_is_the_content_the_settings_and_the_importer() {
    let (rig, pointers) = with_pointers();
    let load = || (triangles(&rig.world(), "m:a").unwrap(), pointers.builds.load(Relaxed));
    assert_eq!([load(), load()], [(48, 1); 2]);
    rig.write("m/size", "xx").write("m/a.toml", "scale = 3");
    assert_eq!(load(), (48, 1), "neither a new timestamp nor a scale needs a bake");

    let modified = rig.path("m/size").metadata().unwrap().modified().unwrap();
    let file = File::options().write(true).open(rig.write("m/size", "yy").path("m/size")).unwrap();
    // Only Unix has a time that cannot be set back.
    file.set_modified(if cfg!(unix) { modified } else { SystemTime::now() }).unwrap();
    assert_eq!(load(), (48, 2), "a side file with the same size and time, but other bytes");
    rig.write("m/a.toml", "bake.group_size = 8");
    assert_eq!(load(), (48, 3));
    pointers.version.store(1, Relaxed);
    assert_eq!(load(), (48, 4));
    entries(&rig).iter().for_each(|entry| fs::write(entry, "CLASTIC").unwrap());
    assert_eq!([load(), load()], [(48, 5); 2]);
    assert_eq!(rig.path("m").read_dir().unwrap().count(), 3, "nothing is written into the mod");
}

#[test]
fn after_a_folder_is_baked_a_start_reads_no_source() {
    let (rig, pointers) = with_pointers();
    // A timestamp is trusted once its clock must have ticked, which takes two seconds on the coarsest file systems.
    std::thread::sleep(Duration::from_millis(2100));
    let mut check = Check::folder(&rig.path("m"), &rig.library, &rig.loader).unwrap();
    assert!(check.poll(PATIENCE).unwrap().all_problems().count() == 0 && check.models() == 1);
    assert_eq!((triangles(&rig.world(), "m:a"), pointers.reads.load(Relaxed)), (Some(48), 1));
    assert_eq!(triangles(&rig.write("m/size", "xxx").world(), "m:a"), Some(108));
}

#[test]
fn baking_a_folder_of_mods_without_manifests_bakes_them_all() {
    let rig = Rig::new();
    rig.write("a/rock.ply", rock(1)).write("b/rock.ply", rock(2)).write("b/scene.toml", "[[place]]\nasset = 'a:rock'");
    let mut check = Check::folder(&rig.path(""), &Default::default(), &rig.loader).unwrap();
    assert_eq!((check.poll(PATIENCE).unwrap().all_problems().count(), entries(&rig).len()), (0, 2));
    assert_eq!((rig.world().models.len(), entries(&rig).len()), (2, 2));
}

#[test]
fn an_importer_that_panics_or_a_cache_that_cannot_be_written_costs_only_itself() {
    let (rig, _) = with_pointers();
    let world =
        rig.write("m/b.pointer", "bug").write("m/bug", "panic").write("../cache", "a file is in the way").world();
    assert_says(&world.problems, &["b.pointer", "internal error"]);
    assert_eq!((triangles(&world, "m:a"), world.problems.len()), (Some(48), 1));
}

#[test]
fn loaders_that_share_a_cache_all_get_whole_models() {
    let rig = Rig::new();
    (1..=12).for_each(|quads| _ = rig.write(&format!("m/{quads}.ply"), rock(quads)));
    let all: Vec<_> = (0..4).map(|_| rig.start(Default::default(), false)).collect();
    for world in all.iter().map(|live| settled(live, |_| true)) {
        assert!((1..=12).all(|quads| triangles(&world, &format!("m:{quads}")) == Some(12 * quads * quads)));
    }
    assert_eq!(entries(&rig).len(), 12);
}

#[test]
fn a_full_cache_drops_what_was_used_longest_ago_and_nothing_that_is_in_use() {
    let rig = Rig::new();
    let set_age = |path: &PathBuf, minutes: u64| {
        File::options()
            .write(true)
            .open(path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(60 * minutes))
            .unwrap()
    };
    let add = |name: &str, minutes: u64| {
        let path = rig.write(&format!("../cache/{name}"), vec![0; 100_000]).path(&format!("../cache/{name}"));
        set_age(&path, minutes);
        path
    };
    rig.write("../cache/cache.toml", "gigabytes = 0.00035").write("m/a.ply", rock(1)).world();
    let loaded = entries(&rig).into_iter().find(|path| !path.ends_with("cache.toml")).unwrap();
    set_age(&loaded, 9000);
    let by_age = [5000, 4000, 3000, 2000, 30].map(|minutes| add(&format!("{minutes:032x}.clastic"), minutes));
    let others = [add("mine.clastic", 9000), add(".tmpAbc123", 9000), add(".tmpXyz789", 1)];

    fs::remove_file(rig.path("m/a.ply")).unwrap();
    rig.write("m/b.ply", rock(30)).world();
    assert_eq!(by_age.each_ref().map(|path| path.exists()), [false, false, false, true, true]);
    assert_eq!((loaded.exists(), others.map(|path| path.exists())), (true, [true, false, true]));

    rig.write("../cache/cache.toml", "gigabytes = 0").write("m/c.ply", rock(31)).world();
    assert_eq!(by_age.map(|path| path.exists()), [false, false, false, false, true]);
}
