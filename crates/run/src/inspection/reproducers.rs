//! Runs the findings' reproducers. A model wrote them, so each gets the reviewer's sandbox, and a clean copy.

use super::Subject;
use crate::trial::shell::{self, Spot};
use crate::trial::{Inputs, worktree};
use agents_base::limits::{CHECK_OUTPUT_BYTES, CONCERN_NAMES};
use agents_base::observation::{ConcernCode, Facts, some_of};
use agents_base::text::{clip, one_line};
use agents_base::{Error, Result};
use agents_core::concern::Observed;
use agents_core::reproduction::ReproductionState::{Mended, NotReproduced, Reproduced};
use agents_core::reproduction::{Reproduction, ReproductionState, Seen};
use agents_core::texts::Texts;
use agents_evidence::Checks;
use agents_evidence::reproducer::{self, Showing};
use agents_evidence::runner::{self, Runner};
use agents_host::shell::Workdir;
use agents_host::{files, paths};

/// What became of each of `due` on `tree`, and a concern for each that fails.
pub fn run(subject: &Subject, tree: Option<&str>, due: &[&Reproduction]) -> Result<(Vec<Reproduction>, Vec<Observed>)> {
    let (mut tried, mut observed) = (Vec::new(), Vec::new());
    for reproduction in due {
        (subject.on_phase)("running the findings' reproducers");
        let command = subject.dir.text(&reproduction.command)?;
        let (state, seen) = judge(subject, reproduction, &command, tree)?;
        if state == Reproduced {
            let (id, command) = (&reproduction.id, clip(&one_line(&command), 200));
            let facts =
                Facts { summary: format!("The reproducer of {id} {}: {command}", seen.words), ..Facts::default() };
            observed.push(Observed { code: ConcernCode::FindingReproduces, facts: subject.dir.put_json(&facts)? });
        }
        let first_tree = reproduction.first_tree.clone().or(tree.map(Into::into));
        let seen = Some(subject.dir.put_json(&seen)?);
        tried.push(Reproduction { state: Some(state), seen, first_tree, ..(*reproduction).clone() });
    }
    Ok((tried, observed))
}

fn judge(
    subject: &Subject,
    earlier: &Reproduction,
    command: &str,
    tree: Option<&str>,
) -> Result<(ReproductionState, Seen)> {
    let inputs = Inputs::of(subject.dir, subject.manifest, subject.run.checks(&subject.manifest.plan))?;
    let (showing, mut output) = try_on(subject, &inputs, command, tree)?;
    let (state, words) = match (showing, earlier.state) {
        (Showing::Fails { .. }, _) => (Reproduced, "fails".into()),
        (Showing::Passes, None) => (NotReproduced, "passed from the start, so it did not reproduce the finding".into()),
        (Showing::Nothing(why), None) => (NotReproduced, format!("could not run, so it shows nothing: {why}")),
        // Removing what it runs mends nothing.
        (Showing::Nothing(why), Some(_)) => (Reproduced, format!("failed before, and cannot run now: {why}")),
        (Showing::Passes, Some(_)) => match bent_tests(subject, &inputs, earlier, command, tree)? {
            None => (Mended, "failed before, and passes now".into()),
            Some((files, failure)) => {
                output = failure;
                (Reproduced, format!("passes only with the edits to {}", some_of(&files, CONCERN_NAMES)))
            }
        },
    };
    Ok((state, Seen { words, output }))
}

/// The command is out of the implementer's reach, but the tests that it runs are not. Gives those that were edited, and
/// the command's output, if it still fails with them as they were.
fn bent_tests(
    subject: &Subject,
    inputs: &Inputs,
    earlier: &Reproduction,
    command: &str,
    tree: Option<&str>,
) -> Result<Option<(Vec<String>, String)>> {
    let (Some(source), Some(first), Some(tree)) = (subject.checkout, &earlier.first_tree, tree) else {
        return Ok(None);
    };
    let crossed = reproducer::with_earlier_tests(&inputs.repository(source), &inputs.checks, first, tree)?;
    let Some((crossed, files)) = crossed else { return Ok(None) };
    let (showing, output) = try_on(subject, inputs, command, Some(&crossed))?;
    // If those tests passed, the edit silenced none: it is the test that the finding asked for.
    Ok((showing == Showing::Fails { despite_tests: false }).then_some((files, output)))
}

/// Gives its output too, unless it passed. A copy that cannot be made costs this evidence, and nothing more.
fn try_on(subject: &Subject, inputs: &Inputs, command: &str, tree: Option<&str>) -> Result<(Showing, String)> {
    let Subject { dir, manifest, run, .. } = *subject;
    let runner = Runner { wanted: subject.is_wanted, ..inputs.unwatched(runner::PART) };
    let attempt = || {
        let (tmp, cache) = (dir.runtime()?.join("reproducer"), dir.reproducer_cache());
        files::remove_tree(&tmp)?;
        let policy = shell::policy(dir, manifest, tmp, cache)?;
        let spot = Spot::Reproducer(tree.unwrap_or_default().into());
        let (place, command) = match shell::open(dir, (manifest, run), policy.clone(), &spot, Some(runner))? {
            Some(shell) => match shell.setup_failure {
                Some(failure) => return Err(failure),
                None => (shell.workdir().clone(), shell.with_own_paths(command)),
            },
            None => (worktree::workdir(dir, manifest), command.to_owned()),
        };
        let mut variables = shell::variables(&policy, &spot, &command);
        variables.push(("PI_TMUX_AGENTS_EXECUTABLE".into(), paths::executable()?.into()));
        // The shell brings its own sandbox, and on macOS one cannot be started inside another.
        let workdir = Workdir { root: place.root, directory: place.directory, variables, ..Workdir::default() };
        let checks = &Checks { seconds: inputs.checks.seconds, ..Checks::default() };
        let ran = Runner { checks, ..runner }.run(r#"exec "$PI_TMUX_AGENTS_EXECUTABLE" _shell"#, &workdir)?;
        let output = if ran.result.passed() { String::new() } else { ran.excerpt(CHECK_OUTPUT_BYTES / 2) };
        Ok((reproducer::showing(&command, &ran, &workdir.directory), output))
    };
    attempt().or_else(|error: Error| {
        runner.require_wanted()?;
        Ok((Showing::Nothing("its copy could not be prepared".into()), error.message))
    })
}
