//! Go.

mod flags;

use super::ecosystem::Ecosystem;

pub const GO: Ecosystem = Ecosystem {
    check_variables: flags::for_checks,
    dependency_folders: &["vendor"],
    install_records: &["modules.txt"],
    ..Ecosystem::NONE
};
