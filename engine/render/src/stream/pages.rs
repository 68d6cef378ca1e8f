//! Carries out what `residency.rs` decides: reads pages, copies them into the pool, and keeps the page table.

use std::sync::Arc;

use clastic_geometry::FormatError;
use clastic_gpu::{Buffer, Commands, Device, FrameId, Memory, Pipeline};
use clastic_layout::{PageSlot, PageUpdate, UpdatePass};

use super::reads::{Reads, Workers};
use super::requests::Requests;
use super::residency::{Order, Residency, State};
use super::{Budgets, Problems};
use crate::error::Result;
use crate::table::{Batches, Spares, Table};
use crate::{GpuModel, RenderError};

/// A job decodes pages until it has this many bytes, which takes a millisecond or two.
const JOB_BYTES: u64 = 256 << 10;
/// A job's buffer has room for one more page of the usual size, so that nearly all are alike.
const STAGING_BYTES: u64 = 2 * JOB_BYTES;

/// One page of a job.
pub(crate) struct Task {
    order: Order,
    model: Arc<GpuModel>,
    mesh: usize,
    page: usize,
    /// In the job's buffer.
    offset: u64,
    bytes: u64,
}

/// A job's pages, one after another, and for each what went wrong.
type Decoded = (Buffer, Vec<Option<FormatError>>);

pub(crate) struct Pages {
    pub residency: Residency,
    pub reads: Reads<Arc<[Task]>, Decoded>,
    pub problems: Problems,
    /// The last frame whose requests were read.
    pub heard_from: FrameId,
    device: Arc<Device>,
    budgets: Budgets,
    /// What the pool came to when the device last refused it a block.
    device_limit: u64,
    /// Whether it has refused a job its buffer.
    starved: bool,
    /// By mesh index: the model, and which of its meshes.
    meshes: Vec<Option<(Arc<GpuModel>, usize)>>,
    blocks: Vec<Option<Buffer>>,
    /// Blocks that have gone, and that the page table on the GPU still leads to.
    emptied: Vec<Buffer>,
    staging: Spares,
    updates: Batches,
}

impl Pages {
    pub fn new(device: &Arc<Device>, workers: Workers, budgets: Budgets) -> Self {
        Self {
            residency: Residency::new(),
            reads: Reads::new(workers),
            problems: Problems::default(),
            heard_from: FrameId::default(),
            device: device.clone(),
            budgets,
            device_limit: u64::MAX,
            starved: false,
            meshes: Vec::new(),
            blocks: Vec::new(),
            emptied: Vec::new(),
            staging: Spares::default(),
            updates: Batches::default(),
        }
    }

    /// Returns where its pages start in the table.
    pub fn add_mesh(&mut self, index: u32, model: &Arc<GpuModel>, mesh: usize) -> u32 {
        self.meshes.resize(self.meshes.len().max(index as usize + 1), None);
        self.meshes[index as usize] = Some((model.clone(), mesh));
        self.residency.add_mesh(index, &model.meshes[mesh].graph);
        self.residency.first_page(index)
    }

    pub fn remove_mesh(&mut self, index: u32) {
        self.meshes[index as usize] = None;
        self.residency.remove_mesh(index);
    }

    /// Evicts what does not fit `budgets` beside the roots that there now are.
    pub fn keep_to(&mut self, budgets: Budgets) {
        self.budgets = budgets;
        self.residency.set_budget(budgets.geometry_bytes.min(self.device_limit));
        self.fit_blocks();
    }

    /// Lets it ask the device again for memory that was refused.
    pub fn retry(&mut self) {
        (self.device_limit, self.starved) = (u64::MAX, false);
    }

    /// Reads the requests of the frames that have finished, and starts jobs for the most wanted pages.
    pub fn plan(&mut self, requests: &Requests) {
        puffin::profile_function!();
        requests.read(self.device.finished(), |list| {
            self.residency.request(list.requests(), list.view_changed);
            self.heard_from = list.frame;
        });
        let most_bytes = self.budgets.read_ahead_bytes();
        while self.reads.bytes < most_bytes && !self.starved {
            let (mut tasks, mut offset) = (Vec::new(), 0);
            while let Some(order) = (offset < JOB_BYTES.min(most_bytes)).then(|| self.residency.next_order()).flatten()
            {
                let page = self.residency.pages[order.page as usize];
                let Some((model, mesh)) = self.meshes[page.mesh as usize].clone() else { continue };
                tasks.push(Task { order, model, mesh, page: page.index as usize, offset, bytes: page.bytes.into() });
                offset += u64::from(page.bytes);
                self.fit_blocks();
            }
            if tasks.is_empty() {
                break;
            }
            let (tasks, device) = (Arc::<[Task]>::from(tasks), self.device.clone());
            let spare = self.staging.take(&device, offset..=offset.max(STAGING_BYTES));
            let name = format!("{}: pages", tasks[0].model.name);
            self.reads.start(tasks.clone(), name, offset, move || decode(&device, &tasks, spare));
        }
        self.fit_blocks();
    }

    /// Gives each new block its buffer. Where the device has none to give, the pool stays as large as it is.
    fn fit_blocks(&mut self) {
        let mut changed = std::mem::take(&mut self.residency.space.changed);
        changed.sort_unstable();
        changed.dedup();
        for block in changed {
            self.blocks.resize_with(self.blocks.len().max(block as usize + 1), || None);
            self.emptied.extend(self.blocks[block as usize].take());
            let Some(bytes) = self.residency.space.block_bytes(block) else { continue };
            match Buffer::new(&self.device, "the page pool", bytes, Memory::Device) {
                Ok(buffer) => self.blocks[block as usize] = Some(buffer),
                Err(error) => {
                    self.residency.empty_block(block);
                    self.device_limit = self.residency.space.bytes + self.residency.counts.root_bytes;
                    self.residency.set_budget(self.device_limit);
                    self.problems.report(None, error.into());
                }
            }
        }
    }

    /// Copies pages that have been decoded into the pool, up to `budget` bytes but at least one job's. Returns the bytes.
    pub fn install(&mut self, commands: &mut Commands, budget: u64) -> u64 {
        let mut copied = 0;
        while let Some((tasks, result)) =
            self.reads.take(if copied == 0 { u64::MAX } else { budget.saturating_sub(copied) })
        {
            let (staging, errors) = match result {
                Ok(decoded) => decoded,
                Err(error @ RenderError::Gpu(_)) => {
                    tasks.iter().for_each(|task| _ = self.residency.cancel(task.order));
                    self.starved = true;
                    self.problems.report(None, error);
                    continue;
                }
                Err(error) => {
                    tasks.iter().for_each(|task| self.residency.fail(task.order));
                    self.problems.report(Some(&tasks[0].model), error);
                    continue;
                }
            };
            for (task, error) in tasks.iter().zip(errors) {
                if let Some(error) = error {
                    // A model that has left the scene may well have lost its file.
                    if self.residency.place(task.order).is_some() {
                        self.problems.report(Some(&task.model), error.into());
                    }
                    self.residency.fail(task.order);
                } else if let Some(place) = self.residency.finish(task.order)
                    && let Some(block) = &self.blocks[place.block as usize]
                {
                    commands.copy((&staging, task.offset), (block, place.offset.into()), task.bytes);
                    copied += task.bytes;
                }
            }
            self.staging.give(staging, commands.frame());
        }
        self.staging.trim(commands.frame());
        copied
    }

    /// Records the changes to the page table, and returns whether there were any.
    pub fn update_table(&mut self, commands: &mut Commands, table: &mut Table, pipeline: &Pipeline) -> Result<bool> {
        table.reserve::<PageSlot>(&self.device, commands, "the page table", self.residency.pages.len())?;
        if self.residency.changed_count() > 0 {
            let updates = self.updates.push(&self.device, self.residency.changed_count());
            for ((id, page), update) in self.residency.take_changed().zip(updates) {
                let address = match page.state {
                    State::Resident(place) => self.blocks[place.block as usize]
                        .as_ref()
                        .map(|block| block.address() + u64::from(place.offset)),
                    State::Root => self.meshes[page.mesh as usize].as_ref().map(|(model, mesh)| {
                        let entry = &model.meshes[*mesh];
                        entry.root_addresses[(page.index - entry.graph.first_root) as usize]
                    }),
                    _ => None,
                };
                *update = PageUpdate {
                    address: address.unwrap_or(0),
                    page: id,
                    refinable: (page.missing_children == 0).into(),
                };
            }
        }
        self.emptied.clear();
        self.updates.scatter(
            &self.device,
            commands,
            pipeline,
            UpdatePass { pages: table.pointer(), ..UpdatePass::default() },
        )
    }
}

fn decode(device: &Arc<Device>, tasks: &[Task], spare: Option<Buffer>) -> Result<Decoded> {
    let bytes = tasks.iter().map(|task| task.bytes).sum::<u64>().max(STAGING_BYTES);
    let mut staging = spare.map_or_else(|| Buffer::new(device, "pages on their way", bytes, Memory::Upload), Ok)?;
    let decode = |task: &Task| {
        // A job is named for its first page, and may hold those of other models.
        puffin::profile_scope!("page", &task.model.name);
        let model = &task.model.source;
        let words = model.resident_page(&model.meshes[task.mesh], task.page)?.words;
        staging.write(task.offset, words.len()).copy_from_slice(&words);
        Ok(())
    };
    let errors = tasks.iter().map(decode).map(std::result::Result::err).collect();
    Ok((staging, errors))
}
