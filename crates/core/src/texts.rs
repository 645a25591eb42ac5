//! A run's texts are stored apart from its state, which holds only their digests.

use agents_base::Result;
use agents_base::ids::Digest;
use serde::de::DeserializeOwned;

/// A run's stored texts, by digest.
pub trait Texts {
    fn text(&self, digest: &Digest) -> Result<String>;

    fn json<T: DeserializeOwned>(&self, digest: &Digest) -> Result<T> {
        serde_json::from_str(&self.text(digest)?).map_err(|cause| {
            agents_base::Error::external(
                "text_damaged",
                format!("The stored text {digest} cannot be understood: {cause}."),
                "Use the version that made this run, or a later one.",
            )
            .caused_by(cause)
        })
    }
}
