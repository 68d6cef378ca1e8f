//! A mods folder with a cache beside it, and ways to look at what it holds.

use std::io::{Cursor, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clastic_jobs::Pool;
use clastic_mods::{AssetId, Cache, Catalog, Check, Instance, Library, Live, Loader, Problem, Show};
use clastic_testkit::shapes;
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// What is made of each model is its number of triangles.
pub type Snapshot = Arc<clastic_mods::Snapshot<u64>>;

pub struct Rig {
    root: TempDir,
    pub library: Library,
    pub loader: Loader,
}

/// A PLY file with 12 × `quads`² triangles.
pub fn rock(quads: u32) -> Vec<u8> {
    shapes::to_ply(&shapes::rock(quads, 1))
}

/// One triangle whose positions are in the file `buffer`, with the texture `image`.
pub fn gltf(buffer: &str, image: Option<&str>) -> String {
    let mut document = serde_json::json!({
        "asset": { "version": "2.0" },
        "scenes": [{ "nodes": [0] }],
        "nodes": [{ "mesh": 0 }],
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0, "TEXCOORD_0": 1 }, "material": 0 }] }],
        "materials": [{}],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3" },
            { "bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC2" },
        ],
        "bufferViews": [{ "buffer": 0, "byteLength": 36 }],
        "buffers": [{ "uri": buffer, "byteLength": 36 }],
    });
    if let Some(image) = image {
        document["materials"][0] =
            serde_json::json!({ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } });
        (document["textures"], document["images"]) =
            (serde_json::json!([{ "source": 0 }]), serde_json::json!([{ "uri": image }]));
    }
    document.to_string()
}

/// The buffer for [`gltf`], of a triangle that reaches `width` along X.
pub fn triangle(width: f32) -> Vec<u8> {
    [0.0, 0.0, 0.0, width, 0.0, 0.0, 0.0, 1.0, 0.0].map(f32::to_le_bytes).concat()
}

pub fn png(side: u32) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::RgbImage::from_pixel(side, side, [200, 100, 50].into())
        .write_to(&mut bytes, image::ImageFormat::Png)
        .unwrap();
    bytes.into_inner()
}

pub fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn id(text: &str) -> AssetId {
    AssetId::parse(text).unwrap()
}

impl Rig {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("mods")).unwrap();
        let loader = Loader { pool: Pool::new(2).unwrap(), cache: Some(Cache(root.path().join("cache"))) };
        Self { library: Library::new(root.path().join("mods")), loader, root }
    }

    /// From the mods folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("mods").join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    pub fn check(&self) -> Catalog {
        Check::mods(&self.library, &self.loader).poll(PATIENCE).unwrap().clone()
    }

    pub fn start(&self, show: Show, watch: bool) -> Live<u64> {
        let triangles = |_: &AssetId, model: &clastic_geometry::Model| {
            Ok(model.meshes.iter().map(|mesh| mesh.source_triangles).sum())
        };
        Live::start(self.library.clone(), show, self.loader.clone(), watch, triangles).unwrap()
    }

    /// The world, once all of it has loaded.
    pub fn world(&self) -> Snapshot {
        settled(&self.start(Show::World, false), |_| true)
    }
}

/// The next snapshot for which `wanted` holds.
#[track_caller]
pub fn until(live: &Live<u64>, mut wanted: impl FnMut(&Snapshot) -> bool) -> Snapshot {
    let (start, mut last) = (std::time::Instant::now(), Snapshot::default());
    while let Some(snapshot) = live.poll(PATIENCE.saturating_sub(start.elapsed())) {
        if wanted(&snapshot) {
            return snapshot;
        }
        last = snapshot;
    }
    panic!("it never came: {:?} {:?} {:?}", last.models.keys(), last.pending, last.problems)
}

/// The next snapshot with nothing pending for which `wanted` holds.
#[track_caller]
pub fn settled(live: &Live<u64>, mut wanted: impl FnMut(&Snapshot) -> bool) -> Snapshot {
    until(live, |snapshot| wanted(snapshot) && snapshot.pending.is_empty())
}

pub fn triangles(snapshot: &Snapshot, asset: &str) -> Option<u64> {
    snapshot.models.get(&id(asset)).map(|asset| asset.prepared)
}

pub fn copies(snapshot: &Snapshot, asset: &str) -> Vec<Instance> {
    snapshot.batches.iter().filter(|batch| batch.asset == id(asset)).flat_map(|batch| batch.copies.to_vec()).collect()
}

pub fn enabled(catalog: &Catalog) -> Vec<&str> {
    catalog.mods.iter().filter(|each| each.enabled).map(|each| &*each.id).collect()
}

/// Checks that one of `problems` says all of `words`.
#[track_caller]
pub fn assert_says<'a>(problems: impl IntoIterator<Item = &'a Problem>, words: &[&str]) {
    let texts: Vec<String> = problems.into_iter().map(Problem::to_string).collect();
    assert!(texts.iter().any(|text| words.iter().all(|word| text.contains(word))), "none says {words:?}: {texts:#?}");
}
