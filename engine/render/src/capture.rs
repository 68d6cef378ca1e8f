//! A camera's picture and cut, copied to the host for screenshots and tests.

use std::sync::Arc;

use clastic_geometry::{ClusterId, GroupId};
use clastic_gpu::{Buffer, Commands, Device, Memory};
use clastic_layout::{ClusterRef, View};
use glam::{Mat4, UVec2};

use crate::Slot;
use crate::error::Result;
use crate::report::{States, effective_threshold, final_queue};
use crate::target::Surfaces;

/// A cluster that was sent to a rasteriser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DrawnCluster {
    /// The instance.
    pub slot: Slot,
    /// The cluster of its mesh.
    pub cluster: ClusterId,
}

/// What one view drew, and by what rule.
#[derive(Clone, Debug, PartialEq)]
pub struct CapturedView {
    /// Takes points relative to the camera to pixels and reversed depth.
    pub screen_from_world: Mat4,
    /// The error that it allowed, in pixels.
    pub threshold: f32,
    /// Anything nearer to the camera counted as this far away.
    pub near: f32,
    /// In ascending order.
    pub clusters: Vec<DrawnCluster>,
}

/// One frame of one camera. Pixels run row by row from the top.
#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    /// In pixels.
    pub size: UVec2,
    /// sRGB.
    pub pixels: Vec<[u8; 4]>,
    /// Reversed: `near / distance along the axis` with a perspective lens, and 0 where nothing was drawn.
    pub depth: Vec<f32>,
    /// The camera's view, then its shadow views.
    pub views: Vec<CapturedView>,
}

/// A capture whose frame has not finished.
pub(crate) struct PendingCapture {
    /// Its place among the frame's cameras.
    camera: usize,
    size: UVec2,
    pixels: Buffer,
    visibility: Buffer,
    /// The views of the camera's run and of the shadows' run, with a copy of that run's list.
    runs: [Option<(Vec<View>, Buffer)>; 2],
}

fn copy_to_host(device: &Arc<Device>, commands: &mut Commands, buffer: &Buffer) -> Result<Buffer> {
    let copy = Buffer::new(device, "a capture", buffer.bytes(), Memory::Readback)?;
    commands.copy((buffer, 0), (&copy, 0), buffer.bytes());
    commands.barrier();
    Ok(copy)
}

/// Keeps a run's list of clusters, which the next run will overwrite.
pub(crate) fn keep_list(
    device: &Arc<Device>,
    commands: &mut Commands,
    views: &[View],
    visible: &Buffer,
) -> Result<(Vec<View>, Buffer)> {
    Ok((views.to_vec(), copy_to_host(device, commands, visible)?))
}

impl PendingCapture {
    pub fn new(
        device: &Arc<Device>,
        commands: &mut Commands,
        camera: usize,
        surfaces: &Surfaces,
        runs: [Option<(Vec<View>, Buffer)>; 2],
    ) -> Result<Self> {
        let pixels = Buffer::new(device, "a capture", surfaces.visibility.bytes() / 2, Memory::Readback)?;
        commands.read_picture(&surfaces.picture, &pixels);
        let visibility = copy_to_host(device, commands, &surfaces.visibility)?;
        Ok(Self { camera, size: surfaces.picture.size().into(), pixels, visibility, runs })
    }

    pub fn read(self, states: &[States]) -> Capture {
        let mut captured = Vec::new();
        for ((views, list), state) in self.runs.iter().flatten().zip(&states[self.camera]) {
            let (_, queue) = final_queue(state);
            let list: &[ClusterRef] = list.read(0, queue.count.min(queue.capacity) as usize);
            for (view, index) in views.iter().zip(0..) {
                let drawn = |entry: &ClusterRef| DrawnCluster {
                    slot: Slot(entry.instance_view & 0xff_ffff),
                    cluster: ClusterId { group: GroupId(entry.key >> 7), index: entry.key & 127 },
                };
                let mut clusters: Vec<_> =
                    list.iter().filter(|entry| entry.instance_view >> 24 == index).map(drawn).collect();
                clusters.sort_unstable();
                let threshold = effective_threshold(state, view.threshold);
                captured.push(CapturedView {
                    screen_from_world: view.screen_from_world,
                    threshold,
                    near: view.near,
                    clusters,
                });
            }
        }
        let count = self.size.element_product() as usize;
        let depth = self.visibility.read::<[f32; 2]>(0, count).iter().map(|&[_, depth]| depth).collect();
        Capture { size: self.size, pixels: self.pixels.read(0, count).to_vec(), depth, views: captured }
    }
}
