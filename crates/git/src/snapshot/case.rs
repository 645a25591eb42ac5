//! Renames that change only the case of letters, which git does not see where it is set to ignore that.

use super::{Checkout, Name, PrivateIndex, Stamp};
use crate::git;
use agents_base::Result;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

impl Checkout {
    /// The files whose names on the disk are not spelt as in `index`, or `None` if git minds the case itself.
    pub(super) fn spelt_otherwise(&self, index: &PrivateIndex) -> Result<Option<BTreeSet<Name>>> {
        if self.line(&["config", "--type=bool", "--default=false", "core.ignoreCase"])? != "true" {
            return Ok(None);
        }
        Ok(Some(self.respelt(index)?.into_iter().map(|(_, now)| Name(now)).collect()))
    }

    /// Each such file, by its name in `index` and by its name on the disk.
    pub(super) fn respelt(&self, index: &PrivateIndex) -> Result<Vec<(PathBuf, PathBuf)>> {
        let unknown =
            index.run(&["-c", "core.ignoreCase=false", "ls-files", "-z", "--others", "--exclude-standard"], b"")?;
        if unknown.is_empty() {
            return Ok(Vec::new());
        }
        let folded = |name: &[u8]| String::from_utf8_lossy(name).to_lowercase();
        let unknown: HashMap<_, _> = git::entries(&unknown).map(|name| (folded(name), git::path(name))).collect();
        let inode = |path: &Path| Stamp::at(&self.root.join(path)).map(|stamp| stamp.inode);
        let renamed = |known: &[u8]| {
            let (old, new) = (git::path(known), *unknown.get(&folded(known))?);
            inode(old).is_none_or(|old| Some(old) == inode(new)).then(|| (old.into(), new.into()))
        };
        Ok(git::entries(&index.run(&["ls-files", "-z"], b"")?).filter_map(renamed).collect())
    }
}
