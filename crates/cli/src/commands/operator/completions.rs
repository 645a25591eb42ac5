//! `completions`.

use crate::output::Outcome;
use agents_base::PROGRAM;
use clap::CommandFactory;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
struct Completions<'a> {
    shell: String,
    script: &'a str,
}

crate::outputs! { Completions<'_> => ["completions"] }

pub fn run(shell: clap_complete::Shell) -> Outcome {
    // The generators would offer hidden subcommands too.
    let all = crate::commands::Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut public =
        clap::Command::new(PROGRAM).version(agents_base::VERSION).args(all.get_arguments()).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut public, PROGRAM, &mut script);
    // For bash it spells a hyphenated program's name in two ways, and so would complete nothing after a subcommand.
    let script =
        String::from_utf8_lossy(&script).replace(&PROGRAM.replace('-', "__subcmd__"), &PROGRAM.replace('-', "__"));
    Outcome::verbatim(Completions { shell: shell.to_string(), script: &script }, script.as_bytes().into())
}
