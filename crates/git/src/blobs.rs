//! The files of one tree, all read through one git process, since starting git costs more than reading.

use agents_base::blob::{Blob, Committed};
use agents_host::process;
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

/// The greatest size of one folder's listing, or of a commit.
const STRUCTURE_BYTES: usize = 64 << 20;

pub struct Files {
    tree: String,
    reader: Mutex<Reader>,
}

type MakeGit = dyn Fn(&[&str]) -> Command + Send;

struct Reader {
    command: Box<MakeGit>,
    git: Option<Batch>,
    folders: HashMap<String, Folder>,
}

/// Each entry's mode and object, by name.
type Folder = HashMap<Vec<u8>, (String, String)>;

impl Files {
    /// `command` gives a git that can see `tree`.
    pub fn through(command: impl Fn(&[&str]) -> Command + Send + 'static, tree: &str) -> Self {
        let reader = Reader { command: Box::new(command), git: None, folders: HashMap::new() };
        Self { tree: tree.into(), reader: Mutex::new(reader) }
    }

    /// The commit that HEAD names now.
    pub fn head(&self) -> Option<String> {
        match self.reader.lock().ok()?.object("HEAD", STRUCTURE_BYTES) {
            Blob::Found { oid, .. } => Some(oid),
            _ => None,
        }
    }
}

impl Committed for Files {
    fn blob(&self, path: &str, limit: usize) -> Blob {
        let Ok(mut reader) = self.reader.lock() else { return Blob::Unreadable };
        let (mut oid, mut names) = (self.tree.clone(), path.split('/').peekable());
        while let Some(name) = names.next() {
            let Some(folder) = reader.folder(&oid) else { return Blob::Unreadable };
            // Links and submodules have other modes, and so are never followed.
            let kind = if names.peek().is_some() { "40" } else { "100" };
            match folder.get(name.as_bytes()) {
                Some((mode, entry)) if mode.trim_start_matches('0').starts_with(kind) => oid = entry.clone(),
                _ => return Blob::Absent,
            }
        }
        reader.object(&oid, limit)
    }
}

impl Reader {
    fn object(&mut self, name: &str, limit: usize) -> Blob {
        let mut git = self.git.take().or_else(|| Batch::start(&*self.command));
        let object = git.as_mut().and_then(|git| git.read(name, limit)).unwrap_or(Blob::Unreadable);
        // After anything but a whole answer, the rest of that answer is still in the pipe.
        self.git = git.filter(|_| matches!(object, Blob::Found { .. }));
        object
    }

    fn folder(&mut self, oid: &str) -> Option<&Folder> {
        if !self.folders.contains_key(oid) {
            let Blob::Found { bytes, oid: id } = self.object(oid, STRUCTURE_BYTES) else { return None };
            self.folders.insert(oid.into(), parse_tree(&bytes, id.len() / 2)?);
        }
        self.folders.get(oid)
    }
}

/// A tree is a run of `MODE NAME`, a NUL, and the raw object id.
fn parse_tree(mut rest: &[u8], id_bytes: usize) -> Option<Folder> {
    let mut folder = Folder::new();
    while !rest.is_empty() {
        let (label, after) = rest.split_at(rest.iter().position(|byte| *byte == 0)?);
        let (mode, name) = label.split_at(label.iter().position(|byte| *byte == b' ')?);
        let (id, next) = after[1..].split_at_checked(id_bytes)?;
        folder.insert(name[1..].into(), (String::from_utf8_lossy(mode).into(), hex::encode(id)));
        rest = next;
    }
    Some(folder)
}

struct Batch(Child);

impl Drop for Batch {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Batch {
    fn start(command: &MakeGit) -> Option<Self> {
        let mut git = command(&["cat-file", "--batch=%(objectname) %(objectsize)"]);
        process::spawn(git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null())).ok().map(Self)
    }

    fn read(&mut self, name: &str, limit: usize) -> Option<Blob> {
        self.0.stdin.as_mut()?.write_all(format!("{name}\n").as_bytes()).ok()?;
        let (mut output, mut header) = (BufReader::new(self.0.stdout.as_mut()?), String::new());
        output.read_line(&mut header).ok()?;
        let (oid, size) = header.trim_end().split_once(' ')?;
        let size: usize = size.parse().ok()?;
        if size > limit {
            return Some(Blob::TooLarge);
        }
        let mut bytes = vec![0; size + 1];
        output.read_exact(&mut bytes).ok()?;
        bytes.pop();
        Some(Blob::Found { oid: oid.into(), bytes })
    }
}
