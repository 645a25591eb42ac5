//! The engine's report on a run's candidate.

use crate::store::run_dir::RunDir;
use crate::trial::{Inputs, worktree};
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_base::shell_policy::Confinement;
use agents_base::{Result, text};
use agents_core::manifest::{Brief, Manifest};
use agents_core::policy::tools;
use agents_core::roles::RoleId;
use agents_core::texts::Texts;
use agents_core::workflow::Run;
use agents_evidence::runner::{self, Runner};
use agents_evidence::{Candidate, Change, Checked, Progress, Question, Report, Stage, examine};
use agents_git::snapshot::{Checkout, Snapshot};
use agents_host::files;
use std::path::PathBuf;

/// The run whose files are inspected.
pub struct Subject<'a> {
    pub dir: &'a RunDir,
    pub manifest: &'a Manifest,
    pub run: &'a Run,
    /// The folder that the run writes in; absent outside git.
    pub checkout: Option<&'a Checkout>,
    /// False once the result is of no use, so that no further command need be started.
    pub is_wanted: &'a (dyn Fn() -> bool + Sync),
    /// Is given words that complete "The change is being checked: …".
    pub on_phase: &'a (dyn Fn(&'static str) + Sync),
}

/// `head` is the commit under the files. In git, the report's `files` are always there.
pub fn run(subject: &Subject, head: Option<&str>) -> Result<Report> {
    let Subject { dir, manifest, run, .. } = *subject;
    let (inputs, workdir) = (Inputs::of(dir, manifest, run.checks(&manifest.plan))?, worktree::workdir(dir, manifest));
    let progress = |progress: Progress| match progress {
        Progress::Began(stage) if stage != Stage::Candidate => (subject.on_phase)(stage.describe()),
        _ => {}
    };
    let runner = Runner { wanted: subject.is_wanted, progress: &progress, ..inputs.unwatched(runner::PART) };
    let Some((source, base)) = subject.checkout.zip(run.base.as_deref()) else {
        return examine(runner, agents_evidence::Subject::Folder(&workdir));
    };
    let (claimed, reviewed) = (claimed(subject)?, reviewed(manifest, source)?);
    let candidate = match &reviewed {
        Some(files) => Candidate::Tree(&files.tree),
        None => Candidate::Files { workdir: &workdir, claimed: &claimed },
    };
    let (repository, task) = (&inputs.repository(source), &task(subject)?);
    let change = Change {
        repository,
        scratch: &inputs.scratch,
        base,
        candidate,
        head,
        question: Question::Everything { despite_old_failures: false, task },
    };
    let report = examine(runner, agents_evidence::Subject::Change(change))?;
    Ok(Report { files: report.files.or(reviewed), ..report })
}

/// The files of a run that may not write, and so is checked in a copy.
fn reviewed(manifest: &Manifest, source: &Checkout) -> Result<Option<Snapshot>> {
    match manifest.plan.reviewed_commit() {
        _ if manifest.plan.writes() => Ok(None),
        Some(commit) => {
            let tree = source.line(&["rev-parse", &format!("{commit}^{{tree}}")])?;
            Ok(Some(Snapshot { tree, read: Vec::new(), left_out: Vec::new() }))
        }
        None => source.snapshot_in_full().map(Some),
    }
}

/// All that the user has asked of the run.
fn task(Subject { dir, manifest, run, .. }: &Subject) -> Result<String> {
    let Brief { task, context_capsule, .. } = dir.json(&manifest.brief)?;
    let messages = run.messages.iter().map(|message| dir.text(&message.text)).collect::<Result<Vec<_>>>()?;
    Ok([task].into_iter().chain(context_capsule).chain(messages).collect::<Vec<_>>().join("\n"))
}

/// The files that the implementer's report lists.
fn claimed(Subject { dir, manifest, run, .. }: &Subject) -> Result<Vec<PathBuf>> {
    let reported = run.roles.get(&RoleId::implementer()).and_then(|role| role.last_report.as_ref());
    let Some(reported) = reported else { return Ok(Vec::new()) };
    let paths = dir.json::<agents_core::report::Report>(&reported.digest)?.details.changed_paths;
    Ok(paths.iter().map(|path| manifest.workspace.directory.join(path)).collect())
}

/// For each check, the useful part of its output if it failed.
pub fn explain_failures(subject: &Subject, checks: &[Checked]) -> Result<Vec<String>> {
    let room = CHECK_OUTPUT_BYTES / checks.iter().filter(|check| check.blame.is_some()).count().max(1);
    let explain = |(number, Checked { ran, blame, .. }): (usize, &Checked)| {
        let Some(blame) = blame else { return Ok(String::new()) };
        let mut said = ran.excerpt(room);
        if said != text::without_escapes(&ran.output).trim_end() {
            let log = subject.dir.shared().join(format!("round-{}-check-{number}.log", subject.run.round));
            files::replace(&log, &ran.output)?;
            said += &format!("\n[The whole output is in {}]", log.display());
        }
        let repository = subject.manifest.workspace.repository.as_ref();
        let confined = repository.filter(|_| subject.manifest.plan.confinement() == Confinement::Confined);
        said.extend(
            confined.and_then(|it| tools::denial_notice(&said, &it.origin, &it.root)).map(|it| format!("\n{it}")),
        );
        Ok(blame.note().map_or(said.clone(), |note| format!("{said}\n[{note}]").trim_start().into()))
    };
    (1..).zip(checks).map(explain).collect()
}
