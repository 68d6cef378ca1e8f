//! Components that say when they change, so that a frame's work follows change and not the size of the world.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Entity ids that share a [`Block`].
pub(crate) const BLOCK_IDS: u32 = 4096;

/// A bit for each id of a block.
pub(crate) type Bits = [u64; BLOCK_IDS as usize / 64];

/// What happened to an entity.
#[derive(Clone, Copy)]
pub(crate) enum Change {
    /// Its instances need writing again.
    Moved,
    /// Its components may have been added, replaced or removed.
    Rebuilt,
}

/// The changes to a run of entity ids since the last frame.
pub(crate) struct Block {
    any: [AtomicBool; 2],
    bits: [[AtomicU64; BLOCK_IDS as usize / 64]; 2],
}

impl Block {
    pub fn new() -> Self {
        Self { any: Default::default(), bits: [const { [const { AtomicU64::new(0) }; _] }; 2] }
    }

    /// Returns whether the change is news.
    #[inline]
    pub fn mark(&self, change: Change, id: u32) -> bool {
        let (word, bit) = (&self.bits[change as usize][(id % BLOCK_IDS / 64) as usize], 1 << (id % 64));
        // A component may be dropped on any thread at any time. Here the bit is set before the flag is read, and `take`
        // clears the flag before it reads the bits, so one of the two always sees the other.
        let news = word.fetch_or(bit, Ordering::SeqCst) & bit == 0;
        if !self.any[change as usize].load(Ordering::SeqCst) {
            self.any[change as usize].store(true, Ordering::SeqCst);
        }
        news
    }

    pub fn has(&self, change: Change) -> bool {
        self.any[change as usize].load(Ordering::Relaxed)
    }

    pub fn peek(&self, change: Change) -> Bits {
        self.bits[change as usize].each_ref().map(|word| word.load(Ordering::Relaxed))
    }

    pub fn take(&self, change: Change) -> Bits {
        self.any[change as usize].store(false, Ordering::SeqCst);
        self.bits[change as usize]
            .each_ref()
            .map(|word| if word.load(Ordering::SeqCst) == 0 { 0 } else { word.swap(0, Ordering::SeqCst) })
    }
}

/// The ids in `bits`, which are those of block number `block`.
pub(crate) fn ids(block: usize, bits: &Bits) -> impl Iterator<Item = u32> {
    bits.iter().zip((block as u32 * BLOCK_IDS..).step_by(64)).flat_map(|(&word, first)| {
        let rest = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
        rest.take_while(|&word| word != 0).map(move |word| first + word.trailing_zeros())
    })
}

/// Ties a component to the entity that it was last seen on. Dropping it reports that entity.
struct Link {
    block: Arc<Block>,
    id: u32,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.block.mark(Change::Rebuilt, self.id);
    }
}

/// A value that can be [`Tracked`].
pub trait Watched: Send + Sync + 'static {
    /// Whether an edit can do no more than move or hide the entity.
    #[doc(hidden)]
    const ONLY_MOVES: bool = false;
}

/// A component that reports every mutable use of its value, and its own end.
///
/// Edit it through its fields, assign a new one over it, remove it, or despawn its entity: the next frame shows that.
/// Only exchanging two whole components without dropping either, as with [`std::mem::swap`], says nothing. A rolling check
/// of 128 entities a frame finds those; swapping the values (`swap(&mut *a, &mut *b)`) is seen at once.
#[derive(Default)]
pub struct Tracked<T: Watched> {
    value: T,
    link: Option<Link>,
}

impl<T: Watched> Tracked<T> {
    pub(crate) fn is_linked(&self, block: &Arc<Block>, id: u32) -> bool {
        self.link.as_ref().is_some_and(|link| link.id == id && Arc::ptr_eq(&link.block, block))
    }

    pub(crate) fn link(&mut self, block: &Arc<Block>, id: u32) {
        if !self.is_linked(block, id) {
            self.link = Some(Link { block: block.clone(), id });
        }
    }
}

impl<T: Watched> From<T> for Tracked<T> {
    fn from(value: T) -> Self {
        Self { value, link: None }
    }
}

impl<T: Watched + Clone> Clone for Tracked<T> {
    fn clone(&self) -> Self {
        self.value.clone().into()
    }
}

impl<T: Watched> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Watched> DerefMut for Tracked<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        if let Some(link) = &self.link {
            link.block.mark(if T::ONLY_MOVES { Change::Moved } else { Change::Rebuilt }, link.id);
        }
        &mut self.value
    }
}
