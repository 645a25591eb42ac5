//! What the fleet extension needs of the core.

use napi_derive::napi;

/// The description and JSON Schema of each standing-agent tool, by name.
#[napi(catch_unwind, ts_return_type = "Record<string, { description: string, parameters: object }>")]
pub fn fleet_tools() -> serde_json::Value {
    agents_core::fleet_tools::tools()
}
