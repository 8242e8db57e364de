//! A PersistentVolumeClaim is healthy once it is bound, and while it waits for its first consumer.

use super::{Dependency, built_in};
use crate::health::object::Object;
use crate::health::related::Fact;
use crate::health::{Judgement, Lookup, RelatedKind, RelatedObjects, Verdict};

pub const STORAGE_CLASSES: Lookup = Lookup { kind: RelatedKind::StorageClass, namespace: None };
/// The scheduler sets it once a pod needs the volume.
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
/// It wins over `spec.storageClassName`.
const BETA_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
const PENDING: &str = "status.phase is Pending";

pub fn judge(claim: &Object) -> Judgement {
    match &*claim.status.text("phase") {
        "Bound" => built_in(Verdict::Healthy, "status.phase is Bound"),
        "Lost" => built_in(Verdict::Failed, "status.phase is Lost"),
        "Pending" | "" => pending(claim),
        _ => built_in(Verdict::Unknown, "status.phase is not Pending, Bound or Lost"),
    }
}

fn pending(claim: &Object) -> Judgement {
    let (spec, annotations) = (claim.spec(), claim.metadata.map("annotations"));
    let class = match annotations.get(BETA_CLASS) {
        Some(_) => annotations.text(BETA_CLASS),
        None => spec.text("storageClassName"),
    };
    // A claim that names its volume is bound at once, whatever its class.
    if class.is_empty() || annotations.get(SELECTED_NODE).is_some() || !spec.text("volumeName").is_empty() {
        return built_in(Verdict::Progressing, PENDING);
    }
    built_in(Verdict::Unknown, &format!("{PENDING}, and StorageClass {class} has not been read"))
        .depending_on(Dependency::StorageClass(class.into()))
}

pub fn resolve(class: &str, related: &RelatedObjects) -> Option<Judgement> {
    Some(match related.find(&STORAGE_CLASSES, class)?.next() {
        Some(Fact::StorageClass { waits_for_consumer: true }) => {
            built_in(Verdict::Healthy, "it waits for its first consumer")
        }
        Some(_) => built_in(Verdict::Progressing, PENDING),
        None => built_in(Verdict::Progressing, &format!("{PENDING}, and there is no StorageClass {class}")),
    })
}
