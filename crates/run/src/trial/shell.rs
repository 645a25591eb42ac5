//! A read-only role's shell, and the same sandbox for the commands that such a role hands in.

use super::inputs::Inputs;
use crate::custody;
use crate::person::Person;
use crate::store::catalog;
use crate::store::run_dir::RunDir;
use agents_base::Result;
use agents_base::shell_policy::{CHECKOUT_NOTICE, ShellPolicy, altered_notice};
use agents_core::manifest::Manifest;
use agents_core::policy::tools::ShellPlace;
use agents_core::workflow::Run;
use agents_evidence::caches;
use agents_evidence::copy::{Access, CopyShell, Purpose, Sight};
use agents_evidence::runner::Runner;
use agents_host::shell::Variables;
use agents_host::{files, paths, sandbox};
use std::ffi::OsStr;
use std::path::PathBuf;

pub const POLICY_VARIABLE: &str = "PI_TMUX_AGENTS_SHELL_POLICY";
pub const COMMAND_VARIABLE: &str = "PI_TMUX_AGENTS_SHELL_COMMAND";
pub const PLACE_VARIABLE: &str = "PI_TMUX_AGENTS_SHELL_PLACE";
const REPRODUCER: &str = "reproducer on ";

/// Where a command runs.
pub enum Spot {
    Chosen(ShellPlace),
    /// In a copy of this tree that no role's shell can reach.
    Reproducer(String),
}

impl std::str::FromStr for Spot {
    type Err = agents_base::Error;
    fn from_str(text: &str) -> Result<Self> {
        text.strip_prefix(REPRODUCER)
            .map_or_else(|| text.parse().map(Self::Chosen), |it| Ok(Self::Reproducer(it.into())))
    }
}

/// Makes `tmp` and `cache`, the shell's own folders.
pub fn policy(dir: &RunDir, manifest: &Manifest, tmp: PathBuf, cache: PathBuf) -> Result<ShellPolicy> {
    let plan = &manifest.plan;
    [&tmp, &cache, &dir.shared()].into_iter().try_for_each(|folder| files::create_private_dir(folder))?;
    let in_workspace = |path: &PathBuf| {
        path.strip_prefix(&plan.project).map_or(path.clone(), |rest| manifest.workspace.directory.join(rest))
    };
    Ok(ShellPolicy {
        protection: plan.protection,
        checkout: manifest.workspace.repository.as_ref().map(|repository| repository.root.clone()),
        run: Some(dir.path.clone()),
        tmp,
        cache,
        writable: plan.options.writable.iter().map(in_workspace).collect(),
        hidden: Some(paths::state_root()),
        readable: vec![dir.shared()],
        secrets: agents_pi::keys::secrets(&plan.options.pass_env),
    })
}

/// What `_shell` needs to run `script`.
pub fn variables(policy: &ShellPolicy, spot: &Spot, script: &str) -> Variables {
    let spot = match spot {
        Spot::Chosen(place) => place.to_string(),
        Spot::Reproducer(tree) => format!("{REPRODUCER}{tree}"),
    };
    let policy = serde_json::to_string(policy).expect("plain data");
    let all = [(POLICY_VARIABLE, policy), (PLACE_VARIABLE, spot), (COMMAND_VARIABLE, script.into())];
    all.map(|(name, value)| (name.into(), value.into())).into()
}

/// Brings the spot's copy up to date; `None` outside git. With `afresh`, which then runs the set-up, earlier edits go.
pub fn open(
    dir: &RunDir,
    (manifest, run): (&Manifest, &Run),
    mut policy: ShellPolicy,
    spot: &Spot,
    afresh: Option<Runner>,
) -> Result<Option<CopyShell>> {
    let (Some(repository), Some(base)) = (&manifest.workspace.repository, &run.base) else { return Ok(None) };
    let change = run.tree().unwrap_or(base);
    let editable = if afresh.is_some() { Access::Fresh } else { Access::Editable };
    let (purpose, tree, access) = match spot {
        Spot::Chosen(ShellPlace::Change) => (Purpose::Shell, change, Access::ReadOnly),
        Spot::Chosen(ShellPlace::Base) => (Purpose::BaseShell, base, Access::ReadOnly),
        Spot::Chosen(ShellPlace::Scratch) => (Purpose::Scratch, change, editable),
        Spot::Reproducer(tree) => (Purpose::Reproducer, tree, editable),
    };
    let (source, inputs) = (custody::checkout(dir, &repository.root)?, Inputs::of(dir, manifest, &[])?);
    let copy = inputs.copy(&source, purpose, afresh.unwrap_or(inputs.unwatched("shell-setup")))?;
    policy.readable.extend([dir.snapshots().join("objects"), dir.worktree_scratch()]);
    CopyShell::new(copy, policy, Sight { base, tree, head: run.head.as_deref(), access }).map(Some)
}

/// Runs `script`, and gives its exit status.
pub fn run(dir: &RunDir, policy: ShellPolicy, spot: &Spot, script: &OsStr, person: &dyn Person) -> Result<i32> {
    let view = catalog::stored_view(dir)?;
    let Some(shell) = open(dir, (&view.manifest, &view.run), policy.clone(), spot, None)? else {
        return sandbox::run(&policy, &caches::place(&policy, None)?, script);
    };
    shell.setup_failure.iter().for_each(|error| person.note(&format!("[{}]", error.message)));
    let (status, altered) = shell.run(script)?;
    let names_checkout = script.to_string_lossy().contains(&*view.manifest.workspace.checkout().to_string_lossy());
    if !altered.is_empty() {
        person.note(&altered_notice(&altered));
    } else if status != 0 && names_checkout && matches!(spot, Spot::Chosen(_)) {
        person.note(CHECKOUT_NOTICE);
    }
    Ok(if altered.is_empty() { status } else { status.max(1) })
}
