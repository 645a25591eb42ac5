//! Edits the registry, and the private copies of prompts and skills in the folder beside it.

use crate::plan::settings::Location;
use agents_base::ids::Digest;
use agents_base::{Error, Result};
use agents_core::config::registry::Registry;
use agents_core::manifest::Resource;
use agents_core::roles::RoleId;
use agents_core::trust::{Boundary, MISSING};
use agents_git::git;
use agents_host::{files, paths, sweep};
use std::path::{Path, PathBuf};

pub struct RoleStore {
    pub location: Location,
    /// The checkout that the command was typed in, unless that holds the whole home folder.
    checkout: Option<PathBuf>,
}

impl RoleStore {
    pub fn open(registry: Option<&Path>) -> Self {
        let checkout = git::toplevel(".".as_ref()).ok().flatten().filter(|top| !paths::home().starts_with(top));
        Self { location: Location::registry(registry), checkout }
    }

    pub fn boundary(&self) -> Boundary<'_> {
        self.checkout.as_deref().map_or_else(Boundary::anywhere, Boundary::outside)
    }

    /// A registry that does not exist yet is empty, provided that its folders pass the rules.
    pub fn read(&self) -> Result<Registry> {
        match Registry::read(&self.location.path, self.boundary()) {
            Err(error) if error.code == MISSING => Ok(Registry::default()),
            registry => registry,
        }
    }

    /// Applies `change` to the registry as it is now, with other editors locked out, and writes it in one step.
    pub fn edit<T>(&self, change: impl FnOnce(&mut Registry) -> Result<T>) -> Result<T> {
        if sweep::enclosing_owner().is_some() {
            let hint = "Ask the person who started the run to type this command in a terminal of their own.";
            return Err(Error::refused("operator_only", "A worker cannot change the role registry.", hint));
        }
        files::create_private_dir(&self.root())?;
        let _lock = files::lock(&self.root().join("lock"))?;
        let mut registry = self.read()?;
        let result = change(&mut registry)?;
        files::replace(&self.location.path, registry.encode(&self.location.path)?)?;
        Ok(result)
    }

    fn root(&self) -> PathBuf {
        self.location.path.with_extension("d")
    }

    pub fn folder(&self, id: &RoleId) -> PathBuf {
        self.root().join(id.as_str())
    }

    /// Where the copy of a role's prompt (slot 0) or of one of its skills goes.
    pub fn copy_path(&self, id: &RoleId, slot: usize) -> PathBuf {
        self.folder(id).join(if slot == 0 { "prompt.md".into() } else { format!("skill-{slot}.md") })
    }

    /// Writes a private copy, and pins it.
    pub fn copy(&self, id: &RoleId, slot: usize, text: &str) -> Result<Resource> {
        let resource = Resource { path: self.copy_path(id, slot), sha256: Digest::of(text) };
        files::replace(&resource.path, text)?;
        self.remember(id, &resource.sha256, text).map(|()| resource)
    }

    /// Keeps an approved text, so that the next approval can show what changed.
    pub fn remember(&self, id: &RoleId, digest: &Digest, text: &str) -> Result<()> {
        files::replace(&self.approved_path(id, digest), text)
    }

    pub fn approved(&self, id: &RoleId, digest: &Digest) -> Option<String> {
        std::fs::read_to_string(self.approved_path(id, digest)).ok()
    }

    fn approved_path(&self, id: &RoleId, digest: &Digest) -> PathBuf {
        self.folder(id).join("approved").join(digest.as_str())
    }
}
