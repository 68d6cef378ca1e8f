//! Streaming: keeps on the GPU the pages near the cut and the mip levels that fit, within fixed budgets.
//!
//! The cut leaves its requests in the page table, and `requests.rs` brings them back once their frame has finished.
//! `residency.rs` turns them into orders and evictions, on the planner's thread, and `pages.rs` carries those out.
//! `textures.rs` needs no requests.

mod graph;
pub(crate) mod mips;
mod pages;
mod planner;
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
use clastic_layout::{RequestPass, UpdatePass};

pub(crate) use graph::PageGraph;
use pages::Pages;
use parking_lot::Mutex;
use planner::Planner;
use reads::Workers;
use requests::Requests;
pub(crate) use textures::Textures;

use crate::error::Result;
use crate::pipelines::Pipelines;
use crate::table::Table;
use crate::{GpuModel, RenderError};

/// Reads run this many frames' uploads ahead.
const READ_AHEAD: u64 = 2;
/// Memory that the device refused is asked for again after this long.
const RETRY_DELAY: Duration = Duration::from_secs(5);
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
    /// What a frame may upload of both, give or take one job's pages or one row of texels. By default, 32 MiB.
    pub upload_bytes: u64,
}

impl Budgets {
    fn read_ahead_bytes(&self) -> u64 {
        self.upload_bytes.max(1).saturating_mul(READ_AHEAD)
    }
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
pub(crate) struct Problems {
    found: Vec<StreamProblem>,
    /// Whether the device has refused memory since this was last reset.
    starved: bool,
}

impl Problems {
    /// Without a model, the problem is the device's memory.
    fn report(&mut self, model: Option<&GpuModel>, cause: RenderError) {
        let known = model
            .map_or_else(|| std::mem::replace(&mut self.starved, true), |model| model.reported.swap(true, Relaxed));
        if !known {
            self.found
                .push(StreamProblem { file: model.and_then(|model| model.source.file()).map(Path::to_owned), cause });
        }
    }
}

/// What the frame's thread and the planner's both use.
struct Shared {
    pages: Mutex<Pages>,
    requests: Requests,
}

/// Streams a scene's pages and textures. A frame never waits for a read.
pub struct Streamer {
    /// A change takes effect in the next frame.
    pub budgets: Budgets,
    pub(crate) textures: Textures,
    device: Arc<Device>,
    shared: Arc<Shared>,
    planner: Planner,
    page_table: Table,
    page_count: u32,
    /// The budgets that the page table was last made for, unless meshes have come or gone since.
    table_for: Option<Budgets>,
    problems: Problems,
    /// When the device first refused memory since the last retry.
    starved_at: Option<Instant>,
    stats: StreamStats,
    /// The last frame in which the view or the page table changed.
    changed_in: FrameId,
    /// When the current window of the upload rate began, and the bytes until then.
    window: (Instant, u64),
}

impl Streamer {
    pub(crate) fn new(device: &Arc<Device>, threads: Option<Pool>) -> Result<Self> {
        let (quarter, workers) = (device.free_bytes() / 4, Workers::new(threads));
        let budgets = Budgets { geometry_bytes: quarter, texture_bytes: quarter, upload_bytes: 32 << 20 };
        let pages = Mutex::new(Pages::new(device, workers.clone(), budgets));
        let shared = Arc::new(Shared { pages, requests: Requests::new(device)? });
        Ok(Self {
            budgets,
            textures: Textures::new(device, workers),
            device: device.clone(),
            planner: Planner::new(&shared, |shared| shared.pages.lock().plan(&shared.requests))?,
            shared,
            page_table: Table::default(),
            page_count: 0,
            table_for: None,
            problems: Problems::default(),
            starved_at: None,
            stats: StreamStats::default(),
            changed_in: FrameId::default(),
            window: (Instant::now(), 0),
        })
    }

    /// Its figures as of the last frame.
    pub fn stats(&self) -> StreamStats {
        StreamStats { texture_bytes: self.textures.bytes, texture_side: self.textures.side(), ..self.stats }
    }

    /// The problems since the last call.
    pub fn take_problems(&mut self) -> Vec<StreamProblem> {
        std::mem::take(&mut self.problems.found)
    }

    /// Whether a finished frame has shown the view as it is, and nothing is left to do for it. It does the planner's work
    /// on this thread, if any is due.
    pub fn is_settled(&mut self) -> bool {
        let shared = self.shared.clone();
        let mut pages = shared.pages.lock();
        pages.plan(&shared.requests);
        self.hear_from(&mut pages);
        self.textures.order(&self.budgets);
        let up_to_date = self.table_for == Some(self.budgets) && pages.heard_from >= self.changed_in;
        let idle = pages.residency.is_at_rest() && pages.residency.changed_count() == 0 && pages.reads.is_empty();
        up_to_date && idle && self.textures.is_settled()
    }

    /// Blocks until the reads that finished frames have asked for have ended.
    pub fn wait(&mut self) {
        let mut pages = self.shared.pages.lock();
        pages.plan(&self.shared.requests);
        pages.reads.wait();
        self.textures.reads.wait();
    }

    /// Returns where the mesh's pages start in the page table.
    pub(crate) fn add_mesh(&mut self, index: u32, model: &Arc<GpuModel>, mesh: usize) -> u32 {
        self.table_for = None;
        self.shared.pages.lock().add_mesh(index, model, mesh)
    }

    pub(crate) fn remove_mesh(&mut self, index: u32) {
        self.table_for = None;
        self.shared.pages.lock().remove_mesh(index);
    }

    /// Push constants with its tables filled in.
    pub(crate) fn tables(&self) -> UpdatePass {
        UpdatePass {
            pages: self.page_table.pointer(),
            finer_images: self.textures.table.pointer(),
            ..UpdatePass::default()
        }
    }

    /// For the pass that collects requests, which must come after the frame's last cut.
    pub(crate) fn request_pass(&self) -> RequestPass {
        RequestPass {
            pages: self.page_table.pointer(),
            list: self.shared.requests.pointer(),
            page_count: self.page_count,
            padding: 0,
        }
    }

    fn hear_from(&mut self, pages: &mut Pages) {
        self.problems.found.append(&mut pages.problems.found);
        if std::mem::take(&mut pages.problems.starved) | std::mem::take(&mut self.problems.starved) {
            self.starved_at.get_or_insert_with(Instant::now);
        }
        let residency = &pages.residency;
        self.stats = StreamStats {
            resident_pages: residency.counts.resident_pages,
            resident_bytes: residency.counts.resident_bytes,
            pool_bytes: residency.space.bytes + residency.counts.root_bytes,
            requested_pages: residency.counts.requested_pages,
            waiting_pages: residency.waiting_count() as u32,
            evictions: residency.counts.evictions,
            ..self.stats
        };
    }

    /// Records this frame's uploads and evictions. A barrier must come before and after.
    pub(crate) fn upload(&mut self, commands: &mut Commands, pipelines: &Pipelines) -> Result<()> {
        puffin::profile_function!(format!("{:?}", self.stats()));
        self.textures.order(&self.budgets);
        let (budget, shared) = (self.budgets.upload_bytes.max(1), self.shared.clone());
        // While the planner is at work the page table can stay as it is, since nothing is copied over what it leads to.
        let pages =
            if self.table_for == Some(self.budgets) { shared.pages.try_lock() } else { Some(shared.pages.lock()) };
        let mut page_bytes = 0;
        if let Some(mut pages) = pages {
            // A host that sets a new budget, or takes a model away, may have freed memory.
            if self
                .starved_at
                .take_if(|at| self.table_for != Some(self.budgets) || at.elapsed() > RETRY_DELAY)
                .is_some()
            {
                pages.retry();
                self.textures.retry();
            }
            pages.keep_to(self.budgets);
            self.table_for = None;
            page_bytes = pages.install(commands, if self.textures.is_settled() { budget } else { budget - budget / 4 });
            if pages.update_table(commands, &mut self.page_table, &pipelines.repage)? {
                self.changed_in = commands.frame();
            }
            (self.table_for, self.page_count) = (Some(self.budgets), pages.residency.pages.len() as u32);
            self.hear_from(&mut pages);
            // With nothing but roots, the lists are empty and not worth waking a thread for.
            if pages.residency.counts.streamed_pages == 0 {
                pages.plan(&shared.requests);
            } else {
                drop(pages);
                self.planner.nudge();
            }
        }
        let for_textures = budget.saturating_sub(page_bytes).max(budget / 4).max(1);
        self.stats.uploaded_bytes += page_bytes + self.textures.upload(commands, for_textures, &mut self.problems)?;

        let (elapsed, bytes) = (self.window.0.elapsed(), self.stats.uploaded_bytes);
        if elapsed >= RATE_WINDOW {
            self.stats.bytes_per_second = (bytes - self.window.1) as f64 / elapsed.as_secs_f64();
            self.window = (Instant::now(), bytes);
        }
        Ok(())
    }

    /// Gives the passes that `record` adds a list for their requests. They begin and end with a barrier, and may differ
    /// from the last frame's in their views or their instances.
    pub(crate) fn with_requests(
        &mut self,
        commands: &mut Commands,
        view_changed: bool,
        record: impl FnOnce(&mut Commands) -> Result<()>,
    ) -> Result<()> {
        if view_changed {
            self.changed_in = commands.frame();
        }
        let list = self.shared.requests.begin(&self.device, commands, self.page_count, view_changed)?;
        record(commands)?;
        self.shared.requests.end(commands, list);
        Ok(())
    }
}
