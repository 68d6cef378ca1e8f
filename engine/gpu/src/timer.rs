use std::sync::Arc;

use ash::vk;

use crate::clock::Rate;
use crate::device::Garbage;
use crate::error::Result;
use crate::{Commands, Device};

/// Timestamps of one frame.
pub struct Timer {
    device: Arc<Device>,
    pool: vk::QueryPool,
    ticks: Vec<u64>,
}

impl Timer {
    /// Room for `capacity` timestamps.
    pub fn new(device: &Arc<Device>, capacity: usize) -> Result<Self> {
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(capacity as u32);
        // SAFETY: the device's queue has timestamps.
        let pool = unsafe { device.raw.create_query_pool(&info, None) }?;
        Ok(Self { device: device.clone(), pool, ticks: vec![0; capacity] })
    }

    /// Timestamps that fit.
    pub fn capacity(&self) -> usize {
        self.ticks.len()
    }

    /// Forgets earlier timestamps.
    pub fn reset(&mut self, commands: &mut Commands) {
        // SAFETY: the range is the whole pool.
        unsafe { self.device.raw.cmd_reset_query_pool(commands.raw, self.pool, 0, self.ticks.len() as u32) };
    }

    /// Notes, once after each reset, when all commands so far have finished.
    pub fn stamp(&mut self, commands: &mut Commands, index: usize) {
        assert!(index < self.ticks.len());
        // SAFETY: the query is in range.
        unsafe {
            self.device.raw.cmd_write_timestamp2(
                commands.raw,
                vk::PipelineStageFlags2::ALL_COMMANDS,
                self.pool,
                index as u32,
            )
        };
    }

    /// The first `count` timestamps, in the device's ticks, once their frame has finished.
    pub fn read(&mut self, count: usize) -> Result<Timestamps<'_>> {
        let ticks = &mut self.ticks[..count];
        // SAFETY: the slice has room for each query that is read.
        unsafe { self.device.raw.get_query_pool_results(self.pool, 0, ticks, vk::QueryResultFlags::TYPE_64) }?;
        Ok(Timestamps { ticks, rate: Rate::of(&self.device) })
    }
}

/// What a [`Timer`] noted. A [`HostClock`](crate::HostClock) tells when that was.
#[derive(Clone, Copy)]
pub struct Timestamps<'a> {
    pub(crate) ticks: &'a [u64],
    rate: Rate,
}

impl Timestamps<'_> {
    /// The milliseconds from each to the next.
    pub fn intervals_ms(self) -> impl Iterator<Item = f64> {
        self.ticks.windows(2).map(move |pair| self.rate.ns_between(pair[0], pair[1]) as f64 / 1e6)
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.device.retire(Garbage::Queries(self.pool));
    }
}
