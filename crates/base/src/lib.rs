//! The words that every other crate uses: errors, limits, text and ids. It touches nothing outside its arguments.

pub mod blob;
pub mod emptied;
pub mod error;
pub mod excerpt;
pub mod expendable;
pub mod format;
pub mod gate;
pub mod ids;
pub mod limits;
mod named_enum;
pub mod observation;
pub mod paths;
pub mod read;
pub mod receipt;
pub mod shell_policy;
pub mod text;

pub use error::{Error, Result};

/// The product's version. An addon and a broker talk only when theirs are equal.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The executable's name, as hints spell it.
pub const PROGRAM: &str = "pi-tmux-agents";
