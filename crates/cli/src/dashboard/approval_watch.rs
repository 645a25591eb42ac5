//! Follows a checkout while a run is approved, so that the dashboard can say when the files no longer match.

use agents_core::manifest::Repository;
use agents_git::git;
use agents_run::store::run_dir::RunDir;
use agents_run::supervisor::Event;
use notify::{PathOp, Watcher};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// A burst of edits is looked at once it has paused this long, or at the latest after `LONGEST_BURST`.
const QUIET: Duration = Duration::from_millis(200);
const LONGEST_BURST: Duration = Duration::from_secs(3);

/// The outer `None`: not known. The inner: there is no checkout any more.
type Seen = Option<Option<String>>;

enum Wake {
    Changed,
    Ended,
}

pub struct ApprovalWatch {
    seen: Arc<Mutex<Seen>>,
    wake: Sender<Wake>,
}

impl ApprovalWatch {
    pub fn start(dir: RunDir, repository: Repository, events: Sender<Event>) -> Self {
        let (seen, (wake, wakes)) = (Arc::new(Mutex::new(None)), mpsc::channel());
        let watch = Self { seen: seen.clone(), wake: wake.clone() };
        std::thread::spawn(move || {
            loop {
                // Watching anew each time takes in new folders; looking only afterwards misses no edit.
                let watcher = watch_folders(&repository.root, wake.clone());
                let tree = agents_run::custody::look(&dir, &repository).ok();
                // Without a watcher, "still matches" could go stale unnoticed.
                *seen.lock().expect("no holder panics") = (watcher.is_some() || tree.is_none()).then_some(tree);
                if events.send(Event::Redraw).is_err() || !await_change(&wakes) {
                    return;
                }
            }
        });
        watch
    }

    pub fn tree(&self) -> Seen {
        self.seen.lock().expect("no holder panics").clone()
    }
}

impl Drop for ApprovalWatch {
    fn drop(&mut self) {
        let _ = self.wake.send(Wake::Ended);
    }
}

/// False once the watch has ended.
fn await_change(wakes: &Receiver<Wake>) -> bool {
    let Ok(Wake::Changed) = wakes.recv() else { return false };
    let began = Instant::now();
    while began.elapsed() < LONGEST_BURST {
        match wakes.recv_timeout(QUIET) {
            Ok(Wake::Changed) => {}
            Ok(Wake::Ended) => return false,
            Err(_) => break,
        }
    }
    true
}

/// Watches each folder by itself, to keep out of ignored trees, which may be huge and busy.
fn watch_folders(root: &Path, wake: Sender<Wake>) -> Option<notify::RecommendedWatcher> {
    let listing =
        git::bytes(root, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]).ok()?;
    let ignored: HashSet<_> = git::entries(&listing).map(|entry| root.join(git::path(entry))).collect();
    let top = root.to_owned();
    let counts = move |path: &PathBuf| {
        let mut inside = path.ancestors().take_while(|part| *part != top);
        inside.all(|part| !ignored.contains(part) && !part.ends_with(".git"))
    };
    // FSEvents takes only about twenty roots, and watches below each at no cost.
    let (mut folders, mut unread) = match cfg!(target_os = "macos") {
        true => (vec![PathOp::watch_recursive(root)], Vec::new()),
        false => (Vec::new(), vec![root.to_owned()]),
    };
    while let Some(folder) = unread.pop() {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let inner = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        unread.extend(inner.map(|entry| entry.path()).filter(&counts));
        folders.push(PathOp::watch_non_recursive(folder));
    }
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        // Reading is an event too, and our own snapshot reads.
        let matters =
            |event: notify::Event| event.need_rescan() || (!event.kind.is_access() && event.paths.iter().any(&counts));
        if event.map_or(true, matters) {
            let _ = wake.send(Wake::Changed);
        }
    })
    .ok()?;
    watcher.update_paths(folders).ok().map(|()| watcher)
}
