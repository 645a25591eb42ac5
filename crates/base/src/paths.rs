//! Paths in messages and in JSON.

use std::path::Path;

pub fn names(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<String> {
    paths.into_iter().map(|path| path.as_ref().to_string_lossy().into()).collect()
}

/// A list for a message: its start, and how much more there is.
pub fn some_of(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    crate::observation::some_of(&names(paths), 10)
}
