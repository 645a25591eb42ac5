//! What is said of one option, and what follows from that for its flags, its key and its rules.

use super::value::{Arity, Value};
use crate::document::Document;
use agents_base::limits::{COMMAND_BYTES, PATH_CHARS};
use agents_base::{Error, Result, text};
use std::ffi::OsString;

/// What one source, such as the command line, says of a group of options.
pub trait Layer: Sized {
    fn flags() -> Vec<Flag>;

    /// `given` has the words of a flag that was given, by its long name.
    fn from_flags(given: &dyn Fn(&str) -> Option<Vec<OsString>>) -> Result<Self>;
}

/// One flag, for whoever parses a command line.
pub struct Flag {
    pub long: &'static str,
    pub value_name: &'static str,
    pub help: &'static str,
    pub heading: Option<&'static str>,
    pub arity: Arity,
    pub opposite_of: Option<&'static str>,
    pub check_word: fn(&OsString) -> Result<()>,
}

/// One line of a dry run.
pub struct Row {
    /// The name under which its origin is kept.
    pub setting: &'static str,
    pub label: &'static str,
    pub value: String,
}

#[derive(Clone, Copy, Default)]
pub struct Declaration {
    long: Option<&'static str>,
    value_name: &'static str,
    help: &'static str,
    heading: Option<&'static str>,
    listed_first: bool,
    opposite: Option<(&'static str, &'static str)>,
    in_files: Option<&'static str>,
    most: Option<(usize, &'static str)>,
    each: Option<fn(&str) -> Result<()>>,
    if_empty: Option<(&'static str, &'static str)>,
}

pub fn flag(long: &'static str, value_name: &'static str, help: &'static str) -> Declaration {
    Declaration { long: Some(long), value_name, help, ..Declaration::default() }
}

pub fn switch(long: &'static str, help: &'static str) -> Declaration {
    flag(long, "", help)
}

/// An option that only the settings can give.
pub fn key(about: &'static str) -> Declaration {
    Declaration::default().in_files(about)
}

impl Declaration {
    pub fn under(self, heading: &'static str) -> Self {
        Self { heading: Some(heading), ..self }
    }

    /// The flag stands among the few at the top of the help, and only its opposite under the heading.
    pub fn listed_first(self) -> Self {
        Self { listed_first: true, ..self }
    }

    /// The switch that turns it off, or empties its list.
    pub fn opposite(self, long: &'static str, help: &'static str) -> Self {
        Self { opposite: Some((long, help)), ..self }
    }

    /// What the schemas say of its key, where the flag's help does not fit.
    pub fn in_files(self, about: &'static str) -> Self {
        Self { in_files: Some(about), ..self }
    }

    pub fn at_most(self, limit: usize, what: &'static str) -> Self {
        Self { most: Some((limit, what)), ..self }
    }

    /// A rule for the text of each item.
    pub fn each(self, rule: fn(&str) -> Result<()>) -> Self {
        Self { each: Some(rule), ..self }
    }

    /// The label and the value that a dry run shows when there is no item.
    pub fn if_empty(self, label: &'static str, value: &'static str) -> Self {
        Self { if_empty: Some((label, value)), ..self }
    }

    pub(super) fn flags<T: Value>(self) -> impl Iterator<Item = Flag> {
        let Self { value_name, help, heading, .. } = self;
        let check_word = |word: &OsString| T::from_flag(std::slice::from_ref(word)).map(drop);
        let own = |long| {
            let heading = heading.filter(|_| !self.listed_first);
            Flag { long, value_name, help, heading, arity: T::ARITY, opposite_of: None, check_word }
        };
        let opposite = |(long, help)| Flag { help, heading, arity: Arity::Switch, opposite_of: self.long, ..own(long) };
        self.long.map(own).into_iter().chain(self.opposite.map(opposite))
    }

    pub(super) fn read<T: Value>(self, given: &dyn Fn(&str) -> Option<Vec<OsString>>) -> Result<Option<T>> {
        match self.long.and_then(given) {
            Some(words) => T::from_flag(&words).map(Some),
            None => Ok(self.opposite.and_then(|(long, _)| given(long)).and_then(|_| T::opposite())),
        }
    }

    pub(super) fn check_flag<T: Value>(self, value: Option<&T>) -> Result<()> {
        let items = value.map(T::items).unwrap_or_default();
        self.most.map_or(Ok(()), |(limit, what)| at_most(what, items.len(), limit))?;
        self.each.map_or(Ok(()), |rule| items.iter().try_for_each(|item| rule(item)))
    }

    /// Holds a value of the settings to its rules. A fault is placed at the key for `field` under `prefix`.
    pub(super) fn check_key<T: Value>(
        self,
        value: Option<&T>,
        file: Document,
        prefix: &str,
        field: &str,
    ) -> Result<()> {
        let (items, at) = (value.map(T::items).unwrap_or_default(), format!("{prefix}{}", camel_case(field)));
        self.most.map_or(Ok(()), |(limit, _)| file.at_most(&at, items.len(), limit))?;
        let Some(rule) = self.each else { return Ok(()) };
        items.iter().enumerate().try_for_each(|(index, item)| {
            file.place(&if T::ARITY == Arity::Repeated { format!("{at}[{index}]") } else { at.clone() }, rule(item))
        })
    }

    pub(super) fn rows(self, setting: &'static str, label: &'static str, values: Vec<String>) -> Vec<Row> {
        match self.if_empty.filter(|_| values.is_empty()) {
            Some((label, value)) => vec![Row { setting, label, value: value.into() }],
            None => values.into_iter().map(|value| Row { setting, label, value }).collect(),
        }
    }
}

impl schemars::transform::Transform for Declaration {
    fn transform(&mut self, schema: &mut schemars::Schema) {
        schema.insert("description".into(), self.in_files.map_or(format!("{}.", self.help), String::from).into());
        if let Some((limit, _)) = self.most {
            schema.insert("maxItems".into(), limit.into());
        }
    }
}

fn camel_case(field: &str) -> String {
    let word =
        |(index, word): (usize, &str)| if index == 0 { word.into() } else { word[..1].to_uppercase() + &word[1..] };
    field.split('_').enumerate().map(word).collect()
}

pub fn at_most(what: &str, count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::refused("too_many", format!("{count} {what} are over the limit of {limit}."), "Leave some out."))
}

pub fn check_command(name: &str, command: &str) -> Result<()> {
    let hint = || format!("Give a shell command of up to {COMMAND_BYTES} bytes; put a longer one in a script.");
    text::check(name, command, COMMAND_BYTES).map_err(|error| Error { hint: hint(), ..error })
}

pub fn check_pattern(pattern: &str) -> Result<()> {
    let plain = pattern.trim_start_matches("./").trim_matches('/');
    if !plain.is_empty() && pattern.len() <= PATH_CHARS && plain.split('/').all(|part| part != "..") {
        return Ok(());
    }
    let message = format!("{:?} is no pattern for paths in the project.", text::head(pattern, 100));
    Err(Error::refused("invalid_test_path", message, "Write it as in .gitignore, such as checks/ or '*.golden'."))
}

pub fn check_variable(name: &str) -> Result<()> {
    if !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Ok(());
    }
    // What was given is not repeated, since it may hold the key itself.
    let hint = "Export the variable, and give only its name, as in --pass-env OPENAI_API_KEY.";
    Err(Error::refused("invalid_arguments", "A variable's name has only letters, digits and `_`.", hint))
}
