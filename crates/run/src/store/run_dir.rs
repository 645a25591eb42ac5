//! One run's directory: its manifest, tokens, texts, receipts and locks.

use agents_base::ids::{Digest, Id};
use agents_base::receipt::{self, DIGEST_KEY};
use agents_base::{Error, PROGRAM, Result};
use agents_core::approval::Receipt;
use agents_core::manifest::{Brief, Manifest};
use agents_core::prompt::Texts;
use agents_core::roles::RoleId;
use agents_core::stored::upgrades::MANIFEST;
use agents_core::view::RunView;
use agents_core::wire::Peer;
use agents_host::liveness::{self, Lock};
use agents_host::{files, paths};
use serde::Serialize;
use serde_json::Value;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub struct RunDir {
    pub path: PathBuf,
}

#[track_caller]
pub fn damaged(path: &Path, cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    let cause = cause.into();
    let message = format!("{} is damaged or missing: {cause}.", path.display());
    let hint = format!(
        "Your files are untouched. Restore it from a backup, or `{PROGRAM} clean --force` this run and start anew."
    );
    Error::external("state_damaged", message, hint).caused_by(cause)
}

impl RunDir {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    pub fn run_id(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    pub fn session(&self) -> &str {
        self.path.parent().and_then(|parent| parent.file_name()?.to_str()).unwrap_or_default()
    }

    /// Short enough to type. It names the run wherever a session's name or a run's id does.
    pub fn short_id(&self) -> String {
        Digest::of(format!("{}/{}", self.session(), self.run_id())).as_str()[..7].into()
    }

    /// Whether its session's name now means a later run.
    pub fn is_shadowed(&self) -> bool {
        let mut siblings =
            self.path.parent().and_then(|session| session.read_dir().ok()).into_iter().flatten().flatten();
        siblings.any(|other| *other.file_name() > *self.run_id() && other.path().join("manifest.json").exists())
    }

    /// The folder of Pi's session files.
    pub fn conversations(&self, role: &RoleId) -> PathBuf {
        self.role(role).join("sessions")
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("state.sqlite3")
    }

    /// Patches and check logs: the only part of the run that a sandboxed shell can read.
    pub fn shared(&self) -> PathBuf {
        self.path.join("shared")
    }

    /// The run's own git objects, and the record of how it found its files.
    pub fn snapshots(&self) -> PathBuf {
        self.path.join("snapshots")
    }

    /// The objects and the starting record of the user's checkout, for a run that has a worktree. No trial copy borrows from it.
    pub fn origin_snapshots(&self) -> PathBuf {
        self.path.join("origin-snapshots")
    }

    /// A role's Pi conversations, prompt and skill snapshots, and cache.
    pub fn role(&self, role: &RoleId) -> PathBuf {
        self.path.join("roles").join(role.as_str())
    }

    /// What lasts only while the run does, under a short path: sockets and private `TMPDIR`s.
    pub fn runtime(&self) -> Result<PathBuf> {
        Ok(paths::runtime_dir()?.join(&Digest::of(self.path.as_os_str().as_encoded_bytes()).as_str()[..16]))
    }

    /// Where the run's trial copies stand, given the tops of its checkouts.
    pub fn copies(&self, checkouts: &[&Path]) -> Result<PathBuf> {
        Ok(self.copies_in(&paths::home_for_copies(checkouts)?))
    }

    fn copies_in(&self, home: &Path) -> PathBuf {
        match self.path.starts_with(home) {
            true => self.path.join("copies"),
            false => {
                home.join(format!("copies-{}", &Digest::of(self.path.as_os_str().as_encoded_bytes()).as_str()[..12]))
            }
        }
    }

    /// Held by whoever uses the copy of this name.
    pub fn copy_lock(&self, name: &str) -> PathBuf {
        self.path.join(format!("copy-{name}.lock"))
    }

    /// They can be large, and the next use makes them again. One that is in use stays.
    pub fn remove_copies(&self) {
        for copies in paths::homes_for_copies().iter().map(|home| self.copies_in(home)) {
            for copy in copies.read_dir().into_iter().flatten().flatten() {
                if let Ok(Some(_lock)) = files::try_lock(&self.copy_lock(&copy.file_name().to_string_lossy())) {
                    let _ = files::remove_tree(&copy.path());
                }
            }
            let _ = std::fs::remove_dir(copies);
        }
        let _ = std::fs::remove_dir(paths::visible_home());
    }

    /// What belongs to the run's worktree but to no tree, such as its build output.
    pub fn worktree_scratch(&self) -> PathBuf {
        self.path.join("worktree")
    }

    /// The results of the engine's experiments, which later rounds reuse.
    pub fn experiments(&self) -> PathBuf {
        self.path.join("experiments")
    }

    pub fn reproducer_cache(&self) -> PathBuf {
        self.path.join("reproducer-cache")
    }

    /// What the commands of a landing are marked with, in place of the run's folder.
    pub fn landing_mark(&self) -> PathBuf {
        self.path.join("landing")
    }

    /// It exists from before `undo` changes anything until it is done.
    pub fn undoing_marker(&self) -> PathBuf {
        self.path.join("undoing")
    }

    /// It exists while a landed run has given up its worktree, and all that served only the work in it.
    pub fn shelved_marker(&self) -> PathBuf {
        self.path.join("shelved")
    }

    pub fn socket(&self) -> Result<PathBuf> {
        Ok(self.runtime()?.join("broker.sock"))
    }

    pub fn lock(&self, lock: Lock) -> Result<std::fs::File> {
        files::try_lock(&lock.path(&self.path))?.ok_or_else(|| {
            let hint = format!("See `{PROGRAM} status {}`, then try again.", self.session());
            Error::refused("run_busy", format!("Another process is running {}.", self.session()), hint)
        })
    }

    pub fn is_held(&self, lock: Lock) -> bool {
        files::is_locked(&lock.path(&self.path))
    }

    pub fn is_running(&self) -> bool {
        liveness::is_running(&self.path)
    }

    /// Present only while the run is approved, stopped or failed, so that a scan can pass it by unopened.
    pub fn finished_marker(&self) -> PathBuf {
        self.path.join("settled")
    }

    fn read(&self, name: impl AsRef<Path>) -> Result<(PathBuf, String)> {
        let path = self.path.join(name);
        let text = std::fs::read_to_string(&path).map_err(|cause| damaged(&path, cause))?;
        Ok((path, text))
    }

    /// What every manifest has, the predecessor's too.
    pub fn header(&self) -> Result<Header> {
        let (path, mut document) = self.document()?;
        if self.has_predecessors_shape(&document) {
            document.as_object_mut().map(|keys| keys.remove("workspace"));
        }
        serde_json::from_value(document).map_err(|cause| damaged(&path, cause))
    }

    fn document(&self) -> Result<(PathBuf, Value)> {
        let (path, text) = self.read("manifest.json")?;
        serde_json::from_str(&text).map_err(|cause| damaged(&path, cause)).map(|document| (path, document))
    }

    /// Whether pi-tmux-orchestrator made it. Its later manifests have the same numbers as ours.
    pub fn is_predecessors(&self) -> bool {
        self.has_predecessors_shape(&self.document().map(|(_, document)| document).unwrap_or_default())
    }

    fn has_predecessors_shape(&self, manifest: &Value) -> bool {
        let has = |key: &str| manifest.get(key).is_some();
        let is_marked = ["window", "monitor_pane_id", "coordination"].into_iter().any(has)
            || manifest["version"].as_u64().is_some_and(|version| version < MANIFEST.first.into());
        is_marked || (!has("brief") && self.path.join("broker.sqlite3").exists())
    }

    /// An older one is upgraded in memory.
    pub fn manifest(&self) -> Result<Manifest> {
        self.read_manifest().map(|(manifest, _)| manifest)
    }

    /// For the holder of the writer's lock: an older one is upgraded on the disk too.
    pub fn upgraded_manifest(&self) -> Result<Manifest> {
        let (manifest, stored_version) = self.read_manifest()?;
        if stored_version != manifest.version {
            self.write_manifest(&manifest)?;
        }
        Ok(manifest)
    }

    fn read_manifest(&self) -> Result<(Manifest, u32)> {
        let read = self.document();
        if self.has_predecessors_shape(read.as_ref().map_or(&Value::Null, |(_, document)| document)) {
            return Err(Error::refused(
                "predecessor_run",
                format!("{} was made by pi-tmux-orchestrator, and can only be read.", self.session()),
                "Use `status`, `events` or `supervisor` on it, or start a new run.",
            ));
        }
        let (path, mut document) = read?;
        let version = document["version"].as_u64().ok_or_else(|| damaged(&path, "it has no version"))?;
        MANIFEST.upgrade(&path, version, &mut document)?;
        Ok((serde_json::from_value(document).map_err(|cause| damaged(&path, cause))?, version as u32))
    }

    /// Written last of all: a directory without it is not a run.
    pub fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        files::replace(&self.path.join("manifest.json"), serde_json::to_vec_pretty(manifest).expect("plain data"))
    }

    pub fn write_tokens(&self, control: &Id) -> Result<()> {
        files::write_in_place(&self.path.join("control.token"), control.as_str().as_bytes())?;
        files::write_in_place(&self.path.join("observer.token"), Peer::Observer {}.token(control).as_str().as_bytes())
    }

    pub fn control_token(&self) -> Result<Id> {
        let (path, text) = self.read("control.token")?;
        text.parse().map_err(|_| damaged(&path, "it is not a token"))
    }

    /// Stores a text durably, before any commit may name its digest.
    pub fn put_text(&self, text: &str) -> Result<Digest> {
        let digest = Digest::of(text);
        if self.text(&digest).is_err() {
            files::write_in_place(&self.path.join("texts").join(digest.as_str()), text.as_bytes())?;
        }
        Ok(digest)
    }

    pub fn put_json(&self, value: &impl Serialize) -> Result<Digest> {
        self.put_text(&serde_json::to_string(value).expect("plain data"))
    }

    pub fn receipt_path(&self, digest: &Digest) -> PathBuf {
        self.path.join(format!("receipts/{digest}.json"))
    }

    pub fn publish_receipt(&self, receipt: &Receipt) -> Result<Digest> {
        let digest = receipt::digest(receipt);
        files::publish_once(&self.receipt_path(&digest), receipt::canonical(&receipt::seal(receipt, DIGEST_KEY)))?;
        Ok(digest)
    }

    /// The receipt with this digest, if its file is still exactly that receipt.
    pub fn receipt(&self, digest: &Digest) -> Option<Receipt> {
        let sealed = serde_json::from_slice(&std::fs::read(self.receipt_path(digest)).ok()?).ok()?;
        receipt::intact_digest(&sealed, DIGEST_KEY).filter(|actual| actual == digest)?;
        serde_json::from_value(sealed).ok()
    }

    fn broker_failure_path(&self) -> Result<PathBuf> {
        // Not in the run directory, whose disk may be the very thing that failed.
        Ok(self.runtime()?.with_extension("failure"))
    }

    /// Why the supervisor gave up on the broker, if it did.
    pub fn broker_failure(&self) -> Option<Error> {
        serde_json::from_slice(&std::fs::read(self.broker_failure_path().ok()?).ok()?).ok()
    }

    pub fn set_broker_failure(&self, failure: Option<&Error>) {
        let Ok(path) = self.broker_failure_path() else { return };
        match failure {
            Some(failure) => drop(files::replace(&path, serde_json::to_vec(failure).expect("plain data"))),
            None => drop(std::fs::remove_file(path)),
        }
    }

    pub fn remove_runtime(&self) {
        self.remove_copies();
        let _ = self.runtime().map(|runtime| files::remove_tree(&runtime));
    }

    /// The title of the task or, after a landing, of the follow-up.
    pub fn title(&self, view: &RunView) -> Result<String> {
        let request = match view.run.follow_up_request() {
            Some(message) => self.text(message)?,
            None => self.json::<Brief>(&view.manifest.brief)?.task,
        };
        Ok(agents_core::commit::title(&request))
    }
}

impl agents_git::rewrite::Owner for RunDir {
    fn path(&self) -> &Path {
        &self.path
    }

    fn session(&self) -> &str {
        self.session()
    }

    fn run_id(&self) -> &str {
        self.run_id()
    }
}

#[derive(serde::Deserialize)]
pub struct Header {
    pub version: u32,
    pub project: PathBuf,
    pub workspace: Option<agents_core::manifest::Workspace>,
}

impl Texts for RunDir {
    fn text(&self, digest: &Digest) -> Result<String> {
        let (path, text) = self.read(Path::new("texts").join(digest.as_str()))?;
        if Digest::of(&text) == *digest { Ok(text) } else { Err(damaged(&path, "its digest does not match")) }
    }
}
