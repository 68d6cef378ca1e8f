//! A `.clastic` file comes back whole, and no damage gets past its reader.

use clastic_geometry::*;
use clastic_import::{ModelData, SourceImage};
use clastic_testkit::shapes;
use proptest::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use crate::{bake, seeded};

const HEADER_BYTES: usize = 28;

fn sample() -> (Model, Vec<u8>) {
    let mut data = ModelData::from(shapes::rock(5, 1));
    data.images.push(SourceImage { name: "missing.png".into(), encoded: Vec::new() });
    data.materials[0].base_color_texture =
        Some(TextureRef { wrap: [Wrap::Clamp, Wrap::Mirror], ..TextureRef::default() });
    let transform = glam::Affine2::from_cols_array(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    data.materials.push(Material {
        emissive_texture: Some(TextureRef { uv_set: 1, nearest: true, transform, ..TextureRef::default() }),
        normal_scale: 0.1,
        occlusion_strength: 0.2,
        clearcoat: 0.3,
        clearcoat_roughness: 0.4,
        transmission: 0.5,
        unlit: true,
        ..Material::default()
    });
    data.nodes.push(Node { parent: Some(0), parent_from_local: glam::DAffine3::from_rotation_y(1.0), mesh: Some(0) });
    let (model, mut file) = (bake(data), Vec::new());
    model.write(&mut file).unwrap();
    (model, file)
}

fn index_end(file: &[u8]) -> usize {
    HEADER_BYTES + u64::from_le_bytes(file[12..20].try_into().unwrap()) as usize
}

fn sign_index(file: &mut [u8]) {
    let checksum = xxh3_64(&file[HEADER_BYTES..index_end(file)]);
    file[20..28].copy_from_slice(&checksum.to_le_bytes());
}

/// Whatever a reader accepts must be safe to use.
fn use_fully(file: &[u8]) -> Result<(), FormatError> {
    let model = Model::read(file)?;
    model.verify()?;
    for mesh in &model.meshes {
        assert!(Bvh::new(mesh).root.height > 0);
        for page in 0..mesh.pages.len() {
            mesh.decode_page(page, |_, cluster| {
                assert!(
                    cluster
                        .triangles
                        .as_flattened()
                        .iter()
                        .all(|&vertex| usize::from(vertex) < cluster.vertex_positions.len())
                );
                assert!(
                    cluster.vertex_positions.iter().all(|&position| usize::from(position) < cluster.positions.len())
                );
            })?;
        }
    }
    model.export(Detail::Triangles(100)).map(drop)
}

#[test]
fn a_file_reads_back_as_the_model_that_was_written() {
    let (model, file) = sample();
    assert_eq!(model.file_bytes(), file.len() as u64);
    assert!(model.warnings[0].contains("missing.png"));
    assert_eq!(Model::read(&file), Ok(model));
}

/// Clastic 0.1 baked the fixture from a unit square: one triangle with a 3 × 2 texture, and one without.
#[test]
fn a_version_1_file_opens_whole_and_saves_as_the_current_version() {
    let file = include_bytes!("version-1.clastic");
    assert_eq!((file[8], use_fully(file)), (1, Ok(())));
    let model = Model::read(file).unwrap();
    let textured = Material {
        base_color: glam::vec4(1.0, 0.5, 0.25, 1.0),
        base_color_texture: Some(TextureRef { wrap: [Wrap::Clamp, Wrap::Mirror], ..TextureRef::default() }),
        metallic: 0.125,
        roughness: 0.75,
        emissive: glam::Vec3::Y,
        alpha: AlphaMode::Mask(0.375),
        double_sided: true,
        ..Material::default()
    };
    assert_eq!(model.materials, [textured, Material::default()]);
    let texture = &model.textures[0];
    assert_eq!((texture.size, texture.format), ([3, 2], TextureFormat::Rgba8Srgb));
    assert_eq!(texture.level(0).unwrap(), (0..24).map(|index| 10 * index).collect::<Vec<u8>>());
    assert_eq!(texture.rgba(1).unwrap()[3], 130, "the mean of the alphas");
    let leaves = model.export(Detail::Error(0.0)).unwrap().mesh;
    assert_eq!((clastic_testkit::Soup::of_cut(&leaves).area(), leaves.materials.len()), (1.0, 2));

    let mut saved = Vec::new();
    model.write(&mut saved).unwrap();
    assert_eq!((u32::from(saved[8]), Model::read(&saved)), (FORMAT_VERSION, Ok(model)));
}

#[test]
fn truncation_at_any_length_is_reported_as_such() {
    let (_, file) = sample();
    assert!((0..file.len()).all(|length| Model::read(&file[..length]) == Err(FormatError::Truncated)));
}

#[test]
fn any_flipped_byte_is_an_error() {
    let (_, mut file) = sample();
    for at in 0..file.len() {
        file[at] ^= 1 << (at % 8);
        assert!(Model::read(&file).is_err(), "byte {at}");
        file[at] ^= 1 << (at % 8);
    }
}

#[test]
fn another_version_and_another_kind_of_file_are_named() {
    let (_, mut file) = sample();
    file[8] += 1;
    assert_eq!(Model::read(&file), Err(FormatError::Version(FORMAT_VERSION + 1)));
    assert_eq!(Model::read(b"ply\nformat ascii 1.0\n"), Err(FormatError::NotClastic));
}

#[test]
fn a_false_count_under_a_true_checksum_is_refused_or_harmless() {
    let (_, file) = sample();
    let mut refused = 0;
    for (at, word) in
        (HEADER_BYTES..index_end(&file) - 3).flat_map(|at| [0, 2, 1 << 30, u32::MAX].map(|word| (at, word)))
    {
        let mut file = file.clone();
        file[at..at + 4].copy_from_slice(&word.to_le_bytes());
        sign_index(&mut file);
        refused += usize::from(use_fully(&file).is_err());
    }
    assert!(refused > 500, "{refused}");
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_damaged_page_under_true_checksums_is_refused_or_harmless(place: prop::sample::Index, byte: u8) {
        static FILE: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| sample().1);
        let mut file = FILE.clone();
        // The page is the last blob, and its entry ends with its length and its checksum.
        let word = |at: usize| u64::from_le_bytes(FILE[at..at + 8].try_into().unwrap());
        let start = |entry: usize| FILE.len().saturating_sub(word(entry) as usize);
        let entry = (HEADER_BYTES..index_end(&file)).rfind(|&at| word(at + 8) == xxh3_64(&FILE[start(at)..])).unwrap();
        file[start(entry) + place.index(word(entry) as usize)] = byte;
        let checksum = xxh3_64(&file[start(entry)..]);
        file[entry + 8..entry + 16].copy_from_slice(&checksum.to_le_bytes());
        sign_index(&mut file);
        prop_assert!(matches!(use_fully(&file), Ok(()) | Err(FormatError::Damaged(_))));
    }
}
