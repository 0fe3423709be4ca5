//! "Did you mean" for misspelt names.

/// The cost of a comparison is the product of the two lengths.
const MAX_NAME_LENGTH: usize = 100;

/// Returns the candidate that `word` is most likely a typo of, if any is close.
pub fn find_nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    if word.len() > MAX_NAME_LENGTH {
        return None;
    }
    let word = word.to_lowercase();
    let max_distance = word.chars().count() / 3 + 1;
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= max_distance)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= max_distance)
        .min()
        .map(|(_, candidate)| candidate)
}

/// Returns the result of [`find_nearest`] as a suffix for an error message, or an empty string.
pub fn format_suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    find_nearest(word, candidates)
        .map_or_else(String::new, |name| format!("; did you mean `{name}`?"))
}
