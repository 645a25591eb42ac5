//! Which template an agent was made from, and whether that can be shown.

use super::codes::{Code, Findings, Severity};
use super::report::LintedTemplate;
use crate::rules::limits::TEMPLATE_FILE_BYTES;
use crate::rules::roots;
use agents_base::blob::{Blob, Committed};
use agents_base::ids::Digest;
use agents_base::read::plain_text;
use std::path::Path;
use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

const ANSWERS: &str = ".copier-answers.yml";
const OWNERSHIP: &str = "contracts/template-ownership.yml";
const OWNERSHIP_SCHEMA: &str = "ai-society.template-ownership/1";
const TEMPLATE_FOLDER: &str = "tpl-agent-repo";
const AGENT_OWNED: [&str; 3] = [ANSWERS, "agent.json", "docs/person/**"];
pub const TEMPLATE_FILES: [&str; 4] = ["agent.json.j2", "copier.yml", "scripts/compile-system-prompt.py", OWNERSHIP];

pub trait Templates {
    /// The tree of the local folder `source` at `commit`, if that holds all [`TEMPLATE_FILES`].
    fn tree(&self, source: &str, commit: &str) -> Option<String>;
}

/// Gives the report's `template`.
pub(super) fn judge(files: &dyn Committed, templates: &dyn Templates, findings: &mut Findings) -> LintedTemplate {
    let [answers, ownership] = [ANSWERS, OWNERSHIP].map(|path| files.blob(path, TEMPLATE_FILE_BYTES));
    let (managed, answered) = (ownership != Blob::Absent, answers != Blob::Absent);
    let mode = if managed {
        "managed_v2"
    } else if answered {
        "legacy"
    } else {
        "unknown"
    };
    let mut template = LintedTemplate { mode, ..Default::default() };
    let earlier = findings.list.len();
    let mut capture = |blob, path, digest: &mut Option<Digest>, too_large| {
        match blob {
            Blob::Found { bytes, .. } => {
                *digest = Some(Digest::of(&bytes));
                return Some(mapping(&bytes));
            }
            Blob::Absent => {}
            Blob::TooLarge => findings.uncaptured(too_large, path, TEMPLATE_FILE_BYTES),
            Blob::Unreadable => findings.uncaptured(Code::TemplateCapture, path, TEMPLATE_FILE_BYTES),
        }
        None
    };
    let answers = capture(answers, ANSWERS, &mut template.answers_sha256, Code::AnswersCapture);
    let ownership = capture(ownership, OWNERSHIP, &mut template.ownership_sha256, Code::OwnershipCapture);
    if let Some(problem) = ownership.as_ref().and_then(ownership_problem) {
        findings.add(Code::OwnershipInvalid, OWNERSHIP, format!("The ownership file {problem}."));
    }
    let sound = findings.list.len() == earlier;
    let status = match answers.map(|answers| bind(&answers, templates, &mut template)) {
        None if answered => "invalid",
        None => {
            findings.add(Code::ProvenanceMissing, ANSWERS, "The agent names no template.");
            "unbound"
        }
        Some(Ok(())) => "verified_local_source",
        Some(Err((code, message))) => {
            let diagnostic = findings.add(code, ANSWERS, message);
            if !managed && code != Code::AnswersInvalid {
                diagnostic.severity = Severity::Warning;
            }
            if code == Code::TemplateUnbound { "unbound" } else { "invalid" }
        }
    };
    template.provenance_status = if sound { status } else { "invalid" };
    template
}

/// Adds to `template` as much of its source as the answers prove.
fn bind(answers: &Yaml, templates: &dyn Templates, template: &mut LintedTemplate) -> Result<(), (Code, &'static str)> {
    let source = answers["_src_path"].as_str().filter(|path| !path.trim().is_empty() && !path.contains('\n'));
    let source = source.ok_or((Code::AnswersInvalid, "The answers are not a YAML mapping with one _src_path."))?;
    template.source_path = Some(roots::label(source.as_ref()));
    let given = ["template_source_sha", "l0_source_sha", "_commit"].map(|key| &answers[key]);
    let commit = match given.into_iter().find(|value| !value.is_badvalue() && !value.is_null()) {
        None => return Err((Code::TemplateUnbound, "The answers name no commit of the template.")),
        // An id of digits alone reads as a number.
        Some(Yaml::String(id) | Yaml::Real(id)) => id.to_lowercase(),
        Some(_) => String::new(),
    };
    if !matches!(commit.len(), 40 | 64) || !commit.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err((Code::TemplateRevisionInvalid, "The template's revision is not a full commit id."));
    }
    template.source_revision = Some(commit.clone());
    if !Path::new(source).ends_with(TEMPLATE_FOLDER) {
        return Err((Code::TemplateRevisionInvalid, "The template's folder is not named tpl-agent-repo."));
    }
    let missing = (Code::TemplateUnverifiable, "No local repository has the whole template at that commit.");
    template.source_tree_oid = Some(templates.tree(source, &commit).ok_or(missing)?);
    Ok(())
}

/// The file's one document, or a value without keys if it has none.
fn mapping(bytes: &[u8]) -> Yaml {
    // Aliases can make a small file expand without bound, and these files need none.
    let plain = |text: &String| !Scanner::new(text.chars()).any(|token| matches!(token.1, TokenType::Alias(_)));
    let documents = plain_text(bytes).filter(plain).and_then(|text| YamlLoader::load_from_str(&text).ok());
    documents.filter(|all| all.len() == 1).and_then(|mut all| all.pop()).unwrap_or(Yaml::BadValue)
}

fn ownership_problem(ownership: &Yaml) -> Option<String> {
    if ownership["schema"].as_str() != Some(OWNERSHIP_SCHEMA) {
        return Some(format!("is not a YAML mapping with the schema {OWNERSHIP_SCHEMA}"));
    }
    let list = |key: &str| {
        let entries = ownership[key].as_vec().filter(|entries| !entries.is_empty())?;
        entries.iter().map(Yaml::as_str).collect::<Option<Vec<_>>>()
    };
    let (Some(templates), Some(agents)) = (list("template_owned"), list("agent_owned")) else {
        return Some("needs paths in both template_owned and agent_owned".into());
    };
    if let Some(path) = AGENT_OWNED.iter().find(|path| !agents.contains(path)) {
        return Some(format!("does not give {path} to the agent"));
    }
    let covers =
        |wide: &str, path: &str| wide == path || wide.strip_suffix("**").is_some_and(|dir| path.starts_with(dir));
    let shared = templates.iter().find(|ours| agents.iter().any(|theirs| covers(ours, theirs) || covers(theirs, ours)));
    shared.map(|path| format!("gives {path} to both the template and the agent"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ownership_may_not_overlap() {
        let problem = |owned: &str| {
            let agents = "agent_owned:\r\n  - .copier-answers.yml\r\n  - agent.json\r\n  - 'docs/person/**'";
            let file = format!("\u{feff}schema: {OWNERSHIP_SCHEMA}\r\ntemplate_owned: [{owned}]\r\n{agents}");
            ownership_problem(&mapping(file.as_bytes()))
        };
        assert_eq!(problem("scripts/**, docs/personal.md"), None);
        for owned in ["", "agent.json", "docs/**", "docs/person/reason.md"] {
            assert!(problem(owned).is_some(), "{owned}");
        }
    }

    #[test]
    fn ambiguous_answers_have_no_source() {
        for answers in ["_src_path: a\n_src_path: b", "a: &x b\n_src_path: *x", "_src_path: a\n---\nb: c", "- a"] {
            assert_eq!(mapping(answers.as_bytes())["_src_path"].as_str(), None, "{answers}");
        }
    }
}
