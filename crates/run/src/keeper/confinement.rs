//! Starts a worker's Pi. The implementer of a confined run, with all that it starts, cannot write to the user's checkout.

use super::{Keeper, calls};
use crate::trial::{Inputs, worktree};
use agents_base::shell_policy::Confinement;
use agents_base::{Error, Result};
use agents_host::fence::{self, Fenced};
use agents_host::{files, paths, process};
use std::process::{Child, Command, Stdio};

impl Keeper {
    pub(super) fn is_confined(&self) -> bool {
        self.role.is_implementer() && self.manifest.plan.confinement() == Confinement::Confined
    }

    /// `pi` says what to start. `is_piped` says whether we speak to it, and not a person.
    pub(super) fn start(&self, pi: &Command, is_piped: bool) -> Result<(Child, Fenced)> {
        let finish = |mut command: Command| {
            command.args(pi.get_args()).stderr(Stdio::piped());
            pi.get_current_dir().map(|folder| command.current_dir(folder));
            for (name, value) in pi.get_envs() {
                match value {
                    Some(value) => command.env(name, value),
                    None => command.env_remove(name),
                };
            }
            is_piped.then(|| command.stdin(Stdio::piped()).stdout(Stdio::piped()));
            command
        };
        let Self { dir, manifest, .. } = self;
        if !self.is_confined() {
            return Ok((process::spawn(&mut finish(Command::new(pi.get_program())))?, Fenced::default()));
        }
        // Only a folder that exists can be opened to it.
        let copies = Inputs::of(dir, manifest, &[])?.scratch.copies;
        let own = calls::lent_folder(manifest)
            .map(|folder| folder.path)
            .into_iter()
            .chain([copies.clone(), dir.worktree_scratch()]);
        own.into_iter().try_for_each(|folder| files::create_private_dir(&folder))?;
        let mut fence = worktree::workdir(dir, manifest).fence;
        let is_shut = |folder: &std::path::PathBuf| {
            fence.guarded.iter().chain(&fence.own).any(|guarded| folder.starts_with(guarded))
        };
        let ours: Vec<_> = [paths::agent_dir(), dir.runtime()?, copies].into_iter().filter(is_shut).collect();
        fence.open.extend(ours);
        fence::spawn_fenced(&fence, pi.get_program().as_ref(), &|command| Ok(finish(command)))?.ok_or_else(|| {
            let message = "This run is confined, and this system has no sandbox that can keep it out of your checkout.";
            Error::external(
                "confinement_unavailable",
                message,
                "Resume it where it was started, or start another with --no-confine.",
            )
        })
    }
}
