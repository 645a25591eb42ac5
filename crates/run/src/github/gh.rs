//! Runs `gh`, and names what is in its way.

use agents_base::text::tail;
use agents_base::{Error, Result};
use agents_host::process;
use serde::de::DeserializeOwned;
use std::path::Path;
use std::process::Command;

const NOT_LOGGED_IN: i32 = 4;
/// The code of an error that concerns this one request, where the others would meet any.
pub const FAILED: &str = "gh_failed";

/// Gives what it prints.
pub fn run(root: &Path, arguments: &[&str], input: &str) -> Result<String> {
    let mut gh = Command::new("gh");
    gh.current_dir(root).args(arguments).env_remove("GH_FORCE_TTY").env_remove("CLICOLOR_FORCE");
    gh.env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1").env("NO_COLOR", "1");
    let again = |step: &str| format!("{step}, then give this command again.");
    let output = process::output(&mut gh, input.as_bytes()).map_err(|error| Error {
        message: "There is no `gh` to ask GitHub with.".into(),
        hint: again("Install GitHub's CLI"),
        ..error
    })?;
    let said = String::from_utf8_lossy(&output.stderr);
    let said = tail(said.trim(), 2000);
    Err(match output.status.code() {
        Some(0) => return Ok(String::from_utf8_lossy(&output.stdout).into()),
        status if status == Some(NOT_LOGGED_IN) || said.contains("HTTP 401") => {
            Error::external("gh_not_logged_in", "gh is not logged in.", again("Run `gh auth login`"))
        }
        _ if said.to_lowercase().contains("rate limit") || said.contains("HTTP 429") => Error::external(
            "gh_rate_limited",
            format!("GitHub's rate limit is reached: {said}"),
            again("Wait until the time that `gh api rate_limit` gives"),
        ),
        _ => Error::external(FAILED, format!("gh failed: {said}"), again("Mend what it reports")),
    })
}

/// With `--paginate`, each page is a document of its own.
pub fn pages<T: DeserializeOwned>(root: &Path, arguments: &[&str]) -> Result<Vec<T>> {
    let printed = run(root, arguments, "")?;
    serde_json::Deserializer::from_str(&printed).into_iter().collect::<serde_json::Result<_>>().map_err(unreadable)
}

pub fn json<T: DeserializeOwned>(root: &Path, arguments: &[&str]) -> Result<T> {
    serde_json::from_str(&run(root, arguments, "")?).map_err(unreadable)
}

fn unreadable(cause: serde_json::Error) -> Error {
    let hint = "Use gh 2.45 or later, with no alias in its place.";
    Error::external(FAILED, format!("The answer of gh cannot be read: {cause}."), hint).caused_by(cause)
}

/// Where an issue or a pull request is.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    host: String,
    /// As `OWNER/NAME`.
    pub repository: String,
    pub is_pull: bool,
    pub number: u64,
}

impl Address {
    pub fn parse(url: &str) -> Result<Self> {
        let parts: Vec<_> = url.split_once("://").unwrap_or_default().1.split(['/', '#', '?']).collect();
        if let [host, owner, name, kind @ ("pull" | "issues"), number, ..] = parts[..]
            && let Ok(number) = number.parse()
        {
            return Ok(Self {
                host: host.into(),
                repository: format!("{owner}/{name}"),
                is_pull: kind == "pull",
                number,
            });
        }
        let message = format!("{url:?} is not the address of an issue or a pull request.");
        Err(Error::refused("invalid_arguments", message, "Give one such as https://github.com/OWNER/NAME/issues/12."))
    }

    /// The start of a `gh api` command for its host.
    pub fn api(&self) -> Vec<&str> {
        if self.host == "github.com" { vec!["api"] } else { vec!["api", "--hostname", &self.host] }
    }

    /// As `--repo` takes it.
    pub fn whole_repository(&self) -> String {
        if self.host == "github.com" { self.repository.clone() } else { format!("{}/{}", self.host, self.repository) }
    }
}
