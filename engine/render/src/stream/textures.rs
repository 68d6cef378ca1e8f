//! Keeps the textures of the models in use within a budget, by leaving out their largest levels.
//!
//! All share one limit on their side: the highest at which they fit. Materials name the image of a texture's smallest
//! levels, and a table leads from that to a finer image wherever there is one.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use clastic_geometry::Texture;
use clastic_gpu::{Buffer, Commands, Device, Image, Memory};
use clastic_layout::IMAGE_SLOTS;

use super::reads::{Reads, Workers};
use super::{Budgets, Problems, mips};
use crate::error::Result;
use crate::table::Table;
use crate::{GpuModel, RenderError};

/// Limits on the side, each twice the one before.
const LIMITS: usize = (Texture::MAX_SIDE / Texture::SMALLEST_SIDE).ilog2() as usize + 1;
/// Each finished image costs the frame two barriers.
const IMAGES_PER_FRAME: usize = 32;
/// The most that are read at once.
const MOST_READS: usize = 2 * IMAGES_PER_FRAME;

struct Used {
    model: Arc<GpuModel>,
    users: u32,
    /// Tells this use of the model from an earlier one.
    serial: u64,
    textures: Vec<Slot>,
}

#[derive(Default)]
struct Slot {
    /// With its first level.
    finer: Option<(Image, usize)>,
    state: State,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Idle,
    Reading,
    /// The device had no memory for it.
    Starved,
    /// It could not be read, and is not tried again.
    Failed,
}

/// A texture of a model in use.
#[derive(Clone, Copy)]
struct Key {
    address: usize,
    serial: u64,
    texture: usize,
}

/// An image on its way.
#[derive(Clone, Copy)]
pub(crate) struct Read {
    key: Key,
    level: usize,
    bytes: u64,
}

pub(crate) struct Textures {
    pub table: Table,
    pub reads: Reads<Read, (Image, Buffer)>,
    /// Of all images, the smallest levels and those on their way included.
    pub bytes: u64,
    /// Indexes the limits.
    limit: usize,
    device: Arc<Device>,
    /// By the model's address.
    used: HashMap<usize, Used>,
    serials: u64,
    /// What all textures in use would take under each limit.
    needed: [u64; LIMITS],
    /// Those that may not have the size that the limit gives them. Those that must shrink come first.
    waiting: VecDeque<Key>,
    read_count: usize,
    /// With the bytes that earlier frames copied.
    uploading: Option<(Read, Image, Buffer, u64)>,
    /// Entries of the table that lead to an image that has gone.
    stale: Vec<u32>,
}

impl Textures {
    pub fn new(device: &Arc<Device>, workers: Workers) -> Self {
        Self {
            table: Table::default(),
            reads: Reads::new(workers),
            bytes: 0,
            limit: LIMITS - 1,
            device: device.clone(),
            used: HashMap::new(),
            serials: 0,
            needed: [0; _],
            waiting: VecDeque::new(),
            read_count: 0,
            uploading: None,
            stale: Vec::new(),
        }
    }

    /// No texture has a longer side than this, once streaming has caught up.
    pub fn side(&self) -> u32 {
        side(&self.device, self.limit)
    }

    pub fn is_settled(&self) -> bool {
        self.waiting.is_empty() && self.read_count == 0
    }

    /// What a model's textures take under each limit.
    fn needs(&self, model: &GpuModel) -> [u64; LIMITS] {
        let under = |limit: usize, texture: &Texture| {
            let [smallest, first] = [0, limit].map(|limit| texture.first_level(side(&self.device, limit)));
            mips::bytes(&self.device, texture, smallest)
                + if first < smallest { mips::bytes(&self.device, texture, first) } else { 0 }
        };
        std::array::from_fn(|limit| model.source.textures.iter().map(|texture| under(limit, texture)).sum())
    }

    /// Counts one more user of a model's textures.
    pub fn hold(&mut self, model: &Arc<GpuModel>) {
        let address = Arc::as_ptr(model).addr();
        if let Some(used) = self.used.get_mut(&address) {
            used.users += 1;
        } else if !model.images.is_empty() {
            let (needs, serial) = (self.needs(model), self.serials + 1);
            self.needed.iter_mut().zip(needs).for_each(|(all, own)| *all += own);
            (self.serials, self.bytes) = (serial, self.bytes + needs[0]);
            self.waiting.extend((0..model.images.len()).map(|texture| Key { address, serial, texture }));
            let textures = model.images.iter().map(|_| Slot::default()).collect();
            self.used.insert(address, Used { model: model.clone(), users: 1, serial, textures });
        }
    }

    /// Undoes [`Self::hold`].
    pub fn release(&mut self, model: &Arc<GpuModel>) {
        let address = Arc::as_ptr(model).addr();
        self.used.entry(address).and_modify(|used| used.users -= 1);
        if self.used.get(&address).is_some_and(|used| used.users == 0) {
            let needs = self.needs(model);
            self.needed.iter_mut().zip(needs).for_each(|(all, own)| *all -= own);
            self.bytes -= needs[0];
            self.waiting.retain(|key| key.address != address);
            let slots = self.used.remove(&address).into_iter().flat_map(|used| used.textures);
            slots.zip(&model.images).for_each(|(mut slot, smallest)| self.forget(slot.finer.take(), smallest));
        }
    }

    fn forget(&mut self, finer: Option<(Image, usize)>, smallest: &Image) {
        if let Some((image, _)) = finer {
            self.bytes -= image.bytes();
            self.stale.push(smallest.index());
        }
    }

    fn find(&mut self, key: Key) -> Option<(Arc<GpuModel>, &mut Slot)> {
        let used = self.used.get_mut(&key.address).filter(|used| used.serial == key.serial)?;
        Some((used.model.clone(), &mut used.textures[key.texture]))
    }

    /// Chooses the limit for `budgets`, and starts reads towards it.
    pub fn order(&mut self, budgets: &Budgets) {
        let (budget, most_bytes) = (budgets.texture_bytes, budgets.read_ahead_bytes());
        // An image and the one that replaces it exist together for a while, and the smaller is a quarter of the larger.
        let highest = |tenths: u64| self.needed.iter().rposition(|&bytes| bytes <= budget / 10 * tenths).unwrap_or(0);
        // It rises only with room to spare, so that one model that comes and goes does not have all textures read again.
        let limit = self.limit.clamp(highest(7), highest(8));
        if std::mem::replace(&mut self.limit, limit) != limit {
            self.wait_for_all();
        }
        while let Some(key) =
            self.waiting.front().copied().filter(|_| self.reads.bytes < most_bytes && self.read_count < MOST_READS)
        {
            let (side, device, room) = (self.side(), self.device.clone(), budget.saturating_sub(self.bytes));
            let idle = self.read_count == 0;
            if let Some((model, slot)) = self.find(key).filter(|(_, slot)| slot.state != State::Reading) {
                let texture = &model.source.textures[key.texture];
                let [smallest, level] = [Texture::SMALLEST_SIDE, side].map(|side| texture.first_level(side));
                let (held, bytes) =
                    (slot.finer.as_ref().map_or(smallest, |(_, level)| *level), mips::bytes(&device, texture, level));
                let can_read = slot.state == State::Idle;
                if level == smallest || (level > held && !can_read) {
                    let finer = slot.finer.take();
                    self.forget(finer, &model.images[key.texture]);
                } else if level < held && bytes > room {
                    // Images that shrink come first in line, and make room as they arrive.
                    if !idle {
                        return;
                    }
                } else if level != held && can_read {
                    slot.state = State::Reading;
                    (self.bytes, self.read_count) = (self.bytes + bytes, self.read_count + 1);
                    let name = format!("{}: texture {}", model.name, key.texture);
                    let work = move || read(&device, &model.source.textures[key.texture], level);
                    self.reads.start(Read { key, level, bytes }, name, bytes, work);
                }
            }
            self.waiting.pop_front();
        }
    }

    /// Lets it ask the device again for memory that was refused.
    pub fn retry(&mut self) {
        let slots = self.used.values_mut().flat_map(|used| &mut used.textures);
        slots.filter(|slot| slot.state == State::Starved).for_each(|slot| slot.state = State::Idle);
        self.wait_for_all();
    }

    /// Puts every texture in line, the largest images first.
    fn wait_for_all(&mut self) {
        let mut keys = Vec::new();
        for (&address, used) in &self.used {
            let longest = |slot: &Slot| slot.finer.as_ref().and_then(|(image, _)| image.size().into_iter().max());
            keys.extend(
                used.textures
                    .iter()
                    .zip(0..)
                    .map(|(slot, texture)| (longest(slot), Key { address, serial: used.serial, texture })),
            );
        }
        keys.sort_unstable_by_key(|&(side, _)| std::cmp::Reverse(side));
        self.waiting = keys.into_iter().map(|(_, key)| key).collect();
    }

    /// Copies about `budget` bytes of texels, and keeps the table. Returns the bytes.
    pub fn upload(&mut self, commands: &mut Commands, budget: u64, problems: &mut Problems) -> Result<u64> {
        self.table.reserve::<u32>(&self.device, commands, "the table of textures", IMAGE_SLOTS as usize)?;
        let Some(table) = self.table.0.take() else { return Ok(0) };
        if !self.stale.is_empty() {
            self.stale.sort_unstable();
            self.stale.dedup();
            self.stale.drain(..).for_each(|smallest| commands.update(&table, 4 * u64::from(smallest), &[0u32]));
            commands.barrier();
        }
        let mut copied = 0;
        for _ in 0..IMAGES_PER_FRAME {
            let Some((read, image, staging, start)) = self.uploading.take().or_else(|| self.next_image(problems))
            else {
                break;
            };
            let end = image.bytes().min(start.saturating_add(budget.saturating_sub(copied)));
            if start < end {
                commands.upload_texture((&staging, 0), &image, start..end);
            }
            copied += end - start;
            if end < image.bytes() {
                self.uploading = Some((read, image, staging, end));
                break;
            }
            self.read_count -= 1;
            let mut freed = read.bytes;
            if let Some((model, slot)) = self.find(read.key) {
                commands.update(&table, 4 * u64::from(model.images[read.key.texture].index()), &[image.index()]);
                freed = slot.finer.replace((image, read.level)).map_or(0, |(old, _)| old.bytes());
                slot.state = State::Idle;
                // The limit may have changed meanwhile.
                self.waiting.push_front(read.key);
            }
            self.bytes -= freed;
        }
        self.table.0 = Some(table);
        Ok(copied)
    }

    fn next_image(&mut self, problems: &mut Problems) -> Option<(Read, Image, Buffer, u64)> {
        loop {
            let (read, result) = self.reads.take(u64::MAX)?;
            match (result, self.find(read.key)) {
                (Ok((image, staging)), Some(_)) => return Some((read, image, staging, 0)),
                (Err(error), Some((model, slot))) => {
                    let starved = matches!(error, RenderError::Gpu(_));
                    slot.state = if starved { State::Starved } else { State::Failed };
                    problems.report((!starved).then_some(&model), error);
                    // If it was to shrink, it must now go.
                    self.waiting.push_front(read.key);
                }
                (_, None) => {}
            }
            (self.bytes, self.read_count) = (self.bytes - read.bytes, self.read_count - 1);
        }
    }
}

fn side(device: &Device, limit: usize) -> u32 {
    (Texture::SMALLEST_SIDE << limit).min(device.capabilities().max_side)
}

fn read(device: &Arc<Device>, texture: &Texture, level: usize) -> Result<(Image, Buffer)> {
    let (image, texels) = mips::load(device, texture, level)?;
    let mut staging = Buffer::new(device, "a texture on its way", texels.len() as u64, Memory::Upload)?;
    staging.write(0, texels.len()).copy_from_slice(&texels);
    Ok((image, staging))
}
