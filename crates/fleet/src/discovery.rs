//! Turns roots into the folders that may be agents.

use crate::rules::roots::{self, Pattern};
use agents_base::Result;
use agents_host::paths;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub struct Roots {
    pub paths: Vec<PathBuf>,
    /// The user named them, so one that matches nothing is a mistake.
    pub explicit: bool,
}

pub struct Found {
    pub folders: Vec<PathBuf>,
    /// The roots that gave nothing.
    pub empty: Vec<PathBuf>,
}

/// The paths in a colon-separated variable, with `~` expanded.
pub fn path_list(variable: &str) -> Vec<PathBuf> {
    let list = std::env::var(variable).unwrap_or_default();
    list.split(':').map(str::trim).filter(|path| !path.is_empty()).map(|path| absolute(path.as_ref())).collect()
}

pub fn absolute(path: &Path) -> PathBuf {
    let path = paths::expand_home(path);
    std::path::absolute(&path).unwrap_or(path).components().collect()
}

impl Roots {
    /// `given`, or else those of the environment, or else the defaults.
    pub fn choose(given: &[PathBuf]) -> Self {
        let named = if given.is_empty() {
            path_list("PI_AGENT_REGISTRY_ROOTS")
        } else {
            given.iter().map(|root| absolute(root)).collect()
        };
        let explicit = !named.is_empty();
        Self { paths: if explicit { named } else { roots::defaults(&paths::home(), &paths::agent_dir()) }, explicit }
    }

    pub fn discover(&self) -> Result<Found> {
        let mut found = Found { folders: Vec::new(), empty: Vec::new() };
        let (mut seen_roots, mut seen_folders) = (HashSet::new(), HashSet::new());
        for root in &self.paths {
            if !seen_roots.insert(root) {
                return roots::failure(format!("The root {} is given twice.", root.display()));
            }
            let folders = expand(root);
            if folders.is_empty() {
                found.empty.push(root.clone());
            }
            for folder in folders {
                let folder = folder.canonicalize().unwrap_or(folder);
                if seen_folders.insert(folder.clone()) {
                    found.folders.push(folder);
                } else if self.explicit {
                    return roots::failure(format!("Two roots lead to {}.", folder.display()));
                }
            }
        }
        found.folders.sort();
        Ok(found)
    }
}

fn expand(root: &Path) -> Vec<PathBuf> {
    let Some((parent, pattern)) = Pattern::of(root) else {
        return (root.is_dir() || root.is_symlink()).then(|| root.into()).into_iter().collect();
    };
    let folders = parent.read_dir().into_iter().flatten().flatten();
    let real = folders.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    real.filter(|entry| entry.file_name().to_str().is_some_and(|name| pattern.matches(name)))
        .map(|entry| entry.path())
        .collect()
}

pub fn matchless<T>(root: &Path) -> Result<T> {
    roots::failure(format!("The root {} matches no folder.", root.display()))
}
