//! What a standing agent is told: its system prompt, its brief and its skills.

use super::manifest::AgentManifest;
use super::task::Task;
use agents_core::fleet_tools::ReportBack;
use agents_core::front_matter::{Field, FrontMatter};

/// The persona as written, then the manifest's scope.
pub fn system_prompt(persona: &str, manifest: &AgentManifest) -> String {
    let scope = &manifest.scope;
    let listed = |label: &str, entries: &[String]| {
        (!entries.is_empty()).then(|| format!("{label}:\n- {}", entries.join("\n- ")))
    };
    let parts = [listed("Work in", &scope.repos), listed("Stay out of", &scope.forbidden), scope.note.clone()];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        persona.into()
    } else {
        format!("{}\n\n## Scope\n\n{}\n", persona.trim_end(), parts.join("\n\n"))
    }
}

/// The one message of a run. It opens with our words, so Pi never reads an objective as a command or a file.
pub fn brief(task: &Task, objective: &str, ending: &str) -> String {
    format!(
        "Task {} in {}: {}\nThis task is read-only: change nothing, and start no other agent. {ending}\n\n\
         Objective:\n{objective}",
        task.id, task.repo, task.title
    )
}

pub const DISPATCH_ENDING: &str = "Nobody can answer questions. Your last message is all that the caller gets.";

pub fn launch_ending(report_back: ReportBack) -> &'static str {
    match report_back {
        ReportBack::Intercom => {
            "Your last message is sent to the session that launched you: put your whole answer in it."
        }
        ReportBack::Manual => "End with a report for the person who reads this window.",
        ReportBack::None => "Stop when the objective is met; no report is expected.",
    }
}

/// A `SKILL.md` as the agent gets it: a skill that it was given is never hidden from its model.
pub fn staged_skill(skill: &str) -> String {
    let Some(front) = FrontMatter::in_yaml(skill) else { return skill.into() };
    let hides = |field: Field| field.key == "disable-model-invocation" && field.value().eq_ignore_ascii_case("true");
    let shown: String =
        front.text.split_inclusive('\n').filter(|line| !Field::on(line.trim()).is_some_and(hides)).collect();
    skill.replacen(front.text, &shown, 1)
}

#[cfg(test)]
mod tests {
    use super::super::manifest::tests::owl;
    use super::*;
    use serde_json::json;

    #[test]
    fn scope_follows_the_persona() {
        assert_eq!(system_prompt("---\nOwl\n", &owl(json!({})).unwrap()), "---\nOwl\n");
        let scoped = owl(json!({"scope": {"forbidden": ["a", "b"], "note": "Be brief."}})).unwrap();
        assert_eq!(system_prompt("Owl\n", &scoped), "Owl\n\n## Scope\n\nStay out of:\n- a\n- b\n\nBe brief.\n");
    }

    #[test]
    fn a_hidden_skill_is_shown() {
        assert_eq!(staged_skill("---\ndisable-model-invocation:  True # why\nname: a\n---\n"), "---\nname: a\n---\n");
    }
}
