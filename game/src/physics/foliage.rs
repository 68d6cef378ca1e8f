//! Tells leaves, which a player walks through, from walls.
//!
//! The material alone cannot, because many exporters make every material double-sided. Foliage is also made of loose scraps.

use std::collections::HashMap;

use clastic::geometry::{AlphaMode, CollisionMesh, Detail, FormatError, Material, Model, connect};

/// The cut that is examined: fine enough to keep most leaves apart.
const SAMPLE_TRIANGLES: u64 = 30_000;
/// A scrap has less than this share of its material's area,
const SCRAP_SHARE: f64 = 0.1;
/// or is a cut-out card of at most this many triangles.
const CARD_TRIANGLES: u32 = 32;

/// Triangles of one material that hang together by their edges.
#[derive(Clone, Copy, Default)]
struct Piece {
    area: f64,
    triangles: u32,
    is_open: bool,
}

fn is_masked(material: &Material) -> bool {
    matches!(material.alpha, AlphaMode::Mask(_))
}

/// For each material, whether it is masked or double-sided, and most of its area is in open scraps.
pub fn materials(model: &Model) -> Result<Vec<bool>, FormatError> {
    let is_thin = |material: &Material| material.double_sided || is_masked(material);
    if !model.materials.iter().any(is_thin) {
        return Ok(vec![false; model.materials.len()]);
    }
    let mesh = model.collision_mesh(Detail::Triangles(SAMPLE_TRIANGLES))?;
    let mut by_material = vec![Vec::new(); model.materials.len()];
    pieces(&mesh).for_each(|(material, piece)| by_material[usize::from(material)].push(piece));
    let is_foliage = |(material, pieces): (&Material, Vec<Piece>)| {
        let total: f64 = pieces.iter().map(|piece| piece.area).sum();
        let is_card = |piece: &Piece| is_masked(material) && piece.triangles <= CARD_TRIANGLES;
        let scraps =
            pieces.iter().filter(|piece| piece.is_open && (piece.area < SCRAP_SHARE * total || is_card(piece)));
        is_thin(material) && scraps.map(|piece| piece.area).sum::<f64>() >= total / 2.0
    };
    Ok(model.materials.iter().zip(by_material).map(is_foliage).collect())
}

/// Each piece with its material.
fn pieces(mesh: &CollisionMesh) -> impl Iterator<Item = (u16, Piece)> {
    // An edge has its first triangle, and whether there is a second.
    let (mut links, mut edges) = (Vec::new(), HashMap::new());
    for (triangle, &[a, b, c]) in mesh.triangles.iter().enumerate() {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            let (first, is_shared) = edges.entry((from.min(to), from.max(to))).or_insert((triangle, false));
            *is_shared = *first != triangle;
            links.extend(
                (mesh.materials[*first] == mesh.materials[triangle]).then_some([*first as u32, triangle as u32]),
            );
        }
    }
    let (piece_of, count) = connect(mesh.triangles.len(), links.into_iter());
    let mut pieces = vec![(0, Piece::default()); count];
    for ((corners, &material), &index) in mesh.triangles.iter().zip(&mesh.materials).zip(&piece_of) {
        let ([a, b, c], Piece { area, triangles, .. }) = (corners.map(|i| mesh.positions[i as usize]), pieces[index].1);
        pieces[index] = (
            material,
            Piece { area: area + (b - a).cross(c - a).length() / 2.0, triangles: triangles + 1, is_open: false },
        );
    }
    for (triangle, _) in edges.into_values().filter(|&(_, is_shared)| !is_shared) {
        pieces[piece_of[triangle]].1.is_open = true;
    }
    pieces.into_iter()
}
