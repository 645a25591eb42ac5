//! What belongs to a tool and not to a person, for those who must decide whether a file is anybody's work.

use crate::ecosystems::{every, is_environment, lists};
use agents_base::expendable;
use std::io::Read;
use std::path::Path;

/// People use these names for folders of their own too.
const ALSO_PEOPLES: &[&str] = &["vendor", "deps", "venv"];

#[derive(Clone, Copy, PartialEq)]
pub enum ToolsFolder {
    /// A package manager fills it.
    Packages,
    Cache,
}

pub fn tools_folder(folder: &Path) -> Option<ToolsFolder> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let has_record = || {
        let inner = folder.read_dir().into_iter().flatten().flatten().take(1000).map(|entry| entry.path());
        let mut places = [folder.to_owned()].into_iter().chain(inner);
        places.any(|place| every(|it| it.install_records).any(|record| place.join(record).is_file()))
    };
    let is_named = lists(|it| it.dependency_folders, &name) && (!ALSO_PEOPLES.contains(&&*name) || has_record());
    if is_named || is_environment(folder) {
        return Some(ToolsFolder::Packages);
    }
    let is_cache = expendable::is_tools_own(&name) || lists(|it| it.metadata_folders, &name);
    (is_cache || folder.join("CACHEDIR.TAG").is_file()).then_some(ToolsFolder::Cache)
}

/// Whether an installer writes this file when it is done.
pub fn is_install_record(path: &Path) -> bool {
    every(|it| it.install_records).any(|name| path.ends_with(name))
}

/// Whether a compiler or a linker wrote it.
pub fn is_compiled(file: &Path) -> bool {
    const MAGIC: [&[u8]; 6] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm", b"!<ar", b"FOR1"];
    let mut start = [0; 4];
    let read = file.is_file() && std::fs::File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok();
    read && MAGIC.contains(&&start[..])
}
