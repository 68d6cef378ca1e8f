use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use bytemuck::Pod;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;

use crate::device::Garbage;
use crate::error::Result;
use crate::{Device, GpuError};

/// Where a buffer lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// The host cannot see it.
    Device,
    /// The host writes it once, in order, and the GPU reads it.
    Upload,
    /// The GPU writes it and the host reads it.
    Readback,
}

/// A buffer that shaders reach by its address.
pub struct Buffer {
    device: Arc<Device>,
    pub(crate) raw: vk::Buffer,
    memory: Allocation,
    address: u64,
    bytes: u64,
    serial: u64,
}

impl Buffer {
    /// Allocates at least `bytes`, with undefined contents. `name` appears in errors.
    pub fn new(device: &Arc<Device>, name: &str, bytes: u64, memory: Memory) -> Result<Self> {
        use vk::BufferUsageFlags as Usage;
        if bytes > device.capabilities().max_buffer_bytes {
            return Err(GpuError::OutOfMemory { name: name.into(), bytes });
        }
        let bytes = bytes.max(1).next_multiple_of(16);
        let usage = Usage::SHADER_DEVICE_ADDRESS
            | Usage::STORAGE_BUFFER
            | Usage::INDIRECT_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let location = match memory {
            Memory::Device => MemoryLocation::GpuOnly,
            Memory::Upload => MemoryLocation::CpuToGpu,
            Memory::Readback => MemoryLocation::GpuToCpu,
        };
        // SAFETY: the size is valid, and the memory is allocated for this buffer's own requirements.
        unsafe {
            let raw = device.raw.create_buffer(&vk::BufferCreateInfo::default().size(bytes).usage(usage), None)?;
            let mut buffer = Self {
                device: device.clone(),
                raw,
                memory: Allocation::default(),
                address: 0,
                bytes,
                serial: device.objects_made.fetch_add(1, Relaxed),
            };
            buffer.memory = device.allocate(name, device.raw.get_buffer_memory_requirements(raw), location, true)?;
            device.raw.bind_buffer_memory(raw, buffer.memory.memory(), buffer.memory.offset())?;
            buffer.address = device.raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(raw));
            Ok(buffer)
        }
    }

    /// The Vulkan handle, which stays ours.
    pub fn raw(&self) -> vk::Buffer {
        self.raw
    }

    /// Where shaders find it.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// A number that no other buffer of the device ever has, as one may its address or its handle.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// Its size: a multiple of sixteen.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// `count` values from byte `offset` of a readback buffer. They are settled once the frame that wrote them is.
    pub fn read<T: Pod>(&self, offset: u64, count: usize) -> &[T] {
        let mapped = self.memory.mapped_slice().expect("the buffer is visible to the host");
        bytemuck::cast_slice(&mapped[offset as usize..][..count * size_of::<T>()])
    }

    /// `count` values from byte `offset` of an upload buffer that no unfinished frame reads.
    pub fn write<T: Pod>(&mut self, offset: u64, count: usize) -> &mut [T] {
        let mapped = self.memory.mapped_slice_mut().expect("the buffer is visible to the host");
        bytemuck::cast_slice_mut(&mut mapped[offset as usize..][..count * size_of::<T>()])
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.device.retire(Garbage::Buffer(self.raw, std::mem::take(&mut self.memory)));
    }
}
