//! A camera's picture and cut, copied to the host for screenshots and tests.

use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;
use clastic_geometry::{ClusterId, GroupId};
use clastic_gpu::{Buffer, Commands, Device, Memory};
use clastic_layout::{ClusterRef, View};
use glam::{Mat4, UVec2, Vec2, Vec4, Vec4Swizzles};
use half::f16;

use crate::error::Result;
use crate::plan::RUNS;
use crate::report::{States, effective_threshold, final_queue};
use crate::{Slot, Target};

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
    /// sRGB. Empty without a tone map.
    pub pixels: Vec<[u8; 4]>,
    /// Linear light before exposure, with alpha for coverage. Empty unless the camera is lit.
    pub radiance: Vec<Vec4>,
    /// The pixels from each point to where it was in the last frame. Empty unless the camera has motion vectors.
    pub motion: Vec<Vec2>,
    /// Reversed: `near / distance along the axis` with a perspective lens, and 0 where nothing was drawn.
    pub depth: Vec<f32>,
    /// The camera's view, then the sun's shadow views, then the lights', then the host's.
    pub views: Vec<CapturedView>,
}

impl Capture {
    /// Writes [`Self::pixels`] as a PNG file.
    pub fn save_png(&self, path: impl AsRef<Path>) -> std::io::Result<()> {
        save_png(path, self.size, &self.pixels)
    }
}

/// Writes sRGB pixels, row by row from the top, as a PNG file. A failure leaves any old file as it was.
pub fn save_png(path: impl AsRef<Path>, size: UVec2, pixels: &[[u8; 4]]) -> std::io::Result<()> {
    clastic_geometry::write_atomically(path.as_ref(), |file| {
        let mut encoder = png::Encoder::new(file, size.x, size.y);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(pixels.as_flattened())?;
        Ok(writer.finish()?)
    })
}

/// A capture whose frame has not finished.
pub(crate) struct PendingCapture {
    /// Its place among the frame's cameras.
    camera: usize,
    size: UVec2,
    /// The picture, the radiance and the motion vectors.
    images: [Option<Buffer>; 3],
    visibility: Option<Buffer>,
    /// Each run's views, with a copy of its list.
    runs: [Option<(Vec<View>, Buffer)>; RUNS],
}

fn copy_to_host(device: &Arc<Device>, commands: &mut Commands, buffer: &Buffer) -> Result<Buffer> {
    let copy = Buffer::new(device, "a capture", buffer.bytes(), Memory::Readback)?;
    commands.barrier();
    commands.copy((buffer, 0), (&copy, 0), buffer.bytes());
    commands.barrier();
    Ok(copy)
}

impl PendingCapture {
    pub fn new(camera: usize, size: UVec2) -> Self {
        Self { camera, size, images: Default::default(), visibility: None, runs: Default::default() }
    }

    /// Keeps a run's list of clusters, which a later run will overwrite.
    pub fn keep_list(
        &mut self,
        device: &Arc<Device>,
        commands: &mut Commands,
        run: usize,
        (views, list): (&[View], &Buffer),
    ) -> Result<()> {
        self.runs[run] = Some((views.to_vec(), copy_to_host(device, commands, list)?));
        Ok(())
    }

    /// Keeps all that the shot drew.
    pub fn keep_target(&mut self, device: &Arc<Device>, commands: &mut Commands, target: &Target) -> Result<()> {
        self.visibility =
            target.surfaces.as_ref().map(|s| copy_to_host(device, commands, &s.visibility)).transpose()?;
        for (copy, image) in self.images.iter_mut().zip([target.picture(), target.radiance(), target.motion()]) {
            let Some(image) = image else { continue };
            commands.read_picture(
                image,
                copy.insert(Buffer::new(device, "a capture", image.level_bytes(0), Memory::Readback)?),
            );
        }
        Ok(())
    }

    /// What `copy` holds for each pixel, or nothing.
    fn pixels<'a, T: Pod>(&self, copy: &'a Option<Buffer>) -> &'a [T] {
        copy.as_ref().map_or(&[], |copy| copy.read(0, self.size.element_product() as usize))
    }

    pub fn read(self, states: &[States]) -> Capture {
        let mut captured = Vec::new();
        for (run, state) in self.runs.iter().zip(&states[self.camera]) {
            let Some((views, list)) = run else { continue };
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
        let [picture, radiance, motion] = &self.images;
        let floats = |copy| self.pixels::<[f16; 4]>(copy).iter().map(|halves| Vec4::from(halves.map(f32::from)));
        Capture {
            size: self.size,
            pixels: self.pixels(picture).to_vec(),
            radiance: floats(radiance).collect(),
            motion: floats(motion).map(Vec4::xy).collect(),
            depth: self.pixels::<[f32; 2]>(&self.visibility).iter().map(|&[_, depth]| depth).collect(),
            views: captured,
        }
    }
}
