//! Guesses what a misspelt name was meant to be.

/// The candidates most like `wanted`, the closest first.
pub fn closest<T: AsRef<str>>(wanted: &str, candidates: impl IntoIterator<Item = T>, count: usize) -> Vec<T> {
    let wanted = agents_base::text::head(wanted, 2 * agents_base::limits::MODEL_CHARS).to_lowercase();
    let name = wanted.rsplit('/').next().unwrap_or_default();
    let score = |candidate: &T| {
        let candidate = candidate.as_ref().to_lowercase();
        // People shorten ids more often than they misspell them.
        f64::from(candidate.contains(name)) + strsim::normalized_damerau_levenshtein(&wanted, &candidate)
    };
    let mut scored: Vec<_> = candidates.into_iter().map(|candidate| (score(&candidate), candidate)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(count).map(|(_, candidate)| candidate).collect()
}
