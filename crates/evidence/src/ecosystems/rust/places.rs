//! Where cargo builds.

use crate::ecosystems::ecosystem::{Caches, Relocated};
use agents_host::paths;
use agents_host::shell::Variables;
use std::path::{Path, PathBuf};

const CARGO_FOLDERS: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

pub fn is_output(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").is_file() && folder.with_file_name("Cargo.toml").is_file() && folder.ends_with("target")
}

/// The finished programs are left out: a check that ran one without building it would run the checkout's code.
pub fn is_compiled(target: &Path, inner: &Path) -> bool {
    let is_kept = |name: &std::ffi::OsStr| name == "deps" || name == "build" || name == ".fingerprint";
    inner.iter().skip(1).take(2).any(is_kept)
        || inner == Path::new("CACHEDIR.TAG")
        || (inner.iter().count() <= 2 && target.join(inner).is_dir())
}

pub fn copy_variables(copy: &Relocated, variables: &mut Variables) {
    if shares_cargo_output(copy.to) {
        variables.extend(CARGO_FOLDERS.map(|name| (name.into(), copy.build.clone().into())));
    }
}

/// Whether cargo would build the copy where it builds the checkout. Each would then take the other's results.
fn shares_cargo_output(copy: &Path) -> bool {
    let home = paths::from_env("CARGO_HOME").unwrap_or_else(|| paths::home().join(".cargo"));
    let redirects = |folder: PathBuf| {
        let is_projects = folder.starts_with(copy);
        let texts =
            ["config.toml", "config"].map(|name| std::fs::read_to_string(folder.join(name)).unwrap_or_default());
        let settings = texts.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once('='));
        let mut folders = settings.filter(|(key, _)| key.contains("target-dir") || key.contains("build-dir"));
        folders.any(|(_, value)| !is_projects || value.trim_start_matches([' ', '"', '\'']).starts_with(['/', '{']))
    };
    CARGO_FOLDERS.iter().any(|name| std::env::var_os(name).is_some())
        || copy.ancestors().map(|folder| folder.join(".cargo")).chain([home]).any(redirects)
}

pub fn cache_variables(caches: &Caches) -> Vec<(&'static str, PathBuf)> {
    let builds_in_tree = caches.in_copy || caches.writable.iter().any(|folder| folder.ends_with("target"));
    let is_needed = !builds_in_tree || std::env::var_os("CARGO_TARGET_DIR").is_some();
    Vec::from_iter(is_needed.then(|| ("CARGO_TARGET_DIR", caches.cache.join("cargo"))))
}
