//! JavaScript and TypeScript.

use super::ecosystem::Ecosystem;

pub const JAVASCRIPT: Ecosystem = Ecosystem {
    dependency_folders: &["node_modules", "bower_components", "jspm_packages", ".pnpm-store", ".yarn", ".pnp.*"],
    install_records: &[".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"],
    recorded_folders: &["node_modules"],
    hidden_content: &[".pnpm", ".bin"],
    script_folders: &[".bin"],
    ..Ecosystem::NONE
};
