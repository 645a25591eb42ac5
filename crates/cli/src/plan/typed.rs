//! A line typed after one of our commands in Pi: its flags, quoted as in a shell, and then the task as plain words.

use agents_base::{Error, PROGRAM, Result};

/// These make no sense from inside Pi, or would replace the task.
const NOT_HERE: &[&str] = &["attach", "detach", "dry-run", "format", "help", "json", "stop-hook", "task", "task-file"];

#[derive(Debug, PartialEq, serde::Serialize, schemars::JsonSchema)]
pub struct TypedStart {
    /// Each flag's name without its dashes, then its values.
    flags: Vec<Vec<String>>,
    task: String,
}

fn refused(command: &str, message: String) -> Error {
    let hint = format!(
        "Nothing was started. `{PROGRAM} {command} --help` lists the flags; put -- before a task that begins with a dash."
    );
    Error::refused("invalid_arguments", message, hint)
}

/// The shortest start of `rest` that a shell takes for a word.
fn take_word(rest: &mut &str) -> Option<String> {
    let ends = rest.match_indices(char::is_whitespace).map(|(at, _)| at).chain([rest.len()]);
    let (end, mut words) = ends.into_iter().find_map(|end| Some((end, shlex::split(&rest[..end])?)))?;
    *rest = rest[end..].trim_start();
    words.pop()
}

/// `start` is the command whose flags the line may have.
pub fn split(line: &str, mut start: clap::Command) -> Result<TypedStart> {
    start.build();
    let command = start.get_name();
    let refused = |message| refused(command, message);
    let (mut rest, mut flags) = (line.trim(), Vec::new());
    // A dash and a space begin a list, not a flag.
    while rest.strip_prefix('-').is_some_and(|after| after.starts_with(|next: char| !next.is_whitespace())) {
        let word = take_word(&mut rest).ok_or_else(|| refused("A quote in the flags is not closed.".into()))?;
        if word == "--" {
            break;
        }
        let (name, given) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value.into())));
        let long = name.strip_prefix("--").filter(|long| !NOT_HERE.contains(long));
        let known = start.get_arguments().find(|argument| long.is_some() && argument.get_long() == long);
        let known = known.ok_or_else(|| refused(format!("/or-{command} has no flag {name}.")))?;
        let wanted = known.get_num_args().map_or(0, |count| count.min_values());
        let mut flag: Vec<String> = long.map(Into::into).into_iter().chain(given).collect();
        if flag.len() > wanted + 1 {
            return Err(refused(format!("{name} takes no value.")));
        }
        while flag.len() <= wanted {
            flag.push(
                take_word(&mut rest).ok_or_else(|| refused(format!("{name} lacks a value, or a closing quote.")))?,
            );
        }
        flags.push(flag);
    }
    Ok(TypedStart { flags, task: rest.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(line: &str) -> Result<TypedStart> {
        super::split(line, <crate::plan::StartArgs as clap::Args>::augment_args(clap::Command::new("start")))
    }

    #[test]
    fn flags_are_quoted_as_in_a_shell_and_the_task_is_not() {
        let typed = split("--worktree --check 'npm  test' --max-cost=2 don't drop --force\n\"x").unwrap();
        assert_eq!(typed.flags, [vec!["worktree"], vec!["check", "npm  test"], vec!["max-cost", "2"]]);
        assert_eq!(typed.task, "don't drop --force\n\"x");
        assert_eq!(split("-- --quiet is ignored").unwrap().task, "--quiet is ignored");
        assert_eq!(split("- one\n- two").unwrap().task, "- one\n- two");
    }

    #[test]
    fn what_is_no_flag_of_start_is_refused() {
        for line in ["--worktre fix", "-w fix", "--attach fix", "--check", "--check 'a fix", "--worktree=no fix"] {
            assert!(split(line).is_err(), "{line}");
        }
    }
}
