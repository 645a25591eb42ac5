//! The hooks that git's configuration names, as it can since 2.54. `core.hooksPath` does not turn those off.

use agents_host::process;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

const SINCE: (u32, u32) = (2, 54);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Configured {
    pub name: String,
    /// For a shell, which is also given the hook's arguments.
    pub command: String,
    events: Vec<String>,
    is_off: bool,
}

/// From `git config -z`, in the order in which git runs them.
fn parse(listing: &[u8]) -> Vec<Configured> {
    let mut hooks: Vec<Configured> = Vec::new();
    for entry in listing.split(|byte| *byte == 0).map(String::from_utf8_lossy) {
        let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
        let Some((name, field)) = key.strip_prefix("hook.").and_then(|rest| rest.rsplit_once('.')) else { continue };
        let at = hooks.iter().position(|hook| hook.name == name).unwrap_or_else(|| {
            hooks.push(Configured { name: name.into(), ..Configured::default() });
            hooks.len() - 1
        });
        match field {
            "command" => hooks[at].command = value.into(),
            "enabled" => hooks[at].is_off = ["false", "no", "off", "0", ""].contains(&&*value.to_lowercase()),
            "event" if value.is_empty() => hooks[at].events.clear(),
            "event" => {
                hooks[at].events.push(value.into());
                hooks[at..].rotate_left(1);
            }
            _ => {}
        }
    }
    hooks
}

/// None, where the installed git would run none. Each folder is asked about once, with `git`.
pub(crate) fn configured(dir: &Path, git: fn(&Path, &[&str]) -> Command) -> Vec<Configured> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Vec<Configured>>> = Mutex::new(BTreeMap::new());
    let ask = |arguments: &[&str]| process::stdout(&mut git(dir, arguments), b"").unwrap_or_default();
    let is_supported = || {
        let version = String::from_utf8_lossy(&ask(&["version"])).into_owned();
        let mut numbers = version.split([' ', '.']).filter_map(|part| part.trim().parse::<u32>().ok());
        numbers.next().zip(numbers.next()).is_some_and(|version| version >= SINCE)
    };
    let read = || {
        let hooks = parse(&ask(&["config", "-z", "--get-regexp", r"^hook\."]));
        if !hooks.is_empty() && is_supported() { hooks } else { Vec::new() }
    };
    KNOWN.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).entry(dir.into()).or_insert_with(read).clone()
}

impl Configured {
    pub(crate) fn runs_on(&self, event: &str) -> bool {
        !self.is_off && self.events.iter().any(|it| it == event)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_setting_wins_and_a_hook_runs_where_its_last_event_stands() {
        let listing = "hook.a.b.event\npre-commit\0hook.c.event\npre-push\0hook.c.command\nold\0hook.c.command\nnew\0\
            hook.c.enabled\nNo\0hook.a.b.event\n\0hook.a.b.event\ncommit-msg\0hook.jobs\n2\0";
        let found: Vec<_> =
            parse(listing.as_bytes()).into_iter().map(|it| (it.name, it.command, it.events, it.is_off)).collect();
        let hook =
            |name: &str, command: &str, event: &str, is_off| (name.into(), command.into(), vec![event.into()], is_off);
        assert_eq!(found, [hook("c", "new", "pre-push", true), hook("a.b", "", "commit-msg", false)]);
    }
}
