//! Installed packages that git does not ignore, and that so count as the user's work.

use crate::output;
use agents_base::Result;
use agents_base::observation::some_of;
use agents_evidence::owned::{self, ToolsFolder};
use agents_git::git;
use std::path::Path;

/// `root` is the top of a checkout.
pub fn warn_if_unignored(root: &Path) -> Result<()> {
    let listing =
        git::bytes(root, &["ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory"])?;
    let is_installed = |path: &&Path| owned::tools_folder(&root.join(path)) == Some(ToolsFolder::Packages);
    let folders = git::entries(&listing).filter(|entry| entry.ends_with(b"/")).map(git::path).filter(is_installed);
    let folders: Vec<_> = folders.map(|path| path.display().to_string()).collect();
    if !folders.is_empty() {
        output::note(&format!(
            "warning: Git does not ignore {}, so the packages there count as your change. Add that to .gitignore.",
            some_of(&folders, 3)
        ));
    }
    Ok(())
}

/// Asks git only if an installer wrote some of the `changed` files.
pub fn warn_if_among(root: &Path, changed: &[String]) -> Result<()> {
    if changed.iter().any(|path| owned::is_install_record(path.as_ref())) { warn_if_unignored(root) } else { Ok(()) }
}
