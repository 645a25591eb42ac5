//! What is stored, apart from what it means: each format's versions, and the JSON of the workflow's types.

pub mod form;
mod run;
pub mod upgrades;
