//! A batch's flags, which hold for its later sittings until they are given anew.

use agents_base::{Error, Result};
use agents_core::manifest::{Brief, Plan};
use agents_core::roles::{Contract, RoleId};
use agents_run::store::batch::Flags;
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

/// What a person must ask for each time.
const NEVER_KEPT: &[&str] = &["draft", "dry-run", "land", "pr", "restart", "trust-project-file"];

/// The command line as it was typed. As a flattened field it must come first, since the others take their values out.
#[derive(Clone)]
pub struct Typed(ArgMatches);

impl clap::Args for Typed {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl clap::FromArgMatches for Typed {
    fn from_arg_matches(matches: &ArgMatches) -> std::result::Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> std::result::Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

fn command_of<A: clap::Args>() -> Command {
    let mut command = A::augment_args(Command::new("batch").no_binary_name(true).disable_help_flag(true));
    command.build();
    command
}

impl Typed {
    /// Those flags of `A` that were typed.
    pub fn flags<A: clap::Args>(&self) -> Flags {
        let typed = |arg: &clap::Arg| {
            let (id, name) = (arg.get_id().as_str(), arg.get_long()?);
            self.0.value_source(id).filter(|source| *source == ValueSource::CommandLine)?;
            let spell = |values: Vec<String>| match &values[..] {
                _ if !arg.get_action().takes_values() => vec![format!("--{name}")],
                [value] => vec![format!("--{name}={value}")],
                _ => [vec![format!("--{name}")], values].concat(),
            };
            let occurrences = self.0.get_raw_occurrences(id)?;
            let words = occurrences.flat_map(|values| spell(values.map(|it| it.to_string_lossy().into()).collect()));
            Some((name.to_owned(), words.collect()))
        };
        command_of::<A>().get_arguments().filter_map(typed).collect()
    }
}

/// Those of `earlier` that no flag of `typed` replaces or rules out.
pub fn still_in_force<A: clap::Args>(earlier: &Flags, typed: &Flags) -> Flags {
    let command = command_of::<A>();
    let rules_out = |one: &str, other: &str| {
        let arg = command.get_arguments().find(|arg| arg.get_long() == Some(one));
        arg.is_some_and(|arg| command.get_arg_conflicts_with(arg).iter().any(|it| it.get_long() == Some(other)))
    };
    // A role's own model would win over the one for all.
    let outranks = |new: &str, old: &str| {
        let fields: &[&str] = if new == "model" { &["provider", "model"] } else { &[new] };
        RoleId::built_in().any(|role| fields.iter().any(|field| old == format!("{role}-{field}")))
    };
    let is_replaced = |old: &String| {
        let by = |new: &String| new == old || rules_out(new, old) || rules_out(old, new);
        typed.keys().any(|new| by(new) || (["model", "thinking"].contains(&&**new) && outranks(new, old)))
    };
    earlier.iter().filter(|(name, _)| !is_replaced(name)).map(|(name, words)| (name.clone(), words.clone())).collect()
}

/// `list` is the only argument that is no flag.
pub fn parse<A: clap::Args>(flags: &Flags, list: &str) -> Result<A> {
    let words = flags.values().flatten().map(String::as_str).chain(["--", list]);
    command_of::<A>().try_get_matches_from(words).and_then(|matches| A::from_arg_matches(&matches)).map_err(|cause| {
        let message = format!("The flags that this batch has kept cannot be used: {}", cause.render());
        Error::refused("invalid_arguments", message.trim(), "Give that flag anew, or begin again with --restart.")
    })
}

/// `flags` as they mean the same in any folder, and when a file or a pipe that they name is gone.
pub fn to_keep(mut flags: Flags, plan: &Plan, brief: &Brief) -> Flags {
    flags.retain(|name, _| !NEVER_KEPT.contains(&name.as_str()));
    let mut set = |name: &str, values: Vec<String>| {
        if flags.remove(&format!("{name}-file")).is_some() || flags.contains_key(name) || name == "project" {
            flags.insert(name.into(), values.iter().map(|value| format!("--{name}={value}")).collect());
        }
    };
    set("project", vec![plan.project.display().to_string()]);
    set("writable", plan.options.writable.iter().map(|path| path.display().to_string()).collect());
    set("context-capsule", brief.context_capsule.iter().cloned().collect());
    for role in [Contract::Probe, Contract::Playwright, Contract::Django].map(Contract::role) {
        set(&format!("{role}-task"), brief.role_tasks.get(&role).into_iter().cloned().collect());
    }
    let built_in = plan.roles.iter().filter(|(id, _)| !id.is_custom());
    let skills =
        built_in.flat_map(|(id, spec)| spec.skills.iter().map(move |it| format!("{id}={}", it.path.display())));
    set("worker-skill", skills.collect());
    flags
}
