//! Which files a model may read, and what its digest depends on.

use std::sync::Mutex;

use crate::*;

fn obj_and_mtl(texture: &str) -> [(&'static str, Vec<u8>); 2] {
    let obj = "mtllib looks\\a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl a\nf 1 2 3";
    [("models/a.obj", obj.into()), ("models/looks/a.mtl", format!("newmtl a\nmap_Kd {texture}").into())]
}

/// Notes every path that it is asked for.
struct Recorder<'a>(Memory<'a>, Mutex<Vec<String>>);

impl Folder for Recorder<'_> {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self.1.lock().unwrap().push(path.into());
        self.0.read(path)
    }
}

fn requests(files: &[(&str, &[u8])]) -> Vec<String> {
    let folder = Recorder(Memory(files), Mutex::default());
    SourceFiles::read_from(&folder, files[0].0).unwrap();
    folder.1.into_inner().unwrap()
}

#[test]
fn side_files_are_asked_of_the_folder_from_the_file_that_names_them() {
    let files = obj_and_mtl(".\\..\\maps//b.png");
    let asked = requests(&files.each_ref().map(|(name, bytes)| (*name, &bytes[..])));
    assert_eq!(asked, ["models/a.obj", "models/looks/a.mtl", "models/looks/../maps/b.png", "models/b.png"]);
}

#[test]
fn an_absolute_path_or_a_url_is_never_asked_for() {
    for path in
        ["/maps/b.png", "\\\\server\\maps\\b.png", "C:\\maps\\b.png", "https://example.invalid/b.png", "file:///b.png"]
    {
        let mut gltf = crate::materials::everything().finish();
        gltf.0["images"][0] = serde_json::json!({ "uri": path.replace('/', "%2F") });
        let ply = crate::ply::TEXTURED.replace("my scan.png", path).replace("maps\\second.png", path);
        let obj = format!("mtllib {path}\nv 0 0 0\nf 1 1 1");
        for (name, file) in [("a.glb", crate::gltf::glb(gltf)), ("a.ply", ply.into()), ("a.obj", obj.into())] {
            assert_eq!(requests(&[(name, &file)]), [name, "b.png"]);
            let warnings = import(&[(name, &file)]).unwrap().warnings;
            assert!(warnings[0].contains("not a path relative to the model"), "{warnings:?}");
        }
    }
}

#[test]
fn one_file_under_many_spellings_is_refused() {
    struct Echo(Vec<u8>);
    impl Folder for Echo {
        fn read(&self, path: &str) -> io::Result<Vec<u8>> {
            Ok(if path == "a.ply" { self.0.clone() } else { vec![0; 8 << 20] })
        }
    }
    let comments: String = (0..5000).map(|index| format!("comment TextureFile {index}/../a.png\n")).collect();
    let folder = Echo(format!("ply\nformat ascii 1.0\n{comments}end_header\n").into());
    assert!(SourceFiles::read_from(&folder, "a.ply").is_err_and(|error| error.to_string().contains("too many ways")));
}

#[test]
fn on_disk_names_match_in_any_case_and_the_digest_follows_every_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
    };
    obj_and_mtl("MAPS\\Bark.PNG").iter().for_each(|(name, bytes)| write(name, bytes));
    let read = || SourceFiles::read(&folder.path().join("models/a.obj")).unwrap();
    let mut digests = vec![read().digest()];
    for shade in [1, 2] {
        write("models/looks/maps/bark.png", &png(&[[shade; 4]]));
        let model = read().import().unwrap().into_data();
        assert_eq!(texels(&model, model.materials[1].base_color_texture), [[shade; 4]]);
        assert!(!digests.contains(&read().digest()));
        digests.push(read().digest());
    }
    assert!(
        SourceFiles::read(&folder.path().join("models")).is_err_and(|e| e.to_string().contains("not an ordinary file"))
    );
}
