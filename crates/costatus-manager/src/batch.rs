//! What mirrors and gates share: each reconcile reads whole watches.

use std::sync::Arc;
use std::time::Duration;

use costatus_core::problem::{Cause, Problem};
use costatus_kube::status_writer::problem;
use costatus_kube::{ApiError, Decode, Health, Subscription, Wake, wait_for_wake};

/// A reconcile reads every object, so a burst of events should make one reconcile and not many.
const BETWEEN_RECONCILES: Duration = Duration::from_millis(50);

/// Why a watch does not show the present.
pub(crate) enum NotSynced {
    Syncing,
    Failed(Problem),
}

impl From<ApiError> for NotSynced {
    fn from(error: ApiError) -> Self {
        Self::Failed(problem(&error, Cause::WatchError))
    }
}

/// Succeeds only while the watch shows the present.
fn live<T: Decode>(watch: &mut Subscription<T>) -> Result<(), NotSynced> {
    match watch.poll().health {
        Health::Live => Ok(()),
        Health::Syncing => Err(NotSynced::Syncing),
        Health::Failed(error) => Err(error.into()),
    }
}

/// The objects of a live watch, and a problem that names one that could not be decoded.
pub(crate) fn read<T: Decode>(
    kind: &str,
    watch: &mut Subscription<T>,
) -> Result<(Vec<Arc<T>>, Option<Problem>), NotSynced> {
    live(watch)?;
    let (mut objects, mut unreadable) = (Vec::new(), None);
    for (key, object) in watch.objects() {
        match object {
            Ok(object) => objects.push(object),
            Err(why) => {
                unreadable =
                    Some(Problem::new(Cause::WatchError, format!("can't decode {kind} {key}: {why}")));
            }
        }
    }
    Ok((objects, unreadable))
}

/// All the objects or none, for a count that one missing object would make wrong.
pub(crate) fn read_all<T: Decode>(kind: &str, watch: &mut Subscription<T>) -> Result<Vec<Arc<T>>, NotSynced> {
    let (objects, unreadable) = read(kind, watch)?;
    unreadable.map_or(Ok(objects), |problem| Err(NotSynced::Failed(problem)))
}

/// Waits until the next reconcile is due.
pub(crate) async fn pause(wake: &Wake, most: Option<Duration>) {
    if most != Some(Duration::ZERO) {
        tokio::time::sleep(BETWEEN_RECONCILES).await;
        wait_for_wake(wake, most.map(|most| most.saturating_sub(BETWEEN_RECONCILES))).await;
    }
}

/// Passes on only the reports that differ from the one before.
pub(crate) fn on_change<R: PartialEq>(mut on_report: impl FnMut(&R)) -> impl FnMut(R, Duration) {
    let mut last = None;
    move |report, _| {
        if last.as_ref() != Some(&report) {
            on_report(last.insert(report));
        }
    }
}
