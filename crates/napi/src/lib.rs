//! The addon: conversions between JavaScript values and the core, and nothing else.

pub mod fleet;

use napi_derive::napi;

/// The version of the core that this addon was built from.
#[napi(catch_unwind)]
pub fn version() -> &'static str {
    agents_core::VERSION
}
