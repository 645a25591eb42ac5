//! `check`.

use crate::check::stop_hook::{self, Event};
use crate::check::{Request, Settings, Subject, Verdict};
use crate::output::{self, Exit, Outcome};
use crate::plan::change::{ChangeArgs, ChosenChange};
use crate::plan::checks::CheckArgs;
use crate::plan::{installed, one_of};
use crate::present::check::progress::Steps;
use crate::present::check::{github, markdown, screen, words};
use crate::present::concerns::EvidenceState;
use crate::present::projection::CheckOutcome;
use crate::present::sarif::{self, Places};
use agents_base::emptied::EmptiedFunctions;
use agents_base::error::IoContext;
use agents_base::limits::CHECK_OUTPUT_BYTES;
use agents_base::observation::ConcernCode;
use agents_base::{Error, PROGRAM, Result};
use agents_core::concern::FullConcern;
use agents_host::{files, paths};
use schemars::JsonSchema;
use serde::Serialize;
use std::io::Write;

#[derive(Serialize, JsonSchema)]
struct CheckedChange<'a> {
    /// Whether the checks pass and no concern needs an answer.
    passed: bool,
    change: &'a ChosenChange,
    /// The tree that was checked.
    tree: &'a str,
    /// Whether the checks are those that `init` would propose, since none was set.
    proposed: bool,
    checks: Vec<CheckOutcome>,
    evidence: EvidenceState,
    /// Whether the tests notice each changed function being emptied; null if there is none, or that was not asked.
    functions: Option<&'a EmptiedFunctions>,
    /// What the experiments left open, and why.
    not_established: &'a [String],
    /// Sentences on the ignored files that the copy got and lacked.
    copies: Vec<String>,
    concerns: &'a [FullConcern],
    /// The screen, for a narrow dialog.
    closing: String,
    markdown: &'a str,
}

crate::outputs! { CheckedChange<'_> => ["check"] }

#[derive(clap::Args)]
#[command(mut_args = reword)]
pub struct Args {
    /// Show this concern, and do not fail for it; repeatable
    #[arg(long, value_name = "CODE", value_parser = one_of::<ConcernCode>(ConcernCode::NAMES))]
    #[arg(hide_possible_values = true)]
    allow: Vec<ConcernCode>,
    /// With github, annotations, and the job's summary if it has one
    #[arg(long, value_enum, ignore_case = true, default_value_t, conflicts_with = "stop_hook")]
    format: Format,
    /// Read an agent's stop event on stdin, and send the agent back to work if its change does not pass
    #[arg(long)]
    pub stop_hook: bool,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    change: ChangeArgs,
}

/// Rewords the options of `run` that mean something else here.
fn reword(arg: clap::Arg) -> clap::Arg {
    match arg.get_long().unwrap_or_default() {
        "check" => {
            arg.help("A shell command that must pass; repeatable [default: the project's, or what init proposes]")
        }
        "setup" => arg.help("A shell command that prepares each copy, such as `npm ci`"),
        "allow-known-failures" => arg.help("Pass although tests fail, if only those that fail on the base"),
        "no-allow-known-failures" => arg.help("Fail on those too, even if the project allows them"),
        "no-checks" => arg.hide(true),
        _ => arg,
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Markdown,
    Sarif,
    Github,
}

pub fn run(args: &Args, as_json: bool) -> Result<Outcome> {
    // In a git hook, or under an agent, the environment would mislead the checks.
    agents_pi::environment::Environment::current().give_to_programs();
    let request = Request { change: &args.change, checks: &args.checks, allowed: &args.allow };
    if args.stop_hook {
        return as_stop_hook(&request, as_json);
    }
    let mut subject = Subject::take(&request, args.checks.project()?)?;
    let change = subject.measure()?;
    installed::warn_if_among(&subject.source.root, &change.paths)?;
    let settings = Settings::of_checkout(&args.checks, &subject.project, &subject.source, subject.candidate())?;
    if settings.is_proposed {
        let commands: Vec<_> = settings.checks.setup.iter().chain(&settings.checks.commands).cloned().collect();
        output::note(&format!("No check is set. Using what `init` would propose: {}", commands.join("; ")));
    }
    let steps = Steps::begin();
    let verdict = subject.examine(&request, change, settings, &|progress| steps.show(progress))?;
    drop(steps);
    let outcome = print(args.format, as_json, &subject, &verdict)?;
    Ok(match verdict.reason() {
        Some(code) => {
            let why = Error::refused(code, words::outcome(&verdict), words::next(&verdict).unwrap_or_default());
            outcome.falling_short(Exit::NotApproved, why)
        }
        None => outcome,
    })
}

fn print(format: Format, as_json: bool, subject: &Subject, verdict: &Verdict) -> Result<Outcome> {
    let (closing, markdown) = (screen::of(verdict), markdown::of(verdict));
    let data = CheckedChange {
        passed: verdict.passes(),
        change: &verdict.change,
        tree: &verdict.tree,
        proposed: verdict.settings.is_proposed,
        checks: verdict.report.checks.iter().map(|check| (&check.ran.result).into()).collect(),
        evidence: EvidenceState { tests_detect_change: verdict.report.tests_detect_change },
        functions: verdict.report.functions.as_ref(),
        not_established: &verdict.report.not_established,
        copies: verdict.report.copies(),
        concerns: &verdict.concerns,
        closing: closing.for_dialog(),
        markdown: &markdown,
    };
    let places = || {
        let changed = verdict.change.paths.clone();
        Places::in_tree(&subject.source, Some(subject.base()), &verdict.tree, subject.within(), changed)
    };
    Ok(match format {
        Format::Text => {
            // Above the screen, where it can be as long as it needs.
            for ran in verdict.failures().map(|check| &check.ran).filter(|_| !as_json) {
                output::note(&format!("\n$ {}\n{}\n", ran.result.command, ran.excerpt(CHECK_OUTPUT_BYTES / 2)));
            }
            Outcome::styled(data, &closing.for_terminal())
        }
        Format::Markdown => Outcome::new(data, &markdown),
        Format::Sarif => {
            let failed: Vec<_> = verdict.failures().map(|check| &check.ran.result).collect();
            let functions = verdict.report.functions.as_ref();
            let log = sarif::of_evidence(&verdict.concerns, functions, &failed, verdict.rewrite(), &places()?);
            Outcome::new(data, serde_json::to_string_pretty(&log).expect("plain data"))
        }
        Format::Github => {
            if let Some(summary) = paths::from_env("GITHUB_STEP_SUMMARY") {
                files::open_private(&summary)?.write_all(markdown.as_bytes()).at("write", &summary)?;
            }
            Outcome::new(data, github::annotations(verdict, &places()?))
        }
    })
}

fn as_stop_hook(request: &Request, as_json: bool) -> Result<Outcome> {
    if as_json {
        let message = "--stop-hook answers in the agent's own JSON.";
        return Err(Error::refused("invalid_arguments", message, "Leave --json out."));
    }
    let event = Event::read()?;
    let reason = std::panic::catch_unwind(|| stop_hook::decide(request, &event)).unwrap_or_else(|_| {
        Err(Error::external(
            "internal_error",
            "A fault of ours ended the check.",
            format!("Report it to the makers of {PROGRAM}."),
        ))
    })?;
    Ok(Outcome::verbatim((), format!("{}\n", event.answer(reason.as_deref())).into_bytes()))
}
