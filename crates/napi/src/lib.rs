//! The addon: conversions between JavaScript values and the core, and nothing else.

pub mod fleet;
pub mod frames;
pub mod observer;
pub mod worker;

use napi_derive::napi;

/// The version of the core that this addon was built from.
#[napi(catch_unwind)]
pub fn version() -> &'static str {
    agents_base::VERSION
}

/// Text that a terminal will show and not act on.
#[napi(catch_unwind)]
pub fn printable(text: String) -> String {
    agents_base::text::printable(&text)
}

/// The thrown error's `code` is the core's.
fn thrown(error: agents_base::Error) -> napi::Error<String> {
    napi::Error::new(error.code, format!("{} {}", error.message, error.hint))
}

type Result<T> = std::result::Result<T, napi::Error<String>>;

fn parsed<T: std::str::FromStr<Err = agents_base::Error>>(text: &str) -> Result<T> {
    text.parse().map_err(thrown)
}
