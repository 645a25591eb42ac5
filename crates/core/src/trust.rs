//! Reads user-owned files that a project must not be able to influence.
//!
//! A path is walked one component at a time through descriptors, so what is checked is what is read.

use crate::manifest::Resource;
use agents_base::ids::Digest;
use agents_base::limits::{KIB, PATH_CHARS};
use agents_base::read::{self, Bounded};
use agents_base::{Error, Result};
use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat};
use nix::sys::stat::{Mode, SFlag, fstatat};
use std::fs::{File, Metadata};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

pub const MISSING: &str = "file_missing";
const STICKY: u32 = 0o1000;
const OTHERS_WRITE: u32 = 0o022;

/// One file to read. `name` is what the user calls it, such as "prompt of custom-security".
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub path: &'a Path,
    pub limit: usize,
}

/// A file's text, without a byte-order mark or CRLF, and the digest of its exact bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub text: String,
    pub sha256: Digest,
}

/// Who a file must belong to, and the project that it must lie outside.
#[derive(Clone, Copy)]
pub struct Boundary<'a> {
    pub user: u32,
    pub project: Option<&'a Path>,
}

impl<'a> Boundary<'a> {
    pub fn outside(project: &'a Path) -> Self {
        Self { project: Some(project), ..Self::anywhere() }
    }

    /// For a file that no run is about to use.
    pub fn anywhere() -> Self {
        Self { user: nix::unistd::geteuid().as_raw(), project: None }
    }
}

impl Source<'_> {
    /// Reads the file under every ownership, link and mode rule.
    pub fn read_trusted(self, boundary: Boundary) -> Result<Content> {
        self.check_spelling()?;
        let project = boundary.project.map(|project| project.metadata().map_err(|cause| self.io(project, cause)));
        let project = project.transpose()?;
        let mut steps: Vec<_> = self.path.ancestors().collect();
        let root = steps.pop().unwrap_or(self.path);
        let (mut at, mut handle) = (root, File::open(root).map_err(|cause| self.io(root, cause))?);
        while let Some(next) = steps.pop() {
            self.check_folder(at, &self.stat(at, &handle)?, boundary.user, project.as_ref())?;
            (at, handle) = (next, self.open_in(&handle, next, steps.is_empty())?);
        }
        let metadata = self.stat(at, &handle)?;
        self.check_file(&metadata, boundary.user)?;
        self.content(&handle, &metadata)
    }

    /// Reads a regular file that is not itself a link, wherever it lies.
    pub fn read_regular(self) -> Result<Content> {
        let flags = OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
        let file = File::options().read(true).custom_flags(flags.bits()).open(self.path).map_err(|cause| {
            if cause.raw_os_error() == Some(Errno::ELOOP as i32) {
                self.link(self.path)
            } else {
                self.io(self.path, cause)
            }
        })?;
        self.content(&file, &self.stat(self.path, &file)?)
    }

    /// Reads a settings file. It may name commands to run, so it is neither the project's nor everyone's to write.
    pub fn read_settings(self, boundary: Boundary) -> Result<Content> {
        let content = self.read_regular()?;
        let real = self.path.canonicalize().map_err(|cause| self.io(self.path, cause))?;
        let stat = |path: &Path| path.metadata().map_err(|cause| self.io(path, cause));
        if let Some(project) = boundary.project.map(stat).transpose()? {
            for folder in real.ancestors().skip(1) {
                self.check_outside(folder, &stat(folder)?, &project)?;
            }
        }
        let metadata = stat(&real)?;
        if ![boundary.user, 0].contains(&metadata.uid()) {
            return Err(self.foreign(&real, &metadata));
        }
        if metadata.mode() & 0o002 != 0 {
            return Err(self.writable(&real, &metadata));
        }
        Ok(content)
    }

    /// The text of `content`, if it is what `pinned` names. `remedy` says how to approve a change.
    pub fn matching(self, content: Content, pinned: &Resource, remedy: &str) -> Result<String> {
        if content.sha256 == pinned.sha256 {
            return Ok(content.text);
        }
        Err(self.refuse("digest_mismatch", self.path, "has changed since its digest was pinned", remedy))
    }

    fn check_spelling(self) -> Result<()> {
        let text = self.path.to_str().unwrap_or_default();
        let plain = |part: &str| !["", ".", ".."].contains(&part) && !part.contains(char::is_control);
        if text.chars().count() > PATH_CHARS {
            let problem = format!("is over the limit of {PATH_CHARS} characters");
            return Err(self.refuse("path_too_long", self.path, &problem, "Move the file to a shorter path."));
        }
        if text.strip_prefix('/').is_some_and(|rest| rest.split('/').all(plain)) {
            return Ok(());
        }
        let hint = "Write the path as `realpath` prints it: from /, with no ~, ., .. or doubled slash.";
        Err(self.refuse("path_not_canonical", self.path, "is not an absolute, canonical path", hint))
    }

    fn open_in(self, folder: &File, at: &Path, is_last: bool) -> Result<File> {
        let name = at.file_name().unwrap_or_default();
        // Looking first names the cause on every system, and keeps a device from being opened at all.
        let seen = fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW).map_err(|cause| self.io(at, cause.into()))?;
        let kind = SFlag::from_bits_truncate(seen.st_mode) & SFlag::S_IFMT;
        if kind == SFlag::S_IFLNK {
            return Err(self.link(at));
        }
        if is_last && kind != SFlag::S_IFREG {
            return Err(self.irregular());
        }
        let flags = OFlag::O_RDONLY | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
        let flags = if is_last { flags } else { flags | OFlag::O_DIRECTORY | SEARCH_ONLY };
        openat(folder, name, flags, Mode::empty()).map(File::from).map_err(|cause| self.io(at, cause.into()))
    }

    fn check_folder(self, at: &Path, folder: &Metadata, user: u32, project: Option<&Metadata>) -> Result<()> {
        project.map_or(Ok(()), |project| self.check_outside(at, folder, project))?;
        if ![user, 0].contains(&folder.uid()) {
            return Err(self.foreign(at, folder));
        }
        let shared_safely = folder.uid() == 0 && folder.mode() & STICKY != 0;
        if folder.mode() & OTHERS_WRITE != 0 && !shared_safely { Err(self.writable(at, folder)) } else { Ok(()) }
    }

    /// By identity, so another spelling of the project's path is caught too.
    fn check_outside(self, at: &Path, folder: &Metadata, project: &Metadata) -> Result<()> {
        if (folder.dev(), folder.ino()) != (project.dev(), project.ino()) {
            return Ok(());
        }
        let hint = "Keep the file outside the project, or give a narrower folder with --project.";
        Err(self.refuse("file_inside_project", at, "is the project, whose files a worker can change", hint))
    }

    fn check_file(self, file: &Metadata, user: u32) -> Result<()> {
        if file.uid() != user {
            return Err(self.foreign(self.path, file));
        }
        if file.nlink() != 1 {
            let problem = format!("has {} hard links, and may have only one", file.nlink());
            return Err(self.refuse("file_hard_linked", self.path, &problem, "Replace it with a copy of its own."));
        }
        if file.mode() & OTHERS_WRITE != 0 { Err(self.writable(self.path, file)) } else { Ok(()) }
    }

    fn content(self, file: &File, before: &Metadata) -> Result<Content> {
        let refuse = |code, problem: &str, hint| Err(self.refuse(code, self.path, problem, hint));
        if !before.is_file() {
            return Err(self.irregular());
        }
        let Bounded { bytes, over_limit } =
            read::bounded(file, self.limit).map_err(|cause| self.io(self.path, cause))?;
        if over_limit {
            return refuse("file_too_large", &format!("is over the limit of {} KiB", self.limit / KIB), "Shorten it.");
        }
        let version =
            |m: &Metadata| (m.len(), m.mode(), m.nlink(), m.mtime(), m.mtime_nsec(), m.ctime(), m.ctime_nsec());
        if version(before) != version(&self.stat(self.path, file)?) || bytes.len() as u64 != before.len() {
            return refuse(
                "file_changing",
                "changed while it was being read",
                "Let its writer finish, then try again.",
            );
        }
        let sha256 = Digest::of(&bytes);
        let Some(text) = read::plain_text(&bytes).filter(|text| !text.contains('\0')) else {
            return refuse("file_not_utf8", "is not UTF-8 text", "Save it with the encoding UTF-8.");
        };
        if text.trim().is_empty() {
            return refuse("file_empty", "is empty", "Fill it in, or remove it.");
        }
        Ok(Content { text, sha256 })
    }

    fn stat(self, at: &Path, file: &File) -> Result<Metadata> {
        file.metadata().map_err(|cause| self.io(at, cause))
    }

    fn io(self, at: &Path, cause: std::io::Error) -> Error {
        let error = match cause.kind() {
            std::io::ErrorKind::NotFound => {
                self.refuse(MISSING, at, "does not exist", "Put it back, or mend the path.")
            }
            _ => {
                self.refuse("file_unreadable", at, &format!("cannot be read: {cause}"), "Check the path and its mode.")
            }
        };
        error.caused_by(cause)
    }

    fn link(self, at: &Path) -> Error {
        let hint = "Name the real path, as `realpath` prints it, or replace the link with a copy.";
        self.refuse("file_symlinked", at, "is a symbolic link", hint)
    }

    fn irregular(self) -> Error {
        self.refuse("file_not_regular", self.path, "is not a regular file", "Name an ordinary text file.")
    }

    fn foreign(self, at: &Path, metadata: &Metadata) -> Error {
        let problem = format!("belongs to another user (id {})", metadata.uid());
        self.refuse("file_wrong_owner", at, &problem, "Keep a copy of your own, in a folder of your own.")
    }

    fn writable(self, at: &Path, metadata: &Metadata) -> Error {
        let problem = format!("can be written by its group or by others (mode {:04o})", metadata.mode() & 0o7777);
        let quoted = at.display().to_string().replace('\'', r"'\''");
        self.refuse("file_writable_by_others", at, &problem, &format!("Run: chmod go-w '{quoted}'"))
    }

    fn refuse(self, code: &str, at: &Path, problem: &str, hint: &str) -> Error {
        let show = |path: &Path| agents_base::text::clip(&path.to_string_lossy(), PATH_CHARS);
        let subject = if at == self.path { "it".into() } else { show(at) };
        Error::refused(code, format!("Cannot use the {} {}: {subject} {problem}.", self.name, show(self.path)), hint)
            .with("file", show(self.path))
            .with("component", show(at))
    }
}

/// Lets the walk pass through a folder that may be entered but not listed.
#[cfg(target_os = "linux")]
const SEARCH_ONLY: OFlag = OFlag::O_PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH_ONLY: OFlag = OFlag::empty();

#[cfg(test)]
mod tests;
