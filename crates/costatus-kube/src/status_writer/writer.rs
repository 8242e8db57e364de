//! When to write each of many objects: once for each change, and never in a hot loop.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use costatus_core::problem::{Cause, Problem};
use costatus_core::resource_version::is_newer;
use futures::{StreamExt, stream};
use tokio::time::Instant;

use super::pacer::{Pacer, Urgency};
use super::write::{Sent, Write};
use crate::retry::Backoff;

const AT_ONCE: usize = 16;
/// After this many writes the caller plans again, so no write acts on old knowledge.
const BATCH: usize = 64;
/// Failed writes are retried this many at a time: one missing permission can fail thousands.
const RETRIES_AT_ONCE: usize = 4;
/// The pace of one object. It bounds a fight with another writer.
const BURST: u32 = 5;
const INTERVAL: Duration = Duration::from_secs(2);
/// How long a write that met a newer object waits for the watch to show that object.
const OVERTAKEN: Duration = Duration::from_secs(1);
/// Longer than a watch can lag without being replaced.
const REMEMBER: Duration = Duration::from_mins(1);

struct Attempt<T> {
    write: Write<T>,
    sent: Sent,
    at: Instant,
    pacer: Pacer,
    /// The attempt before was on the same version.
    repeated: bool,
}

/// Remembers the last write to each object.
pub struct StatusWriter<T> {
    /// By UID.
    attempts: HashMap<Box<str>, Attempt<T>>,
    backoff: Backoff,
    retry_at: Instant,
    /// The last failure that was logged.
    logged: Option<Problem>,
}

impl<T> Default for StatusWriter<T> {
    fn default() -> Self {
        Self { attempts: HashMap::new(), backoff: Backoff::default(), retry_at: Instant::now(), logged: None }
    }
}

impl<T: Clone + PartialEq> StatusWriter<T> {
    /// Given every write that is needed now, sends those that are due. Returns when to call again even if no
    /// watch shows a change.
    pub async fn write<F: Future<Output = Sent>>(
        &mut self,
        needed: Vec<Write<T>>,
        send: impl Fn(Write<T>) -> F,
    ) -> Option<Duration> {
        let uids: HashSet<_> = needed.iter().map(|write| &write.object.uid).collect();
        self.attempts.retain(|uid, attempt| {
            if !uids.contains(uid) && matches!(attempt.sent, Sent::Failed(_)) {
                attempt.sent = Sent::Overtaken;
            }
            uids.contains(uid) || attempt.at.elapsed() < REMEMBER
        });
        let (due, mut wait) = self.choose(needed);
        let sending: Vec<_> = due.iter().cloned().map(send).collect();
        let answers: Vec<_> = stream::iter(sending).buffered(AT_ONCE).collect().await;
        let (mut failed, mut healed) = (false, false);
        for (write, sent) in due.into_iter().zip(answers) {
            let before = self.attempts.remove(&write.object.uid);
            let was_failing = before.as_ref().is_some_and(|before| matches!(before.sent, Sent::Failed(_)));
            let repeated = before.as_ref().is_some_and(|before| before.write.object == write.object);
            let mut pacer = before.map_or_else(|| Pacer::new(BURST, INTERVAL), |before| before.pacer);
            match sent {
                Sent::Stored(_) => {
                    healed |= was_failing;
                    pacer.record_success();
                }
                Sent::Failed(_) => failed = true,
                Sent::Overtaken => wait = sooner(wait, OVERTAKEN),
            }
            // A lost race is not counted, or a busy object would starve us.
            if !matches!(sent, Sent::Overtaken) {
                pacer.record_attempt();
            }
            self.attempts.insert(
                write.object.uid.clone(),
                Attempt { write, sent, at: Instant::now(), pacer, repeated },
            );
        }
        if healed {
            self.backoff.reset();
            self.retry_at = Instant::now();
        } else if failed && self.retry_at <= Instant::now() {
            self.retry_at = Instant::now() + self.backoff.delay();
        }
        if (failed || healed) && self.problem().is_some() {
            wait = sooner(wait, self.retry_at.saturating_duration_since(Instant::now()));
        }
        wait
    }

    /// Like [`Self::write`], for the status of one of our own objects. That has no place to show a failure of the
    /// write itself, so it is logged.
    pub async fn write_own<F: Future<Output = Sent>>(
        &mut self,
        needed: Option<Write<T>>,
        send: impl Fn(Write<T>) -> F,
    ) -> Option<Duration> {
        let wait = self.write(Vec::from_iter(needed), send).await;
        let stuck = || {
            let cause = "the API server says that the object has changed or gone, and the watch shows neither; \
                         does its CRD have the status subresource?";
            self.is_stuck().then(|| Problem::new(Cause::WriteError, cause))
        };
        let problem = self.problem().or_else(stuck);
        if let Some(problem) = problem.as_ref().filter(|_| problem != self.logged) {
            tracing::warn!(%problem, "a status can't be written, and is being retried");
        }
        self.logged = problem;
        wait
    }

    fn choose(&self, needed: Vec<Write<T>>) -> (Vec<Write<T>>, Option<Duration>) {
        let (mut due, mut retries, mut wait) = (Vec::new(), Vec::new(), None);
        for write in needed {
            let Some(last) = self.attempts.get(&write.object.uid) else {
                due.push(write);
                continue;
            };
            let (seen, same) = (&write.object.resource_version, write.change == last.write.change);
            let retry = same && matches!(last.sent, Sent::Failed(_));
            let held = match &last.sent {
                // The watch has not shown our write yet, or that write is all that the server will store.
                Sent::Stored(stored) if is_newer(stored, seen) || (seen == stored && same) => {
                    REMEMBER.saturating_sub(last.at.elapsed())
                }
                Sent::Overtaken if *seen == last.write.object.resource_version => {
                    OVERTAKEN.saturating_sub(last.at.elapsed())
                }
                _ if retry => self.retry_at.saturating_duration_since(Instant::now()),
                _ => Duration::ZERO,
            };
            match held.max(last.pacer.wait(Urgency::Prompt)) {
                Duration::ZERO if retry => retries.push((last.at, write)),
                Duration::ZERO => due.push(write),
                held => wait = sooner(wait, held),
            }
        }
        if due.len() > BATCH {
            // Longest unwritten first, so that objects which keep changing can't crowd out the rest.
            due.sort_by_key(|write| self.attempts.get(&write.object.uid).map(|last| last.at));
            due.truncate(BATCH);
            wait = Some(Duration::ZERO);
        }
        if retries.len() > RETRIES_AT_ONCE {
            retries.sort_by_key(|(at, _)| *at);
            retries.truncate(RETRIES_AT_ONCE);
            wait = sooner(wait, Duration::ZERO);
        }
        due.extend(retries.into_iter().map(|(_, write)| write));
        (due, wait)
    }

    /// Whether the server keeps calling an object changed or gone, while the watch shows no such thing.
    pub fn is_stuck(&self) -> bool {
        let stuck = |last: &Attempt<T>| last.repeated && matches!(last.sent, Sent::Overtaken);
        self.attempts.values().any(|last| stuck(last) && last.at.elapsed() < OVERTAKEN)
    }

    /// The failure of the first object by name whose needed write has not landed.
    pub fn problem(&self) -> Option<Problem> {
        let failures = self.attempts.values().filter_map(|attempt| match &attempt.sent {
            Sent::Failed(problem) => Some((&attempt.write.object, problem)),
            _ => None,
        });
        let (object, problem) = failures.min_by_key(|(object, _)| (&object.namespace, &object.name))?;
        Some(Problem::new(problem.cause, format!("{object}: {problem}")))
    }
}

#[expect(clippy::unnecessary_wraps, reason = "it folds into an Option")]
fn sooner(wait: Option<Duration>, other: Duration) -> Option<Duration> {
    Some(wait.map_or(other, |wait| wait.min(other)))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::ready;

    use costatus_core::metadata::Identity;

    use super::*;

    fn need(uid: usize, version: usize, change: bool) -> Write<bool> {
        let (uid, resource_version) = (uid.to_string().into(), version.to_string().into());
        Write { object: Identity { uid, resource_version, ..Identity::default() }, change }
    }

    /// Returns how many writes were sent, and the wait.
    async fn write_once(
        writer: &mut StatusWriter<bool>,
        needed: Vec<Write<bool>>,
        answer: &Sent,
    ) -> (usize, Option<Duration>) {
        let count = Cell::new(0);
        let send = |_| {
            count.set(count.get() + 1);
            ready(answer.clone())
        };
        let wait = writer.write(needed, send).await;
        (count.get(), wait)
    }

    #[tokio::test(start_paused = true)]
    async fn nothing_is_decided_from_a_version_older_than_our_write() {
        let (mut writer, stored) = (StatusWriter::default(), Sent::Stored("10".into()));
        for (version, change, expected) in [(7, true, 1), (8, true, 0), (9, false, 0), (11, true, 1)] {
            assert_eq!(
                write_once(&mut writer, vec![need(1, version, change)], &stored).await.0,
                expected,
                "{version}"
            );
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_lost_race_is_retried_as_soon_as_the_watch_shows_a_change() {
        let mut writer = StatusWriter::default();
        for version in 1..20 {
            assert_eq!(write_once(&mut writer, vec![need(1, version, true)], &Sent::Overtaken).await.0, 1);
            assert_eq!(
                write_once(&mut writer, vec![need(1, version, true)], &Sent::Overtaken).await,
                (0, Some(OVERTAKEN))
            );
        }
        assert_eq!(writer.problem(), None);
    }

    #[tokio::test(start_paused = true)]
    async fn many_failures_are_retried_slowly_and_heal_together() {
        let (mut writer, denied) =
            (StatusWriter::default(), Sent::Failed(Problem::new(Cause::PermissionMissing, "no")));
        let all = || (0..500).map(|uid| need(uid, 1, true)).collect();
        let (start, mut sent) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_mins(1) {
            let (count, wait) = write_once(&mut writer, all(), &denied).await;
            sent += count;
            tokio::time::sleep(wait.unwrap()).await;
        }
        assert!((520..700).contains(&sent), "{sent}");
        let start = Instant::now();
        while writer.problem().is_some() {
            let (_, wait) = write_once(&mut writer, all(), &Sent::Stored("2".into())).await;
            tokio::time::sleep(wait.filter(|_| writer.problem().is_some()).unwrap_or_default()).await;
        }
        assert!(start.elapsed() < Duration::from_secs(5), "{:?}", start.elapsed());
    }

    #[tokio::test(start_paused = true)]
    async fn the_failure_of_an_object_that_is_gone_is_forgotten() {
        let (mut writer, failed) =
            (StatusWriter::default(), Sent::Failed(Problem::new(Cause::WriteError, "no")));
        write_once(&mut writer, vec![need(1, 1, true)], &failed).await;
        assert!(writer.problem().is_some());
        assert_eq!(write_once(&mut writer, Vec::new(), &failed).await, (0, None));
        assert_eq!(writer.problem(), None);
    }
}
