//! A model and a thinking level, as one layer of settings names them.

use crate::roles::{Model, RoleId, Thinking, check_model_part};
use agents_base::{Error, PROGRAM, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A model written as `PROVIDER/ID`. The id may hold further slashes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct ModelId(pub Model);

impl std::str::FromStr for ModelId {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        let (provider, model) = text.split_once('/').ok_or_else(|| {
            Error::refused(
                "invalid_model",
                format!("{:?} names no provider.", agents_base::text::clip(text, 80)),
                format!("Write PROVIDER/ID, as `{PROGRAM} models` lists them."),
            )
        })?;
        Model::new(provider, model).map(Self)
    }
}

impl TryFrom<String> for ModelId {
    type Error = Error;
    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<ModelId> for String {
    fn from(id: ModelId) -> Self {
        id.0.to_string()
    }
}

/// Any of a provider, a model and a thinking level. What is left out comes from the next layer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub thinking: Option<Thinking>,
}

impl Choice {
    pub fn of(model: Option<&ModelId>, thinking: Option<Thinking>) -> Self {
        Self { provider: model.map(|id| id.0.provider.clone()), model: model.map(|id| id.0.model.clone()), thinking }
    }

    /// The verdict on each id that is given, by its field's name.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, Result<()>)> {
        let parts = [("provider", &self.provider), ("model", &self.model)];
        parts.into_iter().filter_map(|(field, text)| Some((field, check_model_part(text.as_ref()?))))
    }
}

/// One layer's choices: for every built-in role, and for single ones.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    pub all: Choice,
    pub roles: BTreeMap<RoleId, Choice>,
}
