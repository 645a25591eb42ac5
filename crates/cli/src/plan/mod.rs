//! Turns flags, configuration and defaults into the plan of a run.

mod args;
pub mod batch;
mod brief;
pub mod change;
pub mod checks;
mod describe;
mod flags;
pub mod installed;
mod options;
mod planned;
mod preview;
pub mod project_file;
pub mod remembered;
mod resolve;
pub mod review;
pub mod settings;
mod team;
pub mod typed;
mod warnings;

pub use team::CUSTOM_ROLE_FORM;

pub use args::{LimitArgs, StartArgs, switch};
pub use flags::one_of;
pub use preview::{Preview, Settings, preview, public_role};

pub use planned::Planned;
pub use resolve::{resolve, resolve_with, without_task};
