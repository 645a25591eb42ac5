//! The command that a person most likely meant, when theirs lacks one word.

use agents_base::text::shell_words;
use agents_base::{Error, PROGRAM};
use agents_run::store::catalog;
use clap::Command;

/// It offers only what `program` accepts. `words` follow the program's name.
pub fn mend(program: &Command, words: &[String]) -> Option<Error> {
    let name = words.iter().position(|word| word != "--json")?;
    let is_text = |at: &usize| !words[*at].starts_with('-') && catalog::select(Some(&words[*at]), None).is_err();
    let (missing, places, cause): (_, Vec<_>, _) = match words[name].as_str() {
        "send" | "resume" => {
            ("--message", (name + 1..words.len()).rev().filter(is_text).collect(), "A message needs --message.")
        }
        task if task.contains(' ') => ("run", vec![name], "A task needs a command before it."),
        _ => return None,
    };
    let with = |at: usize| [&[PROGRAM.into()], &words[..at], &[missing.into()], &words[at..]].concat();
    let meant = places.into_iter().map(with).find(|words| program.clone().try_get_matches_from(words).is_ok())?;
    Some(Error::refused("invalid_arguments", cause, format!("Did you mean: {}", shell_words(meant))))
}
