//! Decides which pages are resident. Nothing here touches the GPU or a file.
//!
//! A page is held, which is loading or resident, only while all its parents are, and resident only while all its parents
//! are. So any state that this passes through has a whole surface.
//!
//! A page's score is the logarithm of the error that views would have without it, plus a clock that runs only while the
//! view changes. Scores never fall, and a parent's is above its children's. A full pool keeps the highest, which is the
//! cut of one threshold over the whole picture. Old requests lose to new ones as the clock runs; when it stands, no
//! exchange can be undone, and so the pool settles.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use clastic_layout::{MOST_URGENT, Request, URGENCY_OCTAVE};
use range_alloc::RangeAllocator;

use super::graph::PageGraph;
use super::space::{Place, Space};

/// In a changing view, a request is worth half as much after two frames.
const CLOCK_STEP: u64 = URGENCY_OCTAVE as u64 / 2;
/// After a cut, and when the view comes to rest, it is worth nothing.
const CLOCK_JUMP: u64 = 2 * MOST_URGENT as u64;
/// A page takes another's room only if its error is a fifth larger.
const HYSTERESIS: u64 = URGENCY_OCTAVE as u64 / 4;
/// The pool evicts a page that no frame has wanted for this long, rather than grow.
const IDLE_FRAMES: u32 = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum State {
    /// The entry belongs to no mesh.
    #[default]
    Unused,
    /// Always resident, outside the pool.
    Root,
    Absent,
    Loading(Place),
    Resident(Place),
    /// It could not be read, and is not tried again.
    Failed,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Page {
    pub state: State,
    /// Indexes the meshes.
    pub mesh: u32,
    /// Its number in that mesh.
    pub index: u32,
    pub bytes: u32,
    /// Children that are not resident.
    pub missing_children: u32,
    /// Names the read that it waits for.
    ticket: u32,
    held_children: u32,
    score: u64,
    /// The last round of requests that reached it.
    round: u32,
    in_victims: bool,
    changed: bool,
}

/// A page that has room, and should be read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Order {
    pub page: u32,
    ticket: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts {
    pub resident_pages: u32,
    pub resident_bytes: u64,
    pub root_bytes: u64,
    /// Pages of all meshes that are not among their roots.
    pub streamed_pages: u32,
    /// In the last round, with the parents that they need.
    pub requested_pages: u32,
    pub evictions: u64,
}

pub(crate) struct Residency {
    /// The page table.
    pub pages: Vec<Page>,
    pub space: Space,
    pub counts: Counts,
    /// Each with its first page.
    meshes: Vec<Option<(Arc<PageGraph>, u32)>>,
    entries: RangeAllocator<u32>,
    /// Pages whose entry on the GPU is out of date.
    changed: Vec<u32>,
    /// Absent pages that the last round asked for.
    wanted: BinaryHeap<(u64, u32)>,
    /// Every held page without held children, under a score that it once had.
    victims: BinaryHeap<Reverse<(u64, u32)>>,
    clock: u64,
    round: u32,
    tickets: u32,
    /// Whether the last round came from the same view as the one before.
    still: bool,
    stack: Vec<(u32, u64)>,
}

impl Residency {
    pub fn new() -> Self {
        Self {
            pages: Vec::new(),
            space: Space::default(),
            counts: Counts::default(),
            meshes: Vec::new(),
            entries: RangeAllocator::new(0..u32::MAX),
            changed: Vec::new(),
            wanted: BinaryHeap::new(),
            victims: BinaryHeap::new(),
            clock: 0,
            round: 0,
            tickets: 0,
            still: false,
            stack: Vec::new(),
        }
    }

    pub fn add_mesh(&mut self, mesh: u32, graph: &Arc<PageGraph>) {
        let entries =
            self.entries.allocate_range(graph.bytes.len() as u32).expect("so many pages do not fit in memory");
        self.pages.resize(self.pages.len().max(entries.end as usize), Page::default());
        self.meshes.resize(self.meshes.len().max(mesh as usize + 1), None);
        self.meshes[mesh as usize] = Some((graph.clone(), entries.start));
        self.counts.streamed_pages += graph.first_root;
        for ((id, &bytes), index) in entries.zip(&graph.bytes).zip(0..) {
            let state = if index < graph.first_root { State::Absent } else { State::Root };
            let missing_children =
                graph.children.of(index).iter().filter(|&&child| child < graph.first_root).count() as u32;
            let Page { in_victims, changed, .. } = self.pages[id as usize];
            self.pages[id as usize] =
                Page { state, mesh, index, bytes, missing_children, in_victims, changed, ..Page::default() };
            self.touch(id);
            if state == State::Root {
                self.counts.resident_pages += 1;
                self.counts.resident_bytes += u64::from(bytes);
                self.counts.root_bytes += u64::from(bytes);
            }
        }
    }

    pub fn remove_mesh(&mut self, mesh: u32) {
        let Some((graph, first)) = self.meshes[mesh as usize].take() else { return };
        let entries = first..first + graph.bytes.len() as u32;
        for page in &mut self.pages[entries.start as usize..entries.end as usize] {
            if let State::Loading(place) | State::Resident(place) = page.state {
                self.space.give_back(place, page.bytes);
            }
            if let State::Root | State::Resident(_) = page.state {
                self.counts.resident_pages -= 1;
                self.counts.resident_bytes -= u64::from(page.bytes);
                self.counts.root_bytes -= if page.state == State::Root { page.bytes.into() } else { 0 };
            }
            page.state = State::Unused;
        }
        self.counts.streamed_pages -= graph.first_root;
        self.entries.free_range(entries);
    }

    /// Where a mesh's pages start in the table.
    pub fn first_page(&self, mesh: u32) -> u32 {
        self.meshes[mesh as usize].as_ref().map_or(0, |(_, first)| *first)
    }

    fn touch(&mut self, id: u32) {
        if !std::mem::replace(&mut self.pages[id as usize].changed, true) {
            self.changed.push(id);
        }
    }

    pub fn changed_count(&self) -> usize {
        self.changed.len()
    }

    /// Each page whose state or whose children's changed since the last call, once.
    pub fn take_changed(&mut self) -> impl Iterator<Item = (u32, Page)> {
        self.changed.drain(..).map(|id| {
            self.pages[id as usize].changed = false;
            (id, self.pages[id as usize])
        })
    }

    /// The graph of a page that is in use, and where its mesh's pages start.
    fn graph(&self, id: u32) -> (&Arc<PageGraph>, u32) {
        let (graph, first) = self.meshes[self.pages[id as usize].mesh as usize].as_ref().expect("the page is in use");
        (graph, *first)
    }

    fn parents(&self, id: u32) -> impl Iterator<Item = u32> {
        let (graph, first) = self.graph(id);
        graph.parents.of(self.pages[id as usize].index).iter().map(move |parent| first + parent)
    }

    fn each_parent(&mut self, id: u32, mut visit: impl FnMut(&mut Self, u32)) {
        let (graph, first) = self.graph(id);
        for parent in graph.clone().parents.of(self.pages[id as usize].index) {
            visit(self, first + parent);
        }
    }

    /// Takes a frame's requests. `view_changed` says whether it differs from the frame before, streaming aside.
    pub fn request(&mut self, requests: &[Request], view_changed: bool) {
        let streams = |request: &&Request| {
            self.pages.get(request.page as usize).is_some_and(|page| !matches!(page.state, State::Unused | State::Root))
        };
        let mut stack = std::mem::take(&mut self.stack);
        stack.extend(requests.iter().filter(streams).map(|request| (request.page, request.urgency.into())));
        let fresh = stack.iter().filter(|&&(id, _)| self.pages[id as usize].round != self.round).count();
        let jumps = if view_changed { 2 * fresh > stack.len() } else { !self.still };
        self.clock += if jumps { CLOCK_JUMP } else { CLOCK_STEP * u64::from(view_changed) };
        (self.still, self.round, self.counts.requested_pages) = (!view_changed, self.round.wrapping_add(1), 0);

        // All own scores come first, so that few are raised twice on the way up.
        let mut wanted = std::mem::take(&mut self.wanted).into_vec();
        wanted.clear();
        stack.iter_mut().for_each(|(_, score)| *score += self.clock);
        stack.retain(|&(id, score)| self.raise(id, score, &mut wanted));
        while let Some((id, _)) = stack.pop() {
            let Page { score, index, mesh, .. } = self.pages[id as usize];
            let Some((graph, first)) = self.meshes[mesh as usize].take() else { continue };
            for &parent in graph.parents.of(index).iter().filter(|&&parent| parent < graph.first_root) {
                stack.extend(self.raise(first + parent, score + 1, &mut wanted).then_some((first + parent, 0)));
            }
            self.meshes[mesh as usize] = Some((graph, first));
        }
        wanted.iter_mut().for_each(|(score, id)| *score = self.pages[*id as usize].score);
        (self.wanted, self.stack) = (wanted.into(), stack);
    }

    /// Returns whether the page's parents need to hear of it.
    fn raise(&mut self, id: u32, score: u64, wanted: &mut Vec<(u64, u32)>) -> bool {
        let page = &mut self.pages[id as usize];
        let first_time = std::mem::replace(&mut page.round, self.round) != self.round;
        self.counts.requested_pages += u32::from(first_time);
        wanted.extend((first_time && page.state == State::Absent).then_some((0, id)));
        let rises = score > page.score;
        page.score = page.score.max(score);
        first_time || rises
    }

    /// Pages that were asked for and have not been ordered.
    pub fn waiting_count(&self) -> usize {
        self.wanted.len()
    }

    /// Whether the same requests again could lead to no order that these did not.
    pub fn is_at_rest(&self) -> bool {
        self.wanted.is_empty() || self.still
    }

    /// Makes room for the most wanted page, if it deserves any. Parents are ordered before their children.
    pub fn next_order(&mut self) -> Option<Order> {
        while let Some(&(_, id)) = self.wanted.peek() {
            let Page { state, bytes, score, .. } = self.pages[id as usize];
            let held = |parent: u32| {
                matches!(self.pages[parent as usize].state, State::Root | State::Loading(_) | State::Resident(_))
            };
            if state != State::Absent || !self.parents(id).all(held) || u64::from(bytes) >= self.space.cap {
                self.wanted.pop();
                continue;
            }
            // It counts as a child from now on, so that the search for room spares its parents.
            self.each_parent(id, |all, parent| all.pages[parent as usize].held_children += 1);
            let Some(place) = self.find_room(bytes, score) else {
                self.each_parent(id, Self::lose_held_child);
                return None;
            };
            self.wanted.pop();
            self.tickets = self.tickets.wrapping_add(1);
            (self.pages[id as usize].state, self.pages[id as usize].ticket) = (State::Loading(place), self.tickets);
            self.offer_victim(id);
            return Some(Order { page: id, ticket: self.tickets });
        }
        None
    }

    fn find_room(&mut self, bytes: u32, score: u64) -> Option<Place> {
        loop {
            if let Some(place) = self.space.take(bytes) {
                return Some(place);
            }
            let victim = self.weakest().filter(|&id| self.pages[id as usize].score + HYSTERESIS < score);
            let idle = victim.is_some_and(|id| self.round.wrapping_sub(self.pages[id as usize].round) > IDLE_FRAMES);
            if idle || !self.space.grow(bytes) {
                self.evict(victim?);
            }
        }
    }

    fn is_victim(&self, id: u32) -> bool {
        let page = &self.pages[id as usize];
        matches!(page.state, State::Loading(_) | State::Resident(_)) && page.held_children == 0
    }

    fn offer_victim(&mut self, id: u32) {
        if self.is_victim(id) && !std::mem::replace(&mut self.pages[id as usize].in_victims, true) {
            self.victims.push(Reverse((self.pages[id as usize].score, id)));
        }
    }

    /// The page with the lowest score of those that nothing depends on.
    fn weakest(&mut self) -> Option<u32> {
        loop {
            let &Reverse((score, id)) = self.victims.peek()?;
            if self.is_victim(id) && self.pages[id as usize].score == score {
                return Some(id);
            }
            self.victims.pop();
            self.pages[id as usize].in_victims = false;
            self.offer_victim(id);
        }
    }

    fn lose_held_child(&mut self, id: u32) {
        self.pages[id as usize].held_children -= 1;
        self.offer_victim(id);
    }

    /// Gives up a held page, after all that depend on it.
    fn evict(&mut self, id: u32) {
        let Page {
            state: state @ (State::Loading(place) | State::Resident(place)), bytes, index, held_children, ..
        } = self.pages[id as usize]
        else {
            return;
        };
        if held_children > 0 {
            let (graph, first) = self.graph(id);
            graph.clone().children.of(index).iter().for_each(|child| self.evict(first + child));
        }
        self.pages[id as usize].state = State::Absent;
        self.space.give_back(place, bytes);
        self.each_parent(id, Self::lose_held_child);
        if state == State::Resident(place) {
            self.note_residence(id, -1);
            self.counts.evictions += 1;
        }
    }

    /// A page has come, or with −1 gone.
    fn note_residence(&mut self, id: u32, change: i32) {
        let bytes = i64::from(self.pages[id as usize].bytes) * i64::from(change);
        self.counts.resident_pages = self.counts.resident_pages.wrapping_add_signed(change);
        self.counts.resident_bytes = self.counts.resident_bytes.wrapping_add_signed(bytes);
        self.touch(id);
        self.each_parent(id, |all, parent| {
            let missing = &mut all.pages[parent as usize].missing_children;
            let before = std::mem::replace(missing, missing.wrapping_add_signed(-change));
            if before == 0 || *missing == 0 {
                all.touch(parent);
            }
        });
    }

    /// Where an order's page goes, unless it was given up meanwhile.
    pub fn place(&self, order: Order) -> Option<Place> {
        match self.pages[order.page as usize] {
            Page { state: State::Loading(place), ticket, .. } if ticket == order.ticket => Some(place),
            _ => None,
        }
    }

    /// Makes an order's page resident, and returns where. Orders must finish or fail in the order in which they were made.
    pub fn finish(&mut self, order: Order) -> Option<Place> {
        let place = self.place(order)?;
        self.pages[order.page as usize].state = State::Resident(place);
        self.note_residence(order.page, 1);
        Some(place)
    }

    /// Gives up an order's page, and with it all that would refine it. Returns whether it still stood.
    pub fn cancel(&mut self, order: Order) -> bool {
        self.place(order).inspect(|_| self.evict(order.page)).is_some()
    }

    /// The same, for good.
    pub fn fail(&mut self, order: Order) {
        if self.cancel(order) {
            self.pages[order.page as usize].state = State::Failed;
        }
    }

    /// Evicts the pages of one block, and all that depend on them.
    pub fn empty_block(&mut self, block: u32) {
        for id in 0..self.pages.len() as u32 {
            if matches!(self.pages[id as usize].state, State::Loading(place) | State::Resident(place) if place.block == block)
            {
                self.evict(id);
            }
        }
    }

    /// Keeps the pool and the roots together within `budget`. To shrink, it empties the blocks whose best page is worst.
    pub fn set_budget(&mut self, budget: u64) {
        self.space.cap = budget.saturating_sub(self.counts.root_bytes);
        if self.space.bytes <= self.space.cap {
            return;
        }
        let mut best = std::collections::BTreeMap::new();
        for page in &self.pages {
            if let State::Loading(place) | State::Resident(place) = page.state {
                best.entry(place.block)
                    .and_modify(|score: &mut u64| *score = page.score.max(*score))
                    .or_insert(page.score);
            }
        }
        let mut blocks: Vec<(u32, u64)> = best.into_iter().collect();
        blocks.sort_unstable_by_key(|&(_, score)| Reverse(score));
        while let Some((block, _)) = blocks.pop().filter(|_| self.space.bytes > self.space.cap) {
            self.empty_block(block);
        }
    }
}

#[cfg(test)]
#[path = "residency_tests.rs"]
mod tests;
