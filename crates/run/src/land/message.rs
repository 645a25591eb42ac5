//! The commit that a landing makes.

use super::approved::Approved;
use crate::store::database::Database;
use agents_base::{Error, Result, text};
use agents_core::commit::{self, Draft};
use agents_core::manifest::{Brief, Workspace};
use agents_core::prompt::Texts;
use agents_core::report::Report;
use agents_core::roles::Kind;
use agents_core::workflow::Record;
use agents_git::git;
use agents_host::process;
use std::path::Path;

/// What the person who lands says of the message.
#[derive(Clone, Copy, Default)]
pub struct Wording<'a> {
    /// In place of the implementer's message.
    pub paragraphs: &'a [String],
    pub signs_off: bool,
    /// The rounds up to this one have been merged, and are not told of again.
    pub after_round: u32,
}

impl Approved<'_> {
    /// The subject of the whole change, however many landings it took.
    pub fn subject(&self, root: &Path, wording: Wording) -> Result<String> {
        let message = compose(self, root, self.base, Wording { signs_off: false, ..wording })?;
        Ok(message.lines().next().unwrap_or_default().trim().into())
    }
}

/// `landed` is the approved tree that the branch has already, or else the run's base.
pub fn compose(approved: &Approved, root: &Path, landed: &str, wording: Wording) -> Result<String> {
    let draft = match wording.paragraphs {
        [] => {
            let text = of_run(approved, landed, wording.after_round)?;
            let issue = approved.dir.json::<Brief>(&approved.view.manifest.brief)?.issue;
            Draft::by_model(&issue.map(|issue| commit::closing_only(&text, &issue)).unwrap_or(text))
        }
        given => Draft::by_person(given).ok_or_else(|| {
            Error::refused("message_empty", "The commit message is empty.", "Write one, or leave -m out.")
        })?,
    };
    let signer = wording.signs_off.then(|| identity(root, "GIT_COMMITTER_IDENT")).transpose()?;
    let signer = signer.map(|(name, address)| format!("{name} <{address}>"));
    let concerns: Vec<_> = approved.view.run.open_concerns().collect();
    Ok(draft.finish(approved.tree, approved.receipt.as_str(), &concerns, signer.as_deref()))
}

/// After each landing the implementer is asked to describe only what follows it. So a branch that lacks an earlier
/// landing gets that one's message too.
fn of_run(Approved { dir, view, .. }: &Approved, landed: &str, after_round: u32) -> Result<String> {
    let (history, events) =
        Database::read(&dir.database(), |database| Ok((database.history()?, database.events(None, 0, u32::MAX)?)))?;
    let approvals = history.iter().filter_map(|record| match record {
        Record::Approval(approval) if approval.round < view.run.round => Some(approval),
        _ => None,
    });
    let since = approvals.filter(|approval| approval.tree.as_deref() == Some(landed)).map(|it| it.round).max();
    let since = since.max(view.run.follow_up.map(|first| first - 1)).max(Some(after_round.min(view.run.round - 1)));
    let mut ends = vec![since.unwrap_or(0)];
    for event in events.iter().filter(|event| event.event == "operator_command" && event.round > since.unwrap_or(0)) {
        match event.status.as_str() {
            "land" => ends.push(event.round),
            "repair" => ends.truncate(1),
            _ => {}
        }
    }
    ends.push(view.run.round);
    ends.dedup();
    let part = |rounds: &[u32]| {
        let within = |round: u32| (rounds[0] + 1..=rounds[1]).contains(&round);
        let reports = history.iter().filter_map(Record::report);
        let last = reports.rev().find(|report| report.kind == Kind::Implementation && within(report.round));
        let report = last.map(|reported| dir.json::<Report>(&reported.digest)).transpose()?;
        if let Some(message) = report.as_ref().and_then(|report| report.details.commit_message.clone()) {
            return Ok(message);
        }
        let follow_up = view.run.messages.iter().find(|sent| sent.role.is_implementer() && within(sent.round));
        let task = match follow_up.filter(|_| rounds[0] > 0) {
            Some(sent) => dir.text(&sent.text)?,
            None => dir.json::<Brief>(&view.manifest.brief)?.task,
        };
        Ok(format!("{}\n\n{}", commit::title(&task), report.map(|report| report.summary).unwrap_or_default()))
    };
    Ok(ends.windows(2).map(part).collect::<Result<Vec<_>>>()?.join("\n\n"))
}

/// Without merges, whose subjects git wrote.
pub fn recent_subjects(workspace: &Workspace) -> Vec<String> {
    let Some(repository) = workspace.repository.as_ref().filter(|repository| repository.head.is_some()) else {
        return Vec::new();
    };
    let log = ["log", "-8", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%s", "HEAD", "--"];
    let subjects = git::line(&repository.origin, &log).unwrap_or_default();
    subjects.lines().map(|subject| text::clip(&text::printable(subject), 100)).collect()
}

/// The name and the address in one of git's variables, such as `GIT_AUTHOR_IDENT`.
pub fn identity(root: &Path, variable: &str) -> Result<(String, String)> {
    let whole = git::line(root, &["var", variable])?;
    let (name, rest) = whole.split_once(" <").unwrap_or_default();
    Ok((name.into(), rest.split_once('>').unwrap_or_default().0.into()))
}

/// As the user, and signed if they sign.
pub fn commit(root: &Path, tree: &str, parent: Option<&str>, message: &str) -> Result<String> {
    let signs = git::line(root, &["config", "--type=bool", "--default=false", "commit.gpgSign"])? == "true";
    let signing = if signs { "-S" } else { "--no-gpg-sign" };
    let mut command = git::command(root, &["-c", "i18n.commitEncoding=UTF-8", "commit-tree", signing]);
    command.args(parent.iter().flat_map(|parent| ["-p", parent])).arg(tree);
    Ok(String::from_utf8_lossy(&process::stdout(&mut command, message.as_bytes())?).trim().into())
}
