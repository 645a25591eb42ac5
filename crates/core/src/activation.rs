//! Which specialists a change needs. The rule reads only git's changed paths, and fails toward running.

use crate::roles::Contract;
use serde::{Deserialize, Serialize};

/// How many changed paths there are of each sort. It holds no path, so it may be stored as metadata.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathCounts {
    pub prose: u32,
    pub frontend: u32,
    pub other: u32,
}

const PROSE_EXTENSIONS: &[&str] = &["md", "markdown", "rst", "adoc"];
const PROSE_NAMES: &[&str] =
    &["readme", "changelog", "changes", "license", "licence", "copying", "notice", "authors", "contributing"];
/// Text under these names or folders tells an agent what to do, or is rendered by a program.
const INSTRUCTION_WORDS: &[&str] = &[
    "agent",
    "agents",
    "claude",
    "gemini",
    "qwen",
    "codex",
    "copilot",
    "cursor",
    "conventions",
    "skill",
    "skills",
    "prompt",
    "prompts",
    "persona",
    "personas",
    "system",
    "instructions",
    "rules",
    "commands",
    "template",
    "templates",
];
/// Plain text that a build tool reads, even under `docs/`.
const BUILD_WORDS: &[&str] = &["requirements", "constraints", "cmakelists", "robots", "runtime", "packages", "llms"];
const FRONTEND_EXTENSIONS: &[&str] = &["css", "scss", "sass", "less", "jsx", "tsx", "vue", "svelte"];

impl PathCounts {
    /// `plain_file` is false for an executable, a link or a submodule, whatever its name says.
    pub fn add(&mut self, path: &str, plain_file: bool) {
        let path = path.to_lowercase();
        let name = path.rsplit('/').next().unwrap_or_default();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let mentions = |words: &[&str]| path.split(['/', '.', '-', '_']).any(|word| words.contains(&word));
        let in_docs = path.starts_with("docs/") || path.starts_with("doc/");
        let looks_like_prose = PROSE_EXTENSIONS.contains(&extension)
            || (matches!(extension, "" | "txt") && PROSE_NAMES.contains(&stem))
            || (extension == "txt" && in_docs && !mentions(BUILD_WORDS));
        let instructs = mentions(INSTRUCTION_WORDS) || path.split('/').any(|part| part.starts_with('.'));
        let count = match plain_file && !instructs {
            true if looks_like_prose => &mut self.prose,
            true if FRONTEND_EXTENSIONS.contains(&extension) => &mut self.frontend,
            _ => &mut self.other,
        };
        *count += 1;
    }

    pub fn total(&self) -> u32 {
        self.prose + self.frontend + self.other
    }
}

agents_base::named_enum!(Rule {
    Forced = "forced-v1",
    UnknownChange = "unknown-change-v1",
    CodeChanged = "code-changed-v1",
    ProseOnly = "docs-only-v1",
    FrontendOnly = "frontend-only-v1",
});

impl Rule {
    pub fn decide(contract: Contract, forced: bool, paths: PathCounts) -> Self {
        match paths {
            _ if forced => Self::Forced,
            _ if paths.total() == 0 => Self::UnknownChange,
            PathCounts { frontend: 0, other: 0, .. } => Self::ProseOnly,
            PathCounts { other: 0, .. } if contract == Contract::Django => Self::FrontendOnly,
            _ => Self::CodeChanged,
        }
    }

    pub fn runs(self) -> bool {
        !matches!(self, Self::ProseOnly | Self::FrontendOnly)
    }

    pub fn decision(self) -> &'static str {
        if self.runs() { "run" } else { "skipped" }
    }

    pub fn id(self, role: &crate::roles::RoleId) -> String {
        format!("{role}-{self}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(contract: Contract, paths: &[&str]) -> Rule {
        let mut counts = PathCounts::default();
        paths.iter().for_each(|path| counts.add(path, true));
        Rule::decide(contract, false, counts)
    }

    #[test]
    fn only_prose_is_documentation() {
        for path in ["README.md", "docs/guide.rst", "LICENSE", "Changelog.TXT", "docs/notes.txt", "SECURITY.md"] {
            assert_eq!(rule(Contract::Probe, &[path]), Rule::ProseOnly, "{path}");
        }
        let builds = ["requirements.txt", "docs/requirements-dev.txt", "CMakeLists.txt", "docs/conf.py", "notes.txt"];
        let runs = ["security.py", "readme.py", "license.js", "docs/page.mdx", "app/templates/mail.md"];
        let instructs = ["AGENTS.md", "a/claude.local.md", "x/SKILL.md", ".github/copilot-instructions.md", ".pi/a.md"];
        for path in builds.into_iter().chain(runs).chain(instructs) {
            assert_eq!(rule(Contract::Probe, &["README.md", path]), Rule::CodeChanged, "{path}");
        }
    }

    #[test]
    fn an_executable_is_never_prose() {
        let mut counts = PathCounts::default();
        counts.add("README.md", false);
        assert!(Rule::decide(Contract::Probe, false, counts).runs());
    }

    #[test]
    fn only_django_skips_a_frontend_change() {
        assert_eq!(rule(Contract::Django, &["a.css", "README.md"]), Rule::FrontendOnly);
        assert!(rule(Contract::Django, &["a.css", "page.html"]).runs());
        assert!(rule(Contract::Playwright, &["a.css"]).runs());
    }

    #[test]
    fn no_evidence_and_force_both_run() {
        assert_eq!(rule(Contract::Django, &[]), Rule::UnknownChange);
        assert_eq!(Rule::decide(Contract::Probe, true, PathCounts { prose: 1, ..Default::default() }), Rule::Forced);
    }
}
