//! Makes the types of the options from their declarations.

/// The keys are spelled out in each file's struct, because serde cannot refuse an unknown key in a flattened one.
macro_rules! options {
    (
        $(#[$entry_about:meta])* Project { $($entry:tt)* }
        $(#[$file_about:meta])* ProjectFile { $($file:tt)* }
        $($(#[$about:meta])* $Layer:ident $(=> $Options:ident)? {
            $($field:ident: $kind:ty $(as $Shared:ident)? = $declared:expr
                $(=> $(#[$stored:meta])* $kept:ident: $Kept:ty = $default:expr, $label:literal)?;)+
        })+
    ) => {
        type Shared<T> = Option<T>;

        $(#[$entry_about])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        pub struct Project {
            $($entry)*
            $($(#[schemars(transform = $declared)] pub $field: Option<$kind>,)+)+
        }

        $(#[$file_about])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "camelCase")]
        pub struct ProjectFile {
            $($file)*
            $($($(
                #[schemars(transform = $declared)]
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $field: $Shared<$kind>,
            )?)+)+
        }

        impl Project {
            pub(crate) fn check_options(&self, document: crate::document::Document, prefix: &str) -> agents_base::Result<()> {
                $($($declared.check_key(self.$field.as_ref(), document, prefix, stringify!($field))?;)+)+
                Ok(())
            }
        }

        impl ProjectFile {
            /// An entry that says the same.
            pub(crate) fn as_entry(&self) -> Project {
                Project {
                    specialists: self.specialists.clone(),
                    $($($($field: $Shared::clone(&self.$field),)?)+)+
                    ..Project::default()
                }
            }
        }

        $(
            $(#[$about])*
            #[derive(Clone, Debug, Default, PartialEq)]
            pub struct $Layer {
                $(pub $field: Option<$kind>,)+
            }

            impl Layer for $Layer {
                fn flags() -> Vec<Flag> {
                    std::iter::empty()$(.chain($declared.flags::<$kind>()))+.collect()
                }

                fn from_flags(given: &dyn Fn(&str) -> Option<Vec<std::ffi::OsString>>) -> agents_base::Result<Self> {
                    Ok(Self { $($field: $declared.read(given)?,)+ })
                }
            }

            impl $Layer {
                /// Holds these flags to the rules that the settings were held to when they were read.
                pub fn check(&self) -> agents_base::Result<()> {
                    $($declared.check_flag(self.$field.as_ref())?;)+
                    Ok(())
                }

                /// Each option from these flags, else from the user's entry, else from the project file.
                pub fn over(
                    &self,
                    entry: &Project,
                    file: Option<&ProjectFile>,
                    origins: &mut Origins,
                ) -> agents_base::Result<Self> {
                    self.check()?;
                    let file = file.map(ProjectFile::as_entry).unwrap_or_default();
                    Ok(Self {
                        $($field: origins
                            .pick(stringify!($field), self.$field.as_ref(), entry.$field.as_ref(), file.$field.as_ref())
                            .cloned(),)+
                    })
                }
            }

            generate::effective! {
                $Layer $(=> $Options)? { $(#[$about])* }
                $($({ $field: $kind = $declared => $(#[$stored])* $kept: $Kept = $default, $label })?)+
            }
        )+
    };
}

/// The struct of a group's values once the defaults are filled in, if the group names one.
macro_rules! effective {
    ($Layer:ident { $(#[$about:meta])* }) => {};
    (
        $Layer:ident => $Options:ident { $(#[$about:meta])* }
        $({ $field:ident: $kind:ty = $declared:expr
            => $(#[$stored:meta])* $kept:ident: $Kept:ty = $default:expr, $label:literal })+
    ) => {
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        pub struct $Options {
            $($(#[$stored])* pub $kept: $Kept,)+
        }

        impl From<$Layer> for $Options {
            fn from(layer: $Layer) -> Self {
                Self { $($kept: layer.$field.map_or($default, value::Effective::keep),)+ }
            }
        }

        impl Default for $Options {
            fn default() -> Self {
                $Layer::default().into()
            }
        }

        impl $Options {
            pub fn rows(&self) -> impl Iterator<Item = Row> {
                [$($declared.rows(stringify!($field), $label, <$kind as value::Effective>::show(&self.$kept)),)+]
                    .into_iter()
                    .flatten()
            }
        }
    };
}

pub(super) use {effective, options};
