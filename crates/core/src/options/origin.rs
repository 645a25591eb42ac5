//! Which layer of settings a value came from.

use agents_base::named_enum;
use std::collections::BTreeMap;

named_enum!(
    /// Where an effective setting came from.
    Origin {
        Flag = "per-run",
        ProjectRole = "project-role",
        Project = "project",
        ProjectFile = "project-file",
        UserRole = "user-global-role",
        User = "user-global",
        Profile = "execution-profile",
        Parent = "parent-pi",
        Pi = "pi-settings",
        PiTrust = "pi-saved-trust",
        BudgetFile = "budget-file",
        Default = "packaged-default",
    }
);

impl Origin {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Flag => "flag",
            Self::ProjectRole => "project's roles",
            Self::Project => "project's entry",
            Self::ProjectFile => "project file",
            Self::UserRole => "configuration's roles",
            Self::User => "configuration",
            Self::Profile => "profile",
            Self::Parent => "parent Pi",
            Self::Pi => "Pi's settings",
            Self::PiTrust => "Pi's saved decision",
            Self::BudgetFile => "budget file",
            Self::Default => "default",
        }
    }
}

/// The first value that a layer gives, with that layer.
pub fn first<T>(layers: impl IntoIterator<Item = (Option<T>, Origin)>) -> Option<(T, Origin)> {
    layers.into_iter().find_map(|(value, origin)| Some((value?, origin)))
}

/// Where each effective setting came from, by the setting's name.
#[derive(Clone, Debug, Default, serde::Serialize, schemars::JsonSchema)]
pub struct Origins(BTreeMap<String, Origin>);

impl Origins {
    pub fn set(&mut self, setting: impl Into<String>, origin: Origin) {
        self.0.insert(setting.into(), origin);
    }

    pub fn get(&self, setting: &str) -> Origin {
        self.0.get(setting).copied().unwrap_or(Origin::Default)
    }

    /// The flag's value, else that of the user's project entry, else the project file's, noting which it was.
    pub fn pick<T>(&mut self, setting: &str, flag: Option<T>, entry: Option<T>, file: Option<T>) -> Option<T> {
        let layers = [(flag, Origin::Flag), (entry, Origin::Project), (file, Origin::ProjectFile)];
        let (value, origin) = first(layers).unzip();
        self.set(setting, origin.unwrap_or(Origin::Default));
        value
    }
}
