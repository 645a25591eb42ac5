//! Canonical JSON (RFC 8785) and records that carry their own digest.

use crate::ids::Digest;
use serde::Serialize;
use serde_json::Value;

/// The key under which a receipt holds the digest of the rest of itself.
pub const DIGEST_KEY: &str = "receiptSha256";

pub fn canonical(value: &impl Serialize) -> String {
    serde_json_canonicalizer::to_string(value).expect("our records have string keys and finite numbers")
}

pub fn digest(value: &impl Serialize) -> Digest {
    Digest::of(canonical(value))
}

/// `record` as a JSON object, with the digest of everything else under `key`.
pub fn seal(record: &impl Serialize, key: &str) -> Value {
    let mut sealed = serde_json::to_value(record).expect("our records have string keys");
    sealed[key] = digest(&sealed).as_str().into();
    sealed
}

/// The digest under `key`, if it is that of everything else in the object.
pub fn intact_digest(sealed: &Value, key: &str) -> Option<Digest> {
    let mut rest = sealed.as_object()?.clone();
    let claimed = rest.remove(key)?;
    Some(digest(&rest)).filter(|actual| claimed == actual.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn keys_sort_by_utf16_unit_and_whole_numbers_lose_their_point() {
        assert_eq!(
            canonical(&json!({"\u{ff5e}": 1.0, "😀": null, "a": "é"})),
            "{\"a\":\"é\",\"😀\":null,\"\u{ff5e}\":1}"
        );
    }

    #[test]
    fn any_edit_breaks_the_seal() {
        let mut sealed = seal(&json!({"tree": "abc"}), DIGEST_KEY);
        assert!(intact_digest(&sealed, DIGEST_KEY).is_some());
        sealed["tree"] = "abd".into();
        assert_eq!(intact_digest(&sealed, DIGEST_KEY), None);
    }
}
