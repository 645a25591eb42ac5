//! For `init`: runs what is proposed, and keeps what was seen to run.

use super::rehearsal::{Present, Rehearsal};
use agents_base::gate::CheckResult;
use agents_base::limits::{CHECK_OUTPUT_BYTES, CHECKS};
use agents_base::{Error, PROGRAM, Result};
use agents_core::options::CheckLayer;
use agents_evidence::detect::{Offer, Proposal};
use agents_evidence::runner::{self, Ran};
use agents_evidence::{Checks, Progress};
use agents_host::paths;
use agents_host::shell::Workdir;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::Path;

pub struct Tryout {
    /// The checks to write, as they fared in the checkout.
    pub kept: Vec<Ran>,
    /// Of the same checks. `None` outside git.
    pub rehearsal: Option<Rehearsal>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Serialize, JsonSchema)]
pub struct LeftOut {
    pub command: String,
    pub why: String,
}

pub struct Trying<'a> {
    pub folder: &'a Path,
    pub proposal: &'a Proposal,
    /// The user named the checks.
    pub is_typed: bool,
    pub here: &'a (dyn Fn(Progress) + Sync),
    pub in_copy: &'a (dyn Fn(Progress) + Sync),
}

/// How it ended, and its last words.
pub fn trouble(ran: &Ran) -> String {
    format!("{}:\n{}", ran.result.describe(), ran.excerpt(CHECK_OUTPUT_BYTES / 4).trim_end())
}

impl Trying<'_> {
    pub fn with(&self, offers: Vec<Offer>) -> Result<Tryout> {
        let Proposal { checks, setup, missing, build, .. } = self.proposal;
        let ran = self.in_checkout(checks)?;
        // A proposed check may only lack its set-up. One that was typed is more likely misspelt.
        if let Some(broken) = ran.iter().find(|ran| self.is_typed && matches!(ran.result.exit, Some(126 | 127))) {
            return Err(nothing_written(broken, "Mend the command, or install what it needs.".into()));
        }
        let present = Present::of(self.folder, self.in_copy)?;
        let wanted = Checks { commands: checks.clone(), setup: setup.clone(), ..Checks::default() };
        let results: Vec<_> = ran.iter().map(|ran| ran.result.clone()).collect();
        let rehearsal = present.as_ref().map(|it| it.rehearse(&wanted, build.as_deref(), &results)).transpose()?;
        let mut tryout = Tryout { kept: ran, rehearsal, left_out: Vec::new() };
        let broken = tryout.take_out_broken(self.is_typed);
        // Linters alone would approve anything.
        if let Some(tests) =
            broken.iter().find(|ran| Some(&ran.result.command) == checks.last() && tryout.lacks_tests())
        {
            let first = match (missing.first(), setup) {
                (Some(program), _) => format!("Install {program}, which the project uses"),
                (None, Some(setup)) => format!("Get `{setup}` to work"),
                (None, None) => "Install what it needs".into(),
            };
            return Err(nothing_written(tests, format!("{first}, or name a check: {PROGRAM} init --check COMMAND")));
        }
        broken.iter().for_each(|ran| tryout.leave_out(&ran.result.command, format!("it {}", trouble(ran))));
        missing
            .iter()
            .for_each(|it| tryout.leave_out(it, "the project installs with it, but it is not on PATH".into()));
        let mut open = Vec::new();
        for Offer { command, obstacle } in offers {
            let layer = CheckLayer { checks: Some(vec![command.clone()]), ..CheckLayer::default() };
            let has_room = layer.check().is_ok() && tryout.kept.len() + open.len() < CHECKS;
            let obstacle = obstacle.or((!has_room).then_some("the file has no room for it"));
            match obstacle.or(present.is_none().then_some("outside git there is no copy to try it in")) {
                Some(why) => tryout.leave_out(&command, why.into()),
                None => open.push(command),
            }
        }
        present.iter().try_for_each(|present| self.add_passing(open.clone(), present, &mut tryout))?;
        Ok(tryout)
    }

    /// A step of CI may rewrite files, so it meets a copy first.
    fn add_passing(&self, commands: Vec<String>, present: &Present, tryout: &mut Tryout) -> Result<()> {
        if commands.is_empty() {
            return Ok(());
        }
        let checks = Checks { commands, setup: tryout.setup(), experiments: false, ..Checks::default() };
        let report = match present.in_copy(&checks)? {
            Ok(report) if report.unsettled.is_empty() => report,
            _ if checks.commands.len() > 1 => {
                return checks.commands.into_iter().try_for_each(|one| self.add_passing(vec![one], present, tryout));
            }
            other => {
                tryout.leave_out(&checks.commands[0], other.err().unwrap_or("it rewrites files".into()));
                return Ok(());
            }
        };
        let is_set_up_here = tryout.kept.iter().all(|ran| !ran.outcome().could_not_run());
        for check in report.checks {
            let command = check.ran.result.command.clone();
            if !check.ran.result.passed() {
                tryout.leave_out(&command, format!("in a copy it {}", trouble(&check.ran)));
                continue;
            }
            let here = self.in_checkout(std::slice::from_ref(&command))?.remove(0);
            if here.result.passed() || (!is_set_up_here && here.outcome().could_not_run()) {
                tryout.kept.push(here);
                tryout.copy_checks().into_iter().zip([check]).for_each(|(checks, check)| checks.push(check));
            } else {
                tryout.leave_out(&command, format!("it {}", trouble(&here)));
            }
        }
        Ok(())
    }

    /// In the project as it is. The set-up is not run, since it may replace what the user has installed.
    fn in_checkout(&self, commands: &[String]) -> Result<Vec<Ran>> {
        let workdir = Workdir { root: self.folder.into(), directory: self.folder.into(), ..Workdir::default() };
        let owner = paths::agent_dir().join(format!("init-{}", std::process::id()));
        let ran = runner::interruptible(&Checks::default(), &owner, self.here, |it| it.run_all(commands, &workdir))?;
        let counted = |ran: Ran| Ran { result: CheckResult { counts: ran.outcome().counts(), ..ran.result }, ..ran };
        Ok(ran.into_iter().map(counted).collect())
    }
}

fn nothing_written(broken: &Ran, hint: String) -> Error {
    let message = format!("Nothing was written: `{}` {}", broken.result.command, trouble(broken));
    Error::refused("check_broken", message, hint)
}

impl Tryout {
    /// The one that was seen to work in a copy.
    pub fn setup(&self) -> Option<String> {
        self.rehearsal.as_ref()?.setup.clone()
    }

    pub fn in_copy(&self, check: usize) -> Option<&Ran> {
        Some(&self.rehearsal.as_ref()?.report.as_ref().ok()?.checks[check].ran)
    }

    fn copy_checks(&mut self) -> Option<&mut Vec<agents_evidence::Checked>> {
        Some(&mut self.rehearsal.as_mut()?.report.as_mut().ok()?.checks)
    }

    fn lacks_tests(&self) -> bool {
        let heard = |check| self.in_copy(check).into_iter().chain([&self.kept[check]]).any(|ran| ran.tally.runner);
        !(0..self.kept.len()).any(heard)
    }

    fn leave_out(&mut self, command: &str, why: String) {
        self.left_out.push(LeftOut { command: command.into(), why });
    }

    /// Gives the proposed checks that ran neither in the checkout nor in a copy. Where the set-up fails, a failure
    /// before any test is not known to be the project's.
    fn take_out_broken(&mut self, is_typed: bool) -> Vec<Ran> {
        let lacks_setup = self.rehearsal.as_ref().is_some_and(|it| it.setup_failure.is_some());
        let is_broken = |ran: &Ran| {
            let outcome = ran.outcome();
            outcome.could_not_run() || (lacks_setup && !outcome.passed() && outcome.ran_no_test())
        };
        let mut broken = Vec::new();
        for check in (0..self.kept.len()).rev().filter(|_| !is_typed) {
            if self.in_copy(check).into_iter().chain([&self.kept[check]]).all(is_broken) {
                broken.insert(0, self.kept.remove(check));
                self.copy_checks().into_iter().for_each(|checks| drop(checks.remove(check)));
            }
        }
        broken
    }
}
