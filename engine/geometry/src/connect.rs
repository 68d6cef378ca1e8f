//! Finds what hangs together.

/// Divides the numbers below `count` into the parts that `links` join. Returns the part of each, and the number of parts.
pub fn connect<const N: usize>(count: usize, links: impl Iterator<Item = [u32; N]>) -> (Vec<usize>, usize) {
    // Union-find in which a parent always has the lower index.
    let mut parents: Vec<usize> = (0..count).collect();
    for link in links {
        let mut roots = [0; N];
        for (root, member) in roots.iter_mut().zip(link) {
            *root = member as usize;
            while parents[*root] != *root {
                parents[*root] = parents[parents[*root]];
                *root = parents[*root];
            }
        }
        let lowest = roots.into_iter().fold(count, usize::min);
        roots.into_iter().for_each(|root| parents[root] = lowest);
    }
    let mut parts = 0;
    for member in 0..count {
        let parent = parents[member];
        parents[member] = if parent == member { parts } else { parents[parent] };
        parts += usize::from(parent == member);
    }
    (parents, parts)
}
