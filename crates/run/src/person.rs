//! Whoever gave the command. The caller decides how they are told and asked.

use agents_base::Result;
use agents_core::view::RunView;
use agents_git::disk::Step;

pub trait Person: Sync {
    /// Tells them of work that is under way.
    fn note(&self, text: &str);

    /// False if they have agreed to everything beforehand, and so see no question.
    fn is_asked(&self) -> bool;

    /// Refuses unless they agree.
    fn confirm(&self, question: Question) -> Result<()>;

    /// For a run that goes on in this process: it shows the events after this one.
    fn progress(&self, after: u64) -> Box<dyn Display>;
}

#[derive(Clone, Copy, Default)]
pub struct Question<'a> {
    /// Completes "This will …".
    pub action: &'a str,
    /// The files that it changes, if it changes files.
    pub files: Option<&'a [Step]>,
    pub warning: &'a str,
}

/// Where a supervisor shows its run.
pub trait Display: Send {
    fn show(&mut self, view: &RunView);
}
