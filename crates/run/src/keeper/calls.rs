//! Hears from the implementer's extension when its tool calls begin and end, and keeps the run's records meanwhile.
//! A call waits for the answer, so nothing that it does can come before the look that precedes it.

use crate::custody::{Call, Witness};
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::error::IoContext;
use agents_core::manifest::Manifest;
use agents_git::lent::LentFolder;
use agents_host::{files, process};
use nix::unistd::Pid;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// One to a line. Each is answered by a line with `null`, or with what went wrong.
#[derive(serde::Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Message {
    /// A turn begins, so the slow first look can be taken while the model thinks.
    Prepare,
    /// `path` is the one file that the call writes, if that is known.
    Open { path: Option<PathBuf> },
    /// The last of the calls has ended.
    Close,
    /// It is answered with the files as a tree, by which a repeated call is seen to make progress.
    Tree,
}

#[derive(Clone)]
pub struct Calls {
    dir: RunDir,
    manifest: Arc<Manifest>,
    witness: Arc<Mutex<Option<Witness>>>,
}

/// `None` if the run keeps no record.
pub fn socket(dir: &RunDir, manifest: &Manifest) -> Result<Option<PathBuf>> {
    manifest.workspace.repository.as_ref().map(|_| Ok(dir.runtime()?.join("calls.sock"))).transpose()
}

pub fn listen(dir: &RunDir, manifest: &Manifest) -> Result<Option<UnixListener>> {
    let bind =
        |path: PathBuf| files::remove_tree(&path).and_then(|()| UnixListener::bind(&path).at("listen on", &path));
    socket(dir, manifest)?.map(bind).transpose()
}

/// The git folder of the run's own worktree, if it has one.
pub fn lent_folder(manifest: &Manifest) -> Option<LentFolder> {
    LentFolder::of(&manifest.workspace.repository.as_ref().filter(|it| it.worktree_branch.is_some())?.root)
}

impl Calls {
    pub fn new(dir: &RunDir, manifest: &Manifest) -> Self {
        Self { dir: dir.clone(), manifest: manifest.clone().into(), witness: Arc::default() }
    }

    /// While this is held, no git of ours runs.
    pub fn pause(&self) -> MutexGuard<'_, Option<Witness>> {
        self.witness.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn serve(self, listener: UnixListener, pi: Pid) {
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let calls = self.clone();
                std::thread::spawn(move || calls.answer(&stream, pi));
            }
        });
    }

    fn answer(&self, mut stream: &UnixStream, pi: Pid) -> std::io::Result<()> {
        for line in BufReader::new(stream).lines() {
            let answer = match serde_json::from_str(&line?)? {
                Message::Tree => self.tree(),
                message => self.hear(message, pi).err().map(|it| format!("{} {}", it.message, it.hint)),
            };
            stream.write_all(format!("{}\n", serde_json::json!(answer)).as_bytes())?;
        }
        Ok(())
    }

    fn tree(&self) -> Option<String> {
        let _paused = self.pause();
        crate::custody::look(&self.dir, self.manifest.workspace.repository.as_ref()?).ok()
    }

    fn hear(&self, message: Message, pi: Pid) -> Result<()> {
        let mut slot = self.pause();
        // One that fails is opened anew for the next call.
        let mut witness =
            slot.take().map_or_else(|| Witness::open(&self.dir, &self.manifest).map(Witness::watching), Ok)?;
        let lend = || lent_folder(&self.manifest).iter().try_for_each(LentFolder::lend);
        match message {
            Message::Prepare => witness = lend().and_then(|()| witness.looked())?,
            Message::Open { path } => lend().and_then(|()| witness.enter(&path.map_or(Call::Command, Call::Tool)))?,
            Message::Close => witness.leave(process::has_adopted(pi))?,
            Message::Tree => {}
        }
        *slot = Some(witness);
        Ok(())
    }

    /// For when Pi has ended, with all that it started.
    pub fn close(&self) {
        if let Some(Err(error)) = self.pause().take().map(|mut witness| witness.leave(Some(false))) {
            agents_host::trace::error("closing the record", &error);
        }
    }
}
