//! Says when to scan again, and which files are still being written.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::event::{AccessKind, ModifyKind};
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher, WatcherKind};

/// A file counts as written when nothing has happened to it for this long.
const QUIET: Duration = Duration::from_millis(150);
/// Linux also says when a writer closes a file. Until then, a copy may stall for this long.
const STALLED: Duration = Duration::from_secs(5);
const CLOSED: Duration = Duration::from_millis(20);

pub(crate) struct Watch {
    /// `None` if the system has no more to give.
    watcher: Option<RecommendedWatcher>,
    roots: BTreeSet<PathBuf>,
    /// Each path that is changing, with the time at which it counts as written.
    busy: HashMap<PathBuf, Instant>,
}

impl Watch {
    /// `notify` is called on another thread, with `None` when events may have been lost.
    pub fn new(notify: impl Fn(Option<Event>) + Send + 'static) -> Self {
        let config = Config::default()
            .with_follow_symlinks(false)
            .with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        let watcher = RecommendedWatcher::new(move |event: notify::Result<Event>| notify(event.ok()), config);
        Self { watcher: watcher.ok(), roots: BTreeSet::new(), busy: HashMap::new() }
    }

    /// Watches `roots` and all in them. Returns whether that was already so; if not, another scan must follow.
    pub fn cover(&mut self, roots: &BTreeSet<PathBuf>) -> bool {
        let (Some(watcher), covered) = (&mut self.watcher, roots.is_subset(&self.roots)) else { return false };
        self.roots.extract_if(.., |root| !roots.contains(root)).for_each(|root| drop(watcher.unwatch(&root)));
        let added =
            (roots - &self.roots).into_iter().filter(|root| watcher.watch(root, RecursiveMode::Recursive).is_ok());
        self.roots.extend(added);
        covered
    }

    /// Returns whether the event is news, and not just more of a write that is known.
    pub fn note(&mut self, event: Event) -> bool {
        let (now, mut news) = (Instant::now(), event.need_rescan());
        let tells_closing = RecommendedWatcher::kind() == WatcherKind::Inotify;
        for path in event.paths {
            let known = self.busy.get(&path).copied();
            let until = match event.kind {
                EventKind::Access(AccessKind::Close(_)) => now + CLOSED,
                EventKind::Modify(ModifyKind::Data(_)) if tells_closing => now + STALLED,
                EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)) => {
                    // A watch stays with the old folder, so it is set again if one comes back under that name.
                    if let Some(watcher) = self.watcher.as_mut().filter(|_| self.roots.remove(&path)) {
                        let _ = watcher.unwatch(&path);
                    }
                    now + QUIET
                }
                EventKind::Modify(ModifyKind::Metadata(_)) if tells_closing => known.unwrap_or(now).max(now + CLOSED),
                _ => now + QUIET,
            };
            news |= self.busy.insert(path, until).is_none();
        }
        news
    }

    pub fn is_busy(&self, path: &Path) -> bool {
        !self.busy.is_empty() && self.busy.contains_key(path)
    }

    /// Whether any path is changing.
    pub fn has_busy(&self) -> bool {
        !self.busy.is_empty()
    }

    /// Lets go of the paths that now count as written. Returns whether there were any.
    pub fn release(&mut self) -> bool {
        let now = Instant::now();
        self.busy.extract_if(|_, until| *until <= now).count() > 0
    }
}
