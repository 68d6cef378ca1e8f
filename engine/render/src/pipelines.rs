//! Every pipeline, made once for a device.

use std::sync::Arc;

use clastic_gpu::vk::ShaderStageFlags as Stage;
use clastic_gpu::{Device, Pipeline};
use clastic_layout::LAUNCH_ROW;
use clastic_shaders::*;

use crate::error::Result;

/// The three rasterisers, for one way of writing fragments.
pub(crate) struct Rasterisers {
    pub compute: Pipeline,
    pub mesh: Option<Pipeline>,
    pub vertex: Pipeline,
}

pub(crate) struct Pipelines {
    pub scatter: Pipeline,
    pub refit: Pipeline,
    pub chunks: Pipeline,
    pub instances: Pipeline,
    pub traverse: Pipeline,
    pub deferred: Pipeline,
    pub redo: Pipeline,
    pub pyramid: Pipeline,
    pub shade: Pipeline,
    /// They write as a `WRITE_` constant says.
    pub narrow: Rasterisers,
    /// They write depth and id with one 64-bit atomic.
    pub wide: Option<Rasterisers>,
}

impl Pipelines {
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        puffin::profile_function!();
        let capabilities = device.capabilities();
        #[allow(unsafe_code, reason = "shaders follow raw addresses")]
        // SAFETY: the shaders are our own, each is made only where its features are on, and the pipelines never leave
        // this crate, whose passes give them only buffers that it sized and pages that it checked.
        let link = |shaders: &[(Stage, &[u32])]| unsafe { Pipeline::new(device, shaders) };
        let compute = |code| link(&[(Stage::COMPUTE, code)]);
        let rasterisers = |[raster, mesh, vertex]: [&'static [u32]; 3]| -> Result<Rasterisers> {
            Ok(Rasterisers {
                compute: compute(raster)?,
                mesh: capabilities
                    .mesh_groups
                    .map(|_| link(&[(Stage::MESH_EXT, RASTER_MESH), (Stage::FRAGMENT, mesh)]))
                    .transpose()?,
                vertex: link(&[(Stage::VERTEX, RASTER_VERT), (Stage::FRAGMENT, vertex)])?,
            })
        };
        Ok(Self {
            scatter: compute(SCATTER_COMP)?,
            refit: compute(REFIT_COMP)?,
            chunks: compute(CHUNKS_COMP)?,
            instances: compute(INSTANCES_COMP)?,
            traverse: compute(TRAVERSE_COMP)?,
            deferred: compute(DEFERRED_COMP)?,
            redo: compute(REDO_COMP)?,
            pyramid: compute(PYRAMID_COMP)?,
            shade: compute(SHADE_COMP)?,
            narrow: rasterisers([RASTER_COMP, MESH_FRAG, VERTEX_FRAG])?,
            wide: capabilities
                .atomics64
                .then(|| rasterisers([RASTER_COMP_64, MESH_FRAG_64, VERTEX_FRAG_64]))
                .transpose()?,
        })
    }
}

/// A dispatch of at least `groups` workgroups in rows, `layers` times over.
pub(crate) fn rows(groups: u32, layers: u32) -> [u32; 3] {
    [groups.min(LAUNCH_ROW), groups.div_ceil(LAUNCH_ROW), layers]
}
