//! Owner-only files that are whole or absent after a crash, locks that die with their holder, and bounded reads.

use agents_base::error::IoContext;
use agents_base::read::{self, Bounded};
use agents_base::{Error, Result, text};
use std::fs::{DirBuilder, File, Permissions};
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use tempfile::NamedTempFile;

pub fn create_private_dir(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at("create", path)
}

/// Removes a file, a link or a whole folder, if it is there. Tools leave folders that even their owner cannot write in.
pub fn remove_tree(path: &Path) -> Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    if !metadata.is_dir() {
        return std::fs::remove_file(path).at("remove", path);
    }
    if std::fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    let mut unopened = vec![path.to_owned()];
    while let Some(folder) = unopened.pop() {
        make_writable(&folder);
        let entries = folder.read_dir().into_iter().flatten().flatten();
        unopened.extend(entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
    }
    std::fs::remove_dir_all(path).at("remove", path)
}

/// Gives a folder's owner every right to it. If that fails, so will what comes next, and say why.
pub fn make_writable(folder: &Path) {
    let mode = folder.symlink_metadata().map_or(0o700, |metadata| metadata.permissions().mode());
    if mode & 0o700 != 0o700 {
        let _ = std::fs::set_permissions(folder, Permissions::from_mode(mode | 0o700));
    }
}

pub fn set_mode(path: &Path, mode: u32) -> std::io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(mode & 0o7777))
}

/// Copies a file with its mode, a link as a link, or a folder with all that is in it.
pub fn copy_entry(from: &Path, to: &Path) -> std::io::Result<()> {
    match from.symlink_metadata()?.file_type() {
        kind if kind.is_symlink() => std::os::unix::fs::symlink(from.read_link()?, to),
        kind if kind.is_file() => std::fs::copy(from, to).map(drop),
        kind if kind.is_dir() => {
            std::fs::create_dir(to)?;
            from.read_dir()?.try_for_each(|entry| entry.and_then(|it| copy_entry(&it.path(), &to.join(it.file_name()))))
        }
        _ => Ok(()),
    }
}

/// A file's bytes, or a link's target.
pub fn content(path: &Path) -> std::io::Result<Vec<u8>> {
    path.read_link().map(|target| target.into_os_string().into_encoded_bytes()).or_else(|_| std::fs::read(path))
}

/// Whether two files, or two links, hold the same.
pub fn is_same(one: &Path, other: &Path) -> bool {
    let compare = || -> std::io::Result<bool> {
        let (ours, theirs) = (one.symlink_metadata()?, other.symlink_metadata()?);
        if !ours.is_file() || !theirs.is_file() || ours.len() != theirs.len() {
            return Ok(one.read_link()? == other.read_link()?);
        }
        let (mut one, mut other) = (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
        loop {
            let (left, right) = (one.fill_buf()?, other.fill_buf()?);
            let length = left.len().min(right.len());
            if length == 0 || left[..length] != right[..length] {
                return Ok(left.is_empty() && right.is_empty());
            }
            one.consume(length);
            other.consume(length);
        }
    };
    compare().unwrap_or(false)
}

/// Replaces `path` durably and atomically, mode 0600.
pub fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    let file = staged(path, bytes.as_ref(), 0o600)?;
    file.persist(path).map_err(|failure| failure.error).at("write", path)?;
    sync_parent(path)
}

/// Creates `path` durably and atomically, mode 0400. False if it exists already.
pub fn publish_once(path: &Path, bytes: impl AsRef<[u8]>) -> Result<bool> {
    match staged(path, bytes.as_ref(), 0o400)?.persist_noclobber(path) {
        Ok(_) => sync_parent(path).map(|()| true),
        Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(failure) => Err(failure.error).at("write", path),
    }
}

/// Writes durably, with half the disk's work of [`replace`], a file whose readers can tell that it is whole.
pub fn write_in_place(path: &Path, bytes: &[u8]) -> Result<()> {
    create_private_dir(parent(path))?;
    let write = || {
        // Not truncated first: it may hold these very bytes already, and be in use.
        let mut file = File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    };
    write().at("write", path).and_then(|()| sync_parent(path))
}

/// Writes an owner-only file that is made anew at each launch, so it need not survive a crash.
pub fn write_scratch(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    create_private_dir(parent(path))?;
    let mut file = NamedTempFile::new_in(parent(path)).at("write", path)?;
    file.write_all(bytes.as_ref()).at("write", path)?;
    file.persist(path).map(drop).map_err(|failure| failure.error).at("write", path)
}

fn staged(path: &Path, bytes: &[u8], mode: u32) -> Result<NamedTempFile> {
    create_private_dir(parent(path))?;
    let mut file = NamedTempFile::new_in(parent(path)).at("write", path)?;
    file.write_all(bytes).at("write", path)?;
    file.as_file().set_permissions(Permissions::from_mode(mode)).at("write", path)?;
    file.as_file().sync_all().at("write", path)?;
    Ok(file)
}

fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn sync_parent(path: &Path) -> Result<()> {
    File::open(parent(path)).and_then(|folder| folder.sync_all()).at("write", path)
}

/// Opens an owner-only file for appending, creating it if need be.
pub fn open_private(path: &Path) -> Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path).at("open", path)
}

/// Waits for an exclusive lock, which lasts as long as the returned file.
pub fn lock(path: &Path) -> Result<File> {
    let file = open_private(path)?;
    file.lock().at("lock", path)?;
    Ok(file)
}

/// An exclusive lock, or `None` if another process keeps holding it.
pub fn try_lock(path: &Path) -> Result<Option<File>> {
    let file = open_private(path)?;
    // `is_locked` holds the lock for an instant; that must not look like an owner.
    for _ in 0..50 {
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(std::fs::TryLockError::WouldBlock) => std::thread::sleep(std::time::Duration::from_millis(4)),
            Err(std::fs::TryLockError::Error(cause)) => return Err(cause).at("lock", path),
        }
    }
    Ok(None)
}

pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}

/// Reads a regular file of at most `limit` bytes. A pipe in its place would never end, so it is refused.
pub fn read_regular(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let metadata = path.symlink_metadata().at("read", path)?;
    let problem = if metadata.is_symlink() {
        "is a symbolic link".into()
    } else if !metadata.is_file() {
        "is not a regular file".into()
    } else {
        let content = File::open(path).and_then(|file| read::bounded(file, limit)).at("read", path)?;
        if !content.over_limit {
            return Ok(content.bytes);
        }
        format!("is over the limit of {limit} bytes")
    };
    let message = format!("{} {problem}.", path.display());
    Err(Error::refused("file_unreadable", message, "Put a regular file within the limit there."))
}

/// Reads a file that a user named on the command line; `-` is standard input.
pub fn read_argument(path: &Path, limit: usize) -> std::io::Result<Bounded> {
    match path.to_str() {
        Some("-") => read::bounded(std::io::stdin(), limit),
        _ => read::bounded(File::open(path)?, limit),
    }
}

/// [`read_argument`] for text. `name` is as for [`text::check`].
pub fn read_user_text(name: &str, path: &Path, limit: usize) -> Result<String> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::refused(
            "file_unreadable",
            format!("Cannot read the {name} from {}: {cause}.", path.display()),
            "Give a file saved as UTF-8 text.",
        )
    };
    // Room for a byte-order mark and CRLF, which do not count toward the limit.
    let given = read_argument(path, 2 * limit + 3).map_err(|cause| unreadable(&cause).caused_by(cause))?;
    if given.over_limit {
        return Err(text::too_large(name, limit));
    }
    let content = read::plain_text(&given.bytes).ok_or_else(|| unreadable(&"it is not UTF-8"))?;
    text::check(name, &content, limit)?;
    Ok(content)
}

/// `since` is in milliseconds since 1970.
pub fn changed_since(path: &Path, since: u64) -> std::io::Result<bool> {
    Ok(path.metadata()?.modified()? >= std::time::UNIX_EPOCH + std::time::Duration::from_millis(since))
}
