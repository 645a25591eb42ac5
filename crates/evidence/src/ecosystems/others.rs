//! Ecosystems of which we know only some names.

use super::ecosystem::Ecosystem;

pub const OTHERS: Ecosystem = Ecosystem {
    dependency_folders: &["vendor", ".bundle", "Pods", "deps", "elm-stuff", ".dart_tool", ".terraform"],
    script_folders: &["bin"],
    ..Ecosystem::NONE
};
