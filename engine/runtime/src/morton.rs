use glam::DVec3;

/// `items` in the order in which a Morton curve visits their `points`.
pub(crate) fn z_order<T: Copy>(points: &[DVec3], items: &[T]) -> impl Iterator<Item = T> + use<T> {
    let finite = points.iter().filter(|point| point.is_finite());
    let (low, high) = finite.fold((DVec3::MAX, DVec3::MIN), |(low, high), &point| (low.min(point), high.max(point)));
    let scale = f64::from((1 << 21) - 1) / (high - low).max_element();
    let spread = |bits: u64| {
        let steps = [
            (32, 0x1f_0000_0000_ffff),
            (16, 0x1f_0000_ff00_00ff),
            (8, 0x100f_00f0_0f00_f00f),
            (4, 0x10c3_0c30_c30c_30c3),
            (2, 0x1249_2492_4924_9249),
        ];
        steps.iter().fold(bits, |bits, &(shift, mask)| (bits | bits << shift) & mask)
    };
    let code = |point: &DVec3| {
        ((point - low) * scale).as_u64vec3().to_array().into_iter().fold(0, |code, axis| code << 1 | spread(axis))
    };
    let mut keyed: Vec<(u64, T)> = points.iter().map(code).zip(items.iter().copied()).collect();
    keyed.sort_unstable_by_key(|&(code, _)| code);
    keyed.into_iter().map(|(_, item)| item)
}
