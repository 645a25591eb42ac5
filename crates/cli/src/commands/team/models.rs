use crate::output::{Outcome, table};
use agents_base::Result;
use agents_core::roles::Model;
use agents_core::spelling::closest;
use agents_host::paths;
use agents_pi::models::{Catalog, Listed, default_model, project_trust};
use agents_pi::pi::trust_flag;
use schemars::JsonSchema;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Serialize, JsonSchema)]
struct Models<'a> {
    models: Vec<&'a Listed>,
    /// What Pi's settings choose.
    default: Option<Model>,
}

crate::outputs! { Models<'_> => ["models"] }

#[derive(clap::Args)]
pub struct Args {
    /// Show only the ids that hold every one of these words
    #[arg(value_name = "QUERY")]
    query: Vec<String>,
    /// Include the providers that this project adds, if Pi trusts it [default: the current folder]
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let project = paths::project(args.project.as_deref())?;
    let catalog = Catalog::load(&project, &[trust_flag(project_trust(&project)?.0)])?;
    catalog.require("team", None)?;
    let default = default_model()?;
    let default = default.provider.zip(default.model).map(|(provider, model)| Model { provider, model });
    let query = args.query.join(" ").to_lowercase();
    let matches =
        |listed: &&Listed| query.split_whitespace().all(|word| listed.id.to_string().to_lowercase().contains(word));
    let found: Vec<_> = catalog.0.iter().filter(matches).collect();
    let row = |listed: &&Listed| {
        let note = if default.as_ref() == Some(&listed.id) { "default" } else { "" };
        let thinking = if listed.thinking { "yes" } else { "no" };
        vec![listed.id.to_string(), listed.context.clone(), thinking.into(), note.into()]
    };
    let text = if found.is_empty() {
        let near = closest(&query, catalog.0.iter().map(|listed| listed.id.to_string()), 3);
        format!("No model matches {query:?}. The closest are {}.", near.join(", "))
    } else {
        let heading = ["MODEL", "CONTEXT", "THINKING"].map(String::from).to_vec();
        table(&[heading].into_iter().chain(found.iter().map(row)).collect::<Vec<_>>())
    };
    Ok(Outcome::new(Models { models: found, default }, text))
}
