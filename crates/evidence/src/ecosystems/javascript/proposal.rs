//! What `init` proposes.

use crate::ecosystems::ecosystem::{Commands, Folder};
use serde_json::Value;

pub fn propose(folder: &dyn Folder) -> Option<Commands> {
    let package: Value = serde_json::from_str(&folder.text("package.json")).ok()?;
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let uses = |name: &str, lock: &str| declared.starts_with(name) || (declared.is_empty() && folder.has(lock));
    let is_old_yarn = declared.starts_with("yarn@1.") || (declared.is_empty() && !folder.has(".yarnrc.yml"));
    let (manager, install) = match () {
        () if uses("pnpm", "pnpm-lock.yaml") => ("pnpm", "pnpm install --frozen-lockfile"),
        () if uses("yarn", "yarn.lock") && is_old_yarn => ("yarn", "yarn install --frozen-lockfile"),
        () if uses("yarn", "yarn.lock") => ("yarn", "yarn install --immutable"),
        () if folder.has("package-lock.json") || folder.has("npm-shrinkwrap.json") => ("npm", "npm ci"),
        () => ("npm", "npm install --no-package-lock"),
    };
    let script = |name: &str| package["scripts"][name].as_str();
    // npm's placeholder always fails, and a watcher never ends.
    let can_pass = |name: &&str| {
        let watches = |word: &str| matches!(word, "--watch" | "--watchAll" | "watch");
        script(name).is_some_and(|text| !text.contains("no test specified") && !text.split(' ').any(watches))
    };
    let test = ["test", "test:ci", "test:unit"].into_iter().find(can_pass);
    let in_test = |name: &str| test.into_iter().chain(["pretest"]).filter_map(script).any(|text| text.contains(name));
    let others = ["lint", "typecheck", "type-check"].into_iter().filter(can_pass).filter(|name| !in_test(name));
    let command = |name| if name == "test" { format!("{manager} test") } else { format!("{manager} run {name}") };
    let needs_packages = ["dependencies", "devDependencies", "workspaces"]
        .iter()
        .any(|key| package[key].is_array() || package[key].as_object().is_some_and(|listed| !listed.is_empty()));
    let setup = (needs_packages || folder.has("pnpm-workspace.yaml")).then(|| install.into());
    Some(Commands {
        checks: others.chain(test).map(command).collect(),
        setup,
        build: can_pass(&"build").then(|| command("build")),
        is_fallback: false,
    })
}
