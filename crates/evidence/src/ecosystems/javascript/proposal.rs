//! What `init` proposes.

use super::bail;
use crate::ecosystems::ecosystem::{Commands, Folder, has_flag};
use serde_json::Value;

pub fn propose(folder: &dyn Folder) -> Option<Commands> {
    let package: Value = serde_json::from_str(&folder.text("package.json")).ok()?;
    let (own, install) = manager(folder, &package);
    // npm can run the scripts of any, but would install other versions than another's lock file names.
    let manager = if folder.has_program(own) { own } else { "npm" };
    let script = |name: &str| package["scripts"][name].as_str();
    // npm's placeholder always fails, and a watcher never ends.
    let can_pass = |name: &&str| {
        let watches = |word: &str| matches!(word, "--watch" | "--watchAll" | "watch");
        script(name).is_some_and(|text| !text.contains("no test specified") && !text.split(' ').any(watches))
    };
    let test = ["test", "test:ci", "test:unit"].into_iter().find(can_pass);
    let in_test = |name: &str| test.into_iter().chain(["pretest"]).filter_map(script).any(|text| text.contains(name));
    let others = ["lint", "typecheck", "type-check"].into_iter().filter(can_pass).filter(|name| !in_test(name));
    // `bun test` is Bun's own runner, and no script.
    let command = |name| match name == "test" && manager != "bun" {
        true => format!("{manager} test"),
        false => format!("{manager} run {name}"),
    };
    let tests = test.and_then(|name| {
        let is_alone = ["pre", "post"].iter().all(|when| script(&format!("{when}{name}")).is_none());
        Some(to_the_end(command(name), script(name)?, is_alone, folder))
    });
    let tests = tests.or_else(|| (own == "bun").then(|| "bun test".into()));
    let needs_packages = ["dependencies", "devDependencies", "workspaces"]
        .iter()
        .any(|key| package[key].is_array() || package[key].as_object().is_some_and(|listed| !listed.is_empty()));
    Some(Commands {
        checks: others.map(command).chain(tests).collect(),
        setup: (needs_packages || folder.has("pnpm-workspace.yaml")).then(|| install.into()),
        build: can_pass(&"build").then(|| command("build")),
        is_fallback: false,
    })
}

/// The project's package manager, and the command with which that installs.
fn manager(folder: &dyn Folder, package: &Value) -> (&'static str, &'static str) {
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let uses = |name: &str, lock: &str| declared.starts_with(name) || (declared.is_empty() && folder.has(lock));
    let is_old_yarn = declared.starts_with("yarn@1.") || (declared.is_empty() && !folder.has(".yarnrc.yml"));
    match () {
        () if uses("pnpm", "pnpm-lock.yaml") => ("pnpm", "pnpm install --frozen-lockfile"),
        () if uses("bun", "bun.lock*") => ("bun", "bun install --frozen-lockfile"),
        () if uses("yarn", "yarn.lock") && is_old_yarn => ("yarn", "yarn install --frozen-lockfile"),
        () if uses("yarn", "yarn.lock") => ("yarn", "yarn install --immutable"),
        () if folder.has("package-lock.json") || folder.has("npm-shrinkwrap.json") => ("npm", "npm ci"),
        () if folder.has("bunfig.toml") => ("bun", "bun install --no-save"),
        () => ("npm", "npm install --no-package-lock"),
    }
}

/// `check`, which calls `script`, made to run every test: an old failure must not hide a new one. If the script
/// `is_alone`, with none to run before or after it, its own text can stand for it.
fn to_the_end(check: String, script: &str, is_alone: bool, folder: &dyn Folder) -> String {
    let last_command = script.rsplit(['&', ';', '|']).next().unwrap_or(script);
    let last: Vec<_> = last_command.split_whitespace().collect();
    let is_recursive = script.starts_with("pnpm ") && has_flag(&last, &["-r", "--recursive"]);
    if is_recursive && is_alone && last_command == script && !last.contains(&"--no-bail") {
        return script.replacen("pnpm", "pnpm --no-bail", 1);
    }
    let stops = bail::fails_fast(&last, &|path| vec![folder.text(path)]);
    let Some(bail::Runner { name, going_on, .. }) = bail::runner(&last).filter(|_| stops) else { return check };
    let manager = check.split(' ').next().unwrap_or_default();
    if *name == "vitest" && bail::by_flags(&last, false).is_some() {
        // It refuses a second `--bail`.
        let is_plain = is_alone && last_command == script && last[0] == "vitest";
        let is_bail = |at: usize| last[at].starts_with("--bail") || (at > 0 && last[at - 1] == "--bail");
        let others: Vec<_> = (0..last.len()).filter(|at| !is_bail(*at)).map(|at| last[at]).collect();
        let launcher = if manager == "npm" { "npx" } else { manager };
        return if is_plain { format!("{launcher} {} {going_on}", others.join(" ")) } else { check };
    }
    // A package manager gives further words to the script's last command.
    if manager == "npm" { format!("{check} -- {going_on}") } else { format!("{check} {going_on}") }
}
