use super::budgets::{self, Override};
use super::file::Config;
use super::registry::Registry;
use super::team::{Layers, Profile};
use crate::budget::{BudgetPolicy, Level, Metric, Scope};
use crate::options::quantity::{CostLimit, CountLimit, RoundLimit, Seconds};
use crate::options::{Choice, Choices, Origin};
use crate::roles::{RoleId, Thinking};
use agents_base::{Error, Result};
use serde_json::{Value, json};

fn config(value: Value) -> Result<Config> {
    Config::parse("/c.json".as_ref(), &value.to_string())
}

fn project(mut entry: Value) -> Value {
    entry["directory"] = "/p".into();
    json!({"version": 4, "projects": [entry]})
}

#[track_caller]
fn assert_fault<T: std::fmt::Debug>(result: Result<T>, at: &str, words: &str) {
    let error: Error = result.unwrap_err();
    assert!(error.message.starts_with(&format!("/c.json, at {at}: ")), "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_fault_in_the_configuration_names_its_place_and_its_fix() {
    let levels = json!({"implementer": "low", "reviewer": "low", "probe": "low", "playwright": "low", "django": "low"});
    let role = json!({"id": "custom-a", "provider": "p", "model": "m", "thinking": "low"});
    let many = |count| (0..count).map(|i| (format!("p{i}"), levels.clone())).collect::<serde_json::Map<_, _>>();
    let folders: Vec<_> = (0..65).map(|i| json!({"directory": format!("/{i}")})).collect();
    for (value, at, words) in [
        (json!([]), "$", "not a JSON object"),
        (json!({}), "$.version", "missing"),
        (json!({"version": 6}), "$.version", "Write \"version\": 5"),
        (json!({"version": "4"}), "$.version", "Write \"version\": 5"),
        (json!({"version": 4, "defaultprofile": "x"}), "$.defaultprofile", "Did you mean \"defaultProfile\""),
        (json!({"version": 4, "defaults": {"apiKey": "x"}}), "$.defaults.apiKey", "provider, model, thinking"),
        (json!({"version": 4, "defaults": {"thinking": "High"}}), "$.defaults.thinking", "Did you mean \"high\""),
        (json!({"version": 4, "defaults": {"model": "-x"}}), "$.defaults.model", "no leading '-'"),
        (json!({"version": 4, "defaults": ["p", "m", "low"]}), "$.defaults", "shape"),
        (json!({"version": 4, "defaults": {"thinking": {"low": null}}}), "$.defaults.thinking", "shape"),
        (json!({"version": 4, "roles": {"tester": {}}}), "$.roles.tester", "not a built-in role"),
        (json!({"version": 4, "roles": {"custom-a": {}}}), "$.roles.custom-a", "customRoles"),
        (json!({"version": 1, "defaultProfile": "economy"}), "$.defaultProfile", "needs version 2"),
        (json!({"version": 2, "projects": [{"directory": "/p"}]}), "$.projects", "needs version 3"),
        (
            json!({"version": 3, "projects": [{"directory": "/p", "customRoles": [role]}]}),
            "$.projects[0].customRoles",
            "version 4",
        ),
        (json!({"version": 2, "defaultProfile": "cheap"}), "$.defaultProfile", "economy, balanced, thorough"),
        (json!({"version": 2, "profiles": {"economy": levels}}), "$.profiles.economy", "cannot be replaced"),
        (json!({"version": 2, "profiles": {"Mine": levels}}), "$.profiles.Mine", "lowercase"),
        (json!({"version": 2, "profiles": {"mine": {"implementer": "low"}}}), "$.profiles.mine", "reviewer has no"),
        (json!({"version": 2, "profiles": many(17)}), "$.profiles", "limit of 16"),
        (json!({"version": 3, "projects": folders}), "$.projects", "limit of 64"),
        (json!({"version": 3, "projects": [{}]}), "$.projects[0]", "Add \"directory\""),
        (
            json!({"version": 3, "projects": [{"directory": "/p"}, {"directory": "/p/"}]}),
            "$.projects[1].directory",
            "repeats",
        ),
        (project(json!({"approveProject": true})), "$.projects[0].approveProject", "unknown field"),
        (project(json!({"specialists": ["probe", "probe"]})), "$.projects[0].specialists[1]", "repeats"),
        (project(json!({"customRoles": [role, role]})), "$.projects[0].customRoles[1].id", "repeats"),
        (
            project(json!({"customRoles": [{"id": "custom-a", "provider": "p", "model": "m", "thinking": "profile"}]})),
            "$.projects[0].customRoles[0].thinking",
            "xhigh",
        ),
        (project(json!({"checks": "npm test"})), "$.projects[0].checks", "Write a list"),
        (project(json!({"checks": ["a", " "]})), "$.projects[0].checks[1]", "empty"),
        (project(json!({"worktree": "yes"})), "$.projects[0].worktree", "true or false"),
        (project(json!({"maxCost": "1,50"})), "$.projects[0].maxCost", "2.50"),
        (project(json!({"maxTime": "5M"})), "$.projects[0].maxTime", "minutes or months"),
        (project(json!({"model": "m"})), "$.projects[0].model", "PROVIDER/ID"),
        (project(json!({"model": "p/m", "defaults": {"model": "m"}})), "$.projects[0].model", "only one"),
    ] {
        assert_fault(config(value), at, words);
    }
}

#[test]
fn malformed_json_and_repeated_keys_are_placed() {
    let parse = |text| Config::parse("/c.json".as_ref(), text);
    assert_fault(
        parse(r#"{"version":4,"defaults":{"model":"a","model":"b"}}"#),
        "$.defaults",
        "duplicate key \"model\"",
    );
    assert_fault(parse("{\"version\":4,\n}"), "$", "line 2");
    assert_fault(parse("{\"version\":4} {}"), "$", "trailing");
}

#[test]
fn each_layer_yields_only_to_those_above_it() {
    let named = |name: &str| Choice { provider: Some("p".into()), model: Some(name.into()), thinking: None };
    let reviewer = RoleId::reviewer();
    let order = [
        Origin::Flag,
        Origin::Flag,
        Origin::ProjectRole,
        Origin::Project,
        Origin::UserRole,
        Origin::User,
        Origin::Parent,
        Origin::Pi,
    ];
    for first in 0..=order.len() {
        let layer = |rank: usize| if rank >= first { named(&rank.to_string()) } else { Choice::default() };
        let pair = |rank| Choices { roles: [(reviewer.clone(), layer(rank))].into(), all: layer(rank + 1) };
        let profile = Profile::select(None, None, &Config::default()).unwrap();
        let layers =
            Layers { flags: pair(0), project: pair(2), user: pair(4), profile, parent: layer(6), pi: layer(7) };
        let seat = layers.seat(&reviewer).unwrap();
        assert_eq!(
            seat.model.map(|model| (model.model, seat.model_origin)),
            order.get(first).map(|origin| (first.to_string(), *origin))
        );
    }
}

#[test]
fn fallbacks_never_override_a_choice_or_cross_providers() {
    let parent = Choice { provider: Some("p".into()), model: Some("m".into()), thinking: Some(Thinking::Off) };
    let seat = |profile, provider: &str| {
        let flags =
            Choices { all: Choice { provider: Some(provider.into()), ..Choice::default() }, ..Choices::default() };
        let profile = Profile::select(profile, None, &Config::default()).unwrap();
        let (project, user, pi) = Default::default();
        Layers { flags, project, user, profile, parent: parent.clone(), pi }.seat(&RoleId::implementer())
    };
    assert_eq!(seat(None, "p").unwrap().thinking, Thinking::Off);
    assert_eq!(seat(Some("balanced"), "p").unwrap().thinking, Thinking::High);
    assert_eq!(seat(None, "other").unwrap_err().code, "model_incomplete");
}

#[test]
fn amounts_are_bounded_and_never_guessed() {
    for (text, seconds) in [("90", 90), ("20m", 1200), ("5MIN", 300), ("1h 30m", 5400)] {
        assert_eq!(text.parse(), Ok(Seconds(seconds)));
    }
    assert_eq!(("0".parse(), "off".parse()), (Ok(RoundLimit(Some(0))), Ok(RoundLimit(None))));
    for text in ["0", "-1", "", "1,5", "NaN", "inf", "1e99", "500ms"] {
        assert!(text.parse::<CostLimit>().is_err() && text.parse::<CountLimit>().is_err(), "{text}");
        assert!(text.parse::<Seconds>().is_err(), "{text}");
    }
    assert!("1000001".parse::<RoundLimit>().is_err() && "1.000".parse::<CountLimit>().is_err());
}

#[test]
fn the_budget_file_lies_over_the_defaults() {
    let parse = |value: Value| budgets::parse("/c.json".as_ref(), &value.to_string());
    let tokens = |policy: &BudgetPolicy, scope| policy.get(Level::Warning, scope, Metric::OperationalTokens).cloned();
    let lifted = parse(json!({"version": 1, "warning": {"run": {"operational_tokens": null}}})).unwrap();
    assert_eq!((tokens(&lifted, Scope::Run), tokens(&lifted, Scope::Role)), (None, Some(200_000.into())));
    let low = parse(json!({"version": 1, "hard": {"run": {"operational_tokens": 10}}})).unwrap();
    assert_eq!(tokens(&low, Scope::Run), None);
    let calls = |count| json!({"run": {"provider_calls": count}});
    for (value, at, words) in [
        (json!({"version": 1, "hard": calls(1.5)}), "$.hard.run.provider_calls", "whole number"),
        (json!({"version": 1, "hard": {"role": {"context_percent": 101}}}), "$.hard.role.context_percent", "100"),
        (json!({"version": 1, "hard": {"run": {"calls": 1}}}), "$.hard.run.calls", "provider_calls"),
        (
            json!({"version": 1, "warning": {"run": {"cost_total": 2}}, "hard": {"run": {"cost_total": 1}}}),
            "$.warning",
            "above",
        ),
    ] {
        assert_fault(parse(value), at, words);
    }
}

#[test]
fn budget_overrides_are_checked_alone_and_together() {
    for text in ["hard.run.provider_calls", "hard.run=1", "soft.run.provider_calls=1", "hard.run.provider_calls=0"] {
        assert!(text.parse::<Override>().is_err(), "{text}");
    }
    let twice = ["hard.run.cost_total=0.5", "hard.run.cost_total=off"].map(|text| text.parse().unwrap());
    assert!(budgets::overlay(&BudgetPolicy::default(), None, &twice).unwrap_err().message.contains("twice"));
}

#[test]
fn the_registry_holds_only_bounded_read_only_definitions() {
    let file = |name: &str| json!({"path": format!("/{name}.md"), "sha256": "a".repeat(64)});
    let role = |id: &str| json!({"id": id, "contract": "probe", "prompt": file("p")});
    let with = |key: &str, value: Value| {
        let mut role = role("custom-a");
        role[key] = value;
        json!([role])
    };
    let roles = |count| (0..count).map(|i| role(&format!("custom-r{i}"))).collect::<Value>();
    let parse = |roles| Registry::parse("/c.json".as_ref(), &json!({"version": 1, "roles": roles}).to_string());
    assert_eq!(parse(roles(8)).unwrap().roles.len(), 8);
    for (roles, at, words) in [
        (roles(9), "$.roles", "limit of 8"),
        (json!([role("custom-a"), role("custom-a")]), "$.roles[1].id", "repeats"),
        (json!([role("probe")]), "$.roles[0].id", "built-in"),
        (json!([role("custom-reviewer")]), "$.roles[0].id", "reserved"),
        (json!([["custom-a", "probe", file("p")]]), "$.roles[0]", "shape"),
        (with("contract", "review".into()), "$.roles[0].contract", "probe, playwright, django"),
        (with("prompt", json!({"path": "/p.sh", "sha256": "a".repeat(64)})), "$.roles[0].prompt.path", ".md"),
        (with("contract", Value::Null), "$.roles[0].contract", "double quotes"),
        (with("tools", json!(["bash"])), "$.roles[0].tools", "unknown field"),
        (with("prompt", json!({"path": "/p.md", "sha256": "A".repeat(64)})), "$.roles[0].prompt.sha256", "lowercase"),
        (with("skills", json!([file("s"), file("p")])), "$.roles[0].skills[1].path", "repeats"),
        (with("skills", ["a", "b", "c", "d", "e"].map(file).into()), "$.roles[0].skills", "limit of 4"),
    ] {
        assert_fault(parse(roles), at, words);
    }
}

#[test]
fn a_pinned_role_must_match_its_entry_exactly() {
    let role = |contract| json!({"id": "custom-a", "contract": contract, "prompt": {"path": "/p.md", "sha256": "a".repeat(64)}});
    let registry =
        |roles| Registry::parse("/c.json".as_ref(), &json!({"version": 1, "roles": roles}).to_string()).unwrap();
    let pinned = serde_json::from_value(role("probe")).unwrap();
    let code = |roles| registry(roles).verify_pinned(&pinned, crate::trust::Boundary::anywhere()).unwrap_err().code;
    assert_eq!(code(json!([role("django")])), "role_changed");
    assert_eq!(code(json!([])), "role_not_registered");
    assert_eq!(code(json!([role("probe")])), crate::trust::MISSING);
}

#[test]
fn schemas_describe_what_users_write() {
    let schemas = super::schemas();
    assert!(schemas.iter().all(|(_, schema)| schema["additionalProperties"] == false));
    assert_eq!(schemas[0].1["$defs"]["ModelId"]["type"], "string");
}

#[test]
fn a_test_path_stays_in_the_project() {
    assert!(["", "/", "../a"].into_iter().all(|pattern| crate::options::check_pattern(pattern).is_err()));
}
