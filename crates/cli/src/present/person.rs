//! The person at this terminal, as a run tells and asks them.

use super::listing::ChangedFile;
use super::progress::Progress;
use crate::output;
use agents_base::Result;
use agents_run::person::{Display, Person, Question};

pub struct AtTerminal {
    /// `--yes` was given.
    pub yes: bool,
}

impl AtTerminal {
    /// For a command that has no question to put.
    pub const UNASKED: Self = Self { yes: true };
}

impl Person for AtTerminal {
    fn note(&self, text: &str) {
        output::note(text);
    }

    fn is_asked(&self) -> bool {
        !self.yes
    }

    fn confirm(&self, Question { action, files, warning }: Question) -> Result<()> {
        let Some(files) = files.map(ChangedFile::all) else { return output::confirm_with(self.yes, action, warning) };
        let lines = format!("{}\n{warning}", ChangedFile::lines(&files));
        output::confirm_with(self.yes, action, lines.trim_end())
            .map_err(|error| error.with("files", output::to_json(&files)))
    }

    fn progress(&self, after: u64) -> Box<dyn Display> {
        Box::new(Progress::after(after))
    }
}
