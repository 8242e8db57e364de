//! Text as words, so that `ReconcileError`, `RECONCILE_ERROR` and `reconcile error` read alike.

use super::vocabulary::{GOOD, GOOD_STATE, NEGATIONS, SHORT_OF};

pub struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    /// Splits at non-letters and at changes of case. `TLSReady` is two words.
    pub fn of(text: &'a str) -> Self {
        let mut words = Vec::new();
        for run in text.split(|c: char| !c.is_ascii_alphabetic()).filter(|run| !run.is_empty()) {
            let is_lower = |at: usize| run.as_bytes().get(at).is_some_and(u8::is_ascii_lowercase);
            let mut start = 0;
            for at in (1..run.len()).filter(|&at| !is_lower(at) && (is_lower(at - 1) || is_lower(at + 1))) {
                words.push(&run[start..at]);
                start = at;
            }
            words.push(&run[start..]);
        }
        Self(words)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, list: &[&str]) -> bool {
        self.0.iter().any(|word| is_in(word, list))
    }

    /// Whether it has a word of `list` that does not follow a negation, as it does in `NoErrors`.
    pub fn affirms(&self, list: &[&str]) -> bool {
        let previous = std::iter::once(&"").chain(&self.0);
        self.0.iter().zip(previous).any(|(word, previous)| is_in(word, list) && !is_in(previous, NEGATIONS))
    }

    pub fn starts_with(&self, list: &[&str]) -> bool {
        self.0.first().is_some_and(|word| is_in(word, list))
    }

    pub fn ends_in(&self, list: &[&str]) -> bool {
        self.0.last().is_some_and(|word| is_in(word, list))
    }

    pub fn has_good_state(&self) -> bool {
        self.has(GOOD) || self.has(GOOD_STATE)
    }

    pub fn ends_in_good_state(&self) -> bool {
        self.ends_in(GOOD) || self.ends_in(GOOD_STATE)
    }

    /// Such as `NotReady`, `PartiallyReady` or `NoReplicasAvailable`.
    pub fn denies_good_state(&self) -> bool {
        (self.has(NEGATIONS) || self.has(SHORT_OF)) && self.has_good_state()
    }
}

pub fn is_in(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}
