//! Makes flags of the options that the core declares.

use agents_base::Error;
use agents_core::options::{Arity, Flag, Layer};
use clap::builder::{OsStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, ValueHint};
use std::ffi::OsString;
use std::str::FromStr;

/// The flags of one group of options. Each has its long name, with underscores, as its id.
#[derive(Clone, Debug, Default)]
pub struct Flags<L>(pub L);

impl<L> std::ops::Deref for Flags<L> {
    type Target = L;
    fn deref(&self) -> &L {
        &self.0
    }
}

impl<L> std::ops::DerefMut for Flags<L> {
    fn deref_mut(&mut self) -> &mut L {
        &mut self.0
    }
}

fn id(long: &str) -> String {
    long.replace('-', "_")
}

fn argument(flag: Flag) -> Arg {
    let arg = Arg::new(id(flag.long)).long(flag.long).help(flag.help).help_heading(flag.heading);
    let arg = arg.conflicts_with_all(flag.opposite_of.map(id));
    let arg = if flag.heading.is_none() { arg.display_order(0) } else { arg };
    let action = match flag.arity {
        Arity::Switch => return arg.action(ArgAction::SetTrue),
        Arity::One => ArgAction::Set,
        Arity::Repeated => ArgAction::Append,
    };
    let parser = OsStringValueParser::new().try_map(move |word| (flag.check_word)(&word).map(|()| word));
    let hint = if flag.value_name == "PATH" { ValueHint::AnyPath } else { ValueHint::Unknown };
    arg.action(action).value_name(flag.value_name).value_hint(hint).value_parser(parser)
}

/// The words that came with a flag, if it was given.
fn given(matches: &ArgMatches, long: &str) -> Option<Vec<OsString>> {
    match matches.try_get_many::<OsString>(&id(long)) {
        Ok(words) => words.map(|words| words.cloned().collect()),
        Err(_) => matches.get_flag(&id(long)).then(Vec::new),
    }
}

impl<L: Layer> clap::Args for Flags<L> {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(L::flags().into_iter().map(argument))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl<L: Layer> clap::FromArgMatches for Flags<L> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let layer = L::from_flags(&|long| given(matches, long));
        layer.map(Self).map_err(|error| clap::Error::raw(clap::error::ErrorKind::ValueValidation, error))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

/// Parses a `named_enum!`, and lists its names in the help and in completions.
pub fn one_of<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}
