//! What building a mesh needs to know of the model's materials.

use clastic_geometry::{Material, TextureRef};
use clastic_import::SourceMesh;

/// UVs are kept at least as finely as a texture of this size needs, since a smaller one is seen magnified.
const LEAST_TEXELS: f32 = 1024.0;

/// Every list is by material.
pub(crate) struct Palette {
    pub classes: Vec<u8>,
    normal_maps: Vec<Option<TextureRef>>,
    /// For each UV set, the most texels that any texture passes in one unit of UV; 0 if none uses the set.
    densities: Vec<[f32; 2]>,
}

impl Palette {
    /// `sizes` has the size of each texture.
    pub fn new(materials: &[Material], sizes: &[[u32; 2]]) -> Self {
        let densities = |material: &Material| {
            let mut densities = [0f32; 2];
            for texture in material.textures().into_iter().flatten() {
                let [width, height] = sizes[texture.texture as usize];
                let linear = texture.transform.matrix2;
                let stretch = linear.x_axis.length().max(linear.y_axis.length());
                let density = &mut densities[texture.uv_set as usize];
                *density = density.max(stretch * (width.max(height) as f32).max(LEAST_TEXELS));
            }
            densities
        };
        Self {
            classes: materials.iter().map(Material::class).collect(),
            normal_maps: materials.iter().map(|material| material.normal_texture.filter(|_| !material.unlit)).collect(),
            densities: materials.iter().map(densities).collect(),
        }
    }

    /// The material's normal map, if it has one and `mesh` has the UVs for it.
    pub fn normal_map(&self, mesh: &SourceMesh, material: u32) -> Option<&TextureRef> {
        self.normal_maps[material as usize].as_ref().filter(|map| !mesh.uvs[map.uv_set as usize].is_empty())
    }

    /// The most texels that one unit of the mesh's UVs passes, texture transforms included.
    pub fn texels_per_uv(&self, mesh: &SourceMesh) -> f32 {
        let of_set = |set: usize| {
            let used = mesh.materials.iter().map(|run| self.densities[run.material as usize][set]).fold(0.0, f32::max);
            if used > 0.0 { used } else { LEAST_TEXELS }
        };
        let densest = (0..2).filter(|&set| !mesh.uvs[set].is_empty()).map(of_set).reduce(f32::max);
        densest.unwrap_or(LEAST_TEXELS).clamp(1e-12, 1e12)
    }
}
