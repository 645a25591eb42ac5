//! The ignored files that a copy gets only if the checks are seen to need them, and those that it never gets.

use crate::ecosystems::{self, fits};
use agents_base::expendable;
use agents_base::limits::{SPARE_BYTES, SPARE_KIND_BYTES, SPARE_KIND_FILES};
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};

#[rustfmt::skip]
const SECRET_NAMES: &[&str] = &[
    ".env*", "*.env", ".dev.vars", "*secret*", "*credential*", "*password*", "*token", "token.*", "*.pem", "*.key",
    "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.gpg", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*",
    ".npmrc", ".pypirc", ".netrc", ".pgpass", ".htpasswd", "*.tfvars", "*.tfstate*", "auth.json", "kubeconfig",
    "local_settings.*", "*.local", "*.local.*", ".aws", ".ssh", ".gnupg", ".docker",
];
/// In lower case, with no `_` or `-`.
const SECRET_KEYS: &[&str] =
    &["secret", "secretkey", "token", "password", "passwd", "apikey", "accesskey", "privatekey"];
/// Of each file, that is searched for a secret.
const SEARCHED_BYTES: u64 = 256 << 10;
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
    /// `entries` are ignored files and folders. `sources` are the stems of the checkout's tracked source files.
    pub fn among(
        root: &Path,
        entries: &[&PathBuf],
        sources: &HashSet<OsString>,
        is_users: &dyn Fn(&Path) -> bool,
    ) -> Self {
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
            let secrets = files.extract_if(.., |file| may_hold_secret(root, file));
            spare.left_out.extend(secrets.map(|file| (Why::Secret, file.to_string_lossy().into())));
            if !files.is_empty() {
                spare
                    .kinds
                    .entry(ending(entry).filter(|it| counts[it] >= ALIKE).unwrap_or(name))
                    .or_default()
                    .extend(files);
            }
        }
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

fn start_of(file: &Path, bytes: u64) -> Vec<u8> {
    let mut start = Vec::new();
    let opened = Some(file).filter(|file| file.is_file()).and_then(|file| std::fs::File::open(file).ok());
    opened.into_iter().for_each(|opened| drop(opened.take(bytes).read_to_end(&mut start)));
    start
}

/// Whether it is source, or was compiled from some.
pub fn is_code(root: &Path, file: &Path) -> bool {
    const MAGIC: [&[u8]; 6] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm", b"!<ar", b"FOR1"];
    ecosystems::unloadable(&file.to_string_lossy()).is_some() || MAGIC.contains(&&*start_of(&root.join(file), 4))
}

fn may_hold_secret(root: &Path, file: &Path) -> bool {
    let is_named = |name: &str| SECRET_NAMES.iter().any(|pattern| fits(pattern, &name.to_lowercase()));
    let has_secret = |line: &str| {
        let mut parts = line.split(['=', ':']).map(|part| part.trim_matches(|it: char| " \t\"',;".contains(it)));
        let is_key =
            |part: &str| SECRET_KEYS.iter().any(|key| part.to_lowercase().replace(['_', '-'], "").ends_with(key));
        let in_url = line.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.split_once('@'));
        line.contains("PRIVATE KEY")
            || in_url.is_some_and(|(user, _)| user.contains(':'))
            || (parts.any(is_key) && parts.next().is_some_and(|value| value.len() >= 4 && !value.contains([' ', '('])))
    };
    let content = || start_of(&root.join(file), SEARCHED_BYTES);
    file.iter().filter_map(|name| name.to_str()).any(is_named)
        || Some(content())
            .filter(|bytes| !bytes.contains(&0))
            .is_some_and(|it| String::from_utf8_lossy(&it).lines().any(has_secret))
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("dump.bin", &large),
            ("__pycache__/app.pyc", ""),
        ];
        files
            .iter()
            .for_each(|(path, text)| agents_host::files::write_scratch(&folder.path().join(path), text).unwrap());
        let entries = "a/1.mo b/2.mo 3.mo 4.mo _version.py .env.test settings.json data dist dump.bin __pycache__";
        let entries: Vec<_> = entries.split(' ').map(PathBuf::from).collect();
        let spare = Spare::among(folder.path(), &Vec::from_iter(&entries), &["app".into()].into(), &|_| true);
        let kinds: Vec<_> = spare.kinds.iter().map(|(kind, files)| (kind.as_str(), files.len())).collect();
        assert_eq!(kinds, [("*.mo", 4), ("_version.py", 1), ("data", 1)]);
        let left_out: Vec<_> = spare.left_out.iter().map(|(why, name)| format!("{why:?} {name}")).collect();
        assert_eq!(
            left_out,
            ["Secret .env.test", "Secret settings.json", "Secret data/db.txt", "Built dist", "TooLarge dump.bin"]
        );
    }
}
