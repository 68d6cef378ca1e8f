use std::sync::Arc;

use ash::vk;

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

    /// The milliseconds from each of the first `count` timestamps to the next, once their frame has finished.
    pub fn intervals_ms(&mut self, count: usize) -> Result<impl Iterator<Item = f64>> {
        let ticks = &mut self.ticks[..count];
        // SAFETY: the slice has room for each query that is read.
        unsafe { self.device.raw.get_query_pool_results(self.pool, 0, ticks, vk::QueryResultFlags::TYPE_64) }?;
        let capabilities = self.device.capabilities();
        let (mask, tick_ms) =
            (u64::MAX >> (64 - capabilities.timestamp_bits), f64::from(capabilities.timestamp_nanoseconds) / 1e6);
        Ok(ticks.windows(2).map(move |pair| (pair[1].wrapping_sub(pair[0]) & mask) as f64 * tick_ms))
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.device.retire(Garbage::Queries(self.pool));
    }
}
