//! A canyon's ground: the wash, the talus, the benches between its cliffs, and the plateau out to the horizon.

use std::f32::consts::TAU;

use clastic::glam::{Vec2, Vec3, vec2, vec3};
use clastic::import::ModelData;
use clastic::mods::{Color, Within};
use serde::Deserialize;

use super::land::{Land, RISER, Section, outwards};
use super::noise::{mix, ramp};
use super::skin::{Skin, Vertex, grid, model};
use super::textures::Look;
use super::values::{Detail, Few, Spot, Texels};

/// The height of the flats beside the wash, whose bed is at about 0.
const TERRACE: f32 = 0.8;
/// The rise of loose rock for each metre.
const REPOSE: f32 = 0.6;
/// From the canyon to the edge of the world, in metres.
const HORIZON: f32 = 12_000.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ground {
    pub land: Land,
    /// Along the canyon. There are about half as many across it.
    quads: Within<16, 2048>,
    texels: Texels,
    sand: Color,
    soil: Color,
    scrub: Color,
    #[serde(default)]
    flats: Few<Flat, 16>,
}

/// A circle of the floor that is level, to build on.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Flat {
    at: Spot<2000>,
    radius: Within<1, 200>,
}

/// A column of the grid: how far across which strip it lies. Strip 0 is the floor, and each tier's top is the next.
struct Column {
    side: usize,
    strip: usize,
    share: f32,
}

impl Ground {
    pub fn build(&self, detail: Detail) -> ModelData {
        let quads = detail.steps(self.quads.0);
        let meshes = [self.canyon(quads), self.distance(quads)].map(|skin| skin.textured(Vec3::Y));
        model(meshes.into(), Look::soil(self.land.plane.seed, detail.steps(self.texels.0)))
    }

    fn canyon(&self, quads: usize) -> Skin {
        let tiers = self.land.tiers();
        let half = |side: usize| {
            (0..=tiers).flat_map(move |strip| {
                let steps = (quads / [[24, 18][usize::from(strip == tiers)], 8][usize::from(strip == 0)]).max(2);
                (0..=steps).map(move |step| Column { side, strip, share: step as f32 / steps as f32 })
            })
        };
        let columns: Vec<Column> = half(1).rev().chain(half(0).skip(1)).collect();
        let sections = self.land.sections(quads + 1, |_, _| 1.0);
        let vertex = |column: usize, row: usize| {
            let mut vertex = self.vertex(&sections[row], &columns[column]);
            // The rim tucks under the distant ground.
            if column.is_multiple_of(columns.len() - 1) || row.is_multiple_of(quads) {
                vertex.position.y -= 30.0;
            }
            vertex
        };
        let mut skin = Skin::default();
        skin.add_sheet(columns.len(), grid(columns.len(), sections.len(), vertex));
        skin
    }

    /// A ring around the canyon. As a mesh of its own, it leaves the canyon's positions their precision.
    fn distance(&self, quads: usize) -> Skin {
        let ((middle, length), around, rings) = (self.land.extent(), quads / 2 + 3, quads / 10 + 2);
        let vertex = |column: usize, ring: usize| {
            let radius = 0.45 * length * (HORIZON / (0.45 * length)).powf(ring as f32 / rings as f32);
            let at = Vec2::from_angle(TAU * (column % around) as f32 / around as f32) * radius + Vec2::Y * middle;
            let height = self.plateau(at) - 8.0 * ramp(0.5 * length, 0.45 * length, radius);
            // The air pales what is far away.
            let color = self.dry_color(at).lerp(vec3(0.3, 0.33, 0.42), ramp(0.0, 0.5 * HORIZON, radius).sqrt());
            Vertex::plain(vec3(at.x, height, at.y), self.dry_color(at).lerp(color, ramp(0.5, 1.2, radius / length)))
        };
        let mut skin = Skin::default();
        skin.add_sheet(around + 1, grid(around + 1, rings + 1, vertex));
        skin
    }

    fn vertex(&self, section: &Section, &Column { side, strip, share }: &Column) -> Vertex {
        let (land, lines, out) = (&self.land, &section.lines[side], outwards(side) * section.slant);
        let from = if strip == 0 { section.middle } else { lines[strip - 1] + out * (RISER + 0.5) };
        let x = match lines.get(strip) {
            Some(line) => mix(from, line + out * RISER, share),
            None => from + outwards(side) * 0.5 * land.extent().1 * (0.06 * share + 0.94 * share.powi(3)),
        };
        let at = vec2(x, section.z);
        let (height, color) = match lines.get(strip) {
            None => (self.plateau(at), self.dry_color(at)),
            Some(_) if strip == 0 => self.floor(section, at),
            Some(line) => {
                let talus = self.talus(at, strip, (line - x) / out).min(REPOSE * ((x - from) / out - 3.0).max(0.0));
                (self.bench(at, strip) + talus, self.dry_color(at))
            }
        };
        let depth = land.depth_share(section.z);
        let filled = self.plateau(at) - 1.3 * land.rim(land.tiers()) * depth;
        let color = if filled > height { self.dry_color(at) } else { color };
        Vertex::plain(vec3(x, height.max(filled), section.z), color)
    }

    fn bench(&self, at: Vec2, tiers: usize) -> f32 {
        self.land.rim(tiers) * self.land.swell(at) - 0.6 + 0.35 * self.land.plane.fractal(20, at, [11.0; 2], 3, 0.5)
    }

    /// Mesas rise from it in the distance.
    fn plateau(&self, at: Vec2) -> f32 {
        let (middle, length) = self.land.extent();
        let far = ramp(length, 2.0 * length, at.distance(Vec2::Y * middle));
        let upland = if far > 0.0 { self.land.plane.fractal(21, at, [2400.0; 2], 4, 0.5) } else { 0.0 };
        self.bench(at, self.land.tiers()) + far * (90.0 * ramp(-0.1, 0.25, upland) + 130.0 * ramp(0.22, 0.3, upland))
    }

    /// The depth of the fallen rock `distance` in front of a tier. It lies in cones, with bare rock between them.
    fn talus(&self, at: Vec2, tier: usize, distance: f32) -> f32 {
        let plane = self.land.plane;
        let cone = ramp(-0.45, 0.6, plane.noise(22 + tier as u32, at, [90.0, 38.0]));
        let rise = mix(1.0, 7.0, cone) + 3.0 * tier as f32 - REPOSE * distance.max(-3.0);
        // Its foot curves out onto the flat.
        let depth = 0.5 * (rise + rise.hypot(1.6)) * ramp(-9.0, -2.0, rise);
        depth + ramp(0.0, 2.5, depth) * 0.4 * plane.fractal(26, at, [5.0; 2], 4, 0.55)
    }

    fn floor(&self, section: &Section, at: Vec2) -> (f32, Vec3) {
        let (plane, [left, right]) = (self.land.plane, [0, 1].map(|side| section.lines[side][0]));
        let talus = self.talus(at, 0, (at.x - left).min(right - at.x) / section.slant);
        let stream = section.middle + 4.5 * (at.y / 13.0).sin() + 3.0 * plane.noise(30, vec2(0.0, at.y), [37.0; 2]);
        let from_stream = (at.x - stream).abs() / section.slant + 1.3 * plane.fractal(31, at, [7.0, 9.0], 4, 0.5);
        let bank = 0.55 * ramp(3.4, 4.9, from_stream) + 0.45 * ramp(4.0, 10.0, from_stream);
        let bars = plane.fractal(32, vec2(at.x - stream, at.y), [2.2, 8.0], 3, 0.5);
        let hummocks = 0.13 * plane.fractal(33, at, [4.5; 2], 3, 0.5);
        let mut height = mix(0.09 * bars, TERRACE + hummocks, bank) + talus;
        for flat in self.flats.iter() {
            let radius = flat.radius.0 as f32;
            height = mix(height, TERRACE + 0.3 * hummocks, ramp(radius + 5.0, radius, at.distance(flat.at.0)));
        }
        // Silt darkens the channels between the bars.
        let sand = self.sand.0 * (1.0 + 0.1 * bars) * Vec3::ONE.lerp(vec3(0.8, 0.72, 0.68), ramp(-0.1, -0.5, bars));
        let dry = self.dry_color(at).lerp(self.sand.0, 0.45 * ramp(1.5, 0.0, talus) * ramp(-0.1, 0.1, hummocks));
        (height, sand.lerp(dry, ramp(0.1, 0.6, height)))
    }

    fn dry_color(&self, at: Vec2) -> Vec3 {
        let plane = self.land.plane;
        let scrub = ramp(-0.1, 0.9, plane.fractal(40, at, [60.0; 2], 6, 0.75));
        self.soil.0.lerp(self.scrub.0, 0.7 * scrub) * (1.0 + 0.14 * plane.fractal(41, at, [3.0; 2], 3, 0.8))
    }
}
