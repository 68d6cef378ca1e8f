//! Puts the device's timestamps on the host's clock.
//!
//! All that is ever known is that some tick fell between two times of the host. A frame's first tick comes after its
//! recording, and its last before its results are read; a calibrated timestamp falls within the call that reads it. The
//! estimate moves only as far as each such fact forces it to, so it follows drift, and a slow call cannot spoil it.

use std::ffi::CStr;
use std::sync::Arc;

use ash::{ext, khr, vk};

use crate::{Device, Timestamps};

/// Either will do.
pub(crate) const EXTENSIONS: [&CStr; 2] = [khr::calibrated_timestamps::NAME, ext::calibrated_timestamps::NAME];
/// Clocks that differ by 50 parts in a million drift 12 microseconds apart in this time.
const CALIBRATION_INTERVAL_NS: i64 = 250_000_000;
/// The thread may be interrupted in one of them.
const READS_PER_CALIBRATION: usize = 3;

/// How the device counts.
#[derive(Clone, Copy)]
pub(crate) struct Rate {
    tick_ns: f64,
    /// The count wraps round at this many.
    bits: u32,
}

impl Rate {
    pub fn of(device: &Device) -> Self {
        let capabilities = device.capabilities();
        Self { tick_ns: capabilities.timestamp_nanoseconds.into(), bits: capabilities.timestamp_bits }
    }

    /// Negative if `to` is the earlier.
    pub fn ns_between(self, from: u64, to: u64) -> i64 {
        let unused = 64 - self.bits;
        let ticks = (to.wrapping_sub(from) << unused).cast_signed() >> unused;
        (ticks as f64 * self.tick_ns).round() as i64
    }
}

struct Estimate {
    rate: Rate,
    /// A tick, and the host's time at it.
    anchor: Option<(u64, i64)>,
}

impl Estimate {
    /// Learns that `tick` fell between two times of the host, and returns the best guess of when.
    fn observe(&mut self, tick: u64, earliest_ns: i64, latest_ns: i64) -> i64 {
        let expected = self.anchor.map(|(from, ns)| ns.saturating_add(self.rate.ns_between(from, tick)));
        let ns = expected.unwrap_or(earliest_ns).min(latest_ns).max(earliest_ns);
        self.anchor = Some((tick, ns));
        ns
    }
}

/// Tells when, on a clock of the host, the device wrote its timestamps.
pub struct HostClock {
    device: Arc<Device>,
    now_ns: fn() -> i64,
    read_device: Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
    next_calibration_ns: i64,
    estimate: Estimate,
}

impl HostClock {
    /// `now_ns` reads the host's clock, which never runs backwards.
    pub fn new(device: &Arc<Device>, now_ns: fn() -> i64) -> Self {
        Self {
            device: device.clone(),
            now_ns,
            read_device: device_clock_reader(device),
            next_calibration_ns: i64::MIN,
            estimate: Estimate { rate: Rate::of(device), anchor: None },
        }
    }

    /// Whether the device's clock can be read directly. Otherwise times are estimated from those of frames.
    pub fn is_calibrated(&self) -> bool {
        self.read_device.is_some()
    }

    /// The host's time at each timestamp of a finished frame, which was submitted no sooner than `recorded_ns`.
    pub fn times_ns<'a>(&mut self, frame: Timestamps<'a>, recorded_ns: i64) -> impl Iterator<Item = i64> + use<'a> {
        let (now_ns, rate) = ((self.now_ns)(), self.estimate.rate);
        if now_ns >= self.next_calibration_ns {
            self.next_calibration_ns = now_ns + CALIBRATION_INTERVAL_NS;
            (0..READS_PER_CALIBRATION).for_each(|_| self.calibrate());
        }
        let start = frame.ticks.first().zip(frame.ticks.last()).map(|(&first, &last)| {
            (first, self.estimate.observe(first, recorded_ns, now_ns.saturating_sub(rate.ns_between(first, last))))
        });
        let (first, start_ns) = start.unwrap_or_default();
        frame.ticks.iter().map(move |&tick| start_ns.saturating_add(rate.ns_between(first, tick)))
    }

    fn calibrate(&mut self) {
        let Some(read) = self.read_device else { return };
        let info = vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
        let (mut tick, mut deviation, before_ns) = (0, 0, (self.now_ns)());
        // SAFETY: the extension is on, the device has this time domain, and there is room for one result.
        if unsafe { read(self.device.raw.handle(), 1, &info, &mut tick, &mut deviation) } == vk::Result::SUCCESS {
            self.estimate.observe(tick, before_ns, (self.now_ns)());
        }
    }
}

/// `vkGetCalibratedTimestamps`, if it can read the clock that timestamp queries use.
fn device_clock_reader(device: &Device) -> Option<vk::PFN_vkGetCalibratedTimestampsKHR> {
    let (entry, instance) = (device.entry(), device.instance().0);
    // SAFETY: each branch queries a live physical device through the extension that it has.
    let (domains, read) = unsafe {
        if device.capabilities().clock_extension? == khr::calibrated_timestamps::NAME {
            use khr::calibrated_timestamps::{Device, Instance};
            let domains =
                Instance::new(entry, instance).get_physical_device_calibrateable_time_domains(device.physical);
            (domains, Device::new(instance, &device.raw).fp().get_calibrated_timestamps_khr)
        } else {
            use ext::calibrated_timestamps::{Device, Instance};
            let domains =
                Instance::new(entry, instance).get_physical_device_calibrateable_time_domains(device.physical);
            (domains, Device::new(instance, &device.raw).fp().get_calibrated_timestamps_ext)
        }
    };
    domains.ok()?.contains(&vk::TimeDomainKHR::DEVICE).then_some(read)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: Rate = Rate { tick_ns: 10.0, bits: 36 };

    #[test]
    fn intervals_are_signed_and_cross_the_wrap() {
        let last = (1 << 36) - 1;
        assert_eq!([RATE.ns_between(last, 4), RATE.ns_between(4, last)], [50, -50]);
        assert_eq!(Rate { tick_ns: 1.0, bits: 64 }.ns_between(u64::MAX, 4), 5);
    }

    #[test]
    fn the_estimate_follows_a_drifting_clock_and_ignores_loose_bounds() {
        for drift in [-1e-4, 1e-4] {
            let mut estimate = Estimate { rate: RATE, anchor: None };
            // 1,000 seconds, which is past the wrap. One observation in ten is good to 20 µs, and the rest to 30 ms.
            for step in 0..100_000 {
                let true_ns: i64 = 7_000_000_000 + step * 10_000_000;
                let tick = (true_ns as f64 * (1.0 + drift) / RATE.tick_ns) as u64 % (1 << RATE.bits);
                let slack_ns = if step % 10 == 0 { 20_000 } else { 30_000_000 };
                let error_ns = estimate.observe(tick, true_ns - slack_ns, true_ns + slack_ns) - true_ns;
                assert!(error_ns.abs() <= 30_000, "{error_ns} ns at step {step}");
            }
        }
    }
}
