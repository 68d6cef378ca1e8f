//! Tints and materials of single instances.

use std::collections::HashMap;
use std::sync::Arc;

use clastic_gpu::{Commands, Device, Pipeline};
use clastic_layout::{self as layout, CLASS_BLENDED, Ptr, UpdatePass};
use glam::Vec4;

use crate::error::Result;
use crate::material::Classes;
use crate::stream::Textures;
use crate::table::{Batches, Table};
use crate::{GpuMaterial, GpuModel, Slot};

/// How an instance's surface differs from its mesh's.
#[derive(Clone)]
pub struct Look {
    /// Multiplies the base colour and the opacity.
    pub tint: Vec4,
    /// Replaces every material.
    pub material: Option<Arc<GpuMaterial>>,
    /// For a host's own shaders.
    pub tag: u16,
}

impl Default for Look {
    fn default() -> Self {
        Self { tint: Vec4::ONE, material: None, tag: 0 }
    }
}

impl Look {
    fn textures(&self) -> Option<&Arc<GpuModel>> {
        self.material.as_ref()?.textures.as_ref()
    }

    fn class_bits(&self) -> u32 {
        let faded = if self.tint.w < 1.0 { CLASS_BLENDED } else { 0 };
        self.material.as_ref().map_or(0, |material| material.class_bits) | faded
    }
}

/// The looks of a scene's instances.
#[derive(Default)]
pub(crate) struct Looks {
    pub table: Table,
    pub classes: Classes,
    /// By slot, those that keep a material alive or need more than the opaque rasterisers.
    held: HashMap<u32, Look>,
    new_materials: Vec<Arc<GpuMaterial>>,
    changes: Batches,
}

impl Looks {
    pub fn set(&mut self, device: &Arc<Device>, looks: &[(Slot, &Look)], textures: &mut Textures) {
        if looks.is_empty() {
            return;
        }
        for (change, &(slot, look)) in self.changes.push(device, looks.len()).iter_mut().zip(looks) {
            let material = look.material.as_ref().map_or(Ptr::default(), |material| material.pointer());
            let tint = if look.tint.is_finite() { look.tint.max(Vec4::ZERO) } else { Vec4::ONE };
            *change =
                layout::Look { tint, material, class_tag: look.class_bits() | u32::from(look.tag) << 16, slot: slot.0 };
        }
        for &(slot, look) in looks {
            // Before the old look lets go of them, or textures that both use would be read again.
            look.textures().into_iter().for_each(|model| textures.hold(model));
            self.forget(slot, textures);
            if look.material.is_some() || look.class_bits() != 0 {
                self.classes.add(look.class_bits());
                self.held.insert(slot.0, look.clone());
            }
            self.new_materials.extend(look.material.iter().filter(|material| !material.is_uploaded()).cloned());
        }
    }

    pub fn forget(&mut self, slot: Slot, textures: &mut Textures) {
        if let Some(look) = self.held.remove(&slot.0) {
            self.classes.remove(look.class_bits());
            look.textures().into_iter().for_each(|model| textures.release(model));
        }
    }

    /// Makes room for `slots`, unless no instance has ever had a look.
    pub fn reserve(&mut self, device: &Arc<Device>, commands: &mut Commands, slots: usize) -> Result<()> {
        match self.changes.is_empty() {
            true => Ok(()),
            false => self.table.reserve::<layout::Look>(device, commands, "instances' looks", slots),
        }
    }

    pub fn upload(
        &mut self,
        device: &Arc<Device>,
        commands: &mut Commands,
        pipeline: &Pipeline,
        tables: UpdatePass,
    ) -> Result<()> {
        self.new_materials.drain(..).for_each(|material| material.upload(commands));
        self.changes.scatter(device, commands, pipeline, tables).map(drop)
    }
}
