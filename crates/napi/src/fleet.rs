//! Conversions for the standing agents' extensions.
