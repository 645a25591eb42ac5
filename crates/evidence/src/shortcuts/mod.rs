//! What the crossed trees cannot show: set-up that no name gives away, code that no test needs, and code that only
//! gets the tests to pass.

mod changed;
mod emptying;
mod project;
mod search;
mod set_up;
mod special_cases;
mod suspicion;
mod variants;

pub use search::Shortcuts;
