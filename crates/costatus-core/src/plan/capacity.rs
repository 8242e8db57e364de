//! The record must fit in a ConfigMap. One that could not be stored would have every object applied again without end.

use super::acceptance::ConfigChange;
use super::apply::recorded_digest;
use super::placement::Placement;
use super::refusal::Refusal;
use crate::config::{Item, Record};
use crate::text;

/// The most data that a ConfigMap holds.
const LIMIT: usize = 1024 * 1024;
/// Kept free for the causes of failed prunes, and for the names of what was left behind.
const RESERVE: usize = 8 * 1024;
const ANY_UID: &str = "00000000-0000-0000-0000-000000000000";
const LARGE_GENERATION: i64 = 999_999;

/// Refuses `change` if the record would be too large once the objects of `placement` are applied.
pub(super) fn check_capacity(
    record: &Record,
    change: &ConfigChange,
    placement: &Placement,
) -> Result<(), Refusal> {
    if change.changed_fields.is_empty() {
        return Ok(());
    }
    let placed = placement.placed.iter().map(|it| (it.object, &it.id, it.resource.plural.clone()));
    // The plural of a kind that is not served yet is about this long.
    let unplaced = placement.unplaced.iter().map(|it| (*it, &it.id, format!("{}es", it.id.kind)));
    let applied = placed.chain(unplaced).map(|(object, id, resource)| Item {
        id: id.clone(),
        resource,
        non_critical: object.non_critical,
        keep: object.annotations.keep,
        uid: ANY_UID.to_owned(),
        generation: id.workload_kind().map(|_| LARGE_GENERATION),
        fields: text::digest(""),
        digest: recorded_digest(id, object).to_owned(),
        ..Item::default()
    });
    // The objects that the change drops stay listed until they are pruned.
    let dropped = record.inventory.iter().map(|item| Item { stale: true, prune_error: None, ..item.clone() });
    let mut inventory: Vec<_> = applied.chain(dropped).collect();
    let wanted = placement.placed.len() + placement.unplaced.len();
    inventory.sort_by(|a, b| a.id.cmp(&b.id));
    inventory.dedup_by(|later, first| later.id == first.id);

    let mut full = Record { inventory, ..record.clone() };
    full.accept(change.recorded.clone());
    // A removal marks every item as stale.
    full.inventory.iter_mut().for_each(|item| item.stale = true);
    let size = full.to_json().len() + RESERVE;
    if size <= LIMIT {
        return Ok(());
    }
    let dropped = full.inventory.len().saturating_sub(wanted);
    let with_dropped =
        if dropped == 0 { String::new() } else { format!(", with the {dropped} that it drops,") };
    Err(Refusal::Unrenderable(format!(
        "the bundle is too large: its {wanted} objects{with_dropped} need {} KiB in the applied record, and a ConfigMap holds \
         {} KiB; split it into several configs",
        size.div_ceil(1024),
        LIMIT / 1024
    )))
}

/// Drops the causes of the last failed prunes until the record fits. They are found again by the next attempt.
pub(super) fn drop_causes_that_do_not_fit(record: &mut Record) {
    if record.inventory.iter().all(|item| item.prune_error.is_none()) {
        return;
    }
    let mut excess = record.to_json().len().saturating_sub(LIMIT);
    for item in record.inventory.iter_mut().rev() {
        if let Some(cause) = item.prune_error.take_if(|_| excess > 0) {
            excess = excess.saturating_sub(cause.to_string().len());
        }
    }
}
