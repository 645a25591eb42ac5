//! The difference between two trees, down into the submodules.

use agents_base::Result;
use agents_git::disk::Step;
use agents_git::snapshot::Checkout;
use std::path::{Path, PathBuf};

/// That of one repository.
pub struct Part {
    pub checkout: Checkout,
    /// Its place in the outermost one.
    pub within: PathBuf,
    /// The tree that the steps lead to.
    pub tree: String,
    pub steps: Vec<Step>,
}

/// The outermost comes first. A submodule that cannot be entered stays a step of the part around it.
pub fn between(checkout: &Checkout, within: &Path, from: &str, to: &str) -> Result<Vec<Part>> {
    let (mut steps, mut inner) = (Vec::new(), Vec::new());
    for step in Step::between(checkout, from, to)? {
        let ends =
            step.from.as_ref().zip(step.to.as_ref()).filter(|(from, to)| from.is_submodule() && to.is_submodule());
        let ends = ends.filter(|_| checkout.root.join(&step.path).join(".git").exists());
        let enter = |from: &str, to: &str| between(&checkout.inner(&step.path)?, &within.join(&step.path), from, to);
        match ends.map(|(from, to)| enter(&from.object, &to.object)) {
            Some(Ok(parts)) => inner.extend(parts),
            _ => steps.push(step),
        }
    }
    let own = Part { checkout: checkout.clone(), within: within.into(), tree: to.into(), steps };
    Ok([own].into_iter().chain(inner).collect())
}

/// From the top of the outermost.
pub fn paths(parts: &[Part]) -> impl Iterator<Item = PathBuf> {
    parts.iter().flat_map(|part| part.steps.iter().map(|step| part.within.join(&step.path)))
}
