//! The thread that follows a library: it scans, starts jobs, lays the world out and hands over snapshots.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use clastic_geometry::Model;
use crossbeam::channel::{self, Receiver, RecvTimeoutError, Sender};

use crate::discover::{Named, Scanner};
use crate::files::Extent;
use crate::layout::Layout;
use crate::selection::Selection;
use crate::shelf::Shelf;
use crate::watch::Watch;
use crate::{AssetId, Catalog, Library, Loader, Pending, Problem, Show, Snapshot};

/// How often jobs and changing files are looked at.
const TICK: Duration = Duration::from_millis(5);
/// How often to scan while something cannot be watched.
const POLL: Duration = Duration::from_millis(400);
/// How often to see that the cache still holds the loaded models.
const AUDIT: Duration = Duration::from_secs(1);

enum Message {
    Changed(Option<notify::Event>),
    Stop,
}

/// Content that follows its files. All of its work is done on a thread of its own and on the job pool.
///
/// `T` is what the host makes of a model, such as its form on the GPU. Dropping this stops the thread and its jobs.
pub struct Live<T> {
    messages: Sender<Message>,
    snapshots: Receiver<Arc<Snapshot<T>>>,
    thread: Option<JoinHandle<()>>,
}

impl<T: Send + Sync + 'static> Live<T> {
    /// Starts loading. `prepare` runs on the job pool for each version of each model. Without `watch`, later changes to
    /// the files are ignored.
    pub fn start(
        library: Library,
        show: Show,
        loader: Loader,
        watch: bool,
        prepare: impl Fn(&AssetId, &Model) -> Result<T, String> + Send + Sync + 'static,
    ) -> Result<Self, Problem> {
        let named = match &show {
            Show::SceneFile(path) => Some(Named::around_scene(path, &library)?),
            _ => None,
        };
        let ((messages, inbox), (outbox, snapshots)) = (channel::unbounded(), channel::bounded(1));
        let (events, unread) = (messages.clone(), snapshots.clone());
        let run = move || {
            let mut follower = Follower {
                scanner: Scanner::new(library, named),
                show,
                watch: watch.then(|| Watch::new(move |event| drop(events.send(Message::Changed(event))))),
                catalog: Arc::default(),
                selection: Selection::default(),
                shelf: Shelf::new(loader, Arc::new(prepare)),
                layout: Layout::default(),
            };
            let publish = |snapshot| {
                let _superseded = unread.try_recv();
                let _ = outbox.try_send(snapshot);
            };
            if catch_unwind(AssertUnwindSafe(|| follower.run(&inbox, publish))).is_err() {
                let problems = vec![Problem::error("loading content stopped with an internal error")];
                publish(Arc::new(Snapshot { problems, ..Snapshot::default() }));
            }
        };
        let thread: io::Result<_> = std::thread::Builder::new().name("clastic content".into()).spawn(run);
        Ok(Self { messages, snapshots, thread: Some(thread?) })
    }

    /// The latest snapshot, if there is a new one within `timeout`. A zero timeout never blocks.
    pub fn poll(&self, timeout: Duration) -> Option<Arc<Snapshot<T>>> {
        if timeout.is_zero() { self.snapshots.try_recv().ok() } else { self.snapshots.recv_timeout(timeout).ok() }
    }
}

impl<T> Drop for Live<T> {
    fn drop(&mut self) {
        let _ = self.messages.send(Message::Stop);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Follower<T> {
    scanner: Scanner,
    show: Show,
    watch: Option<Watch>,
    catalog: Arc<Catalog>,
    selection: Selection,
    shelf: Shelf<T>,
    layout: Layout<T>,
}

impl<T: Send + Sync + 'static> Follower<T> {
    fn run(&mut self, inbox: &Receiver<Message>, publish: impl Fn(Arc<Snapshot<T>>)) {
        // Kept until the host has let go, so that freeing them costs this thread and not the frame.
        let mut published: Vec<Arc<Snapshot<T>>> = Vec::new();
        let (mut next_scan, mut rest_until, mut had_events, mut news) =
            (Some(Instant::now()), Instant::now(), false, false);
        let mut next_audit = Instant::now() + AUDIT;
        self.cover();
        loop {
            let start = Instant::now();
            news |= self.shelf.poll();
            if self.watch.is_some() && next_audit <= start {
                news |= self.shelf.forget_lost();
                next_audit = Instant::now() + AUDIT.max(start.elapsed() * 100);
            }
            if self.watch.as_mut().is_some_and(Watch::release) {
                (next_scan, had_events) = (Some(start), true);
            }
            let scan = next_scan.is_some_and(|time| time <= start);
            let last_news = news && !scan && !self.shelf.is_working();
            if last_news || ((scan || news) && rest_until <= start) {
                if scan {
                    next_scan = (!self.scan()).then(|| Instant::now() + POLL);
                }
                publish(published.push_mut(Arc::new(self.snapshot(std::mem::take(&mut had_events)))).clone());
                if self.shelf.is_waiting() {
                    next_scan = next_scan.or(Some(Instant::now() + POLL));
                }
                // However large the library, a stream of changes leaves most of a core to the rest.
                (rest_until, news) = (Instant::now() + (start.elapsed() * 8).min(POLL / 2), false);
            }
            published.retain(|snapshot| Arc::strong_count(snapshot) > 1);

            let working = news || self.shelf.is_working() || self.watch.as_ref().is_some_and(Watch::has_busy);
            let wake = if working {
                Instant::now() + TICK
            } else {
                next_scan.unwrap_or(Instant::now() + POLL).max(rest_until)
            };
            let first = match inbox.recv_deadline(wake) {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
            for message in first.into_iter().chain(inbox.try_iter()) {
                let Message::Changed(event) = message else { return };
                if event.zip(self.watch.as_mut()).is_none_or(|(event, watch)| watch.note(event)) {
                    next_scan = Some(Instant::now());
                }
            }
        }
    }

    /// Returns whether the system will report every change from here on, or none is of interest.
    fn scan(&mut self) -> bool {
        let catalog = self.scanner.scan(&|path| self.watch.as_ref().is_some_and(|watch| watch.is_busy(path)));
        self.selection = Selection::new(&catalog, &self.show, self.scanner.named.as_ref());
        self.catalog = Arc::new(catalog);
        self.cover()
    }

    /// Watches the mods folder, and the mods that lie outside it.
    fn cover(&mut self) -> bool {
        let Some(watch) = &mut self.watch else { return true };
        // Such a folder may be as large as a home folder, so it is polled.
        let polled =
            self.scanner.named.as_ref().filter(|named| named.extent == Extent::Nearby).map(|named| &*named.root);
        let folder =
            self.scanner.library.mods_folder.as_ref().map(|folder| folder.canonicalize().unwrap_or(folder.clone()));
        let is_outside = |path: &&std::path::Path| {
            Some(*path) != polled && folder.as_ref().is_none_or(|folder| !path.starts_with(folder))
        };
        let mut roots: BTreeSet<_> =
            self.catalog.mods.iter().filter_map(|each| each.path()).filter(is_outside).map(Into::into).collect();
        roots.extend(folder);
        watch.cover(&roots) && polled.is_none()
    }

    /// `retry` is for after a change, which may have unlocked a file.
    fn snapshot(&mut self, retry: bool) -> Snapshot<T> {
        let arriving = self.scanner.arriving.iter().map(|name| Pending { name: name.clone(), progress: None });
        let mut snapshot = Snapshot {
            catalog: self.catalog.clone(),
            subject: self.selection.subject.clone(),
            pending: arriving.collect(),
            problems: self.selection.problems.clone(),
            ..Snapshot::default()
        };
        // A job may have gone on reading by an older list than the last scan's.
        self.shelf.forget_stale(&self.catalog, retry);
        let failed = self.shelf.fill(&mut snapshot, &self.selection);
        self.shelf.live = self.watch.is_some();
        self.layout.fill(&mut snapshot, &self.selection, &failed);
        let mut seen = HashSet::new();
        snapshot.problems.retain(|problem| seen.insert(problem.clone()));
        snapshot
    }
}
