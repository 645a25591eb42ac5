//! The files that users edit, and how their settings combine.
