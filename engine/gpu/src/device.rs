//! The device, its memory, and the clock that tells when objects may be destroyed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use ash::{ext, vk};
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationSizes, MemoryLocation};
use parking_lot::Mutex;

use crate::bindless::Bindless;
use crate::capabilities::Properties;
use crate::error::Result;
use crate::instance::Instance;
use crate::{Capabilities, Features, GpuError};

/// A device that the host has created. Clastic destroys none of these handles, and never uses a queue of it.
#[derive(Clone, Copy)]
pub struct HostDevice<'a> {
    /// The loader.
    pub entry: &'a ash::Entry,
    /// Created for Vulkan 1.3 or later.
    pub instance: &'a ash::Instance,
    /// What `device` was created from.
    pub physical: vk::PhysicalDevice,
    /// The device.
    pub device: &'a ash::Device,
    /// What `device` was created with: at least [`Features::needed`]. What is left out here is not used.
    pub features: &'a Features,
    /// That of the queue that Clastic's commands will run on; see [`Features::suits`].
    pub queue_family: u32,
    /// Whether `instance` has `VK_EXT_debug_utils`, with which passes are named for debuggers.
    pub debug_utils: bool,
}

/// The handles that we created ourselves.
pub(crate) struct Owned {
    pub device: ash::Device,
    pub _instance: Instance,
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the `Device` that holds this has destroyed everything else.
        unsafe { self.device.destroy_device(None) };
    }
}

/// Numbers the command buffers of a device in the order in which they are submitted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameId(pub u64);

pub(crate) enum Garbage {
    Buffer(vk::Buffer, Allocation),
    Image(vk::Image, vk::ImageView, Allocation, Option<u32>),
    View(vk::ImageView, Option<u32>),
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

/// A Vulkan device: [our own](Self::new) with one queue, or [a host's](Self::from_host).
pub struct Device {
    entry: ash::Entry,
    instance: ash::Instance,
    pub(crate) raw: ash::Device,
    pub(crate) physical: vk::PhysicalDevice,
    pub(crate) family: u32,
    pub(crate) queue: Mutex<vk::Queue>,
    pub(crate) mesh_shader: Option<ext::mesh_shader::Device>,
    pub(crate) debug_utils: Option<ext::debug_utils::Device>,
    pub(crate) bindless: Bindless,
    capabilities: Capabilities,
    allocator: Mutex<Allocator>,
    allocated_bytes: AtomicU64,
    memory_limit: u64,
    clock: Mutex<Clock>,
    pub(crate) objects_made: AtomicU64,
    /// Dropped last.
    owned: Option<Owned>,
}

impl Device {
    /// Draws with the host's device. Fails with the names of the features that it needs and `host` lacks.
    ///
    /// # Safety
    /// `host` tells the truth, and its handles stay valid until [`Self::release`] has succeeded. Every frame has finished
    /// before the last `Arc` of this goes.
    pub unsafe fn from_host(host: &HostDevice) -> Result<Arc<Self>> {
        // SAFETY: as promised.
        unsafe { Self::wrap(host, None, u64::MAX) }
    }

    /// # Safety
    /// As for [`Self::from_host`].
    pub(crate) unsafe fn wrap(host: &HostDevice, owned: Option<Owned>, memory_limit: u64) -> Result<Arc<Self>> {
        let &HostDevice { entry, instance, physical, device: raw, features, queue_family, debug_utils } = host;
        // SAFETY: as promised.
        let properties = unsafe { Properties::read(instance, physical) }?;
        let missing = [features.missing(), properties.missing()].concat();
        if !missing.is_empty() {
            let (name, missing) = (&properties.name, missing.join(", "));
            return Err(GpuError::NoDevice(format!("{name} was created without {missing}; see `Features::needed`")));
        }
        let family = properties.families.get(queue_family as usize).filter(|family| Features::suits(family));
        let family = family.ok_or_else(|| {
            GpuError::NoDevice(format!("queue family {queue_family} lacks graphics, compute or timestamps"))
        })?;
        let capabilities = properties.capabilities(features, family);
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.clone(),
            device: raw.clone(),
            physical_device: physical,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: AllocationSizes::new(64 << 20, 16 << 20),
        });
        // SAFETY: we created the device with this queue.
        let queue = owned.as_ref().map(|_| unsafe { raw.get_device_queue(queue_family, 0) });
        let mut device = Self {
            entry: entry.clone(),
            instance: instance.clone(),
            physical,
            raw: raw.clone(),
            family: queue_family,
            queue: Mutex::new(queue.unwrap_or_default()),
            mesh_shader: capabilities.mesh_groups.map(|_| ext::mesh_shader::Device::new(instance, raw)),
            debug_utils: debug_utils.then(|| ext::debug_utils::Device::new(instance, raw)),
            bindless: Bindless::default(),
            allocator: Mutex::new(allocator.map_err(|error| GpuError::NoDevice(error.to_string()))?),
            allocated_bytes: AtomicU64::new(0),
            memory_limit,
            clock: Mutex::default(),
            objects_made: AtomicU64::new(0),
            capabilities,
            owned,
        };
        device.bindless.create(&device.raw, &device.capabilities)?;
        Ok(Arc::new(device))
    }

    /// Destroys all of Clastic's objects, after which a host may destroy its device.
    ///
    /// Drop the engine and every model first. Their background jobs take a moment to notice, and this waits for them. If
    /// something still holds the device after `patience`, it is handed back.
    pub fn release(self: Arc<Self>, patience: Duration) -> std::result::Result<(), Arc<Self>> {
        let start = Instant::now();
        while Arc::strong_count(&self) > 1 && start.elapsed() < patience {
            std::thread::sleep(Duration::from_millis(1));
        }
        Arc::try_unwrap(self).map(drop)
    }

    /// Fails for a host's device, whose queues are the host's.
    pub(crate) fn check_owned(&self) -> Result<()> {
        let refusal = || GpuError::Unsupported("on a host's device, the host submits and presents".into());
        self.owned.as_ref().map(drop).ok_or_else(refusal)
    }

    /// What the device can do.
    pub fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    /// The Vulkan device, for a host that records or submits commands of its own.
    pub fn raw(&self) -> &ash::Device {
        &self.raw
    }

    /// The Vulkan loader.
    pub fn entry(&self) -> &ash::Entry {
        &self.entry
    }

    /// The layout and the set of the bindless images, for a host's shader that samples Clastic's materials.
    pub fn image_set(&self) -> (vk::DescriptorSetLayout, vk::DescriptorSet) {
        (self.bindless.set_layout, self.bindless.set)
    }

    /// The Vulkan instance, and the physical device.
    pub fn instance(&self) -> (&ash::Instance, vk::PhysicalDevice) {
        (&self.instance, self.physical)
    }

    /// The queue's family, and the queue, which is null on a host's device. Hold the lock while you submit.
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
        if self.capabilities.memory_budget {
            properties = properties.push_next(&mut budget);
        }
        // SAFETY: the device knows every struct in the chain.
        unsafe { self.instance.get_physical_device_memory_properties2(self.physical, &mut properties) };
        let memory = properties.memory_properties;
        let heaps = memory.memory_heaps_as_slice().iter().enumerate();
        let local = heaps.filter(|(_, heap)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let free = local.map(|(index, heap)| match self.capabilities.memory_budget {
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
                    self.destroy(Garbage::View(view, slot));
                    self.raw.destroy_image(image, None);
                    memory
                }
                Garbage::View(view, slot) => {
                    slot.inspect(|&index| self.bindless.release(index));
                    return self.raw.destroy_image_view(view, None);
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

    /// Blocks until our own queue is idle.
    pub(crate) fn wait_idle(&self) -> Result<()> {
        self.check_owned()?;
        // SAFETY: the lock gives sole access to the queue.
        Ok(unsafe { self.raw.queue_wait_idle(*self.queue.lock()) }?)
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // A lost device cannot be waited for, and is destroyed all the same.
        let _ = self.wait_idle();
        // SAFETY: every frame has finished, and every object holds an `Arc` of the device.
        unsafe {
            self.frame_finished(FrameId(u64::MAX));
            self.bindless.destroy(&self.raw);
        }
    }
}
