//! The documents that a task names. They come from the base, since the implementer may have edited one to fit.

use super::Subject;
use agents_base::Result;
use agents_base::blob::{Blob, Committed};
use agents_base::limits::{CROSSED_FILE_BYTES, DOCUMENTS, DOCUMENTS_BYTES};
use agents_base::{read, text};
use agents_core::manifest::Brief;
use agents_core::prompt::Document;
use agents_core::prompt::patch::{self, Rank};
use agents_core::roles::RoleId;
use agents_core::texts::Texts;
use agents_git::git;
use agents_git::snapshot::Checkout;
use std::path::Path;

const ENDINGS: &[&str] = &["md", "markdown", "mdx", "rst", "txt", "adoc", "org"];
/// People name these without their endings.
const KNOWN_BY_STEM: &[&str] = &["readme", "spec", "contributing", "design", "architecture"];

pub fn named(Subject { dir, manifest, run, .. }: &Subject, checkout: &Checkout, base: &str) -> Result<Vec<Document>> {
    let (Brief { task, context_capsule, .. }, implementer) = (dir.json(&manifest.brief)?, RoleId::implementer());
    let messages = run.messages_for(&implementer).map(|(_, message)| dir.text(&message.text));
    let said = [Ok(task)].into_iter().chain(context_capsule.map(Ok)).chain(messages).collect::<Result<Vec<_>>>()?;
    let workspace = &manifest.workspace;
    let origin = workspace.repository.as_ref().map_or(workspace.checkout(), |repository| &repository.origin);
    let said = said.join("\n").replace(&format!("{}/", origin.display()), "");
    let names = mentions(&said);
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let listing = checkout.bytes(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", base])?;
    let paths: Vec<_> =
        git::entries(&listing).filter_map(|path| str::from_utf8(path).ok()).filter(|it| is_document(it)).collect();
    let within = workspace.directory.strip_prefix(workspace.checkout()).unwrap_or("".as_ref());
    let (files, mut documents) = (checkout.files(base), Vec::<Document>::new());
    for path in names.iter().filter_map(|name| meant(name, &said, &paths, within)) {
        if documents.len() < DOCUMENTS
            && documents.iter().all(|document| document.path != path)
            && let Blob::Found { bytes, .. } = files.blob(path, CROSSED_FILE_BYTES)
            && let Some(text) = read::plain_text(&bytes)
        {
            documents.push(Document { path: path.into(), bytes: text.len(), text });
        }
    }
    let sizes: Vec<_> = documents.iter().map(|document| (Rank::Data, document.bytes)).collect();
    for (document, share) in documents.iter_mut().zip(patch::shares(&sizes, DOCUMENTS_BYTES)) {
        document.text.truncate(text::head(&document.text, share).len());
    }
    Ok(documents)
}

fn is_document(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    name.rsplit_once('.').map_or(KNOWN_BY_STEM.contains(&name.as_str()), |(_, ending)| ENDINGS.contains(&ending))
}

/// The words of `text` that could name a document, in their order.
fn mentions(text: &str) -> Vec<&str> {
    let words = text.split(|it: char| it.is_whitespace() || "\"'`()[]<>,;:#*@".contains(it));
    let words = words.map(|word| word.trim_end_matches(['.', '!', '?']).trim_start_matches("./"));
    // "Design" and "spec" are ordinary words too.
    let is_name = |word: &str| word.contains('.') || word.eq_ignore_ascii_case("readme") || word == word.to_uppercase();
    let mut seen = std::collections::HashSet::new();
    words.filter(|word| is_document(word) && is_name(word) && seen.insert(*word)).take(8 * DOCUMENTS).collect()
}

/// The one in the project's folder, or else at the top, or else the only one that the name fits.
fn meant<'p>(name: &str, said: &str, paths: &[&'p str], within: &Path) -> Option<&'p str> {
    let name = name.trim_start_matches("../").to_lowercase();
    let bare = |path: &str| match path.rsplit_once('.').filter(|_| !name.contains('.')) {
        Some((stem, _)) => stem.to_lowercase(),
        None => path.to_lowercase(),
    };
    let at =
        |folder: &Path| paths.iter().find(|path| bare(path) == folder.join(&name).to_string_lossy().to_lowercase());
    // A name with a space in it was taken apart.
    let spaced = || paths.iter().find(|path| bare(path).ends_with(&format!(" {name}")) && said.contains(**path));
    let anywhere: Vec<_> = paths.iter().filter(|path| bare(path).ends_with(&format!("/{name}"))).collect();
    let only = anywhere.first().copied().filter(|_| anywhere.len() == 1);
    spaced().or_else(|| at(within)).or_else(|| at("".as_ref())).or(only).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_are_found_as_people_name_them() {
        let paths =
            ["README.md", "app/README.rst", "docs/Spec.md", "docs/my plan.md", "a/x.txt", "b/x.txt", "DESIGN.md"];
        let found = |said: &str, within: &str| -> Vec<_> {
            mentions(said).iter().filter_map(|name| meant(name, said, &paths, within.as_ref())).collect()
        };
        assert_eq!(found("Do as [this](docs/spec.md#limits) and the readme say.", ""), ["docs/Spec.md", "README.md"]);
        assert_eq!(
            found("See the README's table, `SPEC.md` and \"docs/my plan.md\".", "app"),
            ["app/README.rst", "docs/Spec.md", "docs/my plan.md"]
        );
        assert_eq!(found("Design a fix for app.py and x.txt", ""), [""; 0]);
    }
}
