//! Orders things by where they are.

use glam::DVec3;

/// Halves `items` across the longest side of their bounds, and each half again, down to runs of `run`.
pub(crate) fn sort<T>(items: &mut [T], run: usize, position: &impl Fn(&T) -> DVec3) {
    if items.len() <= run.max(1) {
        return;
    }
    let [low, high] = bounds(items.iter().map(position));
    let (axis, middle) = ((high - low).max_position(), items.len() / 2);
    items.select_nth_unstable_by(middle, |a, b| position(a)[axis].total_cmp(&position(b)[axis]));
    let (first, second) = items.split_at_mut(middle);
    sort(first, run, position);
    sort(second, run, position);
}

/// The lowest and the highest corner of a box around `points`.
pub(crate) fn bounds(points: impl IntoIterator<Item = DVec3>) -> [DVec3; 2] {
    points
        .into_iter()
        .fold([DVec3::INFINITY, DVec3::NEG_INFINITY], |[low, high], point| [low.min(point), high.max(point)])
}
