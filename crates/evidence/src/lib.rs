//! The engine: runs a project's checks on a change, tries them on other trees, and says what it saw.
//!
//! [`examine`] is the entry. It knows no run, role, broker or terminal: it is given a repository, two trees, the
//! checks and a scratch folder, tells its [`Progress`], and gives a [`Report`].

mod blindness;
pub mod caches;
mod called;
pub mod copy;
mod crossing;
mod declared;
pub mod detect;
mod ecosystems;
mod engine;
mod examination;
mod exhibits;
mod experiments;
mod gate;
mod git_use;
pub mod judge;
mod lost;
mod manifests;
mod moved;
mod outcome;
pub mod output;
mod outside_tree;
pub mod owned;
mod paths;
mod progress;
mod reading;
mod renamed;
mod report;
pub mod reproducer;
mod request;
mod results;
pub mod runner;
mod script;
mod search;
mod shortcuts;
pub mod split;
mod syntax;
mod tally;
mod words;

pub use called::Called;
pub use engine::examine;
pub use gate::NEEDS_CHECKOUT;
pub use outcome::Outcome;
pub use paths::Pattern;
pub use progress::{Progress, Stage};
pub use report::{Checked, Report};
pub use request::{Candidate, Change, Checks, Question, Repository, Scratch, Subject};
pub use results::surroundings;
