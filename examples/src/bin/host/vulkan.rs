//! The host's device, frames and memory. Only the choice of features has to do with Clastic.

use clastic::Features;
use clastic::ash::{self, vk};
use clastic_examples::Result;

pub const FRAMES_IN_FLIGHT: usize = 3;

pub struct Vulkan {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub features: Features,
    pub queue_family: u32,
    pub device: ash::Device,
    pool: vk::CommandPool,
    frames: Vec<(vk::CommandBuffer, vk::Fence)>,
    memory: Vec<vk::DeviceMemory>,
    images: Vec<Image>,
}

#[derive(Clone, Copy)]
pub struct Image {
    pub raw: vk::Image,
    pub view: vk::ImageView,
    pub size: vk::Extent2D,
    pub range: vk::ImageSubresourceRange,
}

impl Vulkan {
    pub unsafe fn new() -> Result<Self> {
        unsafe {
            let entry = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let physical = *instance.enumerate_physical_devices()?.first().ok_or("there is no Vulkan device")?;

            // An engine adds its own features and extensions to these.
            let mut features = Features::wanted(&instance, physical)?;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let queue_family = families.iter().position(Features::suits).ok_or("no queue will do")? as u32;
            let queues =
                [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
            let extensions = features.extension_names();
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
            let device = instance.create_device(physical, &features.enable(info), None)?;

            let info = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
            let pool = device.create_command_pool(&info.queue_family_index(queue_family), None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
            let signalled = vk::FenceCreateInfo::default().flags(vk::FenceCreateFlags::SIGNALED);
            let mut frames = Vec::new();
            for buffer in device.allocate_command_buffers(&info.command_buffer_count(FRAMES_IN_FLIGHT as u32))? {
                frames.push((buffer, device.create_fence(&signalled, None)?));
            }
            let (memory, images) = Default::default();
            Ok(Self { entry, instance, physical, features, queue_family, device, pool, frames, memory, images })
        }
    }

    pub unsafe fn allocate(
        &mut self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let kinds = unsafe { self.instance.get_physical_device_memory_properties(self.physical) }.memory_types;
        let fits = |&kind: &u32| {
            needs.memory_type_bits >> kind & 1 != 0 && kinds[kind as usize].property_flags.contains(flags)
        };
        let info = vk::MemoryAllocateInfo::default().memory_type_index((0..32).find(fits).ok_or("no memory will do")?);
        Ok(*self.memory.push_mut(unsafe { self.device.allocate_memory(&info.allocation_size(needs.size), None) }?))
    }

    pub unsafe fn image(&mut self, format: vk::Format, [width, height]: [u32; 2], is_depth: bool) -> Result<Image> {
        use vk::{ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
        let (aspect, usage) = match is_depth {
            true => (Aspect::DEPTH, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::SAMPLED),
            false => (Aspect::COLOR, Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC),
        };
        let size = vk::Extent2D { width, height };
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspect).level_count(1).layer_count(1);
        let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(format).extent(size.into());
        let info = info.mip_levels(1).array_layers(1).samples(vk::SampleCountFlags::TYPE_1);
        unsafe {
            let raw = self.device.create_image(&info.usage(usage | Usage::TRANSFER_DST), None)?;
            let memory =
                self.allocate(self.device.get_image_memory_requirements(raw), vk::MemoryPropertyFlags::DEVICE_LOCAL)?;
            self.device.bind_image_memory(raw, memory, 0)?;
            let info = vk::ImageViewCreateInfo::default().image(raw).view_type(vk::ImageViewType::TYPE_2D);
            let view = self.device.create_image_view(&info.format(format).subresource_range(range), None)?;
            Ok(*self.images.push_mut(Image { raw, view, size, range }))
        }
    }

    /// Everything after this sees everything before it. The `fresh` images go to the `GENERAL` layout, without contents.
    pub unsafe fn barrier(&self, buffer: vk::CommandBuffer, fresh: &[Image]) {
        let (stage, all) =
            (vk::PipelineStageFlags::ALL_COMMANDS, vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let memory = [vk::MemoryBarrier::default().src_access_mask(all).dst_access_mask(all)];
        let to_general = vk::ImageMemoryBarrier::default()
            .src_access_mask(all)
            .dst_access_mask(all)
            .new_layout(vk::ImageLayout::GENERAL);
        let images =
            Vec::from_iter(fresh.iter().map(|image| to_general.image(image.raw).subresource_range(image.range)));
        let to = stage | vk::PipelineStageFlags::HOST;
        unsafe { self.device.cmd_pipeline_barrier(buffer, stage, to, Default::default(), &memory, &[], &images) };
    }

    pub unsafe fn wait_and_begin(&self, slot: usize) -> Result<vk::CommandBuffer> {
        let (buffer, fence) = self.frames[slot];
        unsafe {
            self.device.wait_for_fences(&[fence], true, u64::MAX)?;
            self.device.begin_command_buffer(buffer, &Default::default())?;
        }
        Ok(buffer)
    }

    pub unsafe fn submit(&self, slot: usize) -> Result<()> {
        let (buffer, fence) = self.frames[slot];
        unsafe {
            self.device.end_command_buffer(buffer)?;
            self.device.reset_fences(&[fence])?;
            let queue = self.device.get_device_queue(self.queue_family, 0);
            Ok(self.device.queue_submit(queue, &[vk::SubmitInfo::default().command_buffers(&[buffer])], fence)?)
        }
    }

    pub unsafe fn destroy(self) {
        unsafe {
            for image in self.images {
                self.device.destroy_image_view(image.view, None);
                self.device.destroy_image(image.raw, None);
            }
            self.memory.into_iter().for_each(|memory| self.device.free_memory(memory, None));
            self.frames.into_iter().for_each(|(_, fence)| self.device.destroy_fence(fence, None));
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}
