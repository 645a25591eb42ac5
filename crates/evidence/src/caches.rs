//! Where tools keep their caches, for a command that may write to neither the tree nor the home.

use crate::ecosystems::{ALL, Caches};
use agents_base::shell_policy::ShellPolicy;
use agents_base::{Result, expendable};
use agents_git::git;
use agents_host::sandbox::Place;
use agents_host::shell::{Variables, Workdir};
use std::path::{Path, PathBuf};

/// For a command in `copy`, or else in the policy's own checkout.
pub fn place(policy: &ShellPolicy, copy: Option<Workdir>) -> Result<Place> {
    let in_checkout = policy.checkout.as_deref().filter(|_| copy.is_none());
    let caches = in_checkout.map_or(Ok(Vec::new()), cache_directories)?;
    let variables =
        redirections(&Caches { cache: &policy.cache, tmp: &policy.tmp, in_copy: copy.is_some(), writable: &caches });
    Ok(Place { workdir: copy, caches, variables, ..Place::default() })
}

/// The ignored folders that tools can fill again. Any other may hold the only copy of the user's data.
fn cache_directories(checkout: &Path) -> Result<Vec<PathBuf>> {
    let listing =
        git::bytes(checkout, &["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
    let directories = git::entries(&listing).filter(|entry| entry.ends_with(b"/")).map(git::path);
    Ok(directories.filter(|path| expendable::is_cache(path)).map(|path| checkout.join(path)).collect())
}

/// Points common tools at the private cache, so that test suites run without writing to the tree or the home.
fn redirections(caches: &Caches) -> Variables {
    let general = [
        ("XDG_CACHE_HOME", caches.cache.join("xdg")),
        ("TMPDIR", caches.tmp.into()),
        ("GIT_OPTIONAL_LOCKS", "0".into()),
    ];
    let all = general.into_iter().chain(ALL.iter().flat_map(|it| (it.cache_variables)(caches)));
    all.map(|(name, value)| (name.into(), value.into())).collect()
}
