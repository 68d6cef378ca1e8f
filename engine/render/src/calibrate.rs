//! Measures where the hardware rasteriser overtakes the compute one on this device.
//!
//! It draws a screen of flat clusters through the ordinary frame, with each rasteriser at each triangle size.

use std::sync::Arc;

use clastic_geometry::*;
use clastic_gpu::{Commands, FrameId};
use clastic_layout::GUARD_BAND;
use glam::{DAffine3, DVec3, IVec2, Quat, UVec2, Vec3, dvec3, ivec3};

use crate::error::Result;
use crate::{Camera, DebugView, GpuModel, Lens, Lights, Raster, Renderer, Scene, Shot, Target, Visibility};

/// Quads along a side of the test cluster.
const QUADS: u16 = 8;
/// The triangle edges to try, in pixels.
const EDGES: [f32; 7] = [2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 256.0];
/// The first of each setting warms caches and clocks.
const REPEATS: usize = 3;

/// A measurement that is under way.
pub struct Calibration {
    renderer: Renderer,
    frame: FrameId,
}

impl Calibration {
    /// Records the measurement, which takes a GPU a few milliseconds.
    pub fn record(renderer: &Renderer, commands: &mut Commands) -> Result<Self> {
        puffin::profile_function!();
        let device = &renderer.device;
        let side: u32 = if device.capabilities().software { 512 } else { 1024 };
        let per_row = side / (u32::from(QUADS) * EDGES[0] as u32);
        let mut scene = Scene::new(device, None)?;
        let mesh = scene.add_model(&Arc::new(GpuModel::new(device, &patch())?))?[0];
        let place = |index: u32| {
            let cell = dvec3((index % per_row).into(), (index / per_row).into(), 0.0)
                - dvec3(1.0, 1.0, 0.0) * f64::from(per_row / 2);
            let placed = DAffine3::from_translation(cell * f64::from(QUADS));
            scene.claim_slot(mesh).update(mesh, &placed, Visibility { layers: 1, ..Visibility::default() })
        };
        let updates: Vec<_> = (0..per_row * per_row).map(place).collect();
        scene.updates(updates.len()).copy_from_slice(&updates);

        let mut renderer = Renderer::with_pipelines(device, renderer.pipelines.clone())?;
        (renderer.detailed_timing, renderer.lane.name) = (true, "GPU calibration");
        let mut targets = [Target::default()];
        let mut shots = Vec::new();
        for (edge, split) in EDGES.into_iter().flat_map(|edge| [(edge, f32::MAX), (edge, 0.0)]) {
            let lens = Lens::Orthographic { height: side as f32 / edge, far: 2.0 };
            let camera = Camera {
                size: UVec2::splat(side),
                lens,
                raster: Raster::Split(split),
                occlusion: false,
                view: DebugView::Mask,
                ..Camera::default()
            };
            shots
                .extend([Shot { camera, eye: DVec3::Z, rotation: Quat::IDENTITY, target: 0, capture: false }; REPEATS]);
        }
        renderer.record(commands, &mut scene, &Lights::default(), &shots, &mut targets)?;
        Ok(Self { renderer, frame: commands.frame() })
    }

    /// The value for [`Renderer::auto_split`], once the frame has finished.
    pub fn result(&mut self) -> Result<Option<f32>> {
        let report = self.renderer.report()?;
        if report.frame != self.frame {
            return Ok(None);
        }
        let times: Vec<f64> =
            report.passes.iter().filter(|(name, _)| *name == "early raster").map(|&(_, ms)| ms).collect();
        let best: Vec<f64> = times.chunks(REPEATS).map(|runs| runs.iter().copied().fold(f64::MAX, f64::min)).collect();
        log::debug!("compute and hardware took {best:.3?} ms in turn, at edges of {EDGES:?} pixels");
        let compute_wins = best.chunks(2).take_while(|pair| pair[0] < pair[1]).count();
        if compute_wins == EDGES.len() {
            return Ok(Some(GUARD_BAND as f32));
        }
        // Shaders estimate an edge at 1/√2 of this cluster's, and the crossing lies √2 above the last win.
        Ok(Some(compute_wins.checked_sub(1).map_or(EDGES[0] / 2.0, |last| EDGES[last])))
    }
}

/// A model of one square cluster whose triangles have unit edges.
fn patch() -> Model {
    let mut cluster = Cluster::default();
    for (x, y) in (0..i32::from(QUADS)).flat_map(|y| (0..i32::from(QUADS)).map(move |x| (x, y))) {
        for corners in [[(0, 0), (1, 0), (0, 1)], [(0, 1), (1, 0), (1, 1)]] {
            let triangle = corners.map(|(dx, dy)| {
                let position = ivec3(x + dx, y + dy, 0);
                let known = cluster.positions.iter().position(|&other| other == position);
                cluster.positions.extend(known.is_none().then_some(position));
                known.unwrap_or(cluster.positions.len() - 1) as u16
            });
            cluster.triangles.push(triangle);
        }
    }
    let triangles = cluster.triangles.len() as u8;
    cluster.vertex_positions = (0..cluster.positions.len() as u8).collect();
    cluster.attributes = vec![IVec2::ZERO; cluster.positions.len()];
    cluster.materials.push(MaterialRange { end: triangles, material: 0 });

    let planes = Planes(1 << PLANE_NORMAL);
    let root = Group {
        sphere: Sphere { center: Vec3::ZERO, radius: f32::from(2 * QUADS) },
        bounds: cluster.bounds(),
        geometric_error: f32::INFINITY,
        visual_error: f32::INFINITY,
        level: 0,
        clusters: vec![(None, triangles)],
    };
    let mesh = Mesh {
        name: String::new(),
        source_triangles: triangles.into(),
        origin: DVec3::ZERO,
        step: 1.0,
        leaf_error: 0.0,
        quantizer: Quantizer { planes, normal_scale: 1.0, uv_step: 1.0 },
        groups: vec![root],
        pages: vec![Page::new(GroupId(0), &[EncodedGroup::new([&cluster], planes)])],
        stalls: Stalls::default(),
    };
    Model { nodes: vec![Node::SINGLE], meshes: vec![mesh], materials: vec![Material::default()], ..Model::default() }
}
