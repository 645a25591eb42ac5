//! What each role may do.

pub mod results;
pub mod tools;
