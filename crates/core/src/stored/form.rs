//! How a type of the workflow gets its JSON. The workflow's types are not serialisable: each has a twin here, its
//! form, whose keys are spelled out. A renamed field then fails to compile, and changes no byte.

use serde::de::{self, DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeMap;
use std::marker::PhantomData;

pub trait Stored: Sized {
    type Form: Serialize + DeserializeOwned;

    fn to_form(&self) -> Self::Form;
    fn from_form(form: Self::Form) -> Self;
}

pub fn to_json<T: Stored>(value: &T) -> String {
    serde_json::to_string(&value.to_form()).expect("a form is plain data")
}

pub fn from_json<T: Stored>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).map(T::from_form)
}

/// With [`deserialize`], for `#[serde(with = "form")]`.
pub fn serialize<T: Stored, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    value.to_form().serialize(to)
}

pub fn deserialize<'de, T: Stored, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::Form::deserialize(from).map(T::from_form)
}

/// For types that spell their own JSON.
macro_rules! own_form {
    ($($name:ty),* $(,)?) => {$(
        impl Stored for $name {
            type Form = Self;
            fn to_form(&self) -> Self {
                Clone::clone(self)
            }
            fn from_form(form: Self) -> Self {
                form
            }
        }
    )*};
}

/// Each line is `"key" => field: Type`. With `#[serde(default)]` before it, older data may lack the key.
macro_rules! struct_form {
    ($name:ident { $($(#[$meta:meta])* $key:literal => $field:ident: $type:ty,)* }) => {
        const _: () = {
            #[derive(serde::Serialize, serde::Deserialize)]
            pub struct Form {
                $($(#[$meta])* #[serde(rename = $key)] $field: <$type as Stored>::Form),*
            }

            impl Stored for $name {
                type Form = Form;
                fn to_form(&self) -> Form {
                    Form { $($field: self.$field.to_form()),* }
                }
                fn from_form(form: Form) -> Self {
                    Self { $($field: Stored::from_form(form.$field)),* }
                }
            }
        };
    };
}

/// Each line is `"name" => Variant`, then its fields as for a struct, or `(binding: Type)`.
macro_rules! enum_form {
    ($name:ident $(by $tag:literal)? { $(
        $text:literal => $variant:ident
        $({ $($key:literal => $field:ident: $type:ty),* $(,)? })?
        $(($inner:ident: $inner_type:ty))?,
    )* }) => {
        const _: () = {
            #[derive(serde::Serialize, serde::Deserialize)]
            $(#[serde(tag = $tag)])?
            pub enum Form {$(
                #[serde(rename = $text)]
                $variant
                $({ $(#[serde(rename = $key)] $field: <$type as Stored>::Form),* })?
                $((<$inner_type as Stored>::Form))?
            ),*}

            impl Stored for $name {
                type Form = Form;
                fn to_form(&self) -> Form {
                    match self {$(
                        Self::$variant $({ $($field),* })? $(($inner))? =>
                            Form::$variant $({ $($field: $field.to_form()),* })? $(($inner.to_form()))?
                    ),*}
                }
                fn from_form(form: Form) -> Self {
                    match form {$(
                        Form::$variant $({ $($field),* })? $(($inner))? =>
                            Self::$variant $({ $($field: Stored::from_form($field)),* })? $((Stored::from_form($inner)))?
                    ),*}
                }
            }
        };
    };
}

pub(super) use {enum_form, own_form, struct_form};

own_form!(bool, u16, u32, u64, usize, i32, f64, String, std::path::PathBuf);

impl<T: Stored> Stored for Option<T> {
    type Form = Option<T::Form>;
    fn to_form(&self) -> Self::Form {
        self.as_ref().map(T::to_form)
    }
    fn from_form(form: Self::Form) -> Self {
        form.map(T::from_form)
    }
}

impl<T: Stored> Stored for Vec<T> {
    type Form = Vec<T::Form>;
    fn to_form(&self) -> Self::Form {
        self.iter().map(T::to_form).collect()
    }
    fn from_form(form: Self::Form) -> Self {
        form.into_iter().map(T::from_form).collect()
    }
}

impl<K: Clone + Ord + Serialize + DeserializeOwned, V: Stored> Stored for BTreeMap<K, V> {
    type Form = DistinctKeys<K, V::Form>;
    fn to_form(&self) -> Self::Form {
        DistinctKeys(self.iter().map(|(key, value)| (key.clone(), value.to_form())).collect())
    }
    fn from_form(form: Self::Form) -> Self {
        form.0.into_iter().map(|(key, value)| (key, V::from_form(value))).collect()
    }
}

/// A plain map would let the second of two equal keys, such as a role's name, replace the first in silence.
#[derive(Serialize)]
pub struct DistinctKeys<K, V>(BTreeMap<K, V>);

impl<'de, K: Ord + Deserialize<'de>, V: Deserialize<'de>> Deserialize<'de> for DistinctKeys<K, V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Entries<K, V>(PhantomData<(K, V)>);
        impl<'de, K: Ord + Deserialize<'de>, V: Deserialize<'de>> Visitor<'de> for Entries<K, V> {
            type Value = DistinctKeys<K, V>;

            fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                formatter.write_str("a map")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
                let mut map = BTreeMap::new();
                while let Some((key, value)) = entries.next_entry()? {
                    if map.insert(key, value).is_some() {
                        return Err(de::Error::custom("a name appears twice"));
                    }
                }
                Ok(DistinctKeys(map))
            }
        }
        from.deserialize_map(Entries(PhantomData))
    }
}
