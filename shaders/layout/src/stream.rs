//! The page table, and the requests that the cut leaves in it.

use crate::Ptr;

crate::reflect::shared! {
    constants {
        /// A request's urgency rises by this each time the error without its page doubles.
        URGENCY_OCTAVE: u32 = 32;
        /// The highest urgency.
        MOST_URGENT: u32 = 32 * URGENCY_OCTAVE;
        /// Bindless images are numbered below this.
        IMAGE_SLOTS: u32 = 1 << 16;
    }

    /// One entry of the page table.
    struct PageSlot {
        /// Where the page lies, or 0 if it is not resident.
        address: u64,
        /// The most that any view has needed it in this frame, or 0.
        urgency: u32,
        /// Whether all the pages that refine its clusters are resident.
        refinable: u32,
    }

    /// New contents for an entry.
    struct PageUpdate {
        /// As in `PageSlot`.
        address: u64,
        /// Indexes the page table.
        page: u32,
        /// As in `PageSlot`.
        refinable: u32,
    }

    /// A page that a frame needed, whether it was resident or not.
    struct Request {
        /// Indexes the page table.
        page: u32,
        /// From 1 to `MOST_URGENT`.
        urgency: u32,
    }

    /// Where a frame's requests go.
    struct RequestList {
        /// Room for a request for every page.
        requests: Ptr<Request>,
        /// Entries in `requests`.
        count: u32,
        /// Unused.
        padding: u32,
    }

    /// The push constants of the pass that collects a frame's requests.
    struct RequestPass {
        /// The page table.
        pages: Ptr<PageSlot>,
        /// The list to append to.
        list: Ptr<RequestList>,
        /// Entries in `pages`.
        page_count: u32,
        /// Unused.
        padding: u32,
    }
}
