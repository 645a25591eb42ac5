//! `agents list`, `agents show` and `agents validate`.

use super::plain;
use crate::fleet::history::{self, History};
use crate::fleet::registry::{Agent, Registry};
use crate::fleet::resolve::Resolved;
use crate::output::{Exit, Outcome, table};
use agents_core::{Error, PROGRAM, Result, text};
use serde_json::json;

pub fn list() -> Result<Outcome> {
    let registry = Registry::load()?;
    let row = |Agent { manifest, path }: &Agent| {
        let role = text::clip(&text::one_line(manifest.role.as_deref().unwrap_or("-")), 60);
        vec![manifest.name.to_string(), role, manifest.tools.join(","), path.display().to_string()]
    };
    let header = ["NAME", "ROLE", "TOOLS", "PATH"].map(String::from).to_vec();
    let mut listing = match registry.agents.is_empty() {
        true => format!("There are no standing agents. Make one with `{PROGRAM} agents new NAME`.\n"),
        false => table(&[header].into_iter().chain(registry.agents.iter().map(row)).collect::<Vec<_>>()),
    };
    for broken in &registry.broken {
        listing +=
            &format!("\nNot loaded: {}\n  {} {}\n", broken.path.display(), broken.error.message, broken.error.hint);
    }
    let data = json!({"agents": registry.agents, "broken": registry.broken, "listing": text::printable(&listing)});
    Ok(Outcome::new(data, listing))
}

pub fn validate(only: Option<&str>) -> Result<Outcome> {
    let registry = Registry::load()?;
    let wanted = |name: &str| only.is_none_or(|only| only == name);
    let loaded = registry.agents.iter().filter(|agent| wanted(agent.manifest.name.as_str()));
    let broken = registry.broken.iter().filter(|broken| wanted(&broken.agent));
    let results: Vec<_> = (loaded.map(|agent| (agent.manifest.name.as_str(), agent.resolve().err())))
        .chain(broken.map(|broken| (broken.agent.as_str(), Some(broken.error.clone()))))
        .map(|(agent, error)| match error {
            None => json!({"agent": agent, "ok": true}),
            Some(error) => json!({"agent": agent, "ok": false, "code": error.code, "error": format!("{} {}", error.message, error.hint)}),
        })
        .collect();
    if let Some(name) = only.filter(|_| results.is_empty()) {
        registry.find(name)?;
    }
    let rows: Vec<_> =
        results.iter().map(|one| vec![plain(&one["agent"]), one["error"].as_str().unwrap_or("ok").into()]).collect();
    let failed = results.iter().filter(|result| result["ok"] == false).count();
    let outcome = Outcome::new(
        json!({"results": results}),
        if rows.is_empty() { "There are no standing agents.".into() } else { table(&rows) },
    );
    if failed == 0 {
        return Ok(outcome);
    }
    let message = format!("{failed} of {} agents cannot be resolved.", rows.len());
    Ok(outcome.falling_short(Exit::Failed, Error::refused("agents_invalid", message, "Mend what each result names.")))
}

pub fn show(name: Option<&str>) -> Result<Outcome> {
    let name = name.ok_or_else(|| {
        Error::refused("missing_agent", "Which agent?", format!("Give one of the names in `{PROGRAM} agents list`."))
    })?;
    let agent = Registry::load()?.find(name)?;
    // An agent that no longer resolves still has a history worth seeing.
    let (resolved, history) = (agent.resolve(), history::of(name)?);
    let text = describe(&agent, resolved.as_ref().ok()) + &recount(&history);
    let mut data = json!(history);
    (data["agent"], data["resolved"]) = (json!(agent), json!(resolved.as_ref().ok()));
    Ok(match resolved {
        Ok(_) => Outcome::new(data, text),
        Err(error) => {
            Outcome::new(data, format!("{text}\n{name} cannot run. {error}")).falling_short(Exit::Failed, error)
        }
    })
}

fn describe(Agent { manifest, path }: &Agent, resolved: Option<&Resolved>) -> String {
    let mut facts = vec![
        ("Agent", manifest.name.to_string()),
        ("Role", text::one_line(manifest.role.as_deref().unwrap_or_default())),
        ("Path", path.display().to_string()),
        ("Persona", manifest.system_prompt_file.clone()),
        ("Tools", manifest.tools.join(", ")),
        ("Model", format!("{}, thinking {}", manifest.model.as_deref().unwrap_or("the caller's"), manifest.thinking)),
        ("Extensions", manifest.extensions.join(", ")),
        ("Activities", manifest.activities.join(", ")),
    ];
    if let Some(resolved) = resolved {
        let skills: Vec<_> = resolved.skills.iter().map(|skill| skill.name.as_str()).collect();
        facts.extend([("Profile", resolved.profile.clone().unwrap_or_default()), ("Skills", skills.join(", "))]);
    }
    table(
        &facts
            .into_iter()
            .filter(|(_, fact)| !fact.is_empty())
            .map(|(label, fact)| vec![label.into(), fact])
            .collect::<Vec<_>>(),
    )
}

fn recount(history: &History) -> String {
    let mut lines = Vec::new();
    for one in &history.dispatches {
        let [task, index, state, receipt, answer] =
            ["task", "attemptIndex", "state", "receiptPath", "outputPath"].map(|key| plain(&one[key]));
        lines.push(format!(
            "\nDispatch on task {task}, attempt {index}: {state}\n  Receipt: {receipt}\n  Answer: {answer}"
        ));
    }
    for one in &history.launches {
        let receipt = &one["receipt"];
        let claims = if receipt["intact"] == true {
            plain(&receipt["admission"]) + "; start, ACK and completion unproven"
        } else {
            "corrupt".into()
        };
        lines.push(format!(
            "\nLaunch {} on task {}\n  Receipt: {claims}\n    {}",
            plain(&one["runId"]),
            one["task"],
            plain(&receipt["path"])
        ));
        for message in one["evidence"].as_array().into_iter().flatten() {
            let fate = if message["delivered"] == true { "delivered to" } else { "waiting for" };
            let [at, parent, words] = ["recordedAt", "parentPeerTarget", "text"].map(|key| plain(&message[key]));
            lines.push(format!("  Evidence of {at}, {fate} {parent}:\n    {}", words.replace('\n', "\n    ")));
        }
    }
    for one in &history.releases {
        let [task, by, at, reason] = ["task", "releasedBy", "recordedAt", "reason"].map(|key| plain(&one[key]));
        lines.push(format!("\nTask {task} was released by {by} at {at}. Reason: {reason}"));
    }
    for one in &history.reservations {
        lines.push(format!(
            "\nTask {} is reserved by {}.",
            one["task"],
            one["runId"].as_str().unwrap_or("an unreadable record")
        ));
    }
    lines.join("\n")
}
