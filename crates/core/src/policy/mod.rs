//! What each role may do.

pub mod sandbox;
