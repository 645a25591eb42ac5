//! Names and identifiers. Each is checked once, where it is made.

use crate::limits::SESSION_CHARS;
use crate::{Error, Result};
use sha2::{Digest as _, Sha256};

/// Defines a string type that can only hold what `$check` accepts.
#[macro_export]
macro_rules! checked_string {
    ($(#[$meta:meta])* $name:ident, $check:expr) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::Error;
            fn try_from(text: String) -> $crate::Result<Self> {
                $check(text.as_str()).map(|()| Self(text))
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;
            fn from_str(text: &str) -> $crate::Result<Self> {
                text.to_owned().try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

checked_string!(
    /// Identifies a command, an assignment or a delivery, or serves as a token: 32 hexadecimal digits.
    Id,
    |text| check_hex(text, 32, "invalid_id")
);
checked_string!(
    /// A SHA-256 digest in hexadecimal.
    Digest,
    |text| check_hex(text, 64, "invalid_digest")
);
checked_string!(
    /// A run's name, safe as a tmux target and as a folder name.
    SessionName,
    check_session
);

impl Id {
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(hex::encode(bytes))
    }

    /// The same seed and label always give the same id, and the id does not reveal the seed.
    pub fn derive(&self, label: &str) -> Self {
        Self(Digest::of(format!("{}/{label}", self.0)).0[..32].into())
    }
}

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }
}

impl SessionName {
    /// The default name for a project folder. Attempts after the first get a suffix.
    pub fn for_project(folder: &str, attempt: u32) -> Self {
        let words: Vec<_> = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
        let slug = if words.is_empty() { "project".into() } else { words.join("-").to_lowercase() };
        let suffix = if attempt > 1 { format!("-{attempt}") } else { String::new() };
        Self(format!("pi-{}-agents{suffix}", crate::text::head(&slug, 40).trim_end_matches('-')))
    }

    /// The default name of a review, which must not hide the run whose change it may be looking at.
    pub fn for_review(&self) -> Self {
        Self(format!("{}-review", self.0.strip_suffix("-agents").unwrap_or(&self.0)))
    }
}

fn check_hex(text: &str, digits: usize, code: &str) -> Result<()> {
    if text.len() == digits && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f')) {
        return Ok(());
    }
    Err(Error::refused(
        code,
        format!("The value is not {digits} lowercase hexadecimal digits."),
        format!("Give exactly {digits} characters from 0-9 and a-f."),
    ))
}

fn check_session(text: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let problem = match text.chars().find(|c| !allowed(*c)) {
        Some(c @ ('.' | ':')) => format!("holds '{c}', which tmux reads as the start of a window or pane name"),
        Some(c) => format!("holds {c:?}"),
        None if text.is_empty() => "is empty".into(),
        None if text.starts_with('-') => "starts with '-'".into(),
        None if text.len() > SESSION_CHARS => format!("is over the limit of {SESSION_CHARS} characters"),
        None => return Ok(()),
    };
    Err(Error::refused(
        "invalid_session_name",
        format!("The session name {:?} {problem}.", crate::text::clip(text, 80)),
        "Use letters, digits, '-' and '_'.",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_valid_default_session() {
        for folder in ["my.app", "p#(touch ran)x", "日本語", "", &"x-".repeat(200)] {
            let name = SessionName::for_project(folder, 12);
            assert_eq!(name.as_str().parse(), Ok(name));
        }
        assert_eq!(SessionName::for_project("My.App", 1).as_str(), "pi-my-app-agents");
    }

    #[test]
    fn session_names_cannot_be_paths_options_or_tmux_targets() {
        for name in ["my.app", "a:b", "../x", "-t", "", "=a", "$1"] {
            assert!(name.parse::<SessionName>().is_err(), "{name}");
        }
    }
}
