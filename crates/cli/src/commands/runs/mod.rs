//! The commands that start, watch, steer and finish runs.

mod ask;
mod attach;
mod batch;
mod clean;
mod diff;
mod land;
mod list;
mod logs;
mod message;
mod report;
mod restart;
mod resume;
mod review;
mod start;
mod status;
mod stop;
mod undo;
mod verify;

use crate::output::run::RunName;
use crate::output::{Exit, Outcome, Output, Registry};
use crate::plan::StartArgs;
use crate::present::closing::Closing;
use crate::present::projection::{self, RunStatus};
use crate::present::text;
use agents_base::Result;
use agents_base::ids::Id;
use agents_core::roles::RoleId;
use agents_core::view::RunView;
use agents_run::client;
use agents_run::selection::Named;
use agents_run::store::run_dir::RunDir;
use schemars::JsonSchema;
use serde::Serialize;

pub fn register(registry: &mut Registry) {
    let all = [
        ask::register,
        attach::register,
        batch::register,
        clean::register,
        diff::register,
        land::register,
        list::register,
        logs::register,
        message::register,
        report::register,
        restart::register,
        resume::register,
        review::register,
        start::register,
        status::register,
        stop::register,
        undo::register,
        verify::register,
    ];
    all.iter().for_each(|register| register(registry));
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have a task done, checked and reviewed, in the foreground
    #[command(after_help = "Examples:
  pi-tmux-agents run \"Fix the failing test\" --check \"npm test\"
  pi-tmux-agents run --task-file task.md --worktree --max-cost 5 --json")]
    Run(Box<StartArgs>),
    /// Check and review a change that exists already
    #[command(after_help = "Examples:
  pi-tmux-agents review --check \"npm test\"
  pi-tmux-agents review --commit HEAD~2 \"It should only rename things\"
  pi-tmux-agents review --uncommitted --fix")]
    Review(Box<crate::plan::review::ReviewArgs>),
    /// Work through a list, with one reviewed commit for each task
    #[command(after_help = "Examples:
  pi-tmux-agents batch TODO.md --dry-run
  pi-tmux-agents batch TODO.md --check \"npm test\" --max-cost 20
  pi-tmux-agents batch backlog/tasks --jobs 4 --pr")]
    Batch(Box<crate::plan::batch::BatchArgs>),
    /// Do a task in tmux panes that you can watch and type into
    #[command(after_help = "Examples:
  pi-tmux-agents start \"Add a --quiet flag\" --check \"cargo test\" --attach
  pi-tmux-agents start \"Add a --quiet flag\" --with probe --dry-run")]
    Start(Box<StartArgs>),
    /// Block until a run is approved or needs a person
    #[command(after_help = "Example:\n  pi-tmux-agents wait --timeout 600 && pi-tmux-agents land --yes")]
    Wait(status::WaitArgs),
    /// Say where a run stands and, if it waits, what to type
    #[command(after_help = "Example:\n  pi-tmux-agents status my-run --json")]
    Status(Target),
    /// List runs, this project's first
    #[command(after_help = "Example:\n  pi-tmux-agents list --since 7d")]
    List(list::Args),
    /// Print the task and each round's reports, checks and usage, as Markdown
    #[command(after_help = "Example:\n  pi-tmux-agents report my-run > review.md")]
    Report(report::Args),
    /// Print a run's change as a patch
    #[command(after_help = "Example:\n  pi-tmux-agents diff --round 1 --stat")]
    Diff(diff::Args),
    /// Print each role's tool calls and words
    #[command(after_help = "Example:\n  pi-tmux-agents logs --role implementer --follow")]
    Logs(logs::Args),
    /// Show a run's tmux session in this terminal
    #[command(after_help = "Example:\n  pi-tmux-agents attach my-run")]
    Attach(Target),
    /// Send a role a message, or ask it a question; a message to the implementer after approval opens a round
    #[command(after_help = "Examples:
  pi-tmux-agents send --role implementer --message \"Keep the old flag working\"
  pi-tmux-agents send --ask --message \"Why a new module?\"")]
    Send(message::SendArgs),
    /// Stop a role's present turn
    #[command(after_help = "Example:\n  pi-tmux-agents abort --role reviewer")]
    Abort(message::AbortArgs),
    /// Replace a role's process, keeping its conversation and its assignment
    #[command(after_help = "Example:\n  pi-tmux-agents restart --role reviewer --yes")]
    Restart(restart::Args),
    /// Accept a plan, or allow one more repair round
    #[command(after_help = "Example:\n  pi-tmux-agents continue my-run --yes")]
    Continue(resume::ContinueArgs),
    /// Go on with a run, also with a message or a pull request's feedback
    #[command(after_help = "Examples:
  pi-tmux-agents resume --yes --max-cost 10
  pi-tmux-agents resume --yes --message \"Keep the old flag working\"
  pi-tmux-agents resume --yes --from-pr")]
    Resume(resume::Args),
    /// Waive the concerns that hold a reviewed change back
    #[command(after_help = "Example:\n  pi-tmux-agents accept my-run --yes --reason \"That test was obsolete\"")]
    Accept(resume::AcceptArgs),
    /// End a run's processes; its files stay, and it can be resumed
    #[command(after_help = "Example:\n  pi-tmux-agents stop my-run --yes")]
    Stop(stop::Args),
    /// Check that the files, or a commit, are exactly the approved tree
    #[command(after_help = "Example, in a pre-push hook:\n  pi-tmux-agents verify --rev HEAD")]
    Verify(verify::Args),
    /// Commit the approved change, or open a pull request
    #[command(after_help = "Examples:
  pi-tmux-agents land my-run --repair --yes
  pi-tmux-agents land --hooks --signoff -m \"fix: accept tabs\"
  pi-tmux-agents land --pr")]
    Land(land::Args),
    /// End a run, and take its change out of your files
    #[command(after_help = "Example:\n  pi-tmux-agents undo my-run --yes")]
    Undo(undo::Args),
    /// Remove finished runs' files, refs and worktrees
    #[command(after_help = "Example:\n  pi-tmux-agents clean --older-than 30d --yes")]
    Clean(clean::Args),
}

impl Command {
    pub fn run(self, as_json: bool) -> Result<Outcome> {
        match self {
            Self::Run(args) => start::in_foreground(&args),
            Self::Review(args) => review::run(&args, as_json),
            Self::Batch(args) => batch::run(&args),
            Self::Start(args) => start::in_tmux(&args, as_json),
            Self::Wait(args) => status::wait(&args),
            Self::Status(target) => status::show(&target),
            Self::List(args) => list::run(&args),
            Self::Report(args) => report::run(&args),
            Self::Diff(args) => diff::run(&args, as_json),
            Self::Logs(args) => logs::run(&args, as_json),
            Self::Attach(target) => attach::run(&target.select()?),
            Self::Send(args) => message::send(args),
            Self::Abort(args) => message::abort(args),
            Self::Restart(args) => restart::run(args),
            Self::Continue(args) => resume::carry_on(&args),
            Self::Resume(args) => resume::run(&args),
            Self::Accept(args) => resume::accept(&args),
            Self::Stop(args) => stop::run(&args),
            Self::Verify(args) => verify::run(&args),
            Self::Land(args) => land::run(&args),
            Self::Undo(args) => undo::run(&args),
            Self::Clean(args) => clean::run(&args),
        }
    }
}

#[derive(clap::Args)]
pub struct Target {
    /// The run's name, or its id in `list` [default: this project's only live run, or else its latest]
    pub session: Option<String>,
    /// One exact run of that name [default: the latest]
    #[arg(long, value_name = "RUN_ID")]
    pub run: Option<String>,
}

impl Target {
    fn named(&self) -> Named<'_> {
        Named { session: self.session.as_deref(), run: self.run.as_deref() }
    }

    pub fn select(&self) -> Result<RunDir> {
        self.named().select()
    }
}

#[derive(clap::Args)]
struct Idempotency {
    /// 32 hexadecimal digits; a command repeated with the same id takes effect once
    #[arg(long, value_name = "ID")]
    command_id: Option<Id>,
}

impl Idempotency {
    fn id(&self) -> Id {
        self.command_id.clone().unwrap_or_else(agents_host::random_id)
    }
}

/// What every accepted command answers.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Acknowledgement<Role = RoleId> {
    #[serde(flatten)]
    name: RunName,
    role: Role,
    acknowledged: bool,
    command_id: Id,
    command_status: &'static str,
    /// It was accepted before under this id, and was not repeated.
    duplicate: bool,
}

impl<Role> Acknowledgement<Role> {
    fn new(dir: &RunDir, id: &Id, role: Role, duplicate: bool) -> Self {
        let name = projection::name(dir);
        Self { name, role, acknowledged: true, command_id: id.clone(), command_status: "accepted", duplicate }
    }
}

/// The outcome of `run` and `wait`: exit 0 only for an approval that still holds.
fn verdict<Data: Output>(view: RunView, data: impl FnOnce(RunStatus) -> Data) -> Outcome {
    let dir = RunDir::new(&view.manifest.coord);
    let view = client::with_approval_checked(&dir, view);
    let data = data(projection::status(&view, &[]));
    let outcome = match Closing::of(&dir, &view) {
        Ok(closing) => Outcome::styled(data, &closing.for_terminal()),
        // A text that cannot be read must not hide the outcome.
        Err(error) => Outcome::new(data, format!("{error}\n\n{}", text::status(&view))),
    };
    if view.is_approved() { outcome } else { outcome.falling_short(Exit::NotApproved, view.why_not_approved()) }
}
