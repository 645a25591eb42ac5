//! A run for its readers: JSON in the predecessor's shapes, text for a terminal, and the Markdown report.

pub mod briefing;
pub mod broker_state;
pub mod capabilities;
pub mod concerns;
pub mod progress;
pub mod projection;
pub mod report;
pub mod retained;
pub mod supervisor_api;
pub mod text;
