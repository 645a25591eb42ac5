//! The kinds of value that an option can have.

use super::choice::ModelId;
use super::quantity::{CostLimit, CountLimit, RoundLimit, Seconds, SecondsOrZero, TimeLimit};
use crate::duration::spell_seconds;
use agents_base::{Error, Result};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// How many words a flag takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arity {
    Switch,
    One,
    Repeated,
}

pub trait Value: Clone {
    const ARITY: Arity = Arity::One;

    /// From the words that were given with its flag.
    fn from_flag(words: &[OsString]) -> Result<Self>;

    /// What the opposite switch means.
    fn opposite() -> Option<Self> {
        None
    }

    /// Its items as a user would write them, for the rules on their number and their text.
    fn items(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A value as a run keeps it, once the default has filled the gap.
pub trait Effective: Value {
    type Kept;

    fn keep(self) -> Self::Kept;

    /// One line of a dry run for each item.
    fn show(kept: &Self::Kept) -> Vec<String>;
}

fn word(words: &[OsString]) -> &OsStr {
    words.first().map_or("".as_ref(), OsString::as_os_str)
}

impl Value for bool {
    const ARITY: Arity = Arity::Switch;

    fn from_flag(_: &[OsString]) -> Result<Self> {
        Ok(true)
    }

    fn opposite() -> Option<Self> {
        Some(false)
    }
}

impl Value for String {
    fn from_flag(words: &[OsString]) -> Result<Self> {
        let message = || format!("{:?} is not UTF-8.", word(words));
        let text = word(words).to_str().map(Self::from);
        text.ok_or_else(|| Error::refused("invalid_arguments", message(), "Give it as UTF-8 text."))
    }

    fn items(&self) -> Vec<String> {
        vec![self.clone()]
    }
}

impl Value for PathBuf {
    fn from_flag(words: &[OsString]) -> Result<Self> {
        let path = Some(word(words)).filter(|path| !path.is_empty()).map(Self::from);
        path.ok_or_else(|| Error::refused("invalid_arguments", "The path is empty.", "Name a file or a folder."))
    }

    fn items(&self) -> Vec<String> {
        vec![self.to_string_lossy().into()]
    }
}

impl<T: Value> Value for Vec<T> {
    const ARITY: Arity = Arity::Repeated;

    fn from_flag(words: &[OsString]) -> Result<Self> {
        words.chunks(1).map(T::from_flag).collect()
    }

    fn opposite() -> Option<Self> {
        Some(Vec::new())
    }

    fn items(&self) -> Vec<String> {
        self.iter().flat_map(T::items).collect()
    }
}

macro_rules! parsed {
    ($($kind:ty),+) => {
        $(impl Value for $kind {
            fn from_flag(words: &[OsString]) -> Result<Self> {
                String::from_flag(words)?.parse()
            }
        })+
    };
}

parsed!(Seconds, SecondsOrZero, TimeLimit, CostLimit, CountLimit, RoundLimit, ModelId);

macro_rules! effective {
    ($($kind:ty => $kept:ty, $keep:expr, $show:expr;)+) => {
        $(impl Effective for $kind {
            type Kept = $kept;

            fn keep(self) -> $kept {
                $keep(self)
            }

            fn show(kept: &$kept) -> Vec<String> {
                $show(kept)
            }
        })+
    };
}

effective! {
    bool => bool, std::convert::identity, |on: &bool| vec![if *on { "yes" } else { "no" }.into()];
    Seconds => u64, |seconds: Self| seconds.0, |seconds: &u64| vec![spell_seconds(*seconds)];
    SecondsOrZero => Option<u64>, |it: Self| Some(it.0), |it: &Option<u64>| Vec::from_iter(it.map(spell_seconds));
    String => Option<String>, Some, |text: &Option<Self>| text.iter().flat_map(Value::items).collect();
    PathBuf => Option<PathBuf>, Some, |path: &Option<Self>| path.iter().flat_map(Value::items).collect();
    Vec<String> => Self, std::convert::identity, Value::items;
    Vec<PathBuf> => Self, std::convert::identity, Value::items;
}
