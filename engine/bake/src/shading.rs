//! What simplification does to normals, UVs and colours, as a length that can be projected like a distance.
//!
//! A lost normal or colour counts as its contrast times the size of the triangle that hides it. A UV counts as the
//! distance that the texture slid. Neither can exceed that triangle's size by much, so shading never asks for triangles
//! far below a pixel.

use clastic_geometry::{PLANE_BLUE_ALPHA, PLANE_NORMAL, PLANE_RED_GREEN, PLANE_UV0, PLANE_UV1, Quantizer};
use glam::{IVec2, Vec3, Vec3A, Vec4};

use crate::Settings;
use crate::nearest::Hit;
use crate::seams::{Corner, MAX_SEARCH, Seams, uvs};
use crate::split::Outline;
use crate::surface::{NONE, Surface, Three, Vertex, area_normal};

/// Chosen so that, at one pixel, a close view of rough rock differs from the source by less than 1.5 times its aliasing.
const NORMAL_SCALE: f32 = 1.05;

/// Beyond a slide of this share of a triangle, the texels there are simply others, and differ by about this much.
const UNKNOWN_CONTRAST: f32 = 0.2;

#[inline]
fn color(vertex: &Vertex) -> Vec4 {
    Vec4::from((vertex.planes[PLANE_RED_GREEN as usize].as_vec2(), vertex.planes[PLANE_BLUE_ALPHA as usize].as_vec2()))
        / 255.0
}

/// Attributes for the simplifier to weigh, one row for each vertex, and their weights.
pub(crate) fn guides(seams: &Seams) -> (Vec<f32>, Vec<f32>) {
    // The simplifier multiplies by the size of the triangles, so a UV's weight divides by its change across one.
    let change = |corner: &Corner| corner.rate_squared() * corner.area;
    let typical_change = (seams.corners.iter().map(change).sum::<f32>() / seams.corners.len() as f32).sqrt();
    let uv = 1.0 / typical_change.max(1.0);
    let weight = |plane, weight: f32| [if seams.quantizer.planes.has(plane) { weight } else { 0.0 }; 2];
    let planes =
        [weight(PLANE_UV0, uv), weight(PLANE_UV1, uv), weight(PLANE_RED_GREEN, 1.0), weight(PLANE_BLUE_ALPHA, 1.0)];
    let mut rows = Vec::new();
    for (vertex, normal) in seams.surface.vertices.iter().zip(&seams.normals) {
        rows.extend(normal.to_array().into_iter().chain(uvs(vertex).to_array()).chain(color(vertex).to_array()));
    }
    (rows, [&[0.3; 3], planes.as_flattened()].concat())
}

/// Where an old point lies on the new surface.
struct Foot {
    vertices: [u32; 3],
    /// Barycentric.
    weights: Vec3,
    /// About the length of the triangle's edges.
    size: f32,
}

impl Foot {
    #[inline]
    fn new(new: &Surface, outlines: &[Outline], hit: &Hit) -> Self {
        let vertices = outlines[hit.patch as usize].triangle(hit.triangle);
        Self { vertices, weights: hit.weights(), size: area_normal(new.triangle_positions(vertices)).length().sqrt() }
    }

    #[inline]
    fn mix<T: std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>>(&self, value: impl Fn(usize) -> T) -> T {
        let [a, b, c] = self.vertices.each(|vertex| value(vertex as usize));
        a * self.weights.x + b * self.weights.y + c * self.weights.z
    }
}

/// The two parts of what shading lost in one step.
pub(crate) struct Loss {
    pub normals: f32,
    /// The mean squared difference between the old normals and the new.
    pub variance: f32,
    /// UVs, materials and colours.
    pub paint: f32,
}

/// Refits the normals and colours of `new` to the old surface, and measures what is lost all the same.
pub(crate) fn refit(
    seams: &Seams,
    new: &mut Surface,
    near: (&[Outline], &[Hit]),
    quantizer: &Quantizer,
    settings: &Settings,
) -> Loss {
    puffin::profile_function!();
    let (old, (outlines, hits)) = (seams.surface, near);
    let feet: Vec<Foot> = hits.iter().map(|hit| Foot::new(new, outlines, hit)).collect();
    let colored = quantizer.planes.has(PLANE_RED_GREEN);
    let mut normals: Vec<Vec3A> =
        new.vertices.iter().map(|v| quantizer.restore_direction(v.planes[PLANE_NORMAL as usize]).into()).collect();

    // Each new point moves by the mean of what the old points around it miss: one step towards a least-squares fit.
    // Points on creases are left out, and those on seams move as one, so that no new break in shading appears.
    let mut pulls = vec![(Vec3A::ZERO, Vec4::ZERO, 0f32); new.points.len()];
    for (point, foot) in old.points.iter().zip(&feet) {
        let (vertex, normal) = (old.vertex(point.vertex), seams.normals[point.vertex as usize]);
        let shown = foot.mix(|vertex| normals[vertex]);
        if shown.dot(normal) <= 0.0 || !smooth(old, vertex.point) {
            continue;
        }
        let color_miss = if colored && vertex.next == NONE {
            color(vertex) - foot.mix(|v| color(&new.vertices[v]))
        } else {
            Vec4::ZERO
        };
        let area = seams.corner(seams.corner_of[point.vertex as usize]).area;
        for (vertex, weight) in foot.vertices.into_iter().zip(foot.weights.to_array()) {
            let (pull, weight) = (&mut pulls[new.vertex(vertex).point as usize], weight * area);
            *pull = (pull.0 + (normal - shown.normalize()) * weight, pull.1 + color_miss * weight, pull.2 + weight);
        }
    }
    let free: Vec<bool> =
        (0..new.points.len()).map(|p| !new.locked[p] && pulls[p].2 > 0.0 && smooth(new, p as u32)).collect();
    for (vertex, normal) in new.vertices.iter_mut().zip(&mut normals).filter(|(vertex, _)| free[vertex.point as usize])
    {
        let (normal_pull, color_pull, weight) = pulls[vertex.point as usize];
        *normal = (*normal + normal_pull / weight).normalize_or(*normal);
        vertex.planes[PLANE_NORMAL as usize] = quantizer.quantize_direction((*normal).into());
        if colored {
            let bytes = ((color(vertex) + color_pull / weight).clamp(Vec4::ZERO, Vec4::ONE) * 255.0 + 0.5).as_ivec4();
            vertex.planes[PLANE_RED_GREEN as usize] = IVec2::new(bytes.x, bytes.y);
            vertex.planes[PLANE_BLUE_ALPHA as usize] = IVec2::new(bytes.z, bytes.w);
        }
    }

    let mut variance = 0.0;
    // Rounding alone moves a normal this far.
    let normal_noise = 2.0 / quantizer.normal_scale;
    let (mut normal_sum, mut slide_sum, mut border, mut color_loss) = (0f32, 0f32, 0f32, 0f32);
    for (point, foot) in feet.iter().enumerate() {
        let shown = foot.mix(|vertex| normals[vertex]).normalize_or_zero();
        let misses =
            old.vertices_at(point as u32).take(MAX_SEARCH).map(|v| seams.normals[v as usize].distance_squared(shown));
        let miss = (misses.fold(1.0, f32::min).sqrt() - normal_noise).max(0.0);
        normal_sum += (miss * foot.size).powi(4);
        variance += miss * miss / feet.len() as f32;

        let (shown, material) = (foot.mix(|vertex| uvs(&new.vertices[vertex])), new.vertex(foot.vertices[0]).material);
        let (mut slide, mut least_color) = (f32::INFINITY, f32::MAX);
        for corner in seams.corners_at(point as u32).map(|corner| seams.corner(corner)) {
            let vertex = old.vertex(corner.vertex);
            if vertex.material == material {
                let rate = corner.rate_squared().sqrt();
                // Rounding alone moves a UV by a step or so.
                slide = slide.min((corner.uvs.distance(shown) - 1.5).max(0.0) / rate.max(1e-9));
            }
            if colored {
                least_color =
                    least_color.min((color(vertex) - foot.mix(|v| color(&new.vertices[v]))).abs().max_element());
            }
        }
        if slide == f32::INFINITY {
            // Another material has taken this place. The border moved by about as far as the nearest edge.
            border = border.max(foot.weights.min_element() * foot.size);
        }
        slide_sum += slide.min(foot.size * UNKNOWN_CONTRAST).powi(4);
        if colored {
            color_loss = color_loss.max((least_color - 1.0 / 255.0) * foot.size);
        }
    }
    // The fourth power lies between the mean, which misses a lone groove, and the maximum, which noise inflates.
    let [normals, slide] = [normal_sum, slide_sum].map(|sum| (sum / feet.len() as f32).sqrt().sqrt());
    Loss {
        variance,
        normals: normals * NORMAL_SCALE * settings.normal_weight,
        paint: (border.max(slide) * settings.uv_weight).max(color_loss * settings.color_weight),
    }
}

/// Whether all vertices at `point` have one normal.
#[inline]
fn smooth(surface: &Surface, point: u32) -> bool {
    let normal = |vertex: u32| surface.vertex(vertex).planes[PLANE_NORMAL as usize];
    let first = normal(surface.points[point as usize].vertex);
    surface.vertices_at(point).skip(1).all(|vertex| normal(vertex) == first)
}
