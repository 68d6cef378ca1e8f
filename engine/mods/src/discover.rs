//! Finds the mods of a library, and reads their manifests.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use semver::Version;

use crate::archive::Archive;
use crate::catalog::Origin;
use crate::documents::Documents;
use crate::files::{self, Extent, Files, MANIFEST, Stamp};
use crate::manifest::Manifest;
use crate::{Catalog, Library, Mod, Problem, assets, names, order};

/// The id of the mod that holds the models and scenes that lie directly in the mods folder.
const LOOSE: &str = "loose";

/// A content folder that is asked for by its path.
#[derive(Clone)]
pub(crate) struct Named {
    /// Canonical.
    pub root: PathBuf,
    pub extent: Extent,
    /// The key of a file that is a scene whatever it is called.
    pub scene: Option<String>,
}

impl Named {
    /// The mod that a scene file belongs to: the nearest folder around it that has a manifest or lies in the mods
    /// folder, or else its own folder.
    pub fn around_scene(path: &Path, library: &Library) -> Result<Self, Problem> {
        let fail = |cause: String| Problem::error(format!("cannot read the file: {cause}")).in_file(path.display());
        let file = path.canonicalize().map_err(|error| fail(error.to_string()))?;
        let mods_folder = library.mods_folder.as_ref().and_then(|folder| folder.canonicalize().ok());
        let is_mod = |folder: &&Path| {
            folder.join(MANIFEST).is_file()
                || folder.parent().is_some_and(|parent| Some(parent) == mods_folder.as_deref())
        };
        let (root, extent) = match file.ancestors().skip(1).find(is_mod) {
            Some(root) => (root, Extent::Whole),
            None => (file.parent().unwrap_or(&file), Extent::Nearby),
        };
        let key = names::key(&file.strip_prefix(root).unwrap_or(&file).to_string_lossy());
        Ok(Self { root: root.into(), extent, scene: Some(key.map_err(|error| fail(error.to_string()))?) })
    }
}

/// What the last scan found at a place.
#[derive(Default)]
struct Known {
    /// Of a zip.
    stamp: Stamp,
    files: Option<Arc<Files>>,
    manifest: Option<Arc<Manifest>>,
}

/// Scans a library again and again. Whatever breaks between two scans stays as it was, with a problem reported.
pub(crate) struct Scanner {
    pub library: Library,
    pub named: Option<Named>,
    /// The names of new zips that were still being written.
    pub arriving: Vec<String>,
    known: HashMap<PathBuf, Known>,
    documents: Documents,
}

impl Scanner {
    pub fn new(library: Library, named: Option<Named>) -> Self {
        Self { library, named, arriving: Vec::new(), known: HashMap::new(), documents: Documents::default() }
    }

    /// `busy` tells the files that are being written.
    pub fn scan(&mut self, busy: &dyn Fn(&Path) -> bool) -> Catalog {
        puffin::profile_function!();
        self.documents.begin_scan();
        self.arriving.clear();
        let mut scan =
            Scan { earlier: std::mem::take(&mut self.known), catalog: Catalog::default(), scanner: self, busy };
        if let Some(Named { root, extent, .. }) = scan.scanner.named.clone() {
            let name = if root.is_file() { root.file_stem() } else { root.file_name() };
            scan.add_path(&name.unwrap_or("root".as_ref()).to_string_lossy(), &root, extent, Origin::Named);
        }
        if let Some(folder) = scan.scanner.library.mods_folder.clone()
            && let Err(problem) = scan.add_mods_folder(&folder)
        {
            scan.catalog.problems.push(problem.in_file(folder.display()));
        }
        for built_in in scan.scanner.library.built_in.clone() {
            let files = Arc::new(Files::in_memory(built_in.name, built_in.files));
            scan.add(built_in.name, files.place.clone(), Ok(files), Stamp::default(), Origin::BuiltIn);
        }

        let mut catalog = scan.catalog;
        let built_in: Vec<String> =
            catalog.mods.iter().filter(|each| each.origin == Origin::BuiltIn).map(|each| each.id.clone()).collect();
        settle_ids(&mut catalog.mods);
        catalog.mods.sort_by_cached_key(|each| (!built_in.contains(&each.id), each.id.clone()));
        catalog.mods = order::arrange(catalog.mods);
        assets::collect(&mut catalog, &self.library, self.named.as_ref(), &mut self.documents);
        catalog
    }
}

struct Scan<'a> {
    scanner: &'a mut Scanner,
    earlier: HashMap<PathBuf, Known>,
    busy: &'a dyn Fn(&Path) -> bool,
    catalog: Catalog,
}

impl Scan<'_> {
    fn add_mods_folder(&mut self, folder: &Path) -> Result<(), Problem> {
        let folder = match folder.canonicalize() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            other => other?,
        };
        let mut has_loose_assets = false;
        for (name, path, file) in files::list(&folder)? {
            let key = name.to_lowercase();
            // A link here is the player's own, as to a mod that they are working on.
            let path = if file.is_symlink() { path.canonicalize().unwrap_or(path) } else { path };
            match names::split_extension(&key) {
                _ if path.is_dir() => self.add_path(&name, &path, Extent::Whole, Origin::Folder),
                (stem, "zip") if path.is_file() => self.add_path(stem, &path, Extent::Whole, Origin::Zip),
                _ if names::is_archive(&key) => {
                    let message = "only folders and .zip files are read; unpack it into a folder";
                    self.catalog.problems.push(Problem::warning(message).in_file(name));
                }
                _ if key == MANIFEST => {
                    let message = "this folder is itself a mod; use the folder around it as the mods folder";
                    return Err(Problem::error(message));
                }
                (_, extension) => {
                    has_loose_assets |= assets::is_scene(&key)
                        || names::is_foreign_model(&key)
                        || self.scanner.library.extensions().any(|known| known == extension)
                }
            }
        }
        if has_loose_assets {
            self.add_path(LOOSE, &folder, Extent::Top, Origin::Folder);
        }
        // Saving a zip may take the old one away for a moment.
        let replaced =
            |path: &&PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("zip")) && (self.busy)(path);
        for path in self.earlier.keys().filter(replaced).cloned().collect::<Vec<_>>() {
            self.add_path(&path.file_stem().unwrap_or_default().to_string_lossy(), &path, Extent::Whole, Origin::Zip);
        }
        Ok(())
    }

    fn add_path(&mut self, name: &str, path: &Path, extent: Extent, origin: Origin) {
        if self.scanner.known.contains_key(path) {
            return;
        }
        let (stamp, before) =
            self.earlier.get(path).map(|known| (known.stamp, known.files.clone())).unwrap_or_default();
        let (stamp, files) = match (origin, path.metadata(), before) {
            (Origin::Zip, _, None) if (self.busy)(path) => return self.scanner.arriving.push(name.into()),
            (Origin::Zip, _, Some(before)) if (self.busy)(path) => (stamp, Ok(before)),
            (Origin::Zip, Ok(file), Some(before)) if Stamp::of(&file) == stamp => (stamp, Ok(before)),
            (_, Ok(file), _) if file.is_file() => (Stamp::of(&file), Archive::list(path, &file).map(Arc::new)),
            (_, _, before) => {
                let hold_back = |files: Files| {
                    let mut files = if origin == Origin::Named { files } else { files.unwrapped(None) };
                    files.hold_back(before.as_deref(), self.busy);
                    Arc::new(files)
                };
                (stamp, Files::in_folder(path, extent).map(hold_back))
            }
        };
        self.add(name, path.into(), files, stamp, origin);
    }

    fn add(&mut self, name: &str, place: PathBuf, files: Result<Arc<Files>, Problem>, stamp: Stamp, origin: Origin) {
        let mut known = self.earlier.remove(&place).unwrap_or_default();
        let mut problem = None;
        match files {
            Ok(files) => (known.stamp, known.files) = (stamp, Some(files)),
            Err(error) => problem = Some(error.in_file(place.file_name().unwrap_or_default().display())),
        }
        if let Some(files) = &known.files {
            let manifest = self.scanner.documents.get(files, MANIFEST, Manifest::parse);
            match manifest.problem {
                None => known.manifest = Some(manifest.good.unwrap_or_default()),
                broken => problem = problem.or(broken),
            }
        }
        let manifest = known.manifest.clone().unwrap_or_default();
        let mut found = Mod {
            id: manifest.id.as_ref().map_or_else(|| names::mod_id(name), |id| id.0.clone()),
            version: manifest.version.as_ref().map_or(Version::new(0, 0, 0), |version| version.0.clone()),
            enabled: true,
            assets: Default::default(),
            problems: Vec::new(),
            origin,
            manifest,
            files: known.files.clone().unwrap_or_else(|| Arc::new(Files::new(&place))),
        };
        match problem {
            Some(problem) if known.manifest.is_none() => found.disable(problem),
            Some(problem) => found.report(problem),
            None => {}
        }
        found.files.clone().problems.iter().for_each(|problem| found.report(problem.clone()));
        self.catalog.mods.push(found);
        self.scanner.known.insert(place, known);
    }
}

/// Leaves one enabled mod with each id. Built-in content gives way without a word.
fn settle_ids(mods: &mut Vec<Mod>) {
    mods.sort_by_cached_key(|each| {
        let named_so = names::mod_id(&each.files.place.file_stem().unwrap_or_default().to_string_lossy()) == each.id;
        (each.origin, Reverse(each.version.clone()), !named_so, each.files.place.clone())
    });
    let mut taken = HashMap::<String, PathBuf>::new();
    mods.retain_mut(|each| {
        match taken.get(&each.id) {
            _ if !each.enabled => {}
            None => drop(taken.insert(each.id.clone(), each.files.place.clone())),
            Some(_) if each.origin == Origin::BuiltIn => return false,
            Some(other) => {
                let [name, other] =
                    [&each.files.place, other].map(|path| path.file_name().unwrap_or_default().display().to_string());
                let message = format!("{other} has the same id; remove one, or give it another `id` in {MANIFEST}");
                each.disable(Problem::error(message).in_file(name));
            }
        }
        true
    });
}
