//! The models that the user's Pi can use, and what its own settings choose.

use crate::pi;
use agents_base::{Error, PROGRAM, Result};
use agents_core::options::{Choice, Origin};
use agents_core::roles::Model;
use agents_core::spelling::closest;
use agents_host::{paths, process};
use serde::Serialize;
use serde_json::Value;
use std::path::Path;

const LOGIN: &str = "Run `pi` and type /login, or export the provider's API key";

/// One row of `pi --list-models`.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[schemars(rename = "ListedModel")]
pub struct Listed {
    #[serde(flatten)]
    pub id: Model,
    pub context: String,
    pub thinking: bool,
}

/// The models whose provider has a login or a key.
pub struct Catalog(pub Vec<Listed>);

impl Catalog {
    /// Asks Pi, started in `directory` with `flags`. No provider is called.
    pub fn load(directory: &Path, flags: &[&str]) -> Result<Self> {
        let listing = process::line(pi::command().current_dir(directory).args(flags).arg("--list-models"))?;
        // Columns are two spaces apart, and a name may have one.
        let rows = listing
            .lines()
            .map(|line| line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect::<Vec<_>>());
        let rows = rows.skip_while(|row| !row.starts_with(&["provider", "model"])).skip(1);
        let listed = |row: Vec<&str>| match row[..] {
            [provider, model, context, _, thinking, ..] => Some(Listed {
                id: Model::new(provider, model).ok()?,
                context: context.into(),
                thinking: thinking == "yes",
            }),
            _ => None,
        };
        Ok(Self(rows.filter_map(listed).collect()))
    }

    /// Pi matches ids loosely and only warns about an unknown one, so the comparison is made here, exactly.
    /// `user` is who wants the model; without one, any model will do.
    pub fn require(&self, user: &str, model: Option<&Model>) -> Result<()> {
        if self.0.is_empty() {
            let wanted = model.map(|model| format!(", so the {user} cannot use {model}")).unwrap_or_default();
            let message = format!("Pi has no login or API key for any provider{wanted}.");
            return Err(Error::refused("login_missing", message, format!("{LOGIN}.")));
        }
        let Some(model) = model.filter(|model| self.0.iter().all(|listed| listed.id != **model)) else { return Ok(()) };
        let near = closest(&model.to_string(), self.0.iter().map(|listed| listed.id.to_string()), 3);
        let choose = format!("an exact id: the closest are {}. `{PROGRAM} models` lists them all.", near.join(", "));
        let error = if self.0.iter().any(|listed| listed.id.to_string() == model.model) {
            let message = format!("The {user}'s model id is given as {}, with its provider.", model.model);
            let hint = format!(
                "Give the two apart, as --{user}-provider and --{user}-model, or as \"provider\" and \"model\"."
            );
            Error::refused("model_unknown", message, hint)
        } else if self.0.iter().any(|listed| listed.id.provider == model.provider) {
            Error::refused("model_unknown", format!("Pi has no model {model}, the {user}'s."), format!("Use {choose}"))
        } else {
            let provider = &model.provider;
            let message = format!("The {user} cannot use {model}: Pi has no login for a provider named {provider}.");
            Error::refused("login_missing", message, format!("{LOGIN}. Or use {choose}"))
        };
        Err(error.with("closest", near))
    }
}

/// One of Pi's own JSON files; null if it is absent.
fn pi_file(name: &str) -> Result<Value> {
    let path = paths::agent_dir().join(name);
    let damaged = |cause: &dyn std::fmt::Display| {
        let message = format!("Cannot read Pi's {}: {cause}.", path.display());
        Error::refused("pi_settings_invalid", message, "Mend that file, then try again.")
    };
    match std::fs::read_to_string(&path) {
        Ok(text) if text.is_empty() => Ok(Value::Null),
        Ok(text) => serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|cause| damaged(&cause)),
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(Value::Null),
        Err(cause) => Err(damaged(&cause)),
    }
}

/// Whether the user's `models.json` defines the model without a price, so that Pi reports no cost for it.
pub fn lacks_price(model: &Model) -> bool {
    let file = pi_file("models.json").unwrap_or_default();
    let provider = &file["providers"][&model.provider];
    let entry = provider["models"].as_array().into_iter().flatten().find(|entry| entry["id"] == *model.model);
    let is_free =
        |entry: &Value| ["input", "output"].iter().all(|side| entry["cost"][side].as_f64().unwrap_or(0.0) == 0.0);
    entry.is_some_and(is_free) && is_free(&provider["modelOverrides"][&model.model])
}

pub fn default_model() -> Result<Choice> {
    let settings = pi_file("settings.json")?;
    let text = |key: &str| settings[key].as_str().filter(|text| !text.is_empty()).map(String::from);
    Ok(Choice { provider: text("defaultProvider"), model: text("defaultModel"), thinking: None })
}

/// What Pi would decide about a project's `.pi` resources, with no in place of a question.
pub fn project_trust(project: &Path) -> Result<(bool, Origin)> {
    let saved = pi_file("trust.json")?;
    if let Some(decision) = project.ancestors().find_map(|folder| saved[folder.to_str()?].as_bool()) {
        return Ok((decision, Origin::PiTrust));
    }
    Ok(match pi_file("settings.json")?["defaultProjectTrust"].as_str() {
        Some("always") => (true, Origin::Pi),
        Some("never") => (false, Origin::Pi),
        _ => (false, Origin::Default),
    })
}
