//! The command that a person most likely meant, when theirs lacks one word or its quotes.

use agents_base::text::shell_words;
use agents_base::{Error, PROGRAM};
use agents_run::store::catalog;
use clap::Command;

/// It offers only what `program` accepts. `words` follow the program's name.
pub fn mend(program: &Command, words: &[String]) -> Option<Error> {
    let name = words.iter().position(|word| word != "--json")?;
    if let Some(error) = unquoted_task(program, words, name) {
        return Some(error);
    }
    let is_text = |at: &usize| !words[*at].starts_with('-') && catalog::select(Some(&words[*at]), None).is_err();
    let (missing, places, cause): (_, Vec<_>, _) = match words[name].as_str() {
        "send" | "resume" => {
            ("--message", (name + 1..words.len()).rev().filter(is_text).collect(), "A message needs --message.")
        }
        task if task.contains(' ') => ("run", vec![name], "A task needs a command before it."),
        _ => return None,
    };
    let with = |at: usize| [&[PROGRAM.into()], &words[..at], &[missing.into()], &words[at..]].concat();
    places.into_iter().find_map(|at| offer(program, with(at), cause))
}

fn offer(program: &Command, meant: Vec<String>, cause: &str) -> Option<Error> {
    program.clone().try_get_matches_from(&meant).ok()?;
    Some(Error::refused("invalid_arguments", cause, format!("Did you mean: {}", shell_words(meant))))
}

/// Two words that begin with no command are more likely a misspelt one and a run's name.
fn unquoted_task(program: &Command, words: &[String], name: usize) -> Option<Error> {
    let (command, start, fewest) = match words[name].as_str() {
        command @ ("run" | "start") => (command, name + 1, 2),
        other if program.find_subcommand(other).is_none() => ("run", name, 3),
        _ => return None,
    };
    let end = start + words[start..].iter().take_while(|word| !word.starts_with('-')).count();
    let meant =
        [&[PROGRAM.into()], &words[..name], &[command.into(), words[start..end].join(" ")], &words[end..]].concat();
    if end - start < fewest { None } else { offer(program, meant, "A task needs quotes around it.") }
}
