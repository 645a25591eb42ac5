//! What each role may do.

pub mod results;
pub mod sandbox;
pub mod tools;
