use std::sync::Arc;

use ash::vk;
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::Allocation;

use crate::device::Garbage;
use crate::error::Result;
use crate::{Device, GpuError};

/// What an image is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    /// It has every mip level, and is uploaded once and then sampled.
    Texture(Texels),
    /// `R8G8B8A8_UNORM`, which a shader fills with sRGB values. It stays in the `GENERAL` layout.
    Picture,
    /// `R16G16B16A16_SFLOAT`, which a shader fills. It stays in the `GENERAL` layout.
    Hdr,
    /// `R32_SFLOAT`, which a shader fills. It stays in the `GENERAL` layout.
    Float,
}

/// How a texture is stored. The compressed forms need [`Capabilities::block_compression`](crate::Capabilities).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Texels {
    /// Four bytes.
    Rgba8 {
        /// Whether red, green and blue are sRGB.
        srgb: bool,
    },
    /// Four channels in blocks.
    Bc7 {
        /// Whether red, green and blue are sRGB.
        srgb: bool,
    },
    /// Two channels in blocks.
    Bc5,
}

impl ImageKind {
    pub(crate) fn is_texture(self) -> bool {
        matches!(self, Self::Texture(_))
    }

    pub(crate) fn layout(self) -> vk::ImageLayout {
        if self.is_texture() { vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL } else { vk::ImageLayout::GENERAL }
    }

    /// With the side of its blocks and their bytes.
    pub(crate) fn format(self) -> (vk::Format, u32, u64) {
        match self {
            Self::Texture(Texels::Rgba8 { srgb: true }) => (vk::Format::R8G8B8A8_SRGB, 1, 4),
            Self::Texture(Texels::Rgba8 { srgb: false }) | Self::Picture => (vk::Format::R8G8B8A8_UNORM, 1, 4),
            Self::Texture(Texels::Bc7 { srgb: true }) => (vk::Format::BC7_SRGB_BLOCK, 4, 16),
            Self::Texture(Texels::Bc7 { srgb: false }) => (vk::Format::BC7_UNORM_BLOCK, 4, 16),
            Self::Texture(Texels::Bc5) => (vk::Format::BC5_UNORM_BLOCK, 4, 16),
            Self::Float => (vk::Format::R32_SFLOAT, 1, 4),
            Self::Hdr => (vk::Format::R16G16B16A16_SFLOAT, 1, 8),
        }
    }

    /// The bytes that one level of `size` takes in a buffer.
    pub fn bytes(self, size: [u32; 2]) -> u64 {
        let (_, side, block_bytes) = self.format();
        block_bytes * size.iter().map(|length| u64::from(length.div_ceil(side))).product::<u64>()
    }
}

/// All levels of a colour image.
pub(crate) const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: vk::REMAINING_MIP_LEVELS,
    base_array_layer: 0,
    layer_count: 1,
};

/// One level of a colour image.
pub(crate) fn level(mip_level: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers {
        aspect_mask: vk::ImageAspectFlags::COLOR,
        mip_level,
        base_array_layer: 0,
        layer_count: 1,
    }
}

/// A 2D image with a slot in the bindless set.
pub struct Image {
    device: Arc<Device>,
    raw: vk::Image,
    view: vk::ImageView,
    memory: Allocation,
    pub(crate) kind: ImageKind,
    index: Option<u32>,
    size: [u32; 2],
}

impl Image {
    /// Allocates an image with undefined contents.
    pub fn new(device: &Arc<Device>, kind: ImageKind, size: [u32; 2]) -> Result<Self> {
        use vk::ImageUsageFlags as Usage;
        let ([width, height], limit) = (size, device.capabilities().max_side);
        if !size.iter().all(|side| (1..=limit).contains(side)) {
            return Err(GpuError::Unsupported(format!(
                "an image of {width}x{height} is outside the device's range of 1 to {limit}"
            )));
        }
        let (format, block_side, _) = kind.format();
        if block_side > 1 && !device.capabilities().block_compression {
            return Err(GpuError::Unsupported("the device has no block-compressed textures".into()));
        }
        let usage = if kind.is_texture() { Usage::empty() } else { Usage::TRANSFER_SRC | Usage::STORAGE };
        let (raw, view) = (vk::Image::null(), vk::ImageView::null());
        let mut image =
            Self { device: device.clone(), raw, view, memory: Allocation::default(), kind, index: None, size };
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(image.extent(0))
            .mip_levels(image.levels())
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | Usage::SAMPLED | Usage::TRANSFER_DST);
        // SAFETY: the device supports the format for these uses, and the memory is allocated for this image.
        unsafe {
            image.raw = device.raw.create_image(&info, None)?;
            image.memory = device.allocate(
                "an image",
                device.raw.get_image_memory_requirements(image.raw),
                MemoryLocation::GpuOnly,
                false,
            )?;
            device.raw.bind_image_memory(image.raw, image.memory.memory(), image.memory.offset())?;
            let info = vk::ImageViewCreateInfo::default().image(image.raw).view_type(vk::ImageViewType::TYPE_2D);
            image.view = device.raw.create_image_view(&info.format(format).subresource_range(WHOLE), None)?;
        }
        image.index = Some(device.bindless.register(&device.raw, kind.is_texture(), image.view)?);
        Ok(image)
    }

    /// The Vulkan handle, which stays ours.
    pub fn raw(&self) -> vk::Image {
        self.raw
    }

    /// A view of all of it, which stays ours.
    pub fn view(&self) -> vk::ImageView {
        self.view
    }

    /// Its place in the bindless arrays.
    pub fn index(&self) -> u32 {
        self.index.unwrap_or_default()
    }

    /// Width and height.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The bytes that one mip level takes in a buffer.
    pub fn level_bytes(&self, level: u32) -> u64 {
        let extent = self.extent(level);
        self.kind.bytes([extent.width, extent.height])
    }

    /// The bytes that all its levels take in a buffer.
    pub fn bytes(&self) -> u64 {
        (0..self.levels()).map(|level| self.level_bytes(level)).sum()
    }

    pub(crate) fn levels(&self) -> u32 {
        if self.kind.is_texture() { self.size[0].max(self.size[1]).ilog2() + 1 } else { 1 }
    }

    pub(crate) fn extent(&self, level: u32) -> vk::Extent3D {
        let [width, height] = self.size.map(|side| (side >> level).max(1));
        vk::Extent3D { width, height, depth: 1 }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        self.device.retire(Garbage::Image(self.raw, self.view, std::mem::take(&mut self.memory), self.index));
    }
}
