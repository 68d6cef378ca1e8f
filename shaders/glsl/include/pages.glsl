// What is resident, and how the cut asks for what is not.
//
// The host makes a page resident only after all pages of the coarser groups above it, and evicts it before them. So the
// resident groups are the top of the hierarchy, and stopping at them leaves a cut with no hole and no overlap.

// Beyond so many doublings of the error, urgency rises only a quarter as fast.
const float STEEP_OCTAVES = 5.0;

uint page_of(Mesh mesh, uint group) { return mesh.groups.at[group].page & 0xffffff; }

#define PAGE_SLOT(mesh, group) pass.pages.at[mesh.first_page + page_of(mesh, group)]

bool is_resident(Mesh mesh, uint group) { return PAGE_SLOT(mesh, group).address != 0; }

// Asks for a group's page, or for it to stay. Without it the view would have an error of `pixels`.
void want(View view, Mesh mesh, uint group, float pixels) {
    if (page_of(mesh, group) >= mesh.first_root_page) return;
    float octaves = log2(max(pixels, 1e-9)) - log2(max(view.threshold, REDO_LOWEST));
    // A camera inside a group's sphere finds a vast error, which must not keep the page for long once it has left.
    octaves = min(octaves, STEEP_OCTAVES + (octaves - STEEP_OCTAVES) / 4.0);
    uint urgency = uint(clamp(octaves * float(URGENCY_OCTAVE) + 1.0, 1.0, float(MOST_URGENT)));
    // Many instances share a page, and nearly all of them find that another has asked.
    if (urgency > PAGE_SLOT(mesh, group).urgency) atomicMax(PAGE_SLOT(mesh, group).urgency, urgency);
}
