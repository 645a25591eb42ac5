//! Where Pi finds the providers' keys, so that they can be kept from commands that have no need of them.

use agents_base::shell_policy::Secrets;
use agents_host::{paths, process};
use jsonc_parser::{JsonValue, ParseOptions};
use std::collections::BTreeSet;

/// In Pi's folder. The first two are the providers'.
const FILES: [&str; 4] = ["auth.json", "models.json", "mcp-auth.json", "mcp.json"];
/// Those of Pi's own providers. A test holds them against the installed Pi.
#[rustfmt::skip]
const VARIABLES: &[&str] = &[
    "AI_GATEWAY_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_IDENTITY_TOKEN_FILE",
    "ANTHROPIC_OAUTH_TOKEN", "ANT_LING_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AZURE_OPENAI_API_KEY", "BASETEN_API_KEY", "CEREBRAS_API_KEY", "CLOUDFLARE_API_KEY", "COPILOT_GITHUB_TOKEN",
    "DEEPSEEK_API_KEY", "FIREWORKS_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_CLOUD_API_KEY", "GROQ_API_KEY", "HF_TOKEN", "KIMI_API_KEY", "LLAMA_API_KEY", "META_API_KEY",
    "MINIMAX_API_KEY", "MINIMAX_CN_API_KEY", "MISTRAL_API_KEY", "MOONSHOT_API_KEY", "NVIDIA_API_KEY", "OPENAI_API_KEY",
    "OPENCODE_API_KEY", "OPENROUTER_API_KEY", "QWEN_TOKEN_PLAN_API_KEY", "QWEN_TOKEN_PLAN_CN_API_KEY",
    "QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY", "QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY", "QWEN_TOKEN_PLAN_TEAM_API_KEY",
    "QWEN_TOKEN_PLAN_TEAM_CN_API_KEY", "RADIUS_API_KEY", "TOGETHER_API_KEY", "TYPESAFE_API_KEY", "XAI_API_KEY",
    "XIAOMI_API_KEY", "XIAOMI_TOKEN_PLAN_AMS_API_KEY", "XIAOMI_TOKEN_PLAN_CN_API_KEY", "XIAOMI_TOKEN_PLAN_SGP_API_KEY",
    "ZAI_API_KEY", "ZAI_CODING_CN_API_KEY",
];
/// A shorter value, such as a local server's stand-in for a key, may be in another variable by chance.
const KEY_BYTES: usize = 16;

/// The variables of our programs' environment that hold a key, but for those that are `passed`, and Pi's files.
pub fn secrets(passed: &[String]) -> Secrets {
    let files = FILES.map(|name| paths::agent_dir().join(name));
    let mut keys = Keys { names: VARIABLES.iter().map(|name| name.to_string()).collect(), values: BTreeSet::new() };
    for text in files[..2].iter().filter_map(|file| std::fs::read_to_string(file).ok()) {
        let parsed = jsonc_parser::parse_to_value(text.trim_start_matches('\u{feff}'), &ParseOptions::default());
        parsed.into_iter().flatten().for_each(|value| keys.read("", value));
    }
    let text = |word: &std::ffi::OsStr| word.to_string_lossy().into_owned();
    let environment: Vec<_> = process::environment().iter().map(|(name, value)| (text(name), text(value))).collect();
    keys.values.extend(environment.iter().filter(|(name, _)| keys.names.contains(name)).map(|(_, it)| it.clone()));
    keys.values.retain(|value| value.len() >= KEY_BYTES && !value.starts_with('/'));
    let holds_key = |(name, value): &(String, String)| {
        !passed.contains(name) && (keys.names.contains(name) || keys.values.iter().any(|key| value.contains(key)))
    };
    Secrets {
        variables: environment.into_iter().filter(holds_key).map(|(name, _)| name).collect(),
        files: files.iter().filter_map(|file| file.canonicalize().ok()).collect(),
    }
}

struct Keys {
    names: BTreeSet<String>,
    values: BTreeSet<String>,
}

impl Keys {
    /// Takes in what one of Pi's files has under `field`.
    fn read(&mut self, field: &str, value: JsonValue) {
        match value {
            JsonValue::Object(fields) => fields.into_iter().for_each(|(field, inner)| self.read(&field, inner)),
            JsonValue::Array(items) => items.into_iter().for_each(|inner| self.read(field, inner)),
            JsonValue::String(text) => {
                let is_key = ["apiKey", "key", "access", "refresh"].contains(&field) && !text.starts_with('!');
                let words = |text| str::split(text, |it: char| !it.is_ascii_alphanumeric() && it != '_');
                let named = text.split('$').skip(1).filter_map(|rest| words(rest.trim_start_matches('{')).next());
                // A header or a command may also use a variable that every program needs, such as `HOME`.
                let sounds_secret = |name: &&str| ["KEY", "TOKEN", "SECRET", "AUTH"].iter().any(|it| name.contains(it));
                self.names.extend(named.filter(|_| is_key).chain(words(&text).filter(sounds_secret)).map(String::from));
                self.values.extend(is_key.then(|| text.to_string()));
            }
            _ => {}
        }
    }
}
