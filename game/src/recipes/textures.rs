//! Materials with tiling textures. They are nearly grey, since a surface's colour is in its vertices.

use clastic::geometry::{Material, TextureRef, srgb_from_linear};
use clastic::glam::{Affine2, Vec2, Vec3, Vec4, vec2, vec3};
use clastic::import::SourceImage;

use super::noise::{Plane, mix, ramp};
use super::skin::grid;

/// What a colour map holds on average, which leaves room for lighter specks.
pub const MEAN_TEXEL: f32 = 0.7;

/// A material, with the images that it uses.
pub struct Look {
    pub material: Material,
    pub images: Vec<SourceImage>,
}

/// A square of texels that tiles.
#[derive(Clone, Copy)]
struct Tile {
    side: usize,
    metres: f32,
}

impl Tile {
    fn paint<T: Send>(self, seed: u32, texel: impl Fn(Plane, Vec2) -> T + Sync) -> Vec<T> {
        let plane = Plane { seed, period: Vec2::splat(self.metres) };
        grid(self.side, self.side, |x, y| texel(plane, vec2(x as f32, y as f32) * (self.metres / self.side as f32)))
    }
}

impl Look {
    /// Matte, and without maps.
    pub fn plain() -> Self {
        Self {
            material: Material { base_color: Vec4::ONE, roughness: 0.95, ..Material::default() },
            images: Vec::new(),
        }
    }

    /// Adds an image as an uncompressed TGA file, which takes no time to write or to read.
    fn add(&mut self, tile: Tile, texel: impl Fn(usize, usize) -> Vec3 + Sync) -> Option<TextureRef> {
        let [low, high] = (tile.side as u16).to_le_bytes();
        let header = [0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, low, high, low, high, 24, 32];
        let texels = grid(tile.side, tile.side, |x, y| {
            let [red, green, blue] = (texel(x, y) * 255.0 + 0.5).as_u8vec3().to_array();
            [blue, green, red]
        });
        let texture = self.images.len() as u32;
        let encoded = [&header, texels.as_flattened()].concat();
        self.images.push(SourceImage { name: format!("{texture}.tga"), encoded });
        let transform = Affine2::from_scale(Vec2::splat(tile.metres.recip()));
        Some(TextureRef { texture, transform, ..TextureRef::default() })
    }

    /// `factor` is about 1 on average, and takes a texel's index.
    fn with_colors(mut self, tile: Tile, factor: impl Fn(usize) -> Vec3 + Sync) -> Self {
        let texel = |x, y| (factor(y * tile.side + x) * MEAN_TEXEL).saturate().map(srgb_from_linear);
        self.material.base_color_texture = self.add(tile, texel);
        self
    }

    /// `height` is in metres, and takes a texel's index.
    fn with_relief(mut self, tile: Tile, height: impl Fn(usize) -> f32 + Sync) -> Self {
        let side = tile.side;
        let at = |x: usize, y: usize| height(y % side * side + x % side);
        self.material.normal_texture = self.add(tile, |x, y| {
            let rise = vec2(at(x + side - 1, y) - at(x + 1, y), at(x, y + 1) - at(x, y + side - 1));
            rise.extend(2.0 * tile.metres / side as f32).normalize() * 0.5 + 0.5
        });
        self
    }

    /// Stone whose relief repeats every `metres`, with bedding as strong as `layers`. The colour map holds its grains, and
    /// repeats far sooner: that keeps it sharp from a hand's breadth away, and the two never line up.
    pub fn stone(seed: u32, side: usize, metres: f32, layers: f32) -> Self {
        let tile = Tile { side, metres };
        let relief = tile.paint(seed, |plane, at| {
            let bent = plane.warp(0, at, 0.2, 0.035);
            let worn = plane.noise(1, at, [0.5, 0.35]);
            let flakes = plane.cell(2, bent, [0.42, mix(0.4, 0.17, layers)]);
            let chips = plane.cell(3, bent, [0.09, 0.055]);
            let laminae = layers * plane.fractal(4, at.lerp(bent, 0.3), [0.9, 0.03], 2, 0.6) * ramp(-0.5, 0.4, worn);
            let rough = plane.fractal(5, at, [0.045, 0.035], 5, 0.62);
            let pits = ramp(0.45, 0.9, plane.noise(6, bent, [0.022, 0.016]) - 0.4 * worn);
            let broken = 0.011 * flakes.broken(0.012) + 0.0036 * chips.broken(0.006) * ramp(0.5, -0.4, worn);
            let shelter = 0.2 * ramp(0.014, 0.0, flakes.border) * flakes.numbers.x.max(0.0) + 0.35 * pits;
            let open = 0.9 + 0.13 * laminae + 0.08 * rough + 7.0 * broken - shelter;
            (broken + 0.0022 * laminae + 0.0017 * rough - 0.002 * pits, open)
        });
        let fine = Tile { side: side.min(1024), metres: metres * 0.23 };
        let grains = fine.paint(seed, |plane, at| {
            let (mottle, grain) = (plane.fractal(7, at, [0.05, 0.03], 4, 0.85), plane.noise(8, at, [0.0016; 2]));
            let speck = plane.noise(9, at, [0.0037; 2]);
            let specks = 0.3 * ramp(0.55, 0.8, speck) - 0.4 * ramp(-0.55, -0.8, speck);
            1.0 + vec3(0.09, 0.11, 0.13) * mottle + 0.24 * grain + vec3(0.8, 1.0, 1.2) * specks
        });
        let mut look = Self::plain().with_colors(fine, |i| grains[i]).with_relief(tile, |i| relief[i].0);
        look.material.occlusion_texture = look.add(tile, |x, y| Vec3::splat(relief[y * side + x].1));
        look
    }

    /// Sand with grit in it.
    pub fn soil(seed: u32, side: usize) -> Self {
        let tile = Tile { side, metres: 1.7 };
        let texels = tile.paint(seed, |plane, at| {
            let (lumps, grain) = (plane.fractal(0, at, [0.17; 2], 4, 0.55), plane.noise(1, at, [0.0024; 2]));
            let mut height = 0.0045 * lumps + 0.0004 * grain;
            let mut color = Vec3::splat(1.0 + 0.02 * lumps + 0.22 * grain);
            for (layer, size, share) in [(2, 0.011, 0.45), (3, 0.04, 0.22)] {
                let cell = plane.cell(layer, at, [size; 2]);
                let radius = size * 0.5 * ramp(1.0 - 2.0 * share, 1.3, cell.numbers.x - 0.2 * lumps).sqrt();
                let inside = (radius - cell.offset.length() * size).min(cell.border - 0.08 * size);
                let stone = 1.0 + 0.42 * cell.numbers.y + vec3(-0.1, 0.08, 0.26) * cell.numbers.z.abs() + 0.1 * grain;
                height += 0.16 * size * ramp(0.0, 0.22 * size, inside);
                color *= 1.0 - 0.3 * ramp(-0.06 * size, 0.0, inside);
                color = color.lerp(stone, ramp(0.0, 0.05 * size, inside));
            }
            (height, color)
        });
        Self::plain().with_colors(tile, |i| texels[i].1).with_relief(tile, |i| texels[i].0)
    }

    /// Furrows that run along V, and repeat every metre.
    pub fn bark(seed: u32, side: usize) -> Self {
        let tile = Tile { side, metres: 1.0 };
        let heights = tile.paint(seed, |plane, at| {
            let plate = plane.cell(0, plane.warp(1, at, 0.1, 0.012), [0.055, 0.3]);
            ramp(0.0, 0.016, plate.border) + 0.25 * plane.fractal(2, at, [0.02, 0.06], 3, 0.7)
        });
        let color = |i: usize| Vec3::splat(0.55 + 0.7 * heights[i]);
        Self::plain().with_colors(tile, color).with_relief(tile, |i| 0.008 * heights[i])
    }
}
