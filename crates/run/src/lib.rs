//! A run's whole life, from its launch to its landing. It parses no command line, and speaks through a [`person::Person`].

pub mod batch;
pub mod broker;
pub mod capsule;
pub mod cleaning;
pub mod client;
pub mod custody;
pub mod delivery;
pub mod github;
pub mod inspection;
pub mod keeper;
pub mod land;
pub mod launch;
pub mod operator;
pub mod panes;
pub mod person;
mod refs;
pub mod resources;
pub mod selection;
pub mod steering;
pub mod store;
pub mod supervisor;
pub mod trial;
pub mod verification;
