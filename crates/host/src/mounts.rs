//! Makes files or folders read-only inside a writable folder, for one process and its children. Landlock cannot: what
//! it grants for a folder holds for all that is in it.

use nix::fcntl::{OFlag, open};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::Mode;
use nix::sys::statvfs::{FsFlags, statvfs};
use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const NONE: Option<&CStr> = None;

pub struct ReadOnlyFiles {
    root: CString,
    mirror: CString,
    /// Each file in the mirror, and in its own place.
    files: Vec<(CString, CString)>,
    namespace: Namespace,
}

impl ReadOnlyFiles {
    /// `mirror` is an empty folder. Links are passed over, since a mount would follow them.
    pub fn new(root: &Path, mirror: &Path, files: &[PathBuf]) -> Self {
        let regular = files.iter().filter(|file| root.join(file).symlink_metadata().is_ok_and(|it| it.is_file()));
        Self {
            root: text(root),
            mirror: text(mirror),
            files: regular.map(|file| (text(&mirror.join(file)), text(&root.join(file)))).collect(),
            namespace: Namespace::new(),
        }
    }

    /// For a child between fork and exec: it allocates nothing.
    pub fn mount(&self) -> std::io::Result<()> {
        self.namespace.enter()?;
        let mirror = self.mirror.as_c_str();
        mount(Some(self.root.as_c_str()), mirror, NONE, MsFlags::MS_BIND, NONE)?;
        make_read_only(mirror)?;
        for (from, to) in &self.files {
            mount(Some(from.as_c_str()), to.as_c_str(), NONE, MsFlags::MS_BIND, NONE)?;
        }
        Ok(umount2(mirror, MntFlags::MNT_DETACH)?)
    }
}

pub struct ReadOnlyFolders {
    guarded: Vec<CString>,
    /// Writable, in one of those.
    open: Vec<CString>,
    /// Files that read as empty.
    hidden: Vec<CString>,
    namespace: Namespace,
}

impl ReadOnlyFolders {
    pub fn new(guarded: &[PathBuf], open: &[PathBuf], hidden: &[PathBuf]) -> Self {
        // Any other needs no mount, and a file cannot be linked or renamed from one mount to another.
        let inside = open.iter().filter(|folder| guarded.iter().any(|outer| folder.starts_with(outer)));
        let outermost =
            guarded.iter().filter(|folder| folder.ancestors().skip(1).all(|above| !guarded.contains(&above.into())));
        let (guarded, open) = (outermost.map(|it| text(it)).collect(), inside.map(|it| text(it)).collect());
        Self { guarded, open, hidden: hidden.iter().map(|it| text(it)).collect(), namespace: Namespace::new() }
    }

    /// For a child between fork and exec: it allocates nothing.
    pub fn mount(&self) -> std::io::Result<()> {
        self.namespace.enter()?;
        // A mount inside a folder keeps its own rights when that becomes read-only.
        for folder in self.open.iter().chain(&self.guarded).map(CString::as_c_str) {
            mount(Some(folder), folder, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?;
        }
        for file in &self.hidden {
            mount(Some(c"/dev/null"), file.as_c_str(), NONE, MsFlags::MS_BIND, NONE)?;
        }
        Ok(self.guarded.iter().try_for_each(|folder| make_read_only(folder))?)
    }
}

/// Holds the user and the group, each mapped to itself.
struct Namespace([String; 2]);

impl Namespace {
    fn new() -> Self {
        Self([nix::unistd::geteuid().as_raw(), nix::unistd::getegid().as_raw()].map(|id| format!("{id} {id} 1")))
    }

    fn enter(&self) -> nix::Result<()> {
        if unshare(CloneFlags::CLONE_NEWNS).is_err() {
            unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &self.0[0])?;
            write(c"/proc/self/gid_map", &self.0[1])?;
        }
        // Nothing that follows may show outside this process.
        mount(NONE, c"/", NONE, MsFlags::MS_REC | MsFlags::MS_SLAVE, NONE)
    }
}

fn make_read_only(mounted: &CStr) -> nix::Result<()> {
    // An ordinary user may not drop these from a mount.
    let locked = statvfs(mounted)?.flags() & (FsFlags::ST_NOSUID | FsFlags::ST_NODEV | FsFlags::ST_NOEXEC);
    let read_only = MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY;
    mount(NONE, mounted, NONE, read_only | MsFlags::from_bits_truncate(locked.bits()), NONE)
}

fn text(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).expect("a path holds no NUL")
}

fn write(path: &CStr, text: &str) -> nix::Result<()> {
    nix::unistd::write(open(path, OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::empty())?, text.as_bytes()).map(drop)
}
