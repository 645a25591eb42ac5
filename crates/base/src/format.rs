//! The versions of a stored format, and the steps between them.

use crate::{Error, PROGRAM, Result};
use serde_json::Value;
use std::path::Path;

/// A stored format with its upgrade chain. To change a format, append a step; never edit one that was released.
pub struct Format<Step: 'static> {
    pub name: &'static str,
    /// The oldest version that we ever wrote.
    pub first: u32,
    /// Step `n` takes version `first + n` to the next.
    pub steps: &'static [Step],
}

/// A step for a JSON document. It need not set the version.
pub type JsonStep = fn(&mut Value);

impl<Step> Format<Step> {
    pub const fn current(&self) -> u32 {
        self.first + self.steps.len() as u32
    }

    /// The steps that bring the file at `path` up to date. A version outside the chain is refused by name.
    pub fn steps_from(&self, path: &Path, version: u64) -> Result<&'static [Step]> {
        let (name, path, current) = (self.name, path.display(), self.current());
        let Some(done) = version.checked_sub(self.first.into()) else {
            let message = format!("{path} says version {version}, but a {name} has version {} or later.", self.first);
            return Err(Error::refused("format_unsupported", message, "Restore it from a backup."));
        };
        usize::try_from(done).ok().and_then(|done| self.steps.get(done..)).ok_or_else(|| {
            let message = format!("{path} is a {name} of version {version}, and this release reads up to {current}.");
            Error::refused("format_unsupported", message, format!("Use the {PROGRAM} that made it, or a later one."))
        })
    }
}

impl Format<JsonStep> {
    /// Brings an object whose `version` is `version` up to date, in memory.
    pub fn upgrade(&self, path: &Path, version: u64, document: &mut Value) -> Result<()> {
        self.steps_from(path, version)?.iter().for_each(|step| step(document));
        document["version"] = self.current().into();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    const SAMPLE: Format<JsonStep> = Format {
        name: "sample",
        first: 3,
        steps: &[|sample| sample["a"] = 1.into(), |sample| sample["b"] = sample["a"].clone()],
    };

    #[test]
    fn each_version_gets_the_steps_after_it_and_no_others() {
        let upgraded = |version| {
            let mut sample = json!({"a": 7});
            SAMPLE.upgrade("s".as_ref(), version, &mut sample).map(|()| sample).map_err(|error| error.message)
        };
        assert_eq!(upgraded(3), Ok(json!({"version": 5, "a": 1, "b": 1})));
        assert_eq!(upgraded(4), Ok(json!({"version": 5, "a": 7, "b": 7})));
        assert_eq!(upgraded(5), Ok(json!({"version": 5, "a": 7})));
        assert_eq!(upgraded(6), Err("s is a sample of version 6, and this release reads up to 5.".into()));
        assert_eq!(upgraded(2), Err("s says version 2, but a sample has version 3 or later.".into()));
    }
}
