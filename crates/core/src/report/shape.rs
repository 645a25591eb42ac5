//! One description of a report's fields gives both its JSON Schema and its validation, so they cannot differ.

use schemars::json_schema;
use serde_json::{Map, Value};

#[derive(Clone, Copy)]
pub enum Shape {
    /// At most this many characters, counted as JSON Schema counts them.
    Text(usize),
    RelativePath(usize),
    /// A text that would mean something else if it were cut.
    Command(usize),
    Choice(&'static [&'static str]),
    LineNumber,
    List(usize, &'static Shape),
    Object(&'static [Field]),
}

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub required: bool,
    about: Option<&'static str>,
}

pub const fn required(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: true, about: None }
}

pub const fn optional(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: false, about: None }
}

impl Field {
    pub const fn about(self, about: &'static str) -> Self {
        Self { about: Some(about), ..self }
    }
}

pub fn object_schema(fields: &[Field]) -> Value {
    let property = |field: &Field| {
        let mut schema = field.shape.schema();
        if let Some(about) = field.about {
            schema["description"] = about.into();
        }
        (field.name.to_owned(), schema)
    };
    json_schema!({
        "type": "object",
        "additionalProperties": false,
        "required": fields.iter().filter(|field| field.required).map(|field| field.name).collect::<Vec<_>>(),
        "properties": fields.iter().map(property).collect::<Map<_, _>>(),
    })
    .into()
}

/// Gives `value` without its unused optional fields, and adds a sentence to `problems` for each fault.
pub fn check_object(fields: &[Field], value: &Value, path: &str, problems: &mut Vec<String>) -> Value {
    let Some(given) = value.as_object() else {
        problems.push(format!("{} must be an object", if path.is_empty() { "the report" } else { path }));
        return Value::Null;
    };
    let inside = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    for name in given.keys().filter(|name| fields.iter().all(|field| field.name != *name)) {
        let known: Vec<_> = fields.iter().map(|field| field.name).collect();
        problems.push(format!(
            "{} is not allowed (use {})",
            inside(agents_base::text::head(name, 60)),
            known.join(", ")
        ));
    }
    let mut kept = Map::new();
    for field in fields {
        // Models fill an unused optional field with null or "" as often as they leave it out.
        match given.get(field.name).filter(|value| !value.is_null() && (field.required || *value != "")) {
            Some(value) => {
                drop(kept.insert(field.name.into(), field.shape.check(value, &inside(field.name), problems)))
            }
            None if field.required => problems.push(format!("{} is required", inside(field.name))),
            None => {}
        }
    }
    kept.into()
}

impl Shape {
    fn schema(&self) -> Value {
        match self {
            Self::Text(most) | Self::RelativePath(most) | Self::Command(most) => {
                json_schema!({"type": "string", "maxLength": most}).into()
            }
            Self::Choice(choices) => json_schema!({"type": "string", "enum": choices}).into(),
            Self::LineNumber => json_schema!({"type": "integer", "minimum": 1}).into(),
            Self::List(most, item) => json_schema!({"type": "array", "maxItems": most, "items": item.schema()}).into(),
            Self::Object(fields) => object_schema(fields),
        }
    }

    fn check(&self, value: &Value, path: &str, problems: &mut Vec<String>) -> Value {
        let problem = match (self, value) {
            (Self::Object(fields), _) => return check_object(fields, value, path, problems),
            (Self::List(most, _), Value::Array(items)) if items.len() > *most => {
                format!("has {} entries; the limit is {most}", items.len())
            }
            (Self::List(_, shape), Value::Array(items)) => {
                let check = |(index, item)| shape.check(item, &format!("{path}[{index}]"), problems);
                return items.iter().enumerate().map(check).collect();
            }
            (Self::List(..), _) => "must be an array".into(),
            (Self::LineNumber, _) => match value.as_f64() {
                Some(line) if line.fract() == 0.0 && (1.0..=f64::from(u32::MAX)).contains(&line) => {
                    return (line as u32).into();
                }
                _ => "must be a whole number from 1".into(),
            },
            (Self::Choice(choices), _) if choices.iter().any(|choice| value == choice) => return value.clone(),
            (Self::Choice(choices), _) => format!("must be {}", choices.join(" or ")),
            (Self::Text(most) | Self::RelativePath(most) | Self::Command(most), Value::String(text)) => {
                match text.chars().count() {
                    length if length > *most => format!("has {length} characters; the limit is {most}"),
                    _ if text.trim().is_empty() => "must not be blank".into(),
                    _ if matches!(self, Self::RelativePath(_)) && leaves_project(text) => {
                        "must be relative to the project, without \"..\"".into()
                    }
                    _ => return value.clone(),
                }
            }
            (Self::Text(_) | Self::RelativePath(_) | Self::Command(_), _) => "must be a string".into(),
        };
        problems.push(format!("{path} {problem}"));
        Value::Null
    }
}

fn leaves_project(path: &str) -> bool {
    path.starts_with('/') || path.split('/').any(|part| part == "..")
}
