//! Buffer views compressed with `EXT_meshopt_compression` or `KHR_meshopt_compression`.

#![expect(unsafe_code, reason = "meshopt's safe wrappers need the stride at compile time")]

use meshopt::ffi;

use super::schema::MeshoptView;
use crate::error::{Result, ensure, invalid};

/// The view's `count` elements of `byte_stride` bytes, in words so that the filters find them aligned.
pub(super) fn decode(view: &MeshoptView, encoded: &[u8]) -> Result<Vec<u32>> {
    puffin::profile_function!();
    let (count, stride) = (view.count, view.byte_stride);
    let (decode, fits): (unsafe extern "C" fn(_, _, _, _, _) -> _, _) = match view.mode.as_str() {
        "ATTRIBUTES" => (ffi::meshopt_decodeVertexBuffer, stride.is_multiple_of(4) && (4..=256).contains(&stride)),
        "TRIANGLES" => (ffi::meshopt_decodeIndexBuffer, matches!(stride, 2 | 4) && count.is_multiple_of(3)),
        "INDICES" => (ffi::meshopt_decodeIndexSequence, matches!(stride, 2 | 4)),
        other => return Err(invalid!("{other:?} is not a meshopt mode")),
    };
    let (filter, suits): (Option<unsafe extern "C" fn(_, _, _)>, _) = match view.filter.as_str() {
        "" | "NONE" => (None, true),
        "OCTAHEDRAL" => (Some(ffi::meshopt_decodeFilterOct), matches!(stride, 4 | 8)),
        "QUATERNION" => (Some(ffi::meshopt_decodeFilterQuat), stride == 8),
        "EXPONENTIAL" => (Some(ffi::meshopt_decodeFilterExp), stride.is_multiple_of(4)),
        "COLOR" => (Some(ffi::meshopt_decodeFilterColor), matches!(stride, 4 | 8)),
        other => return Err(invalid!("{other:?} is not a meshopt filter")),
    };
    let bytes = count.checked_mul(stride).filter(|_| fits && suits);
    let bytes = bytes.ok_or_else(|| invalid!("{count} elements of {stride} bytes do not suit its mode or filter"))?;

    let mut words = vec![0u32; bytes.div_ceil(4)];
    // SAFETY: `words` has room for `count` elements of `stride` bytes, and both are as the decoder requires. It checks
    // its reads against the length of `encoded`.
    let status = unsafe { decode(words.as_mut_ptr().cast(), count, stride, encoded.as_ptr(), encoded.len()) };
    ensure!(status == 0, "its meshopt data is damaged");
    if let Some(filter) = filter {
        // SAFETY: the filter works in place on those same elements, whose stride is one that it takes.
        unsafe { filter(words.as_mut_ptr().cast(), count, stride) };
    }
    Ok(words)
}
