//! The engine's entry.

use crate::copy::Untracked;
use crate::examination::Examination;
use crate::experiments::Experiments;
use crate::gate::untried;
use crate::judge::Conclusions;
use crate::progress::{Progress, Stage};
use crate::report::Report;
use crate::request::{Question, Subject};
use crate::runner::Runner;
use crate::search::Search;
use agents_base::Result;

/// Runs `runner`'s checks on `subject`, and the experiments that can tell more of it.
pub fn examine(runner: Runner, subject: Subject) -> Result<Report> {
    match subject {
        Subject::Folder(workdir) => {
            (runner.progress)(Progress::Began(Stage::Candidate));
            let ran = runner.run_all(&runner.checks.commands, workdir)?;
            let blames = untried(&ran);
            Ok(Report::new(ran, blames, &[], Conclusions::default()))
        }
        Subject::Change(change) => {
            let untracked = Untracked::of(change.repository.source, &change.scratch.needs);
            let experiments = Experiments::new(change, runner, &untracked);
            if matches!(change.question, Question::Copy { only_to_search: true })
                && !Search(&experiments).has_untried()?
            {
                return Ok(Report::new(Vec::new(), Vec::new(), &[], Conclusions::default()));
            }
            let report = Examination::begin(&experiments)?.finish()?;
            experiments.leave().map(|()| report)
        }
    }
}
