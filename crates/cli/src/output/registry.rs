//! Which types each command prints. The JSON Schema and the extension's typings are made from these lists.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use std::collections::BTreeMap;

/// The `data` of an answer. Only [`outputs!`](crate::outputs) implements it, so no output lacks a schema.
pub trait Output: Serialize {}

impl Output for () {}
impl<T: Output> Output for &T {}

/// Lists output types with the commands that print them, and defines `register`, which adds them to a [`Registry`].
#[macro_export]
macro_rules! outputs {
    ($($output:ty => $commands:expr),* $(,)?) => {
        $(impl $crate::output::Output for $output {})*

        pub fn register(_registry: &mut $crate::output::Registry) {
            $(_registry.add::<$output>(&$commands);)*
        }
    };
}

/// Defines output types whose values never vary. Each field is `name: Type = value`, and `default()` gives them all.
#[macro_export]
macro_rules! constant_output {
    ($($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty = $value:expr),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, serde::Serialize, schemars::JsonSchema)]
        pub struct $name {
            $($(#[$field_meta])* $field: $type),*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $value),* }
            }
        }
    )*};
}

pub struct Registry {
    generator: SchemaGenerator,
    by_command: BTreeMap<&'static str, Vec<Schema>>,
}

impl Default for Registry {
    fn default() -> Self {
        let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
        Self { generator, by_command: BTreeMap::new() }
    }
}

/// One schema for all commands: each property is a command, and describes its `data`.
#[derive(Serialize)]
struct Document {
    #[serde(rename = "$schema")]
    dialect: &'static str,
    title: &'static str,
    description: &'static str,
    r#type: &'static str,
    properties: BTreeMap<&'static str, AnyOf>,
    #[serde(rename = "$defs")]
    definitions: serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize)]
struct AnyOf {
    #[serde(rename = "anyOf")]
    any_of: Vec<Schema>,
}

impl Registry {
    pub fn add<T: JsonSchema>(&mut self, commands: &[&'static str]) {
        let schema = self.generator.subschema_for::<T>();
        for command in commands {
            self.by_command.entry(command).or_default().push(schema.clone());
        }
    }

    pub fn into_schema(mut self) -> serde_json::Value {
        self.generator.subschema_for::<super::Envelope>();
        let document = Document {
            dialect: schemars::consts::meta_schemas::DRAFT2020_12,
            title: "Outputs",
            description: "The `data` that each command prints with --json, in an Envelope. Later releases add keys.",
            r#type: "object",
            properties: self.by_command.into_iter().map(|(command, any_of)| (command, AnyOf { any_of })).collect(),
            definitions: self.generator.take_definitions(true),
        };
        serde_json::to_value(document).expect("a schema is JSON")
    }
}
