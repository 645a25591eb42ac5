//! Which ignored files may hold a secret. A secret is something that the repository does not tell, so beside the
//! usual names, a small text is held back for any value in it that no tracked file has.

use crate::ecosystems::{self, fits};
use agents_base::limits::{CROSSED_FILE_BYTES, SETTINGS_BYTES};
use agents_git::snapshot::Checkout;
use regex_lite::Regex;
use std::collections::HashSet;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

#[rustfmt::skip]
const NAMES: &[&str] = &[
    ".env*", "*.env", ".dev.vars", "*secret*", "*credential*", "*password*", "*token", "token.*", "*.pem", "*.key",
    "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.gpg", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*",
    ".npmrc", ".pypirc", ".netrc", ".pgpass", ".htpasswd", "*.tfvars", "*.tfstate*", "auth.json", "kubeconfig",
    "local_settings.*", "*.local", "*.local.*", ".aws", ".ssh", ".gnupg", ".docker",
];
/// In lower case, with no `_` or `-`.
const KEYS: &[&str] =
    &["secret", "secretkey", "token", "password", "passwd", "passphrase", "pwd", "apikey", "accesskey", "privatekey"];
/// Of each file, that is searched for those keys.
const SEARCHED_BYTES: u64 = 256 << 10;
/// The shortest word of letters and digits, and the shortest value of any other kind, that could be a password.
const MIXED_LENGTH: usize = 7;
const PLAIN_LENGTH: usize = 8;
/// Each of so many unknown words costs a question to git.
const ASKED_IDS: usize = 8;

/// `tracked` are the checkout's tracked files.
pub fn among(source: &Checkout, tracked: &[&Path], files: &[&PathBuf]) -> HashSet<PathBuf> {
    let root = &source.root;
    let (mut held, mut doubtful) = (HashSet::new(), Vec::new());
    let shares_files = tracked.iter().take(20).any(|file| is_shared(&root.join(file)));
    for file in files {
        let text = text_of(&root.join(file), SEARCHED_BYTES);
        if is_named(file) || text.lines().any(has_keyed_secret) || (shares_files && !is_shared(&root.join(file))) {
            held.insert((*file).clone());
        } else if text.len() <= SETTINGS_BYTES {
            doubtful.push((*file, values(&text, ecosystems::unloadable(&file.to_string_lossy()).is_some())));
        }
    }
    let mut unknown: HashSet<&str> = doubtful.iter().flat_map(|(_, values)| values).map(String::as_str).collect();
    for file in tracked {
        if unknown.is_empty() {
            break;
        }
        let (path, text) = (file.to_string_lossy(), text_of(&root.join(file), CROSSED_FILE_BYTES as u64));
        words(&path).chain(words(&text)).for_each(|word| _ = unknown.remove(word));
    }
    // A generated version names its commit.
    let id = |word: &str| word.strip_prefix('g').unwrap_or(word).to_owned();
    let is_id = |word: &&str| id(word).chars().all(|it| it.is_ascii_hexdigit());
    let ids: Vec<_> = unknown.iter().copied().filter(is_id).take(ASKED_IDS).collect();
    let is_object = |word: &&str| source.resolve(&format!("{}^{{object}}", id(word))).is_ok_and(|it| it.is_some());
    ids.into_iter().filter(is_object).for_each(|word| _ = unknown.remove(word));
    let tells_more = |values: &[String]| values.iter().any(|value| unknown.contains(value.as_str()));
    held.extend(doubtful.iter().filter(|(_, values)| tells_more(values)).map(|(file, _)| (*file).clone()));
    held
}

/// Whether anyone but its owner may read it.
fn is_shared(file: &Path) -> bool {
    file.symlink_metadata().is_ok_and(|metadata| metadata.mode() & 0o044 != 0)
}

pub fn start_of(file: &Path, bytes: u64) -> Vec<u8> {
    let mut start = Vec::new();
    let opened = Some(file).filter(|file| file.is_file()).and_then(|file| std::fs::File::open(file).ok());
    opened.into_iter().for_each(|opened| drop(opened.take(bytes).read_to_end(&mut start)));
    start
}

/// Empty for a file that is no text.
fn text_of(file: &Path, bytes: u64) -> String {
    let start = start_of(file, bytes);
    if start.contains(&0) { String::new() } else { String::from_utf8_lossy(&start).into() }
}

fn is_named(file: &Path) -> bool {
    let mut names = file.iter().map(|name| name.to_string_lossy().to_lowercase());
    names.any(|name| NAMES.iter().any(|pattern| fits(pattern, &name)))
}

fn has_keyed_secret(line: &str) -> bool {
    let mut parts = line.split(['=', ':']).map(|part| part.trim_matches(|it: char| " \t\"',;".contains(it)));
    let is_key = |part: &str| KEYS.iter().any(|key| part.to_lowercase().replace(['_', '-'], "").ends_with(key));
    let in_url = line.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.split_once('@'));
    line.contains("PRIVATE KEY")
        || in_url.is_some_and(|(user, _)| user.contains(':'))
        || (parts.any(is_key) && parts.next().is_some_and(|value| value.len() >= 4 && !value.contains([' ', '('])))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let ends = |it: char| it.is_whitespace() || "\"'`,;=:<>()[]{}/\\.".contains(it);
    text.split(ends).filter(|word| word.len() >= MIXED_LENGTH)
}

/// The words of `text` that could be a password or a key. In code, only strings are values.
fn values(text: &str, is_code: bool) -> Vec<String> {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            // Versions and times.
            r"\bv?\d+\.\d+[\w.+-]*|\b\d{4}-\d\d-\d\dT[\d:.+Z-]*",
            // A string.
            r#""([^"\n]*)"|'([^'\n]*)'|`([^`\n]*)`"#,
            // A word that is given to a name: in code, and in any other text.
            r#"[=:(]\s*["'`]([^\s"'`\\]+)["'`]"#,
            r#"(?m)(?:[=:>][ \t]*|^[ \t]*(?:[\w.-]+[ \t]+)?)["']?([^\s"'<>=:,]+)["']?(?:[ \t\r]*$|["',<])"#,
        ]
        .map(|it| Regex::new(it).expect("a valid pattern"))
    });
    let [numbered, string, given_in_code, given] = &*PATTERNS;
    let text = numbered.replace_all(text, "0");
    let groups = |regex: &Regex| -> Vec<&str> {
        regex.captures_iter(&text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str())).collect()
    };
    let (free, whole) = match is_code {
        // Strings with escapes are a generator's tables.
        true => (groups(string).into_iter().filter(|it| !it.contains('\\')).collect(), groups(given_in_code)),
        false => (vec![&*text], groups(given)),
    };
    let letters = |word: &str| word.chars().filter(|it| it.is_alphabetic()).count();
    let is_mixed = |word: &&str| letters(word) > 1 && word.contains(|it: char| it.is_ascii_digit());
    let is_plain = |value: &&str| value.len() >= PLAIN_LENGTH && letters(value) > 1 && words(value).eq([*value]);
    let found = free.into_iter().flat_map(words).filter(is_mixed).chain(whole.into_iter().filter(is_plain));
    found.map(Into::into).collect()
}

#[cfg(test)]
mod tests {
    use super::values;

    #[test]
    fn a_value_is_found_whatever_its_key_and_form() {
        let cases = [
            ("pass = hunter2222\n", false, "hunter2222"),
            ("[db]\r\nlogin: swordfishes\r\n", false, "swordfishes"),
            ("requirepass correcthorse\n", false, "correcthorse"),
            ("opensesame\n", false, "opensesame"),
            ("{\"k\":\"p@ssw0rd!\",\"n\":3}", false, "p@ssw0rd!"),
            ("<db><pw>topsecretly</pw></db>", false, "topsecretly"),
            ("hook: https://example.com/T0/B1/aB3dE5fG7h\n", false, "aB3dE5fG7h"),
            ("# Auth: Bearer abc123def456\n", false, "abc123def456"),
            ("DB = dict(login='swordfishes')\n", true, "swordfishes"),
            ("connect(host, \"hunter2222\")\n", true, "hunter2222"),
        ];
        for (text, is_code, value) in cases {
            assert!(values(text, is_code).iter().any(|found| found == value), "{text}");
        }
    }

    #[test]
    fn what_tools_generate_has_none() {
        let version = "# file generated by setuptools-scm\n__all__ = [\"__version_tuple__\", \"commit_id\"]\n\
            __version__ = version = '4.12.4.dev30+g823ad60.d20261231'\nversion_tuple = (4, 12, 'dev30')\n";
        let cases = [
            (version, true),
            ("DESCRIPTOR = pool.Add(b'\\n\\x0bhello.proto\\x12\\x05greet')\n", true),
            ("{\"version\": \"1.2.3-rc.1\", \"at\": \"2026-12-31T06:28:27Z\", \"target\": \"es2022\"}", false),
            ("name,count\napples,12345678\n", false),
            ("This file was generated automatically.\n", false),
        ];
        for (text, is_code) in cases {
            assert_eq!(values(text, is_code), [""; 0], "{text}");
        }
    }
}
