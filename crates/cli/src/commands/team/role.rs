use super::role_registry::listing;
use crate::output::{self, Outcome};
use crate::plan::one_of;
use crate::roles::edit::{self, Change};
use crate::roles::store::RoleStore;
use agents_base::{Error, PROGRAM, Result};
use agents_core::config::agent_file::AgentFile;
use agents_core::manifest::{CustomRole, Resource};
use agents_core::roles::{CUSTOM_PREFIX, Contract, RoleId};
use schemars::JsonSchema;
use serde::Serialize;
use std::path::{Path, PathBuf};

#[derive(Serialize, JsonSchema)]
struct RegisteredRole<'a> {
    registry_path: &'a Path,
    role: &'a CustomRole,
}

#[derive(Serialize, JsonSchema)]
struct PinnedRole<'a> {
    #[serde(flatten)]
    registered: RegisteredRole<'a>,
    /// Whether anything was pinned anew.
    changed: bool,
    /// The prompt's front matter.
    ignored_fields: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct RoleList<'a> {
    registry_path: &'a Path,
    roles: Vec<CheckedRole<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct CheckedRole<'a> {
    id: &'a RoleId,
    contract: Contract,
    prompt: &'a Resource,
    skills: &'a [Resource],
    /// `valid`, `changed` or `unusable`.
    state: &'static str,
    problem: Option<RoleProblem<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct RoleProblem<'a> {
    code: &'a str,
    message: &'a str,
    hint: &'a str,
}

crate::outputs! { PinnedRole<'_> => ["role add", "role approve"], RoleList<'_> => ["role list"], RegisteredRole<'_> => ["role remove"] }

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The absolute path of another registry
    #[arg(long, value_name = "PATH", global = true)]
    registry: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show a prompt, copy it to a private place, pin its digest and register it as custom-NAME
    Add {
        /// Lowercase words joined by hyphens, such as security
        #[arg(value_parser = custom_id)]
        name: RoleId,
        /// A Markdown file, or an agent file of Claude Code or pi-subagents (up to 16 KiB of prompt)
        #[arg(long, value_name = "FILE")]
        prompt: PathBuf,
        /// Whose kind of report and activation rule the role takes
        #[arg(long, default_value = "probe", value_parser = one_of::<Contract>(Contract::NAMES))]
        contract: Contract,
        /// A Markdown skill for the role; repeatable, up to four
        #[arg(long, value_name = "FILE")]
        skill: Vec<PathBuf>,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// Show what changed in a role's prompt and skills, and pin them again
    Approve {
        /// The role, with or without custom-
        #[arg(value_parser = custom_id)]
        name: RoleId,
        /// Take the new prompt from this file instead of from the registered one
        #[arg(long, value_name = "FILE")]
        prompt: Option<PathBuf>,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// List the registered roles, and whether each still matches its digests
    List,
    /// Take a role out of the registry; its files stay
    Remove {
        /// The role, with or without custom-
        #[arg(value_parser = custom_id)]
        name: RoleId,
    },
}

fn custom_id(name: &str) -> Result<RoleId> {
    format!("{CUSTOM_PREFIX}{}", name.strip_prefix(CUSTOM_PREFIX).unwrap_or(name)).parse()
}

pub fn run(args: Args) -> Result<Outcome> {
    let store = RoleStore::open(args.registry.as_deref());
    match args.action {
        Action::Add { name, prompt, contract, skill, yes } => add(&store, name, &prompt, contract, &skill, yes),
        Action::Approve { name, prompt, yes } => approve(&store, &name, prompt.as_deref(), yes),
        Action::List => list(&store),
        Action::Remove { name } => remove(&store, &name),
    }
}

/// Shows `review` and asks. With `--yes` there is no question, and the review leads the command's output.
fn confirm(review: String, yes: bool, action: &str) -> Result<String> {
    if yes {
        return Ok(review);
    }
    output::note(&review);
    output::confirm(false, action).map(|()| String::new())
}

fn section(title: &str, text: &str) -> String {
    format!("===== {title} =====\n{}\n\n", text.trim_end())
}

fn ignored_fields(prompt: &AgentFile) -> String {
    if prompt.fields.is_empty() {
        return String::new();
    }
    format!(
        "Ignored front matter: {}. The role is read-only, and each run names its model.\n",
        prompt.fields.join(", ")
    )
}

fn add(
    store: &RoleStore,
    id: RoleId,
    prompt: &Path,
    contract: Contract,
    skills: &[PathBuf],
    yes: bool,
) -> Result<Outcome> {
    let (prompt, texts) = edit::read_new(store, &id, prompt, skills)?;
    let shown = skills.iter().zip(&texts).map(|(path, text)| section(&format!("skill {}", path.display()), text));
    let review =
        section(&format!("prompt of {id}"), &prompt.body) + &shown.collect::<String>() + &ignored_fields(&prompt);
    let review = confirm(review, yes, &format!("register this text as {id}, in {}", store.folder(&id).display()))?;
    let role = edit::register(store, &id, contract, &prompt, &texts)?;
    let text = format!(
        "{review}Registered {id} (contract {contract}). Its prompt is now {}\n\
         Use it: {PROGRAM} run TASK --custom-role {id} PROVIDER MODEL medium",
        role.prompt.path.display()
    );
    let registered = RegisteredRole { registry_path: &store.location.path, role: &role };
    let data = PinnedRole { registered, changed: true, ignored_fields: &prompt.fields };
    Ok(Outcome::new(data, text))
}

fn approve(store: &RoleStore, id: &RoleId, replacement: Option<&Path>, yes: bool) -> Result<Outcome> {
    let before = store.read()?.get(id)?.clone();
    let replacement = replacement.map(edit::read_prompt).transpose()?;
    let changes = edit::changes(store, &before, replacement.as_ref())?;
    let shown = |change: &Change| section(&change.name, &difference(change.earlier.as_deref(), &change.now.text));
    let mut review: String = changes.iter().map(shown).collect();
    let answer = |role: &CustomRole, text: String| {
        let fields = replacement.as_ref().map_or(&[][..], |file| &file.fields);
        let changed = !changes.is_empty();
        let registered = RegisteredRole { registry_path: &store.location.path, role };
        let data = PinnedRole { registered, changed, ignored_fields: fields };
        Ok(Outcome::new(data, text))
    };
    if changes.is_empty() {
        let path = before.prompt.path.display();
        return answer(&before, format!("{id} is as it was approved. To change it, edit {path} or add --prompt FILE."));
    }
    review.extend(replacement.as_ref().map(ignored_fields));
    let review = confirm(review, yes, &format!("approve these changes to {id}"))?;
    let role = edit::pin(store, &before, &changes, replacement.is_some())?;
    answer(
        &role,
        format!("{review}Approved {id}. New runs use this text; a run that pinned the old one cannot restart it."),
    )
}

fn difference(earlier: Option<&str>, now: &str) -> String {
    match earlier {
        None => format!("(No copy of the approved text is kept, so this is the whole file.)\n{now}"),
        Some(earlier) if earlier == now => "(The text is the same; only how it is stored differs.)".into(),
        Some(earlier) => {
            similar::TextDiff::from_lines(earlier, now).unified_diff().header("approved", "now").to_string()
        }
    }
}

fn list(store: &RoleStore) -> Result<Outcome> {
    let registry = store.location.read_registry(store.boundary())?;
    let problems: Vec<_> = registry.roles.iter().map(|role| role.verify_registered(store.boundary()).err()).collect();
    let state = |problem: &Option<Error>| match problem {
        None => "valid",
        Some(error) if error.code == "digest_mismatch" => "changed",
        Some(_) => "unusable",
    };
    let roles = || registry.roles.iter().zip(&problems);
    let described = roles().map(|(role, problem)| CheckedRole {
        id: &role.id,
        contract: role.contract,
        prompt: &role.prompt,
        skills: &role.skills,
        state: state(problem),
        problem: problem.as_ref().map(|error| RoleProblem {
            code: &error.code,
            message: &error.message,
            hint: &error.hint,
        }),
    });
    let data = RoleList { registry_path: &store.location.path, roles: described.collect() };
    let table = listing(&store.location, roles().map(|(role, problem)| (role, state(problem))));
    Ok(Outcome::new(data, problems.iter().flatten().fold(table, |text, error| format!("{text}\n{error}\n"))))
}

fn remove(store: &RoleStore, id: &RoleId) -> Result<Outcome> {
    let role = edit::remove(store, id)?;
    let text = format!("Removed {id} from the registry. Its prompt is still in {}", role.prompt.path.display());
    Ok(Outcome::new(RegisteredRole { registry_path: &store.location.path, role: &role }, text))
}
