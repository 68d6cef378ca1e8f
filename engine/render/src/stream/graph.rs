//! Which pages of a mesh depend on which.

use clastic_geometry::Mesh;

/// For each page, a list of pages.
pub(crate) struct Links {
    starts: Vec<u32>,
    pages: Vec<u32>,
}

impl Links {
    fn new(count: usize, mut pairs: Vec<(u32, u32)>) -> Self {
        pairs.sort_unstable();
        pairs.dedup();
        let starts = (0..=count as u32).map(|page| pairs.partition_point(|&(from, _)| from < page) as u32).collect();
        Self { starts, pages: pairs.into_iter().map(|(_, to)| to).collect() }
    }

    pub fn of(&self, page: u32) -> &[u32] {
        &self.pages[self.starts[page as usize] as usize..self.starts[page as usize + 1] as usize]
    }
}

/// A page's parents hold the clusters that were made from its groups. They come later in the mesh.
pub(crate) struct PageGraph {
    pub parents: Links,
    pub children: Links,
    /// Each page's size on the GPU.
    pub bytes: Vec<u32>,
    /// [`Mesh::first_root_page`]. The pages from there on are always resident.
    pub first_root: u32,
}

impl PageGraph {
    pub fn new(mesh: &Mesh) -> Self {
        let count = mesh.pages.len();
        let page_of: Vec<u32> = (0..count).flat_map(|page| mesh.page_groups(page).map(move |_| page as u32)).collect();
        let mut pairs = Vec::new();
        for (group, &parent) in mesh.groups.iter().zip(&page_of) {
            for child in group.clusters.iter().filter_map(|&(source, _)| Some(page_of[source?.0 as usize])) {
                if child != parent && pairs.last() != Some(&(parent, child)) {
                    pairs.push((parent, child));
                }
            }
        }
        let bytes: Vec<u32> = mesh.pages.iter().map(|page| page.resident_bytes).collect();
        let parents = Links::new(count, pairs.iter().map(|&(parent, child)| (child, parent)).collect());
        Self { parents, children: Links::new(count, pairs), bytes, first_root: mesh.first_root_page() as u32 }
    }
}
