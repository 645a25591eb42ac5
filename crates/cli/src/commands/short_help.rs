//! What `-h` shows: the few commands and flags that most people need. `--help` has them all.

use clap::Command;

const COMMANDS: &[&str] = &["init", "check", "run", "review", "batch", "start", "status", "resume", "land", "undo"];
const FLAGS: &[(&str, &[&str])] = &[
    ("check", &["check", "base", "commit", "allow", "format"]),
    ("run", &["check", "issue", "worktree", "with", "model", "max-cost", "dry-run"]),
    ("start", &["check", "issue", "worktree", "with", "model", "max-cost", "attach"]),
    ("review", &["check", "base", "commit", "fix", "with", "model"]),
    ("batch", &["check", "jobs", "pr", "model", "max-cost", "dry-run"]),
];

fn pointing_to(command: Command, what: &str) -> Command {
    let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    command.disable_help_subcommand(true).after_help(format!("{examples}\n\n--help lists every {what}."))
}

pub fn of(program: Command) -> Command {
    let shorten = |command: Command| {
        let place = COMMANDS.iter().position(|name| *name == command.get_name());
        let command = match place {
            Some(place) => command.display_order(place),
            None => command.hide(true),
        };
        let Some((_, flags)) = FLAGS.iter().find(|(name, _)| *name == command.get_name()) else { return command };
        pointing_to(command, "option").mut_args(|arg| {
            match arg.get_long().map(|long| flags.iter().position(|it| *it == long)) {
                None => arg,
                Some(None) => arg.hide(true),
                Some(Some(place)) => arg.help_heading(None::<&str>).display_order(place),
            }
        })
    };
    pointing_to(program, "command").mut_subcommands(shorten)
}
