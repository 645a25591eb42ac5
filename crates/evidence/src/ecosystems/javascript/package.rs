//! `package.json`.

use crate::ecosystems::ecosystem::{Launched, Manifest, OfChecks, Parts, Rest, Versions, Words, operands};
use crate::ecosystems::keyed::without_bom;
use agents_base::text::shell_words;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

#[rustfmt::skip]
const SET_UP: Words = &[
    "jest", "mocha", "ava", "tap", "nyc", "c8", "vitest", "jasmine", "workspaces", "eslintConfig", "eslintIgnore",
    "prettier", "xo", "standard",
];

pub const PACKAGE_JSON: Manifest =
    Manifest { names: &["package.json"], empty: "{}", parts, cross, rest: Rest::Installed };

fn parts(text: &str, is_set_up: OfChecks) -> Option<Parts> {
    let package: BTreeMap<String, Value> = serde_json::from_str(without_bom(text)).ok()?;
    let pick = |keys: Words| format!("{:?}", keys.iter().map(|key| package.get(*key)).collect::<Vec<_>>());
    let scripts: Vec<_> = scripts(text).into_iter().filter(|(name, _)| is_set_up(name)).collect();
    Some(Parts {
        set_up: format!("{} {scripts:?}", pick(SET_UP)),
        dependencies: pick(&["dependencies", "optionalDependencies", "peerDependencies", "overrides"]),
        tools: pick(&["devDependencies"]),
    })
}

/// The other members keep their very text: the order within `exports` has a meaning.
fn cross<'t>(code: &'t str, tests: &'t str, is_set_up: OfChecks) -> Option<String> {
    let ours = scripts(code).into_iter().filter(|(name, _)| !is_set_up(name));
    let theirs = scripts(tests).into_iter().filter(|(name, _)| is_set_up(name));
    let scripts = serde_json::value::to_raw_value(&ours.chain(theirs).collect::<BTreeMap<_, _>>()).ok()?;
    let members = |text: &'t str| serde_json::from_str::<BTreeMap<String, &RawValue>>(without_bom(text)).ok();
    let mut crossed = members(code)?;
    crossed.retain(|key, _| !SET_UP.contains(&key.as_str()));
    crossed.extend(members(tests)?.into_iter().filter(|(key, _)| SET_UP.contains(&key.as_str())));
    crossed.insert("scripts".into(), &scripts);
    Some(serde_json::to_string_pretty(&crossed).ok()? + "\n")
}

fn scripts(package: &str) -> BTreeMap<String, String> {
    let package: Value = serde_json::from_str(without_bom(package)).unwrap_or_default();
    let scripts = package["scripts"].as_object().into_iter().flatten();
    scripts.filter_map(|(name, script)| Some((name.clone(), script.as_str()?.into()))).collect()
}

pub fn launches(words: &[&str], read: Versions, _: OfChecks) -> Launched {
    let named = operands(words).into_iter().map(|name| if name == "t" { "test" } else { name });
    let names: Vec<_> = named.flat_map(|name| ["pre", "", "post"].map(|when| format!("{when}{name}"))).collect();
    let versions: Vec<_> = read("package.json").iter().map(|text| scripts(text)).collect();
    let command = |name: &String, script: &String| match passed_on(words) {
        Some((to, passed)) if to == name && !passed.is_empty() => format!("{script} {}", shell_words(passed)),
        _ => script.clone(),
    };
    let commands = versions.iter().flat_map(|all| names.iter().filter_map(|name| Some(command(name, all.get(name)?))));
    // turbo runs the packages' scripts of that name, and never the one that calls it.
    let is_run = |command: &String| words[0] != "turbo" || !command.split(' ').any(|word| word == "turbo");
    Launched { commands: commands.filter(is_run).collect(), names }
}

/// The script that a package manager is plainly asked for, and the words that it adds to that script's text.
fn passed_on<'w>(words: &'w [&'w str]) -> Option<(&'w str, &'w [&'w str])> {
    match words {
        ["npm", "run", name, "--", passed @ ..]
        | ["npm", name, "--", passed @ ..]
        | ["pnpm" | "yarn" | "bun", "run", name, passed @ ..]
        | ["pnpm" | "yarn", name, passed @ ..] => Some((name, passed)),
        _ => None,
    }
}
