//! Every rule of pi-tmux-agents. Nothing here uses a clock, randomness, the environment, processes or
//! sockets, and only `trust` reads files, so the CLI and the addon always reach the same verdict.

pub mod activation;
pub mod approval;
pub mod budget;
pub mod circles;
pub mod command;
pub mod commit;
pub mod concern;
pub mod config;
pub mod document;
pub mod duration;
pub mod fleet_tools;
pub mod front_matter;
pub mod manifest;
pub mod markdown;
pub mod observer;
pub mod options;
pub mod policy;
pub mod prompt;
pub mod provider;
pub mod report;
pub mod reproduction;
pub mod roles;
#[doc(hidden)]
pub mod sample;
pub mod spelling;
pub mod stored;
pub mod task_list;
pub mod texts;
pub mod trust;
pub mod usage;
pub mod user_work;
pub mod versions;
pub mod view;
pub mod wire;
pub mod workflow;
