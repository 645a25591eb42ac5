//! `agents list`, `agents show` and `agents validate`.

use super::or_dash;
use crate::output::{Exit, Outcome, table};
use agents_base::{Error, PROGRAM, Result, text};
use agents_fleet::history::{self, History};
use agents_fleet::registry::{Agent, Registry};
use agents_fleet::resolve::Resolved;
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Serialize, JsonSchema)]
pub struct AgentList {
    #[serde(flatten)]
    registry: Registry,
    /// The agents as a table.
    listing: String,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentValidations {
    results: Vec<AgentValidation>,
}

#[derive(Serialize, JsonSchema)]
struct AgentValidation {
    agent: String,
    ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct AgentDetails {
    agent: Agent,
    /// Null if something that the agent names cannot be found.
    resolved: Option<Resolved>,
    #[serde(flatten)]
    history: History,
}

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
    let data = AgentList { registry, listing: text::printable(&listing) };
    Ok(Outcome::new(data, listing))
}

pub fn validate(only: Option<&str>) -> Result<Outcome> {
    let registry = Registry::load()?;
    let wanted = |name: &str| only.is_none_or(|only| only == name);
    let loaded = registry.agents.iter().filter(|agent| wanted(agent.manifest.name.as_str()));
    let broken = registry.broken.iter().filter(|broken| wanted(&broken.agent));
    let results: Vec<_> = (loaded.map(|agent| (agent.manifest.name.as_str(), agent.resolve().err())))
        .chain(broken.map(|broken| (broken.agent.as_str(), Some(broken.error.clone()))))
        .map(|(agent, error)| AgentValidation {
            agent: agent.into(),
            ok: error.is_none(),
            code: error.as_ref().map(|error| error.code.clone()),
            error: error.map(|error| format!("{} {}", error.message, error.hint)),
        })
        .collect();
    if let Some(name) = only.filter(|_| results.is_empty()) {
        registry.find(name)?;
    }
    let rows: Vec<_> =
        results.iter().map(|one| vec![one.agent.clone(), one.error.clone().unwrap_or("ok".into())]).collect();
    let failed = results.iter().filter(|result| !result.ok).count();
    let outcome = Outcome::new(
        AgentValidations { results },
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
    let text = describe(&agent, resolved.as_ref().ok()) + &describe_history(&history);
    Ok(match resolved {
        Ok(resolved) => Outcome::new(AgentDetails { agent, resolved: Some(resolved), history }, text),
        Err(error) => {
            let text = format!("{text}\n{name} cannot run. {error}");
            Outcome::new(AgentDetails { agent, resolved: None, history }, text).falling_short(Exit::Failed, error)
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

fn describe_history(history: &History) -> String {
    let mut lines = Vec::new();
    for one in &history.dispatches {
        let [receipt, answer] =
            [&one.receipt_path, &one.output_path].map(|path| or_dash(path.as_ref().map(|path| path.display())));
        lines.push(format!("\nDispatch on task {}, attempt {}: {}", one.task, one.attempt_index, one.state));
        lines.push(format!("  Receipt: {receipt}\n  Answer: {answer}"));
    }
    for one in &history.launches {
        let receipt = &one.receipt;
        let claims = if receipt.intact {
            or_dash(receipt.admission.as_ref()) + "; start, ACK and completion unproven"
        } else {
            "corrupt".into()
        };
        lines.push(format!("\nLaunch {} on task {}", or_dash(one.run_id.as_ref()), or_dash(one.task)));
        lines.push(format!("  Receipt: {claims}\n    {}", receipt.path.display()));
        for message in &one.evidence {
            let fate = if message.delivered { "delivered to" } else { "waiting for" };
            lines.push(format!("  Evidence of {}, {fate} {}:", message.recorded_at, message.parent_peer_target));
            lines.push(format!("    {}", message.text.replace('\n', "\n    ")));
        }
    }
    for one in &history.releases {
        let [by, at, reason] = [&one.released_by, &one.recorded_at, &one.reason].map(|field| or_dash(field.as_ref()));
        lines.push(format!("\nTask {} was released by {by} at {at}. Reason: {reason}", or_dash(one.task)));
    }
    for one in &history.reservations {
        let holder = one.run_id.as_deref().unwrap_or("an unreadable record");
        lines.push(format!("\nTask {} is reserved by {holder}.", or_dash(one.task)));
    }
    lines.join("\n")
}
