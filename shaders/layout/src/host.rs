//! What passes between Clastic and a host's own renderer.

use glam::{IVec2, UVec2, Vec2, Vec3};

use crate::Ptr;

crate::reflect::shared! {
    constants {
        /// The most pixels that one camera picks in a frame: a workgroup's worth.
        MAX_PICKS: u32 = 256;
    }

    /// A question about a pixel, with room for its answer.
    struct Pick {
        /// The question.
        pixel: UVec2,
        /// Relative to the camera.
        position: Vec3,
        /// The instance, or `NONE`.
        slot: u32,
        /// The triangle's, on the side that the camera sees.
        normal: Vec3,
        /// Indexes the model's materials.
        material: u32,
    }

    /// The push constants of the passes that carry depth between one of our buffers and a host's image.
    struct DepthPass {
        /// Ours: a visibility buffer, or one view's shadow map.
        target: Ptr<u32>,
        /// Where the shared area starts in the host's image.
        offset: IVec2,
        /// Of that area.
        size: UVec2,
        /// The host's depth is ours times the first of these, plus the second.
        host_from_ours: Vec2,
        /// Pixels in a row of `target`.
        row: u32,
        /// As in `View`.
        pixel_words: u32,
        /// Indexes the bindless images: the host's.
        image: u32,
        /// Unused.
        padding: u32,
    }
}
