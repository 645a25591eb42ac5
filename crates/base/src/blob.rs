//! The files of a tree, for rules that read them and must not start git themselves.

/// A committed file, as a reader of git found it.
#[derive(Clone, Debug, PartialEq)]
pub enum Blob {
    /// Not committed, or committed as something other than a regular file.
    Absent,
    TooLarge,
    Unreadable,
    Found {
        oid: String,
        bytes: Vec<u8>,
    },
}

/// The files of one commit.
pub trait Committed {
    fn blob(&self, path: &str, limit: usize) -> Blob;
}
