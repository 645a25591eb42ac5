//! Python.

mod places;

use super::ecosystem::Ecosystem;

pub const PYTHON: Ecosystem = Ecosystem {
    dependency_folders: &[".venv", "venv", "__pypackages__"],
    metadata_folders: &["*.egg-info"],
    environment_marks: &["pyvenv.cfg"],
    install_records: &["RECORD"],
    scratch_names: &["__pycache__"],
    libraries: places::libraries,
    script_folders: &["bin"],
    placed_files: &["*.pth", "*.egg-link", "__editable__*"],
    copy_variables: places::copy_variables,
    prepare_copy: places::prepare_copy,
    ..Ecosystem::NONE
};
