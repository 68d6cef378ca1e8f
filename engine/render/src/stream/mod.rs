//! Streaming: keeps on the GPU the pages near the cut and the mip levels that fit, within fixed budgets.
//!
//! The cut leaves its requests in the page table, and `requests.rs` brings them back once their frame has finished.
//! `residency.rs` turns them into orders and evictions, and `pages.rs` carries those out. `textures.rs` needs no requests.

mod graph;
pub(crate) mod mips;
mod pages;
mod reads;
mod requests;
mod residency;
mod space;
mod textures;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use clastic_gpu::{Commands, Device, FrameId};
use clastic_jobs::Pool;
use clastic_layout::UpdatePass;

pub(crate) use graph::PageGraph;
use pages::Pages;
use reads::Workers;
use requests::Requests;
pub(crate) use textures::Textures;

use crate::error::Result;
use crate::pipelines::Pipelines;
use crate::{GpuModel, RenderError};

/// Reads run this many frames' uploads ahead.
const READ_AHEAD: u64 = 2;
/// The rate of uploads is a mean over this long.
const RATE_WINDOW: Duration = Duration::from_millis(500);

/// What streaming may use. Memory is allocated only as it is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budgets {
    /// The most GPU memory for pages. Roots count towards it, and stay even if they alone exceed it. By default, a quarter
    /// of what the device had free at the start.
    pub geometry_bytes: u64,
    /// The same for textures, whose levels up to 64 × 64 always stay. By default, another quarter.
    pub texture_bytes: u64,
    /// What a frame may upload of both, give or take one job's pages or one row of texels.
    pub upload_bytes: u64,
}

/// What streaming holds and does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StreamStats {
    /// On the GPU, roots included.
    pub resident_pages: u32,
    /// Of those pages.
    pub resident_bytes: u64,
    /// What the pool's blocks and the roots take, free room included.
    pub pool_bytes: u64,
    /// What the latest finished frame needed beside roots, resident or not.
    pub requested_pages: u32,
    /// Of those, the ones that wait for room or for their turn to be read.
    pub waiting_pages: u32,
    /// Pages that were given up for room, since the start.
    pub evictions: u64,
    /// Pages and texels that were streamed in, since the start.
    pub uploaded_bytes: u64,
    /// The same over the last half second.
    pub bytes_per_second: f64,
    /// Of all textures in use.
    pub texture_bytes: u64,
    /// The longest side that the texture budget allows.
    pub texture_side: u32,
}

/// Something that streaming could not do. The coarser level stays on the screen.
#[derive(Debug, thiserror::Error)]
#[error("{}{cause}", file.as_ref().map(|file| format!("{}: ", file.display())).unwrap_or_default())]
pub struct StreamProblem {
    /// The baked file, if it concerns one. Each loaded model is reported once.
    pub file: Option<PathBuf>,
    /// What went wrong.
    pub cause: RenderError,
}

#[derive(Default)]
pub(crate) struct Problems(Vec<StreamProblem>);

impl Problems {
    fn report(&mut self, model: Option<&GpuModel>, cause: RenderError) {
        if model.is_none_or(|model| !model.reported.swap(true, Relaxed)) {
            self.0.push(StreamProblem { file: model.and_then(|model| model.source.file()).map(Path::to_owned), cause });
        }
    }
}

/// Streams a scene's pages and textures. It never waits, unless [`Self::wait`] is called.
pub struct Streamer {
    /// A change takes effect in the next frame.
    pub budgets: Budgets,
    pub(crate) textures: Textures,
    device: Arc<Device>,
    pages: Pages,
    requests: Requests,
    problems: Problems,
    /// The budgets that the last orders were made under.
    last_budgets: Budgets,
    /// The last frame in which the view or the page table changed, and the last whose requests were read.
    changed_in: FrameId,
    heard_from: FrameId,
    uploaded_bytes: u64,
    /// When the current window began, the bytes until then, and the last window's rate.
    rate: (Instant, u64, f64),
}

impl Streamer {
    pub(crate) fn new(device: &Arc<Device>, threads: Option<Pool>) -> Self {
        let (quarter, workers) = (device.free_bytes() / 4, Workers::new(threads));
        let budgets = Budgets { geometry_bytes: quarter, texture_bytes: quarter, upload_bytes: 16 << 20 };
        Self {
            budgets,
            textures: Textures::new(device, workers.clone()),
            device: device.clone(),
            pages: Pages::new(workers),
            requests: Requests::default(),
            problems: Problems::default(),
            last_budgets: budgets,
            changed_in: FrameId::default(),
            heard_from: FrameId::default(),
            uploaded_bytes: 0,
            rate: (Instant::now(), 0, 0.0),
        }
    }

    /// Its figures as of the last frame.
    pub fn stats(&self) -> StreamStats {
        let residency = &self.pages.residency;
        StreamStats {
            resident_pages: residency.counts.resident_pages,
            resident_bytes: residency.counts.resident_bytes,
            pool_bytes: residency.space.bytes + residency.counts.root_bytes,
            requested_pages: residency.counts.requested_pages,
            waiting_pages: residency.waiting_count() as u32,
            evictions: residency.counts.evictions,
            uploaded_bytes: self.uploaded_bytes,
            bytes_per_second: self.rate.2,
            texture_bytes: self.textures.bytes,
            texture_side: self.textures.side(),
        }
    }

    /// The problems since the last call.
    pub fn take_problems(&mut self) -> Vec<StreamProblem> {
        std::mem::take(&mut self.problems.0)
    }

    /// Whether a finished frame has shown the view as it is, and nothing is left to do for it.
    pub fn is_settled(&mut self) -> bool {
        self.plan();
        let residency = &self.pages.residency;
        let pages_settled =
            self.heard_from >= self.changed_in && residency.is_at_rest() && residency.changed_count() == 0;
        pages_settled && self.pages.reads.is_empty() && self.textures.is_settled()
    }

    /// Blocks until the reads that are under way have ended.
    pub fn wait(&mut self) {
        self.pages.reads.wait();
        self.textures.reads.wait();
    }

    pub(crate) fn add_mesh(&mut self, index: u32, model: &Arc<GpuModel>, mesh: usize) {
        self.pages.add_mesh(index, model, mesh);
    }

    pub(crate) fn remove_mesh(&mut self, index: u32) {
        self.pages.remove_mesh(index);
    }

    pub(crate) fn first_page(&self, mesh: u32) -> u32 {
        self.pages.residency.first_page(mesh)
    }

    /// Push constants with its tables filled in.
    pub(crate) fn tables(&self) -> UpdatePass {
        UpdatePass {
            pages: self.pages.table.pointer(),
            finer_images: self.textures.table.pointer(),
            ..UpdatePass::default()
        }
    }

    /// Reads the requests of the frames that have finished, and starts jobs for them.
    fn plan(&mut self) {
        puffin::profile_function!();
        self.requests.read(self.device.finished(), |list| {
            self.pages.residency.request(list.requests(), list.view_changed);
            self.heard_from = list.frame;
        });
        // A host that sets a new budget may have freed memory too.
        if std::mem::replace(&mut self.last_budgets, self.budgets) != self.budgets {
            self.pages.device_limit = u64::MAX;
        }
        let ahead = self.budgets.upload_bytes.max(1).saturating_mul(READ_AHEAD);
        self.pages.order(&self.device, self.budgets.geometry_bytes, ahead, &mut self.problems);
        self.textures.order(self.budgets.texture_bytes, ahead);
    }

    /// Records this frame's uploads and evictions. A barrier must come before and after.
    pub(crate) fn upload(&mut self, commands: &mut Commands, pipelines: &Pipelines) -> Result<()> {
        puffin::profile_function!(format!("{:?}", self.stats()));
        // Evictions come first, so that no page is copied to room that another takes in the same frame.
        self.plan();
        let budget = self.budgets.upload_bytes.max(1);
        let for_pages = if self.textures.is_settled() { budget } else { budget - budget / 4 };
        let page_bytes = self.pages.install(commands, for_pages, &mut self.problems);
        if self.pages.update_table(&self.device, commands, &pipelines.repage)? {
            self.changed_in = commands.frame();
        }
        let for_textures = budget.saturating_sub(page_bytes).max(budget / 4).max(1);
        self.uploaded_bytes += page_bytes + self.textures.upload(commands, for_textures, &mut self.problems)?;

        let (elapsed, bytes) = (self.rate.0.elapsed(), self.uploaded_bytes - self.rate.1);
        if elapsed >= RATE_WINDOW {
            self.rate = (Instant::now(), self.uploaded_bytes, bytes as f64 / elapsed.as_secs_f64());
        }
        Ok(())
    }

    /// Records the end of a frame, which may differ from the last in its views or its instances.
    pub(crate) fn collect_requests(
        &mut self,
        commands: &mut Commands,
        pipelines: &Pipelines,
        view_changed: bool,
    ) -> Result<()> {
        if view_changed {
            self.changed_in = commands.frame();
        }
        let table = (self.pages.table.pointer(), self.pages.residency.pages.len() as u32);
        self.requests.collect(&self.device, commands, &pipelines.requests, table, view_changed)
    }
}
