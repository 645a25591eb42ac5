//! Reads source with a parser: its functions, and what in it looks like a shortcut. It runs nothing.

mod cases;
mod file;
mod functions;
mod literal;
mod mentions;
mod signs;
mod source;
mod suspect;
#[cfg(test)]
mod tests;

pub use cases::Case;
pub use file::{Reading, accepting, examples, reaches_other_tests, with_examples_of};
pub use functions::Function;
pub use literal::Rank;
pub use mentions::{Held, Mentions};
pub use suspect::{Reason, Suspect};
