//! Finds broken rules in the requests that the proxy saw during a fault.
//!
//! Several watchers may send the very same request, and one may still be retrying after an earlier fault. So the
//! checks count watchers, and can fail until all are back.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::{Effect, ProxiedRequest};

/// One replica's requests in one term, from the moment at which its watches were ended.
pub(super) struct Traffic {
    /// The watches that were open before.
    pub(super) before: Vec<ProxiedRequest>,
    pub(super) requests: Vec<ProxiedRequest>,
    /// The watches that are open now.
    pub(super) after: Vec<ProxiedRequest>,
}

/// The path and the selectors.
fn subject(request: &ProxiedRequest) -> (&str, Option<&str>, Option<&str>) {
    (request.path(), request.parameter("labelSelector"), request.parameter("fieldSelector"))
}

/// These are always watched, and never listed in pages for another reason.
pub(super) fn is_of_all_configs(request: &ProxiedRequest) -> bool {
    subject(request) == ("/apis/costatus.dev/v1/operatorconfigs", None, None)
}

impl Traffic {
    /// Each watcher sends at most one request within a Retry-After.
    pub(super) fn honours_retry_after(&self) -> Result<()> {
        for (position, refused) in self.requests.iter().enumerate() {
            let Some(Effect::Throttle(wait)) = refused.effect else { continue };
            let is_same = |other: &&ProxiedRequest| other.is_watch() && subject(other) == subject(refused);
            let [before, after] = [&self.before, &self.after].map(|open| open.iter().filter(is_same).count());
            // Watchers of pods come and go, so there is no counting them.
            if before == 0 || refused.path().ends_with("/pods") {
                continue;
            }
            let later = self.requests[position..].iter().filter(is_same);
            let sent = later.take_while(|request| request.at < refused.at + wait).count();
            let watchers = before.max(after);
            ensure!(
                sent <= watchers,
                "Retry-After was ignored: {watchers} watches of {} were sent {sent} times within {wait:?} of a 429",
                refused.path()
            );
        }
        Ok(())
    }

    /// Only a watcher that had no watch open before has a reason to list.
    pub(super) fn resumes_without_a_list(&self) -> Result<()> {
        let [before, after] =
            [&self.before, &self.after].map(|open| open.iter().filter(|it| is_of_all_configs(it)).count());
        ensure!(after >= before, "only {after} of {before} watches of operatorconfigs are back");
        let is_first_page = |request: &&ProxiedRequest| {
            let limit = request.parameter("limit").and_then(|limit| limit.parse::<u32>().ok());
            request.is_list() && limit >= Some(100) && request.parameter("continue").is_none()
        };
        let lists = self.requests.iter().filter(is_first_page).filter(|it| is_of_all_configs(it)).count();
        ensure!(
            lists <= after - before,
            "operatorconfigs were listed {lists} times where a watch could resume"
        );
        Ok(())
    }
}

/// The proxy knows a request's user only by a token that is still valid.
pub(super) fn uses_new_tokens(users: &[&str], since_rotation: &[ProxiedRequest]) -> Result<()> {
    for user in users {
        let refused = since_rotation.iter().filter(|request| request.user.is_empty()).count();
        let goes_on = since_rotation.iter().any(|request| request.user == *user);
        ensure!(goes_on, "{user} has not used its new token, and {refused} requests had an old one");
    }
    Ok(())
}

/// How long a replica has to get its watches back, or to read its token again. It is well short of the minute after
/// which a token file is read in any case.
pub(super) const DEADLINE: Duration = Duration::from_secs(15);

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;
    use std::time::Instant;

    use super::*;

    const THROTTLED: Option<Effect> = Some(Effect::Throttle(Duration::from_secs(2)));

    fn get(millis: u64, query: &str, effect: Option<Effect>) -> ProxiedRequest {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let target = format!("/apis/costatus.dev/v1/operatorconfigs?&{query}");
        let at = *START + Duration::from_millis(millis);
        ProxiedRequest { at, user: "one".into(), method: "GET".into(), target, effect }
    }

    fn watch(millis: u64, effect: Option<Effect>) -> ProxiedRequest {
        get(millis, "watch=true", effect)
    }

    fn traffic(before: usize, requests: &[ProxiedRequest], after: usize) -> Traffic {
        let [before, after] = [before, after].map(|count| vec![watch(0, None); count]);
        Traffic { before, requests: requests.into(), after }
    }

    #[test]
    fn a_watch_that_is_sent_again_too_soon_is_found() {
        let verdict = |watchers, again| {
            traffic(watchers, &[watch(0, THROTTLED), again], watchers).honours_retry_after()
        };
        assert!(verdict(1, watch(1900, None)).unwrap_err().to_string().contains("Retry-After was ignored"));
        verdict(1, watch(2000, None)).unwrap();
        verdict(2, watch(5, THROTTLED)).unwrap();
        verdict(1, get(5, "watch=true&labelSelector=a", None)).unwrap();
    }

    #[test]
    fn a_list_in_place_of_a_resumed_watch_is_found() {
        let verdict = |query, after| traffic(1, &[get(9, query, None)], after).resumes_without_a_list();
        assert!(verdict("limit=100", 1).unwrap_err().to_string().contains("listed 1 times"));
        assert!(verdict("watch=true", 0).unwrap_err().to_string().contains("only 0 of 1"));
        verdict("limit=100", 2).unwrap();
        for harmless in ["limit=1", "limit=100&fieldSelector=a", "limit=100&continue=a"] {
            verdict(harmless, 1).unwrap();
        }
    }

    #[test]
    fn a_replica_that_keeps_its_old_token_is_found() {
        let requests = [ProxiedRequest { user: String::new(), ..watch(0, None) }, watch(1, None)];
        uses_new_tokens(&["one"], &requests).unwrap();
        let found = uses_new_tokens(&["one", "two"], &requests).unwrap_err().to_string();
        assert!(found.starts_with("two has not used its new token"), "{found}");
    }
}
