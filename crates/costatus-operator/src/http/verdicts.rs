//! What the API server has lately said of each token.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

const ALLOWED_FOR: Duration = Duration::from_mins(1);
/// Short, so that a new grant works by the next scrape.
const REFUSED_FOR: Duration = Duration::from_secs(5);
const FAMILIAR_FOR: Duration = Duration::from_mins(15);
const MOST: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Allowed,
    /// The token is nobody's.
    Unknown,
    /// Its owner lacks the permission.
    Forbidden,
}

/// A token's digest, so that no token is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key([u8; 32]);

impl Key {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

#[derive(Default)]
pub(super) struct Verdicts(HashMap<Key, (Verdict, Instant)>);

impl Verdicts {
    /// A verdict that needs no new review.
    pub fn fresh(&self, key: Key, now: Instant) -> Option<Verdict> {
        let &(verdict, at) = self.0.get(&key)?;
        let life = if verdict == Verdict::Allowed { ALLOWED_FOR } else { REFUSED_FOR };
        (now < at + life).then_some(verdict)
    }

    pub fn was_lately_allowed(&self, key: Key, now: Instant) -> bool {
        self.0.get(&key).is_some_and(|&(verdict, at)| verdict == Verdict::Allowed && now < at + FAMILIAR_FOR)
    }

    /// When it is full, refusals go first, so wrong tokens never push out the scraper's.
    pub fn remember(&mut self, key: Key, verdict: Verdict, now: Instant) {
        self.0.insert(key, (verdict, now));
        if self.0.len() > MOST {
            let least = self.0.iter().min_by_key(|(_, (verdict, at))| (*verdict == Verdict::Allowed, *at));
            if let Some((&key, _)) = least {
                self.0.remove(&key);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_expires_and_a_refusal_ends_familiarity() {
        let (mut verdicts, key, start) = (Verdicts::default(), Key::of("a"), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);
        verdicts.remember(key, Verdict::Allowed, start);
        assert_eq!(verdicts.fresh(key, at(59)), Some(Verdict::Allowed));
        assert_eq!(verdicts.fresh(Key::of("b"), start), None);
        assert_eq!(verdicts.fresh(key, at(60)), None);
        assert!(verdicts.was_lately_allowed(key, at(899)));
        assert!(!verdicts.was_lately_allowed(key, at(900)));

        verdicts.remember(key, Verdict::Forbidden, at(60));
        assert_eq!(verdicts.fresh(key, at(64)), Some(Verdict::Forbidden));
        assert_eq!(verdicts.fresh(key, at(65)), None);
        assert!(!verdicts.was_lately_allowed(key, at(65)));
    }

    #[test]
    fn wrong_tokens_neither_grow_the_cache_nor_push_out_a_good_one() {
        let (mut verdicts, start) = (Verdicts::default(), Instant::now());
        verdicts.remember(Key::of("good"), Verdict::Allowed, start);
        for number in 0..MOST + 10 {
            verdicts.remember(Key::of(&number.to_string()), Verdict::Unknown, start + Duration::from_secs(1));
        }
        assert_eq!(verdicts.0.len(), MOST);
        assert_eq!(verdicts.fresh(Key::of("good"), start), Some(Verdict::Allowed));
    }
}
