//! The recent results of token reviews.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};

const ALLOWED_FOR: Duration = Duration::from_mins(1);
/// Short, so that a new grant works by the next scrape.
const REFUSED_FOR: Duration = Duration::from_secs(5);
/// How long a token that passed is exempt from the rate limit, and passes while the API server is unreachable.
const KNOWN_FOR: Duration = Duration::from_mins(15);
const CAPACITY: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Allowed,
    /// The cluster does not accept the token.
    Unauthenticated,
    /// The token's owner lacks the permission.
    Forbidden,
}

/// A token's digest, so that no token is kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TokenDigest([u8; 32]);

impl TokenDigest {
    pub fn of(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

#[derive(Default)]
pub(super) struct TokenCache(HashMap<TokenDigest, (Access, Instant)>);

impl TokenCache {
    /// The result of the token's last review, unless it is time for another.
    pub fn fresh(&self, key: TokenDigest, now: Instant) -> Option<Access> {
        let &(access, at) = self.0.get(&key)?;
        let life = if access == Access::Allowed { ALLOWED_FOR } else { REFUSED_FOR };
        (now < at + life).then_some(access)
    }

    pub fn was_lately_allowed(&self, key: TokenDigest, now: Instant) -> bool {
        self.0.get(&key).is_some_and(|&(access, at)| access == Access::Allowed && now < at + KNOWN_FOR)
    }

    /// When the cache is full, refusals go first, so wrong tokens never push out the scraper's.
    pub fn remember(&mut self, key: TokenDigest, access: Access, now: Instant) {
        self.0.insert(key, (access, now));
        if self.0.len() > CAPACITY {
            let least = self.0.iter().min_by_key(|(_, (access, at))| (*access == Access::Allowed, *at));
            if let Some((&key, _)) = least {
                self.0.remove(&key);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A cache that was told each result for the token `a` at its second, and a clock that counts from then.
    fn cache_with(results: &[(Access, u64)]) -> (TokenCache, TokenDigest, impl Fn(u64) -> Instant + use<>) {
        let (mut cache, key, start) = (TokenCache::default(), TokenDigest::of("a"), Instant::now());
        let at = move |seconds| start + Duration::from_secs(seconds);
        results.iter().for_each(|&(access, second)| cache.remember(key, access, at(second)));
        (cache, key, at)
    }

    #[test]
    fn a_pass_is_fresh_for_a_minute() {
        let (cache, key, at) = cache_with(&[(Access::Allowed, 0)]);
        assert_eq!(cache.fresh(key, at(59)), Some(Access::Allowed));
        assert_eq!(cache.fresh(TokenDigest::of("b"), at(0)), None);
        assert_eq!(cache.fresh(key, at(60)), None);
    }

    #[test]
    fn a_pass_is_known_for_fifteen_minutes() {
        let (cache, key, at) = cache_with(&[(Access::Allowed, 0)]);
        assert!(cache.was_lately_allowed(key, at(899)));
        assert!(!cache.was_lately_allowed(key, at(900)));
    }

    #[test]
    fn a_refusal_replaces_a_pass_and_is_fresh_for_five_seconds() {
        let (cache, key, at) = cache_with(&[(Access::Allowed, 0), (Access::Forbidden, 60)]);
        assert_eq!(cache.fresh(key, at(64)), Some(Access::Forbidden));
        assert_eq!(cache.fresh(key, at(65)), None);
        assert!(!cache.was_lately_allowed(key, at(65)));
    }

    #[test]
    fn wrong_tokens_neither_grow_the_cache_nor_push_out_a_good_one() {
        let (mut cache, start) = (TokenCache::default(), Instant::now());
        cache.remember(TokenDigest::of("good"), Access::Allowed, start);
        for number in 0..CAPACITY + 10 {
            cache.remember(
                TokenDigest::of(&number.to_string()),
                Access::Unauthenticated,
                start + Duration::from_secs(1),
            );
        }
        assert_eq!(cache.0.len(), CAPACITY);
        assert_eq!(cache.fresh(TokenDigest::of("good"), start), Some(Access::Allowed));
    }
}
