//! The device, its memory, and the clock that tells when objects may be destroyed.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::{ext, vk};
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};
use parking_lot::Mutex;
use raw_window_handle::RawDisplayHandle;

use crate::bindless::Bindless;
use crate::error::Result;
use crate::features::{self, Candidate};
use crate::instance::Instance;
use crate::{Capabilities, GpuError, Validation, ValidationLog};

/// How to choose and create a device.
#[derive(Clone, Debug)]
pub struct DeviceOptions {
    /// The display that windows will be on, if any.
    pub display: Option<RawDisplayHandle>,
    /// Part of the device's name. By default the fastest kind of device is taken.
    pub name: Option<String>,
    /// Whether to use mesh shaders where the device has them.
    pub mesh_shaders: bool,
    /// Whether to use 64-bit atomics where the device has them.
    pub atomics64: bool,
    /// Whether a profile reads the device's clock where the device allows that, or always estimates it.
    pub calibrated_timestamps: bool,
    /// The most bytes of buffers and images to allocate. Past it, as past the device's own memory, allocation fails.
    pub memory_limit: u64,
    /// How closely to check our use of Vulkan.
    pub validation: Validation,
    /// Where the checks report.
    pub log: ValidationLog,
}

impl Default for DeviceOptions {
    fn default() -> Self {
        Self {
            display: None,
            name: None,
            mesh_shaders: true,
            atomics64: true,
            calibrated_timestamps: true,
            memory_limit: u64::MAX,
            validation: Validation::Off,
            log: ValidationLog::default(),
        }
    }
}

/// Numbers the command buffers of a device in the order in which they are submitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameId(pub u64);

pub(crate) enum Garbage {
    Buffer(vk::Buffer, Allocation),
    Image(vk::Image, vk::ImageView, Allocation, Option<u32>),
    Pipeline(vk::Pipeline),
    Queries(vk::QueryPool),
    Commands(vk::CommandPool),
}

#[derive(Default)]
struct Clock {
    begun: FrameId,
    finished: FrameId,
    /// Each with the last frame that may use it.
    garbage: VecDeque<(FrameId, Garbage)>,
}

/// A Vulkan device with one queue.
pub struct Device {
    pub(crate) raw: ash::Device,
    pub(crate) physical: vk::PhysicalDevice,
    pub(crate) family: u32,
    pub(crate) queue: Mutex<vk::Queue>,
    pub(crate) mesh_shader: Option<ext::mesh_shader::Device>,
    pub(crate) debug_utils: Option<ext::debug_utils::Device>,
    pub(crate) bindless: Bindless,
    capabilities: Capabilities,
    allocator: ManuallyDrop<Mutex<Allocator>>,
    allocated_bytes: AtomicU64,
    memory_limit: u64,
    has_memory_budget: bool,
    clock: Mutex<Clock>,
    pub(crate) buffers_made: AtomicU64,
    pub(crate) instance: Instance,
}

impl Device {
    /// Creates the best device that has every required feature.
    pub fn new(options: &DeviceOptions) -> Result<Arc<Self>> {
        let instance = Instance::new(options.display, options.validation, &options.log)?;
        let (mut candidates, mut refusals) = (Vec::new(), Vec::new());
        // SAFETY: a query of a live instance.
        for physical in unsafe { instance.raw.enumerate_physical_devices() }.unwrap_or_default() {
            match features::examine(&instance.raw, physical, options)? {
                Ok(candidate) => candidates.push(candidate),
                Err(refusal) => refusals.push(refusal),
            }
        }
        let Some(best) = candidates.into_iter().rev().max_by_key(|candidate| candidate.rank) else {
            return Err(match refusals.is_empty() {
                true => GpuError::NoVulkan("no driver offers a device".into()),
                false => GpuError::NoDevice(refusals.join("; ")),
            });
        };

        let Candidate { physical, family, mut enabled, extensions, capabilities, .. } = best;
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let has_memory_budget = extensions.contains(&ext::memory_budget::NAME);
        let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&enabled.v10)
            .push_next(&mut enabled.v12)
            .push_next(&mut enabled.v13);
        if capabilities.mesh_groups.is_some() {
            info = info.push_next(&mut enabled.mesh);
        }
        // SAFETY: `examine` found every feature and extension that `info` enables.
        let raw = unsafe { instance.raw.create_device(physical, &info, None) }?;
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.raw.clone(),
            device: raw.clone(),
            physical_device: physical,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(64 << 20, 16 << 20),
        });
        let mut device = Self {
            physical,
            family,
            // SAFETY: the device was created with this queue.
            queue: Mutex::new(unsafe { raw.get_device_queue(family, 0) }),
            mesh_shader: capabilities.mesh_groups.map(|_| ext::mesh_shader::Device::new(&instance.raw, &raw)),
            debug_utils: instance.has_debug_utils.then(|| ext::debug_utils::Device::new(&instance.raw, &raw)),
            bindless: Bindless::default(),
            allocator: ManuallyDrop::new(Mutex::new(allocator.map_err(|error| GpuError::NoDevice(error.to_string()))?)),
            allocated_bytes: AtomicU64::new(0),
            memory_limit: options.memory_limit,
            has_memory_budget,
            clock: Mutex::default(),
            buffers_made: AtomicU64::new(0),
            capabilities,
            raw,
            instance,
        };
        device.bindless.create(&device.raw, &device.capabilities)?;
        Ok(Arc::new(device))
    }

    /// What the device can do.
    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// The Vulkan device, for a host that records or submits commands of its own.
    pub fn raw(&self) -> &ash::Device {
        &self.raw
    }

    /// The Vulkan instance, and the physical device.
    pub fn instance(&self) -> (&ash::Instance, vk::PhysicalDevice) {
        (&self.instance.raw, self.physical)
    }

    /// The queue's family, and the queue. Hold the lock while you submit.
    pub fn queue(&self) -> (u32, &Mutex<vk::Queue>) {
        (self.family, &self.queue)
    }

    /// Bytes in live buffers and images, and in those that wait to be destroyed.
    pub fn allocated_bytes(&self) -> u64 {
        self.allocated_bytes.load(Relaxed)
    }

    /// What can still be allocated in the device's largest heap. Some drivers cannot say what other programs have taken.
    pub fn free_bytes(&self) -> u64 {
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default();
        if self.has_memory_budget {
            properties = properties.push_next(&mut budget);
        }
        // SAFETY: the device knows every struct in the chain.
        unsafe { self.instance.raw.get_physical_device_memory_properties2(self.physical, &mut properties) };
        let memory = properties.memory_properties;
        let heaps = memory.memory_heaps_as_slice().iter().enumerate();
        let local = heaps.filter(|(_, heap)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let free = local.map(|(index, heap)| match self.has_memory_budget {
            true => budget.heap_budget[index].saturating_sub(budget.heap_usage[index]),
            false => heap.size.saturating_sub(self.allocated_bytes()),
        });
        free.max().unwrap_or(0).min(self.memory_limit.saturating_sub(self.allocated_bytes()))
    }

    /// The latest frame that is known to have finished.
    pub fn finished(&self) -> FrameId {
        self.clock.lock().finished
    }

    /// Records that `frame` and all before it have finished, and destroys what only they could use.
    ///
    /// # Safety
    /// They really have finished, and the host has waited on a fence or a semaphore that says so.
    pub unsafe fn frame_finished(&self, frame: FrameId) {
        let mut clock = self.clock.lock();
        clock.finished = clock.finished.max(frame);
        while let Some((_, garbage)) = clock.garbage.pop_front_if(|(last_use, _)| *last_use <= frame) {
            // SAFETY: no frame that could use it is left.
            unsafe { self.destroy(garbage) };
        }
    }

    pub(crate) fn begin_frame(&self) -> FrameId {
        let mut clock = self.clock.lock();
        clock.begun.0 += 1;
        clock.begun
    }

    /// Destroys `garbage` once every frame begun so far has finished.
    pub(crate) fn retire(&self, garbage: Garbage) {
        let mut clock = self.clock.lock();
        let last_use = clock.begun;
        if last_use <= clock.finished {
            // SAFETY: no frame is being recorded or run.
            unsafe { self.destroy(garbage) };
        } else {
            clock.garbage.push_back((last_use, garbage));
        }
    }

    /// # Safety
    /// The GPU is done with `garbage`.
    unsafe fn destroy(&self, garbage: Garbage) {
        // SAFETY: each handle has one owner, which gave it up.
        let memory = unsafe {
            match garbage {
                Garbage::Buffer(buffer, memory) => {
                    self.raw.destroy_buffer(buffer, None);
                    memory
                }
                Garbage::Image(image, view, memory, slot) => {
                    slot.inspect(|&index| self.bindless.release(index));
                    self.raw.destroy_image_view(view, None);
                    self.raw.destroy_image(image, None);
                    memory
                }
                Garbage::Pipeline(pipeline) => return self.raw.destroy_pipeline(pipeline, None),
                Garbage::Commands(pool) => return self.raw.destroy_command_pool(pool, None),
                Garbage::Queries(pool) => return self.raw.destroy_query_pool(pool, None),
            }
        };
        self.allocated_bytes.fetch_sub(memory.size(), Relaxed);
        if let Err(error) = self.allocator.lock().free(memory) {
            log::error!("freeing GPU memory failed: {error}");
        }
    }

    pub(crate) fn allocate(
        &self,
        name: &str,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Result<Allocation> {
        // Shaders load up to sixteen bytes at a time.
        let requirements = requirements.alignment(requirements.alignment.max(256));
        let wanted = AllocationCreateDesc {
            name,
            requirements,
            location,
            linear,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        let mut allocator = self.allocator.lock();
        let allowed = requirements.size <= self.memory_limit.saturating_sub(self.allocated_bytes());
        let allocation = allowed.then(|| allocator.allocate(&wanted).ok()).flatten();
        let allocation =
            allocation.ok_or_else(|| GpuError::OutOfMemory { name: name.into(), bytes: requirements.size })?;
        self.allocated_bytes.fetch_add(allocation.size(), Relaxed);
        Ok(allocation)
    }

    /// Blocks until the queue is idle.
    pub(crate) fn wait_idle(&self) -> Result<()> {
        // SAFETY: the lock gives sole access to the queue.
        Ok(unsafe { self.raw.queue_wait_idle(*self.queue.lock()) }?)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // A lost device cannot be waited for, and is destroyed all the same.
        let _ = self.wait_idle();
        // SAFETY: the GPU is idle, every object holds an `Arc` of the device, and the allocator is not used again.
        unsafe {
            self.frame_finished(FrameId(u64::MAX));
            self.bindless.destroy(&self.raw);
            ManuallyDrop::drop(&mut self.allocator);
            self.raw.destroy_device(None);
        }
    }
}
