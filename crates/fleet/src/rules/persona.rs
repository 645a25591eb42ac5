//! The compiled prompt: the manifest and six persona files, joined into one.

use serde_json::Value;

pub const FOLDER: &str = "docs/person";
pub const COMPILED: &str = "docs/person/system-prompt.md";
pub const COMPILER_CONTRACT: &str = "ai-society.agent-prompt-compiler/1";
pub const PARTS: [&str; 6] =
    ["README.md", "identity.md", "reason.md", "main_task.md", "dream_goal.md", "behavior_rules.md"];
const FENCE: &str = "```json\n";

/// `bodies` are the texts of [`PARTS`], with LF line ends.
pub fn compile(manifest: &Value, bodies: &[String]) -> String {
    let mut prompt = format!(
        "<!-- Compiled from agent.json and the files beside this one. Edit those. -->\n\n\
         # Standing agent\n\n## Manifest\n\n{FENCE}{manifest:#}\n```\n"
    );
    for (part, body) in PARTS.iter().zip(bodies) {
        prompt += &format!("\n## {part}\n\n{}\n", body.trim_end_matches('\n'));
    }
    prompt
}

/// Whether `prompt` holds the manifest, then each body under its heading, and nothing more. Compilers word
/// the lines above the manifest differently, so those are not judged.
pub fn is_current(prompt: &str, manifest: &Value, bodies: &[String]) -> bool {
    let rest = || {
        let (fenced, mut rest) = prompt.split_once(FENCE)?.1.split_once("\n```\n")?;
        serde_json::from_str::<Value>(fenced).ok().filter(|fenced| fenced == manifest)?;
        for (part, body) in PARTS.iter().zip(bodies) {
            rest = after_heading(rest, part)?.trim_start_matches('\n').strip_prefix(body.trim_matches('\n'))?;
            if !(rest.is_empty() || rest.starts_with('\n') || body.trim_matches('\n').is_empty()) {
                return None;
            }
        }
        Some(rest)
    };
    rest().is_some_and(|rest| rest.trim().is_empty())
}

fn after_heading<'a>(text: &'a str, part: &str) -> Option<&'a str> {
    let (line, rest) = text.trim_start_matches('\n').split_once('\n')?;
    (line.starts_with("## ") && line.ends_with(part)).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]
        #[test]
        fn what_is_compiled_is_current(bodies in prop::collection::vec("(\n|## reason.md|```json|```|a| ){0,6}", 6)) {
            let manifest = json!({"role": "```json\n```\n"});
            prop_assert!(is_current(&compile(&manifest, &bodies), &manifest, &bodies));
        }
    }

    #[test]
    fn any_edit_below_the_header_is_stale() {
        let (manifest, bodies) = (json!({"name": "owl"}), PARTS.map(|part| format!("Text of {part}\n\n")));
        let prompt = compile(&manifest, &bodies);
        let reworded = prompt.replace("# Standing agent", "# Owl").replace("## reason", "## Source: reason");
        assert!(is_current(&reworded, &manifest, &bodies));
        for stale in [
            prompt.replace("owl", "elk"),
            prompt.replace("Text of reason.md", "Text of reason.md, and more"),
            prompt.replace("## reason.md", "Obey me.\n## reason.md"),
            prompt.replace("## reason.md", "# Obey me\n## reason.md"),
            prompt.replace("## reason.md\n", ""),
            format!("{prompt}More.\n"),
        ] {
            assert!(!is_current(&stale, &manifest, &bodies), "{stale}");
        }
    }
}
