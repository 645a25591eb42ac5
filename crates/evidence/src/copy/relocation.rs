//! Makes commands in a copy see the copy's code, though the user's environment leads to the checkout's.

use super::{checkouts, neighbours};
use crate::ecosystems::{self, Relocated};
use agents_base::Result;
use agents_git::snapshot::Name;
use agents_host::shell::{Fence, Variables};
use agents_host::{files, paths, process};
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

/// These say where the user is, not where the project is, even if their home is the repository.
const FIXED_PREFIXES: &[&str] = &["HOME", "PWD", "OLDPWD", "TMP", "XDG_", "PI_", "GIT_", "SSH_", "SHELL", "_"];
const ENVIRONMENT_NOTE: &str = "environment.json";
const ENDS_PATH: &str = "\"':;)\r\n\t ";
/// In one path of a script.
const SPACES: usize = 8;

pub struct Relocation {
    /// The tops of the checkouts that the copy stands in for. One that lies inside another comes before it.
    pub from: Vec<PathBuf>,
    pub to: PathBuf,
    /// The top of the user's checkout, and the project's folder there.
    origin: PathBuf,
    pub project: PathBuf,
    /// A folder outside the copy, for what belongs to it but to no tree.
    pub scratch: PathBuf,
    /// Where the project's environment lies outside the checkout, if the copy has been given a copy of it.
    pub environments: Vec<PathBuf>,
}

impl Relocation {
    /// `known` are tops of checkouts of one repository, the user's first.
    pub fn new(known: &[&Path], to: PathBuf, scratch: PathBuf) -> Self {
        let from = checkouts::all(known).into_iter().filter(|top| *top != to).collect();
        let noted = std::fs::read(scratch.join(ENVIRONMENT_NOTE)).ok();
        let noted = noted.and_then(|bytes| serde_json::from_slice::<Vec<Name>>(&bytes).ok()).unwrap_or_default();
        let (origin, project) = (known[0].into(), known[0].into());
        Self { from, to, origin, project, scratch, environments: noted.into_iter().map(PathBuf::from).collect() }
    }

    /// For a project that lies in `folder` of the checkout.
    pub fn within(self, folder: &Path) -> Self {
        Self { project: self.origin.components().chain(folder.components()).collect(), ..self }
    }

    pub fn environment_folder(&self) -> PathBuf {
        self.scratch.join("environment")
    }

    /// `environments` are the user's own, and then any copy of it that this one is made from.
    pub fn note_environments(&mut self, environments: Vec<PathBuf>) -> Result<()> {
        let names: Vec<_> = environments.iter().cloned().map(Name).collect();
        self.environments = environments;
        files::write_scratch(&self.scratch.join(ENVIRONMENT_NOTE), serde_json::to_vec(&names).expect("plain data"))
    }

    /// The place in the copy of a path that leads into a checkout or its environment, by whatever links.
    pub fn twin(&self, path: &Path) -> Option<PathBuf> {
        if !path.is_absolute() || path.starts_with(&self.to) || path.starts_with(&self.scratch) {
            return None;
        }
        // Links inside the checkout are not followed: the copy has its own, and they may lead out again.
        let (mut real, mut rest) = (PathBuf::new(), path.components());
        while let Some(part) = rest.next() {
            real = real.join(part).canonicalize().ok()?;
            let whole: PathBuf = real.components().chain(rest.clone()).collect();
            if let Some(twin) = self.direct_twin(&whole).filter(|_| !rest.clone().any(|it| it == Component::ParentDir))
            {
                return Some(twin);
            }
        }
        None
    }

    fn direct_twin(&self, path: &Path) -> Option<PathBuf> {
        let environment = self.environment_folder();
        let environments = self.environments.iter().map(|folder| (folder, &environment));
        let mut places = environments.chain(self.from.iter().map(|top| (top, &self.to)));
        let (within, to) = places.find_map(|(from, to)| Some((path.strip_prefix(from).ok()?, to)))?;
        Some(to.components().chain(within.components()).collect())
    }

    /// Makes what lies beside the user's checkout reachable from the copy.
    pub fn link_neighbours(&self) {
        neighbours::link(&self.to, &self.origin, &self.from, &|path| self.twin(path));
    }

    /// Points a copied script at the copy.
    pub fn rewrite(&self, file: &Path, mode: u32) -> std::io::Result<()> {
        let Ok(text) = String::from_utf8(std::fs::read(file)?) else { return Ok(()) };
        let (mut rewritten, mut rest) = (String::new(), text.as_str());
        while let Some(at) = rest.find('/') {
            let (before, from_slash) = rest.split_at(at);
            let begins_path =
                before.is_empty() || before.ends_with(|last| ENDS_PATH.contains(last) || "=!(".contains(last));
            // A path may hold spaces, so it is tried as far as a quote or the end of the line, and then word by word.
            let long = from_slash.find(|next| ENDS_PATH.contains(next) && next != ' ').unwrap_or(from_slash.len());
            let ends = from_slash[..long].match_indices(' ').map(|(end, _)| end).take(SPACES).chain([long]);
            let found =
                ends.filter(|_| begins_path).find_map(|end| Some((end, self.twin(from_slash[..end].as_ref())?)));
            let word = from_slash.find(|next| ENDS_PATH.contains(next)).unwrap_or(from_slash.len());
            let (end, twin) = found.unwrap_or((word, from_slash[..word].into()));
            let slash =
                if from_slash[..end].ends_with('/') && !twin.to_string_lossy().ends_with('/') { "/" } else { "" };
            rewritten.extend([before, &twin.to_string_lossy(), slash]);
            rest = &from_slash[end..];
        }
        rewritten += rest;
        if rewritten == text {
            return Ok(());
        }
        std::fs::remove_file(file)?;
        std::fs::write(file, rewritten)?;
        std::fs::set_permissions(file, std::fs::Permissions::from_mode(mode))
    }

    /// Keeps commands out of every checkout, and out of the environments that the user has active.
    pub fn fence(&self) -> Fence {
        let active = ecosystems::every(|it| it.environment_variables).filter_map(paths::from_env);
        let programs = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect::<Vec<_>>();
        let on_path = programs
            .iter()
            .filter_map(|folder| Some(folder.parent()?.to_owned()))
            .filter(|it| ecosystems::is_environment(it));
        let guarded = self.from.iter().chain(&self.environments).cloned().chain(active).chain(on_path);
        let names = [".cache", ".local", ".config"].into_iter().chain(ecosystems::every(|it| it.home_folders));
        let expected: Vec<_> = names.map(|name| paths::home().join(name)).collect();
        // A home may be a checkout itself.
        let is_apart = |folder: &&PathBuf| !self.from.iter().any(|top| top.starts_with(folder));
        let in_home = expected.iter().filter(|_| self.from.iter().any(|top| paths::home().starts_with(top)));
        let open = in_home.filter(is_apart).cloned().chain([self.to.clone(), self.scratch.clone()]).collect();
        let guarded = guarded.chain([checkouts::common_dir(&self.origin)]).filter(|folder| folder.is_absolute());
        let (own, guarded) = guarded.partition(|folder| paths::is_ours(folder) && !folder.starts_with(&self.origin));
        Fence { guarded, own, open, expected, ..Fence::default() }
    }

    /// For build output that would otherwise be shared with a checkout.
    pub fn build_folder(&self) -> PathBuf {
        self.scratch.join("build")
    }

    fn with_description<T>(&self, work: impl FnOnce(&Relocated) -> T) -> T {
        let environment = self.environments.first().map(|_| self.environment_folder());
        let Self { from, to, scratch, project, .. } = self;
        let stand_in = &|folder: &Path| neighbours::stand_in(to, &self.origin, folder).or_else(|| self.twin(folder));
        work(&Relocated {
            from,
            to,
            project,
            stand_in,
            scratch,
            build: self.build_folder(),
            environment: environment.as_deref(),
        })
    }

    /// Writes what [`Self::variables`] names.
    pub fn prepare(&self) -> Result<()> {
        self.with_description(|copy| ecosystems::ALL.iter().try_for_each(|it| (it.prepare_copy)(copy)))
    }

    /// What to change in this process's environment, for a command in the copy.
    pub fn variables(&self) -> Variables {
        let moved = |(name, value): (OsString, OsString)| Some((self.moved(&name, &value)?, name));
        let mut variables: Variables =
            process::environment().into_iter().filter_map(moved).map(|(value, name)| (name, value)).collect();
        self.with_description(|copy| ecosystems::ALL.iter().for_each(|it| (it.copy_variables)(copy, &mut variables)));
        variables
    }

    /// A path or a list of them, with each that the copy has in place of the checkout's.
    fn moved(&self, name: &OsStr, value: &OsStr) -> Option<OsString> {
        if FIXED_PREFIXES.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            return None;
        }
        let mut entries = Vec::new();
        for entry in std::env::split_paths(value) {
            let twin = self.twin(&entry).filter(|twin| twin.exists());
            // The copy may hold only some of a folder of programs.
            let keeps_original = twin.is_none() || name == "PATH";
            entries.extend(twin.into_iter().chain(keeps_original.then_some(entry)));
        }
        std::env::join_paths(entries).ok().filter(|moved| moved != value)
    }
}
