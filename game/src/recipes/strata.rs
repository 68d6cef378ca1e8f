//! A face of sandstone: beds that weather at their own rates, split by joints, hollowed by falls and streaked by rain.

use clastic::glam::{Vec2, Vec3, vec2, vec3};
use clastic::import::SourceMesh;
use clastic::mods::{Color, Random, Within};
use serde::Deserialize;

use super::noise::{Plane, mix, ramp};
use super::skin::{Skin, Vertex, grid};
use super::textures::Look;
use super::values::{Detail, Texels};

/// No face lies farther behind its line than this many metres, but for its finest relief.
const DEEPEST: f32 = 7.0;
/// The rows that cross the top.
const CAP_ROWS: f64 = 22.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Strata {
    pub seed: u32,
    /// Along the face and up it.
    quads: (Within<8, 4096>, Within<8, 512>),
    texels: Texels,
    /// The thickest bed, in metres.
    thickest: Within<1, 60>,
    color: Color,
    pale: Color,
    shale: Color,
    /// How much of it is stained dark.
    #[serde(default)]
    varnish: Within<0, 1>,
}

/// A place along the line that a face stands on. Seen from the front, they run from left to right.
pub struct Station {
    /// At height 0.
    pub foot: Vec3,
    /// Metres along the line.
    pub along: f32,
    /// Out of the rock.
    pub normal: Vec3,
    /// The step for each metre that the face leans or is hollowed back. Those of two stations never cross.
    pub back: Vec3,
    /// Multiplies its heights.
    pub swell: f32,
    /// How many steps back its top ends, and at what height.
    pub cap: Vec2,
}

struct Bed {
    bottom: f32,
    thickness: f32,
    /// In metres.
    juts: f32,
    color: Vec3,
    /// From 0 for a thin bed to 1 for one that breaks in sheets.
    massive: f32,
}

/// A row of the grid: its bed's index, and how far up that it lies. Past the last bed, `cap` rises to 1.
struct Row {
    bed: usize,
    share: f32,
    cap: f32,
}

/// A point of the face, before it is placed.
struct Relief {
    /// Metres out from the line, in large forms and in small.
    large: f32,
    small: f32,
    height: f32,
    color: Vec3,
}

struct Face<'a> {
    strata: &'a Strata,
    plane: Plane,
    beds: Vec<Bed>,
    /// The heights of its foot and its top.
    span: [f32; 2],
}

impl Strata {
    pub fn columns(&self, detail: Detail) -> usize {
        detail.steps(self.quads.0.0) + 2
    }

    pub fn look(&self, detail: Detail) -> Look {
        Look::stone(self.seed, detail.steps(self.texels.0), 2.9, 1.0)
    }

    /// Thick beds, with packets of thin ones between them and on top.
    fn beds(&self, [foot, top]: [f32; 2]) -> Vec<Bed> {
        let (mut random, mut beds, mut level) = (Random(self.seed.into()), Vec::new(), top);
        let (thin, mut thin_left) = (((top - foot) / 32.0).max(1.0), 3);
        while level > foot {
            let (thickness, juts, color) = if thin_left == 0 {
                thin_left = 2 + random.below(4);
                let color = self.color.0.lerp(self.pale.0, random.between(0.0, 1.0).powi(2) * 0.7);
                (self.thickest.0 as f32 * random.between(0.45, 1.0), random.between(0.2, 0.9), color)
            } else {
                thin_left -= 1;
                let hard = thin_left % 2 == 0;
                let color = self.color.0.lerp([self.shale.0, self.pale.0][usize::from(hard)], random.between(0.1, 0.9));
                (thin * random.between(0.3, 1.1), random.between(-0.8, -0.3) + if hard { 0.7 } else { 0.0 }, color)
            };
            level -= thickness;
            beds.push(Bed { bottom: level, thickness, juts, color, massive: ramp(1.2, 5.0, thickness) });
        }
        beds.reverse();
        beds
    }

    /// A face between two heights. Its pattern repeats after the last station, so a line may close on itself.
    pub fn face(&self, stations: &[Station], span: [f32; 2], variant: u32, detail: Detail) -> SourceMesh {
        let period = vec2(stations[stations.len() - 1].along, 1024.0);
        let plane = Plane { seed: self.seed.wrapping_mul(2).wrapping_add(variant), period };
        let face = Face { strata: self, plane, beds: self.beds(span), span };
        let (rows, columns) = (face.rows(detail), stations.len());
        let reliefs = grid(columns, rows.len(), |column, row| face.relief(stations[column].along, &rows[row]));

        let depths: Vec<f32> = reliefs.iter().map(|relief| relief.large + relief.small).collect();
        let surroundings = [3.0, 14.0].map(|radius| blur(&depths, columns, detail.steps(radius)));
        let vertex = |column: usize, row: usize| {
            let (index, station, cap) = (row * columns + column, &stations[column], rows[row].cap);
            let Relief { large, small, height, color } = reliefs[index];
            let behind = mix(-large, station.cap.x, cap);
            let flat = station.foot + station.back * behind + station.normal * small * (1.0 - cap);
            let height = mix(height * station.swell, station.cap.y, cap * cap);

            // Hollows see less of the sky, and dust lies on ledges.
            let [near, wide] = [0, 1].map(|scale| (depths[index] - surroundings[scale][index]) * (1.0 - cap));
            let open = (1.0 + 0.9 * near).clamp(0.5, 1.12) * (1.0 + 0.3 * wide).clamp(0.55, 1.08);
            let ledge = depths[index] - depths.get(index + columns).unwrap_or(&depths[index]);
            let color = color.lerp(self.color.0.midpoint(self.pale.0), 0.5 * ramp(0.05, 0.3, ledge)) * open;
            let unrolled = vec3(station.along, height, small * (1.0 - cap) - behind);
            Vertex { position: flat.with_y(height), color, unrolled }
        };
        let mut skin = Skin::default();
        skin.add_sheet(columns, grid(columns, rows.len(), vertex));
        skin.textured(vec3(1.0, 1.3, 1.9))
    }
}

impl Face<'_> {
    /// Each bed has rows at its very top and bottom, which keeps ledges sharp.
    fn rows(&self, detail: Detail) -> Vec<Row> {
        let [foot, top] = self.span;
        let per_metre = detail.steps(self.strata.quads.1.0) as f32 / (top - foot);
        let mut rows = Vec::new();
        for (index, bed) in self.beds.iter().enumerate() {
            // The foot is what people come close to.
            let favour = mix(1.35, 0.65, ramp(foot, top, bed.bottom + bed.thickness / 2.0));
            let (steps, lip) = (((bed.thickness * per_metre * favour) as usize).max(2), 0.02 / bed.thickness);
            let shares = (0..=steps).map(|step| mix(lip, 1.0 - lip, step as f32 / steps as f32));
            let shown = |share: &f32| bed.bottom + (share + 1.0 / steps as f32) * bed.thickness >= foot;
            rows.extend(shares.filter(shown).map(|share| Row { bed: index, share, cap: 0.0 }));
        }
        let (steps, bed) = (detail.steps(CAP_ROWS), self.beds.len() - 1);
        rows.extend((1..=steps).map(|step| Row { bed, share: 1.0, cap: (step as f32 / steps as f32).powf(1.5) }));
        rows
    }

    fn relief(&self, along: f32, row: &Row) -> Relief {
        let (plane, bed, [foot, top]) = (self.plane, &self.beds[row.bed], self.span);
        let level = bed.bottom + row.share * bed.thickness;
        let (at, up) = (vec2(along, level + 12.0 * row.cap), (level - foot) / (top - foot));
        let (bent, own) = (plane.warp(0, at, 3.5, 0.22), 1000 * (row.bed as u32 + 1));

        // Joints cut through all beds, and split the face into piers with rounded shoulders.
        let pier = plane.cell(1, bent, [13.0, 150.0]);
        let gape = ramp(-0.5, 0.7, plane.noise(2, at, [11.0, 30.0]));
        let joint =
            gape * (1.5 * ramp(0.55, 0.0, pier.border) + (0.6 + 1.6 * up * up) * ramp(3.0, 0.0, pier.border).powi(2));
        let lean = 1.8 - 2.4 * up - 1.6 * ramp(top - 3.5, top + 1.0, level);
        let undercut = 2.6 * ramp(0.3, 0.16, up) * ramp(-0.2, 0.5, plane.noise(3, at, [34.0, 200.0]));
        let (alcove, fresh) = self.alcove(bent, bed, row.share, own);
        let piers = 1.7 * pier.broken(0.7) + 1.1 * plane.fractal(4, at, [17.0, 22.0], 2, 0.4);
        let large = (lean + piers - joint - undercut - alcove).max(-DEEPEST);

        // Each bed breaks into blocks of its own, and wears back from its edges.
        let width = (1.1 + 1.3 * bed.thickness).min(4.6);
        let block = plane.cell(own, bent, [width, 2.0 + 2.2 * bed.thickness]);
        let wear = ramp(-0.6, 0.6, plane.noise(own + 1, at, [9.0, 40.0]));
        let from_edge = (row.share * 1.8).min(1.0 - row.share) * bed.thickness;
        let rounding = mix(0.14, 0.7, bed.massive) * mix(0.3, 1.0, wear);
        let crack = ramp(0.2, 0.0, block.border) * ramp(-0.2, 0.6, plane.noise(5, at, [3.0, 6.0]));
        let blocks = mix(0.3, 0.55, bed.massive) * block.broken(0.2) * (1.0 - 0.7 * fresh) - 0.22 * crack;
        let chip = plane.cell(6, bent, [1.5, mix(0.7, 1.7, bed.massive)]);
        let weathered = ramp(-0.4, 0.5, plane.noise(7, at, [12.0, 5.0]));
        // Within a thick bed, the layers are the slopes of old dunes.
        let dune = level + bed.massive * 1.6 * plane.noise(own + 2, at, [14.0, 30.0]);
        let layers = plane.fractal(own + 3, vec2(along, dune), [22.0, 0.8], 3, 0.7);
        let small = bed.juts * mix(1.2, 0.3, wear) - rounding * ramp(1.6 * rounding, -rounding, from_edge) * 2.0
            + blocks
            + mix(0.13, 0.04, weathered) * chip.broken(0.16)
            + 0.075 * weathered * layers
            + 0.04 * plane.fractal(8, at, [0.9, 0.6], 2, 0.5);

        let streaks = plane.fractal(9, at, [1.7, 26.0], 4, 0.72) + 0.9 * plane.noise(10, at, [19.0, 24.0]);
        let runoff = streaks + 0.7 * row.share + 0.25 * block.numbers.y + 1.3 * self.strata.varnish.0 as f32;
        let varnish = ramp(0.75, 1.6, runoff) * mix(0.3, 0.85, bed.massive) * (1.0 - fresh) * (1.0 - row.cap);
        let bleach = 0.55 * fresh + 0.5 * ramp(-0.3, -1.3, streaks) + 0.18 * layers;
        let tone = 1.0 + 0.09 * block.numbers.x + 0.05 * chip.numbers.x + 0.07 * layers + 0.08 * pier.numbers.x;
        let color =
            bed.color.lerp(self.strata.pale.0, 0.7 * bleach).lerp(self.strata.shale.0 * vec3(0.3, 0.38, 0.5), varnish);

        // Beds thicken and thin, and some piers stand above the rim.
        let sag = 0.55 * plane.noise(11, vec2(along, level), [24.0, 7.0]) + 0.06 * plane.noise(12, at, [1.7, 2.5]);
        let crown = (0.05 * (top - foot) * (1.0 + pier.broken(1.5)) - 0.5 * joint).max(0.0) * ramp(0.6, 1.0, up);
        Relief { large, small, height: level + (sag + crown) * (1.0 - row.cap), color: color * tone }
    }

    /// The depth of the arched scar that a fall has left in a thick bed, and from 0 to 1 whether `at` is in one.
    fn alcove(&self, at: Vec2, bed: &Bed, share: f32, layer: u32) -> (f32, f32) {
        let site = self.plane.cell(layer + 4, vec2(at.x, 0.0), [8.0 + 2.0 * bed.thickness, 1024.0]);
        let rise = 0.62 + 0.28 * site.numbers.y;
        let arch = 1.0 - (site.offset.x / 0.36).powi(2) - (share / rise).powi(2);
        let present = bed.massive * ramp(-0.2, 0.0, site.numbers.x) * ramp(0.0, 1.0, site.border);
        let depth = (0.55 * ramp(0.0, 0.07, arch) + 0.45 * ramp(0.3, 0.4, arch)) * (0.4 + share / rise);
        (present * depth * (0.8 + 0.09 * bed.thickness), present * ramp(0.0, 0.1, arch))
    }
}

/// The mean of each value of a grid with those within `radius` columns and rows.
fn blur(values: &[f32], columns: usize, radius: usize) -> Vec<f32> {
    let rows = values.len() / columns;
    let mean = |middle: usize, count: usize, first: usize, stride: usize, values: &[f32]| {
        let near = middle.saturating_sub(radius)..(middle + radius + 1).min(count);
        near.clone().map(|step| values[first + step * stride]).sum::<f32>() / near.len() as f32
    };
    let across = grid(columns, rows, |column, row| mean(column, columns, row * columns, 1, values));
    grid(columns, rows, |column, row| mean(row, rows, column, columns, &across))
}
