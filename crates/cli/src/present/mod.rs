//! A run for its readers: JSON in the predecessor's shapes, text for a terminal, and the Markdown report.

pub mod briefing;
pub mod broker_state;
pub mod capabilities;
pub mod check;
pub mod closing;
pub mod concerns;
pub mod conversation;
pub mod findings;
pub mod fit;
pub mod listing;
pub mod person;
pub mod progress;
pub mod projection;
pub mod pull_request;
pub mod report;
pub mod retained;
mod review;
pub mod sarif;
pub mod stored;
pub mod supervisor_api;
pub mod supervisor_pages;
pub mod text;
pub mod waiting;
