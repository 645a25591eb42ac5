//! The steps from each older run database.

use agents_base::format::Format;
use agents_base::ids::Digest;
use agents_core::stored::upgrades;
use agents_sql::{Failure, Step};
use rusqlite::{Connection, params};
use serde_json::Value;
use std::path::Path;

/// Covers the tables and the JSON in them.
pub const FORMAT: Format<Step> = Format { name: "run database", first: 1, steps: &[from_1_to_2, from_2_to_3] };

/// The version alone tells release 0.2 that this is a later run. It would take a new concern's code for damage.
fn from_2_to_3(_: &Connection, _: &Path) -> Result<(), Failure> {
    Ok(())
}

fn from_1_to_2(database: &Connection, path: &Path) -> Result<(), Failure> {
    #[derive(serde::Deserialize)]
    struct Manifest {
        checks: Vec<String>,
    }
    let Manifest { checks } = serde_json::from_slice(&std::fs::read(path.with_file_name("manifest.json"))?)?;
    rewrite_state(database, |state| upgrades::state_1_to_2(state, &checks))?;
    rewrite_records(database, |record| upgrades::record_1_to_2(record, &checks))
}

/// The state's JSON. SQLite checks its own structure, not what is in a row.
pub fn intact_state(database: &Connection) -> Result<String, Failure> {
    let (state, digest): (String, String) =
        database.query_row("SELECT json, sha256 FROM state", [], |row| Ok((row.get(0)?, row.get(1)?)))?;
    if Digest::of(&state).as_str() == digest { Ok(state) } else { Err("the state's digest does not match".into()) }
}

fn rewritten(json: &str, change: impl Fn(&mut Value)) -> Result<String, Failure> {
    let mut value = Value::Object(serde_json::from_str(json)?);
    change(&mut value);
    Ok(value.to_string())
}

/// A damaged state is refused here, or the upgrade would give it a digest that matches.
fn rewrite_state(database: &Connection, change: impl Fn(&mut Value)) -> Result<(), Failure> {
    let state = rewritten(&intact_state(database)?, change)?;
    database.execute("UPDATE state SET json = ?, sha256 = ?", params![state, Digest::of(&state).as_str()])?;
    Ok(())
}

fn rewrite_records(database: &Connection, change: impl Fn(&mut Value)) -> Result<(), Failure> {
    let mut select = database.prepare("SELECT sequence, json FROM records")?;
    let rows = select.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
    for (sequence, json) in rows.collect::<rusqlite::Result<Vec<(i64, String)>>>()? {
        database
            .execute("UPDATE records SET json = ? WHERE sequence = ?", params![rewritten(&json, &change)?, sequence])?;
    }
    Ok(())
}
