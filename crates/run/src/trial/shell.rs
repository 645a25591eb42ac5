//! A read-only role's shell.

use super::inputs::Inputs;
use crate::custody;
use crate::person::Person;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::shell_policy::{CHECKOUT_NOTICE, ShellPolicy, altered_notice};
use agents_evidence::caches;
use agents_evidence::copy::{Purpose, ReadOnlyShell};
use agents_host::sandbox;
use std::ffi::OsStr;

/// Runs `script`, and gives its exit status.
pub fn run(dir: &RunDir, mut policy: ShellPolicy, script: &OsStr, person: &dyn Person) -> Result<i32> {
    let view = catalog::stored_view(dir)?;
    let (manifest, run) = (&view.manifest, &view.run);
    let (Some(repository), Some(base)) = (&manifest.workspace.repository, &run.base) else {
        return sandbox::run(&policy, &caches::place(&policy, None)?, script);
    };
    let (source, inputs) = (custody::checkout(dir, &repository.root)?, Inputs::of(dir, manifest, &[])?);
    let copy = inputs.copy(&source, Purpose::Shell, inputs.unwatched("shell-setup"))?;
    policy.readable.extend([dir.snapshots().join("objects"), dir.worktree_scratch()]);
    let shell = ReadOnlyShell::new(copy, policy, base, run.tree().unwrap_or(base), run.head.as_deref())?;
    shell.setup_failure.iter().for_each(|error| person.note(&format!("[{}]", error.message)));
    let (status, altered) = shell.run(script)?;
    let names_checkout = script.to_string_lossy().contains(&*repository.root.to_string_lossy());
    if !altered.is_empty() {
        person.note(&altered_notice(&altered));
    } else if status != 0 && names_checkout {
        person.note(CHECKOUT_NOTICE);
    }
    Ok(if altered.is_empty() { status } else { status.max(1) })
}
