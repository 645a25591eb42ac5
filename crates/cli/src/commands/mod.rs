//! The command line. Each command parses, calls and prints; the rules are in the core.

mod check;
pub mod fleet;
mod internal;
mod operator;
pub mod runs;
mod shell;
mod short_help;
mod slips;
pub mod team;

use crate::output::{self, Outcome};
use agents_base::{Error, PROGRAM, Result};
use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use std::process::ExitCode;

#[derive(Parser)]
#[command(name = PROGRAM, version, about = "A team of Pi coding agents that returns a checked and reviewed change")]
#[command(after_help = "Examples:
  pi-tmux-agents init
  pi-tmux-agents run \"Fix the failing test\"
  pi-tmux-agents land --yes")]
pub struct Cli {
    /// Print one JSON envelope on stdout
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the checks and experiments on a change, with no model
    #[command(after_help = "Examples:
  pi-tmux-agents check
  pi-tmux-agents check --commit HEAD~2 --check \"npm test\" --allow tests_weakened
  pi-tmux-agents check --base origin/main --format github")]
    Check(Box<check::Args>),
    #[command(flatten)]
    Runs(runs::Command),
    #[command(flatten)]
    Team(team::Command),
    #[command(flatten)]
    Fleet(fleet::Command),
    #[command(flatten)]
    Operator(operator::Command),
    #[command(flatten)]
    Internal(internal::Command),
    #[command(name = "_shell", hide = true)]
    Shell,
}

impl Command {
    fn run(self, as_json: bool) -> Result<Outcome> {
        let folder = agents_host::paths::agent_dir();
        if folder.to_str().is_none() {
            let message = format!("Pi's folder is {}, whose path is not UTF-8.", folder.display());
            return Err(Error::refused(
                "path_not_utf8",
                message,
                "Set PI_CODING_AGENT_DIR, or HOME, to another folder.",
            ));
        }
        match self {
            Self::Check(args) => check::run(&args, as_json),
            Self::Runs(command) => command.run(as_json),
            Self::Internal(command) => command.run(),
            Self::Operator(command) => command.run(as_json),
            Self::Team(command) => command.run(),
            Self::Fleet(command) => command.run(as_json),
            Self::Shell => shell::run(),
        }
    }
}

fn output_schema() -> serde_json::Value {
    let mut registry = output::Registry::default();
    for register in
        [check::register, runs::register, team::register, operator::register, fleet::register, internal::register]
    {
        register(&mut registry);
    }
    registry.into_schema()
}

pub fn main() -> ExitCode {
    let exit = parse_and_run();
    // To an agent, any other failure of its hook means "go on working", and might never end.
    if exit != ExitCode::SUCCESS && is_stop_hook() { ExitCode::FAILURE } else { exit }
}

fn is_stop_hook() -> bool {
    let has = |wanted: &str| std::env::args_os().any(|word| word.as_encoded_bytes().starts_with(wanted.as_bytes()));
    std::env::args_os().skip(1).find(|word| word != "--json").is_some_and(|name| name == "check") && has("--stop-hook")
}

fn parse_and_run() -> ExitCode {
    let parsed = Cli::command().try_get_matches().and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    match parsed {
        // No run's name has a space.
        Ok((cli, matches)) if names_a_text(&matches) => {
            output::finish("resume", cli.json, slip().map_or_else(|| cli.command.run(cli.json), Err))
        }
        Ok((cli, matches)) => {
            output::finish(matches.subcommand_name().unwrap_or_default(), cli.json, cli.command.run(cli.json))
        }
        Err(error) => usage_error(&error),
    }
}

fn names_a_text(matches: &clap::ArgMatches) -> bool {
    let session = matches.subcommand_matches("resume").and_then(|resume| resume.get_one::<String>("session"));
    session.is_some_and(|session| session.contains(' '))
}

fn slip() -> Option<Error> {
    let words: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    slips::mend(&Cli::command(), &words)
}

/// A script that asked for JSON gets JSON, even when its arguments are wrong.
fn usage_error(error: &clap::Error) -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).take_while(|word| word != "--").collect();
    let as_json = words.iter().any(|word| word == "--json");
    let is_short = error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
        || (error.kind() == ErrorKind::DisplayHelp && words.iter().any(|word| word == "-h"));
    let short = is_short.then(|| short_help::of(Cli::command()).try_get_matches().err()).flatten();
    let error = short.as_ref().unwrap_or(error);
    let slip = error.use_stderr().then(slip).flatten();
    let is_custom_role =
        error.get(clap::error::ContextKind::InvalidArg).is_some_and(|it| it.to_string().starts_with("--custom-role "));
    if !error.use_stderr() || !(as_json || is_custom_role || slip.is_some()) {
        let _ = error.print();
        return ExitCode::from(error.exit_code() as u8);
    }
    let cli = Cli::command();
    let name = words.iter().find_map(|word| cli.find_subcommand(word)).map_or("", clap::Command::get_name);
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<Error>());
    let error = cause.cloned().or(slip).unwrap_or_else(|| {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let hint = if is_custom_role {
            crate::plan::CUSTOM_ROLE_FORM.into()
        } else {
            format!("See `{PROGRAM} {name} --help`.")
        };
        Error::refused("invalid_arguments", message, hint)
    });
    output::finish(name, as_json, Err(error))
}
