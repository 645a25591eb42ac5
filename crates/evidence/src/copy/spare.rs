//! The ignored files that a copy gets only if the checks are seen to need them, and those that it never gets.

use super::secrets;
use crate::ecosystems;
use agents_base::expendable;
use agents_base::limits::{SPARE_BYTES, SPARE_KIND_BYTES, SPARE_KIND_FILES};
use agents_git::snapshot::Checkout;
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// So many files with one ending count as one kind.
const ALIKE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    Secret,
    TooLarge,
    /// From the code of whichever tree the checkout held then.
    Built,
}

#[derive(Default)]
pub struct Spare {
    /// The files of each kind, which is a path or an ending, as in `*.mo`.
    pub kinds: BTreeMap<String, Vec<PathBuf>>,
    pub left_out: Vec<(Why, String)>,
}

/// Files that tools write as they run, and that no program reads as part of a project.
pub fn is_litter(root: &Path, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let whole = root.join(path);
    ecosystems::lists(|it| it.scratch_names, &name)
        || [".coverage", ".eslintcache", ".idea", ".vscode", ".hypothesis"].contains(&&*name)
        || [".pyc", ".tsbuildinfo"].iter().any(|end| name.ends_with(end))
        || expendable::is_log(path)
        || expendable::is_editors(path)
        || whole.join("CACHEDIR.TAG").is_file()
        || ecosystems::build_output(&whole).is_some()
}

/// The files at or below `top`, litter aside, or `None` if there are more than `most` entries.
pub fn files_at(root: &Path, top: &Path, most: usize) -> Option<Vec<PathBuf>> {
    let (mut found, mut unread, mut seen) = (Vec::new(), vec![top.to_owned()], 0);
    while let Some(path) = unread.pop() {
        let whole = root.join(&path);
        match whole.symlink_metadata() {
            _ if is_litter(root, &path) || path.ends_with(".git") => {}
            Ok(metadata) if metadata.is_dir() => {
                let entries = whole.read_dir().into_iter().flatten().flatten().take(most + 1);
                unread.extend(entries.map(|entry| path.join(entry.file_name())));
            }
            Ok(metadata) if metadata.is_file() || metadata.is_symlink() => found.push(path),
            _ => {}
        }
        seen += 1;
        if seen + unread.len() > most {
            return None;
        }
    }
    found.sort();
    Some(found)
}

/// Its name up to the first dot, which compilers keep.
pub fn stem(path: &Path) -> OsString {
    path.file_prefix().unwrap_or_default().into()
}

impl Spare {
    /// `entries` are ignored files and folders, and `tracked` the checkout's tracked files.
    pub fn among(source: &Checkout, entries: &[&PathBuf], tracked: &[&Path], is_users: &dyn Fn(&Path) -> bool) -> Self {
        let root = &source.root;
        let sources = tracked.iter().filter(|path| ecosystems::unloadable(&path.to_string_lossy()).is_some());
        let sources: HashSet<_> = sources.map(|path| stem(path)).collect();
        let ending =
            |path: &Path| Some(format!("*.{}", path.extension().filter(|_| root.join(path).is_file())?.to_str()?));
        let mut counts = BTreeMap::<_, usize>::new();
        entries.iter().filter_map(|path| ending(path)).for_each(|ending| *counts.entry(ending).or_default() += 1);
        let mut spare = Self::default();
        for entry in entries {
            let name = entry.to_string_lossy().into_owned();
            let Some(mut files) = files_at(root, entry, SPARE_KIND_FILES) else {
                spare.left_out.push((Why::TooLarge, name));
                continue;
            };
            files.retain(|file| is_users(file));
            if files.iter().any(|file| is_code(root, file) && sources.contains(&stem(file))) {
                spare.left_out.push((Why::Built, name));
                continue;
            }
            let kind = ending(entry).filter(|it| counts[it] >= ALIKE).unwrap_or(name);
            spare.kinds.entry(kind).or_default().extend(files);
        }
        let secrets = secrets::among(source, tracked, &Vec::from_iter(spare.kinds.values().flatten()));
        for files in spare.kinds.values_mut() {
            let held = files.extract_if(.., |file| secrets.contains(file));
            spare.left_out.extend(held.map(|file| (Why::Secret, file.to_string_lossy().into())));
        }
        spare.kinds.retain(|_, files| !files.is_empty());
        spare.keep_within_bounds(root);
        spare
    }

    fn keep_within_bounds(&mut self, root: &Path) {
        let size = |file: &PathBuf| root.join(file).symlink_metadata().map_or(0, |metadata| metadata.len());
        let sizes =
            self.kinds.iter().map(|(kind, files)| (files.iter().map(size).sum::<u64>(), files.len(), kind.clone()));
        let (mut sizes, mut total) = (sizes.collect::<Vec<_>>(), 0);
        sizes.sort();
        for (bytes, count, kind) in sizes {
            if bytes > SPARE_KIND_BYTES || count > SPARE_KIND_FILES || total + bytes > SPARE_BYTES {
                self.kinds.remove(&kind);
                self.left_out.push((Why::TooLarge, kind));
            } else {
                total += bytes;
            }
        }
    }
}

/// Whether it is source, or was compiled from some.
pub fn is_code(root: &Path, file: &Path) -> bool {
    ecosystems::unloadable(&file.to_string_lossy()).is_some() || crate::owned::is_compiled(&root.join(file))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn secrets_builds_and_large_files_are_left_out_and_like_files_are_one_kind() {
        let folder = tempfile::tempdir().unwrap();
        let large = "x".repeat(SPARE_KIND_BYTES as usize + 1);
        let files = [
            ("a/1.mo", ""),
            ("b/2.mo", ""),
            ("3.mo", ""),
            ("4.mo", ""),
            ("_version.py", "version = '1.2.3'"),
            (".env.test", "A=1"),
            ("settings.json", "{\n  \"api_key\": \"abcd1234\"\n}"),
            ("data/db.txt", "postgres://me:pw@host/db"),
            ("data/rows.csv", "token,count"),
            ("dist/app.min.js", ""),
            ("db.conf", "pass = hunter2222\n"),
            ("greeting.conf", "say = hello2all\n"),
            ("app.js", "expect('hello2all')"),
            ("private.txt", "pin 1234"),
            ("dump.bin", &large),
            ("__pycache__/app.pyc", ""),
        ];
        files
            .iter()
            .for_each(|(path, text)| agents_host::files::write_scratch(&folder.path().join(path), text).unwrap());
        let shared = files.iter().filter(|(path, _)| *path != "private.txt").map(|(path, _)| folder.path().join(path));
        shared.for_each(|file| std::fs::set_permissions(file, Permissions::from_mode(0o644)).unwrap());
        std::fs::set_permissions(folder.path().join("private.txt"), Permissions::from_mode(0o600)).unwrap();
        agents_git::git::line(folder.path(), &["init", "-q"]).unwrap();
        let entries = "a/1.mo b/2.mo 3.mo 4.mo _version.py .env.test settings.json data dist dump.bin __pycache__ \
            db.conf greeting.conf private.txt";
        let entries: Vec<_> = entries.split(' ').map(PathBuf::from).collect();
        let source = Checkout::open(folder.path(), &folder.path().join(".git/store")).unwrap();
        let spare = Spare::among(&source, &Vec::from_iter(&entries), &["app.js".as_ref()], &|_| true);
        let kinds: Vec<_> = spare.kinds.iter().map(|(kind, files)| (kind.as_str(), files.len())).collect();
        assert_eq!(kinds, [("*.mo", 4), ("_version.py", 1), ("data", 1), ("greeting.conf", 1)]);
        let left_out: Vec<_> = spare.left_out.iter().map(|(why, name)| format!("{why:?} {name}")).collect();
        let secrets =
            ".env.test data/db.txt db.conf private.txt settings.json".split(' ').map(|it| format!("Secret {it}"));
        assert_eq!(left_out, [vec!["Built dist".into()], secrets.collect(), vec!["TooLarge dump.bin".into()]].concat());
    }
}
