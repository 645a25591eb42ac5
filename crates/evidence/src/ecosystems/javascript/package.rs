//! `package.json`.

use super::mocha;
use crate::ecosystems::ecosystem::{Launched, Manifest, OfChecks, Parts, Rest, Versions, Words, has_flag};
use crate::ecosystems::keyed::without_bom;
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

pub fn launches(operands: &[&str], read: Versions, _: OfChecks) -> Launched {
    let named = operands.iter().map(|name| if *name == "t" { "test" } else { name });
    let names: Vec<_> = named.flat_map(|name| ["pre", "", "post"].map(|when| format!("{when}{name}"))).collect();
    let versions: Vec<_> = read("package.json").iter().map(|text| scripts(text)).collect();
    let commands = versions.iter().flat_map(|scripts| names.iter().filter_map(|name| scripts.get(name).cloned()));
    Launched { commands: commands.collect(), names }
}

/// Whether a script's command stops at the first failure, without a `--bail` to say so.
pub fn fails_fast(words: &[&str], read: Versions) -> bool {
    // turbo does not count the tasks that it never began.
    mocha::bails(words, read) || (words.contains(&"turbo") && !has_flag(words, &["--continue"]))
}
