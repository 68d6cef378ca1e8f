//! The one descriptor set and the one pipeline layout.

use ash::vk;
use parking_lot::Mutex;

use crate::error::Result;
use crate::{Capabilities, GpuError};

/// The least that Vulkan guarantees.
pub(crate) const PUSH_BYTES: u32 = 128;

/// With the pictures, these are numbered in sixteen bits.
const MAX_TEXTURES: u32 = 60_000;
/// Images that shaders write. They have the first slots of both arrays.
const MAX_PICTURES: u32 = 2048;
/// By binding.
const TYPES: [vk::DescriptorType; 2] = [vk::DescriptorType::SAMPLED_IMAGE, vk::DescriptorType::STORAGE_IMAGE];
const SAMPLER_BINDING: u32 = 2;
const WRAPS: [vk::SamplerAddressMode; 3] =
    [vk::SamplerAddressMode::REPEAT, vk::SamplerAddressMode::MIRRORED_REPEAT, vk::SamplerAddressMode::CLAMP_TO_EDGE];

/// The sampler that repeats (0), mirrors (1) or clamps (2) along U and along V, and may magnify to the `nearest` texel.
pub fn sampler_index([u, v]: [u32; 2], nearest: bool) -> u32 {
    (u32::from(nearest) * WRAPS.len() as u32 + u) * WRAPS.len() as u32 + v
}

#[derive(Default)]
pub(crate) struct Bindless {
    pub pipeline_layout: vk::PipelineLayout,
    pub set: vk::DescriptorSet,
    pub set_layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
    samplers: Vec<vk::Sampler>,
    /// Unused indices of pictures, and of textures. The lock also guards writes to the set.
    free: Mutex<[Vec<u32>; 2]>,
}

impl Bindless {
    /// Fills `self` in step by step, so that [`Self::destroy`] can follow a failure at any point.
    pub fn create(&mut self, device: &ash::Device, capabilities: &Capabilities) -> Result<()> {
        let wraps = || WRAPS.into_iter().flat_map(|u| WRAPS.map(|v| (u, v)));
        for (filter, (u, v)) in
            [vk::Filter::LINEAR, vk::Filter::NEAREST].into_iter().flat_map(|f| wraps().map(move |w| (f, w)))
        {
            let info = vk::SamplerCreateInfo::default()
                .mag_filter(filter)
                .min_filter(vk::Filter::LINEAR)
                .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
                .address_mode_u(u)
                .address_mode_v(v)
                // Some drivers always filter when it is on.
                .anisotropy_enable(capabilities.anisotropy.is_some() && filter == vk::Filter::LINEAR)
                .max_anisotropy(capabilities.anisotropy.unwrap_or(1.0).min(8.0))
                .max_lod(vk::LOD_CLAMP_NONE);
            // SAFETY: anisotropy is asked for only if it is enabled.
            self.samplers.push(unsafe { device.create_sampler(&info, None) }?);
        }

        let sampled = (MAX_PICTURES + MAX_TEXTURES).min(capabilities.max_textures);
        *self.free.get_mut() = [0..MAX_PICTURES, MAX_PICTURES..sampled].map(|slots| slots.rev().collect());
        let binding = |index, kind| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(index)
                .descriptor_type(kind)
                .stage_flags(vk::ShaderStageFlags::ALL)
        };
        let bindings = [
            binding(0, TYPES[0]).descriptor_count(sampled),
            binding(1, TYPES[1]).descriptor_count(MAX_PICTURES),
            binding(SAMPLER_BINDING, vk::DescriptorType::SAMPLER).immutable_samplers(&self.samplers),
        ];
        let sizes =
            bindings.map(|b| vk::DescriptorPoolSize { ty: b.descriptor_type, descriptor_count: b.descriptor_count });

        use vk::DescriptorBindingFlags as Flags;
        let live = Flags::PARTIALLY_BOUND | Flags::UPDATE_AFTER_BIND | Flags::UPDATE_UNUSED_WHILE_PENDING;
        let flags = [live, live, Flags::empty()];
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
        let layout = vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&bindings)
            .push_next(&mut flags);
        let pool = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND)
            .max_sets(1)
            .pool_sizes(&sizes);
        let push = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size: PUSH_BYTES }];
        // SAFETY: the features behind these flags are required of the device.
        unsafe {
            self.set_layout = device.create_descriptor_set_layout(&layout, None)?;
            self.pool = device.create_descriptor_pool(&pool, None)?;
            let layouts = [self.set_layout];
            self.set = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.pool).set_layouts(&layouts),
            )?[0];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(&push);
            self.pipeline_layout = device.create_pipeline_layout(&info, None)?;
        }
        Ok(())
    }

    /// Puts `view` in a free slot and returns its index. A texture is only sampled; any other is also written.
    pub fn register(&self, device: &ash::Device, is_texture: bool, view: vk::ImageView) -> Result<u32> {
        let mut free = self.free.lock();
        let index = free[usize::from(is_texture)].pop().ok_or_else(|| {
            GpuError::Unsupported(format!("more than {MAX_TEXTURES} textures or {MAX_PICTURES} pictures are in use"))
        })?;
        let layout = if is_texture { vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL } else { vk::ImageLayout::GENERAL };
        let image = [vk::DescriptorImageInfo::default().image_view(view).image_layout(layout)];
        let writes = [0, 1].map(|binding| {
            let write =
                vk::WriteDescriptorSet::default().dst_set(self.set).dst_binding(binding).dst_array_element(index);
            write.descriptor_type(TYPES[binding as usize]).image_info(&image)
        });
        // SAFETY: no frame in flight uses a free slot, and the lock is held.
        unsafe { device.update_descriptor_sets(&writes[..if is_texture { 1 } else { 2 }], &[]) };
        Ok(index)
    }

    pub fn release(&self, index: u32) {
        self.free.lock()[usize::from(index >= MAX_PICTURES)].push(index);
    }

    /// # Safety
    /// The GPU is idle.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: as promised; null handles are ignored.
        unsafe {
            device.destroy_pipeline_layout(self.pipeline_layout, None);
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
            self.samplers.iter().for_each(|&sampler| device.destroy_sampler(sampler, None));
        }
    }
}
