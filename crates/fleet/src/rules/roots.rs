//! Where agents are looked for. A root is one repository, or a folder with a pattern as its last segment.

use agents_base::{Error, Result};
use std::path::{Path, PathBuf};
use wildmatch::WildMatch;

const SOCIETY: &[&str] = &[
    "agents",
    "core",
    "holdingco",
    "teachingco",
    "healthco",
    "softwareco/owned",
    "softwareco/infra",
    "softwareco/contrib",
    "softwareco/agents",
    "softwareco/fork",
];

/// The default roots. The first takes new agents, and the first [`LINTED_BY_DEFAULT`] hold nothing but agents.
pub fn defaults(home: &Path, agent_dir: &Path) -> Vec<PathBuf> {
    let society = SOCIETY.iter().map(|folder| home.join("ai-society").join(folder).join("agent-*"));
    [agent_dir.join("standing-agents/*")].into_iter().chain(society).collect()
}

pub const LINTED_BY_DEFAULT: usize = 2;

pub struct Pattern(WildMatch);

impl Pattern {
    /// The folder to list and the pattern for its entries, or `None` for a plain path.
    pub fn of(path: &Path) -> Option<(&Path, Self)> {
        let last = path.file_name()?.to_str().filter(|last| last.contains(['*', '?']))?;
        Some((path.parent()?, Self(WildMatch::new(last))))
    }

    pub fn matches(&self, name: &str) -> bool {
        !name.starts_with('.') && !["node_modules", "dist", "build"].contains(&name) && self.0.matches(name)
    }
}

/// A path as reports print it: its last two segments, which say nothing of the machine.
pub fn label(path: &Path) -> String {
    let names = [path.parent().and_then(Path::file_name), path.file_name()];
    names.into_iter().flatten().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
}

pub fn failure<T>(problem: String) -> Result<T> {
    Err(Error::refused(
        "discovery_failed",
        problem,
        "Correct --root or PI_AGENT_REGISTRY_ROOTS: each root is one repository, or a pattern such as ~/agents/*.",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_segment_is_a_pattern() {
        assert!(Pattern::of("/a/*/b".as_ref()).is_none());
        let (folder, pattern) = Pattern::of("/a/*".as_ref()).unwrap();
        assert_eq!(folder, Path::new("/a"));
        assert_eq!(["owl", ".git", "dist"].map(|name| pattern.matches(name)), [true, false, false]);
        assert_eq!(label("/home/me/agents/agent-*".as_ref()), "agents/agent-*");
    }
}
