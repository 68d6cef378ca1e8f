//! Every pipeline, made once for a device.

use std::sync::Arc;
use std::thread::ScopedJoinHandle;

use clastic_gpu::vk::ShaderStageFlags as Stage;
use clastic_gpu::{Device, HostDepth, Pipeline};
use clastic_layout::LAUNCH_ROW;
use clastic_shaders::*;

use crate::error::Result;

/// The rasterisers, for one way of writing fragments.
pub(crate) struct Rasterisers {
    pub small: Pipeline,
    pub tiles: Pipeline,
    pub mesh: Option<Pipeline>,
    pub vertex: Pipeline,
}

/// Declares the compute pipelines that have no variants, each with its shader.
macro_rules! pipelines {
    ($($name:ident: $code:ident,)*) => {
        pub(crate) struct Pipelines {
            $(pub $name: Pipeline,)*
            /// They write as a `WRITE_` constant says: without an alpha test, and with one.
            pub narrow: [Rasterisers; 2],
            /// They write depth and id with one 64-bit atomic.
            pub wide: Option<[Rasterisers; 2]>,
        }

        impl Pipelines {
            /// A driver takes a while over each the first time, so they are made in parallel.
            pub fn new(device: &Arc<Device>) -> Result<Self> {
                puffin::profile_function!();
                std::thread::scope(|scope| {
                    $(let $name = scope.spawn(|| link(device, &[(Stage::COMPUTE, $code[0])]));)*
                    let both = |wide| [0, 1].map(|alpha| scope.spawn(move || Rasterisers::new(device, alpha, wide)));
                    let (narrow, wide) = (both(0), device.capabilities().atomics64.then(|| both(1)));
                    let finish_both = |[opaque, alpha]: [_; 2]| Result::Ok([finish(opaque)?, finish(alpha)?]);
                    Ok(Self {
                        $($name: finish($name)?,)*
                        narrow: finish_both(narrow)?,
                        wide: wide.map(finish_both).transpose()?,
                    })
                })
            }
        }
    };
}

pipelines! {
    scatter: SCATTER_COMP,
    restyle: RESTYLE_COMP,
    repage: REPAGE_COMP,
    requests: REQUESTS_COMP,
    refit: REFIT_COMP,
    clear: CLEAR_COMP,
    chunks: CHUNKS_COMP,
    instances: INSTANCES_COMP,
    traverse: TRAVERSE_COMP,
    deferred: DEFERRED_COMP,
    redo: REDO_COMP,
    pyramid: PYRAMID_COMP,
    sky_maps: SKY_MAPS_COMP,
    lamp_sets: LAMP_SETS_COMP,
    receivers: RECEIVERS_COMP,
    occlusion: OCCLUSION_COMP,
    occlusion_filter: OCCLUSION_FILTER_COMP,
    shade: SHADE_COMP,
    sky: SKY_COMP,
    blend: BLEND_COMP,
    motion: MOTION_COMP,
    anti_alias: ANTI_ALIAS_COMP,
    tone_map: TONE_MAP_COMP,
    debug: DEBUG_COMP,
    g_buffer: G_BUFFER_COMP,
    pick: PICK_COMP,
    take_depth: TAKE_DEPTH_COMP,
}

fn finish<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[allow(unsafe_code, reason = "shaders follow raw addresses")]
fn link(device: &Arc<Device>, shaders: &[(Stage, &[u32])]) -> Result<Pipeline> {
    // SAFETY: the shaders are our own, each is made only where its features are on, and the pipelines never leave this
    // crate, whose passes give them only buffers that it sized and pages that it checked.
    Ok(unsafe { Pipeline::new(device, shaders) }?)
}

/// The pipeline that draws our depth into images like `host`.
#[allow(unsafe_code, reason = "shaders follow raw addresses")]
pub(crate) fn give_depth(device: &Arc<Device>, host: &HostDepth) -> Result<Pipeline> {
    let shaders = [(Stage::VERTEX, GIVE_DEPTH_VERT[0]), (Stage::FRAGMENT, GIVE_DEPTH_FRAG[0])];
    // SAFETY: as in `link`.
    Ok(unsafe { Pipeline::for_depth(device, &shaders, host) }?)
}

impl Rasterisers {
    /// Each argument is 0 or 1, as in the shaders' variants.
    fn new(device: &Arc<Device>, alpha: usize, wide: usize) -> Result<Self> {
        let variant = alpha | wide << 1;
        let mesh = [(Stage::MESH_EXT, RASTER_MESH[alpha]), (Stage::FRAGMENT, RASTER_FRAG[variant | 4])];
        Ok(Self {
            small: link(device, &[(Stage::COMPUTE, SMALL_COMP[variant])])?,
            tiles: link(device, &[(Stage::COMPUTE, TILES_COMP[variant])])?,
            mesh: device.capabilities().mesh_groups.map(|_| link(device, &mesh)).transpose()?,
            vertex: link(device, &[(Stage::VERTEX, RASTER_VERT[alpha]), (Stage::FRAGMENT, RASTER_FRAG[variant])])?,
        })
    }
}

/// A dispatch of at least `groups` workgroups in rows, `layers` times over.
pub(crate) fn rows(groups: u32, layers: u32) -> [u32; 3] {
    [groups.min(LAUNCH_ROW), groups.div_ceil(LAUNCH_ROW), layers]
}
