//! What `check` prints, in each of its formats.

pub mod github;
pub mod markdown;
pub mod progress;
pub mod rehearsal;
pub mod screen;
pub mod words;
