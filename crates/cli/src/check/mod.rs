//! `check`: the engine's evidence on a change that anybody wrote, with no run and no model.

pub mod cache;
mod examination;
pub mod proposal;
pub mod rehearsal;
mod settings;
pub mod stop_hook;
pub mod tryout;
mod verdict;

pub use examination::{Request, Subject};
pub use settings::Settings;
pub use verdict::Verdict;
