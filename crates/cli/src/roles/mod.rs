//! The user's registry of custom roles.

pub mod edit;
pub mod store;
