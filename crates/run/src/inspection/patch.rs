//! A patch of any size for a reader with little room. It streams to a file, and only what is shown is read back.

use agents_base::Result;
use agents_base::error::IoContext;
use agents_base::limits::MOST_PATCH_BYTES;
use agents_core::prompt::Diff;
use agents_core::prompt::patch::{self, FileStat, Part, Rank, Totals};
use agents_git::snapshot::Checkout;
use agents_host::{files, process};
use std::io::{BufRead, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

const PIECE_BYTES: u64 = 8192;
/// Files that a [`Diff`] lists with their counts.
const LISTED_FILES: usize = 100;

/// One file's part of the patch.
struct Section {
    stat: FileStat,
    rank: Rank,
    offset: u64,
    bytes: usize,
}

/// The section that is being read.
#[derive(Default)]
struct Open {
    stat: FileStat,
    /// Its start is held back until we know whether it is text.
    held: Vec<u8>,
    /// Where its hunks begin in `held`.
    body: Option<usize>,
    rank: Option<Rank>,
    bytes: usize,
}

struct Splitter<W> {
    output: W,
    written: u64,
    open: Option<Open>,
    sections: Vec<Section>,
    /// Whether the latest patch moves a submodule.
    has_submodule: bool,
}

/// The whole patch stays in `folder`.
pub fn bounded(checkout: &Checkout, from: &str, to: &str, folder: &Path) -> Result<Diff> {
    if from == to {
        return Ok(Diff::default());
    }
    files::create_private_dir(folder)?;
    let file = tempfile::NamedTempFile::new_in(folder).at("write in", folder)?;
    let mut splitter = Splitter {
        output: BufWriter::new(file.as_file()),
        written: 0,
        open: None,
        sections: Vec::new(),
        has_submodule: false,
    };
    splitter.add(checkout, from, to, Path::new(""), folder)?;
    splitter.output.flush().at("write in", folder)?;
    let mut sections = std::mem::take(&mut splitter.sections);
    drop(splitter);
    sections.sort_by_key(|section| section.rank);
    let shares = patch::shares(
        &sections.iter().map(|section| (section.rank, section.bytes)).collect::<Vec<_>>(),
        MOST_PATCH_BYTES,
    );
    let (mut patch, mut parts) = (String::new(), Vec::new());
    for (section, share) in sections.iter().zip(shares).filter(|(_, share)| *share > 0) {
        let mut bytes = vec![0; share];
        file.as_file().read_exact_at(&mut bytes, section.offset).at("read", file.path())?;
        let text = String::from_utf8_lossy(&bytes).replace('\0', "␀");
        let (path, left_out) = (section.stat.path.clone(), section.bytes - share);
        parts.push(Part { path, rank: section.rank, kept: text.len(), left_out });
        patch += &text;
    }
    let whole = folder.join(format!("{}-{}.patch", &from[..12], &to[..12]));
    file.persist(&whole).map_err(|failure| failure.error).at("write", &whole)?;
    let stats: Vec<_> = sections.iter().map(|section| &section.stat).collect();
    let (files, total) =
        (stats.iter().copied().take(LISTED_FILES).cloned().collect(), Totals::of(stats.iter().copied()));
    Ok(Diff { stat: patch::stat(&stats), patch, parts, whole: Some(whole), files, total })
}

impl<W: Write> Splitter<W> {
    /// `within` is the checkout's path in the outermost one.
    fn add(&mut self, checkout: &Checkout, from: &str, to: &str, within: &Path, folder: &Path) -> Result<()> {
        let prefix = |side: &str| PathBuf::from(side).join(within).join("").display().to_string();
        let (old, new) = (format!("--src-prefix={}", prefix("a")), format!("--dst-prefix={}", prefix("b")));
        let mut git = checkout.diff_tree(&["-M", "--patch", "--text", "--submodule=short", &old, &new], from, to);
        process::stream(&mut git, |patch| self.split(patch).at("write in", folder))?;
        if std::mem::take(&mut self.has_submodule) {
            for change in checkout.changes(from, to)?.iter().filter(|change| change.moves_submodule()) {
                // Its commits may not have been fetched, and then the line with their names is all there is to show.
                let inner = checkout.inner(&change.path).ok().filter(|inner| inner.root.join(".git").exists());
                let has = |inner: &Checkout, commit: &str| {
                    inner.resolve(&format!("{commit}^{{tree}}")).is_ok_and(|tree| tree.is_some())
                };
                if let Some(inner) =
                    inner.filter(|inner| has(inner, &change.old_object) && has(inner, &change.new_object))
                {
                    self.add(&inner, &change.old_object, &change.new_object, &within.join(&change.path), folder)?;
                }
            }
        }
        Ok(())
    }

    /// A line of any length comes in pieces.
    fn split(&mut self, patch: &mut dyn BufRead) -> std::io::Result<()> {
        let (mut piece, mut starts_line) = (Vec::new(), true);
        while patch.take(PIECE_BYTES).read_until(b'\n', &mut piece)? > 0 {
            if starts_line && piece.starts_with(b"diff --git ") {
                self.close()?;
            }
            let open = self.open.get_or_insert_default();
            if starts_line {
                self.has_submodule |= piece.starts_with(b"+Subproject commit ");
                open.note(&piece);
            }
            open.held.extend(&piece);
            if open.rank.is_some() || open.body.is_some_and(|body| open.held.len() - body > PIECE_BYTES as usize) {
                open.release(&mut self.output)?;
            }
            starts_line = piece.ends_with(b"\n");
            piece.clear();
        }
        self.close()
    }

    fn close(&mut self) -> std::io::Result<()> {
        let Some(mut open) = self.open.take() else { return Ok(()) };
        let rank = open.release(&mut self.output)?;
        self.sections.push(Section { stat: open.stat, rank, offset: self.written, bytes: open.bytes });
        self.written += open.bytes as u64;
        Ok(())
    }
}

impl Open {
    fn note(&mut self, line: &[u8]) {
        let after = |prefix: &str| {
            line.strip_prefix(prefix.as_bytes()).map(|rest| String::from_utf8_lossy(rest.trim_ascii_end()))
        };
        if self.body.is_some() {
            self.stat.added += u64::from(line[0] == b'+');
            self.stat.removed += u64::from(line[0] == b'-');
        } else if line.starts_with(b"@@") {
            self.body = Some(self.held.len());
        } else if let Some(both) = after("diff --git ") {
            // Both halves name the same path, unless lines about a rename follow.
            self.stat.path = both.get(both.len() / 2 + 1..).unwrap_or(&both).replacen("b/", "", 1);
        } else if let Some(old) = after("rename from ") {
            self.stat.path = old.into();
        } else if let Some(new) = after("rename to ") {
            self.stat.path += &format!(" => {new}");
        }
    }

    /// Writes what is held, and the first time decides what sort of file this is.
    fn release(&mut self, output: &mut impl Write) -> std::io::Result<Rank> {
        let body = self.body.unwrap_or(self.held.len());
        if self.rank.is_none() {
            // After the line that gives the hunk's place.
            let content = self.held[body..].splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default();
            self.stat.binary = patch::is_binary(&self.stat.path, content);
            self.rank = Some(patch::rank(&self.stat.path, content));
            if self.stat.binary {
                self.held.truncate(body);
                self.held.extend(b"[Binary content]\n");
            }
        } else if self.stat.binary {
            self.held.clear();
        }
        if self.stat.binary {
            self.stat.added = 0;
            self.stat.removed = 0;
        }
        output.write_all(&self.held)?;
        self.bytes += self.held.len();
        self.held.clear();
        Ok(self.rank.unwrap_or(Rank::Source))
    }
}
