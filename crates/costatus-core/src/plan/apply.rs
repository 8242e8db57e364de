//! Stage 3: what to do about each object that the config in force wants.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use kube_core::ApiResource;
use serde_json::Value;

use super::failure::Cause;
use super::metadata::{ExpectedMetadata, FIELD_MANAGER, LiveMetadata};
use super::placement::Placed;
use super::rendered::RenderedObject;
use super::replace::set_replicas;
use super::sharing::share_manager;
use crate::config::{Item, ObjectId};
use crate::fields::{FieldSet, Managers};

/// One object that must be as the bundle has it. Whether that takes a write depends on the live object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Apply {
    /// The object's true name.
    pub id: ObjectId,
    /// Its endpoint.
    pub resource: ApiResource,
    pub(super) object: RenderedObject,
    pub(super) expected: ExpectedMetadata,
    /// The replicas that the record holds for a replacement that has begun.
    pub(super) replicas: Option<i64>,
}

/// The next thing to do about one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApplyStep {
    /// No request is needed, or none would help.
    Done(ApplyOutcome),
    /// Apply [the manifest](Apply::manifest).
    Create,
    /// Make an [`Update`](super::Update).
    Update,
    /// The object is a Job that has changed, and must run again. Replace it.
    Replace,
    /// The config with this name owns the object. Read its record. If it [has dropped](crate::config::Record::has_dropped)
    /// the object, go on with [`Apply::step_as_heir`]. If not, the apply fails with [`Cause::OwnedByOther`].
    AskOwner(String),
}

/// How one object was left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApplyOutcome {
    /// The object was right already.
    Unchanged(LiveMetadata),
    /// The object is a Job that has run, and that Kubernetes has cleaned up.
    Expired,
    /// The object was applied.
    Written {
        /// The API server's answer.
        live: LiveMetadata,
        /// The paths of the fields that we own now, and did not before.
        gained_fields: Vec<String>,
    },
    /// The object's requests have not ended, or wait for those of an earlier stage.
    Pending,
    /// The object is to be replaced by the next reconcile, once the record holds these replicas.
    MustRecordReplicas(i64),
    /// The object is not as it should be.
    Failed(Cause),
}

impl ApplyOutcome {
    /// The object's metadata, if the object is as the bundle has it.
    pub fn live(&self) -> Option<&LiveMetadata> {
        match self {
            Self::Unchanged(live) | Self::Written { live, .. } => Some(live),
            Self::Expired | Self::Pending | Self::MustRecordReplicas(_) | Self::Failed(_) => None,
        }
    }

    /// Whether it is too early to say if the object can be applied.
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending | Self::MustRecordReplicas(_))
    }
}

impl Apply {
    /// Makes `item` the inventory's entry for `placed`, keeping what it knows of the last apply.
    pub(super) fn listed_as(config: &Arc<str>, placed: &Placed, item: &mut Item) -> Self {
        let Placed { object, id, resource } = placed;
        item.id.clone_from(id);
        item.resource.clone_from(&resource.plural);
        item.non_critical = object.non_critical;
        item.keep = object.annotations.keep;
        item.stale = false;
        item.prune_error = None;
        // An apply that landed unrecorded is made again, or an old generation would pass for the new one.
        let is_recorded = item.was_applied() && item.digest == recorded_digest(id, object);
        let expected = ExpectedMetadata {
            config: config.clone(),
            uid: is_recorded.then(|| item.uid.clone()),
            digest: object.digest.clone(),
            owned_fields: item.fields.clone(),
            applied_generation: item.generation,
            checked_generation: None,
        };
        Self {
            id: id.clone(),
            resource: resource.clone(),
            object: (*object).clone(),
            expected,
            replicas: item.replicas.filter(|_| !object.enforces_replicas()),
        }
    }

    /// The name of the config.
    pub fn config(&self) -> &str {
        &self.expected.config
    }

    /// Tells this manifest from any other.
    pub fn digest(&self) -> &str {
        &self.expected.digest
    }

    /// What is applied to create the object.
    pub fn manifest(&self) -> Value {
        let mut manifest = self.object.manifest(self.config(), self.id.namespace.as_deref(), None).into();
        set_replicas(&mut manifest, self.replicas);
        manifest
    }

    /// Whether this object is the CRD of `other`.
    pub fn defines(&self, other: &Self) -> bool {
        let ApiResource { plural, group, .. } = &other.resource;
        self.id.is_crd() && self.id.name.split_once('.') == Some((plural, group))
    }

    /// Whether an apply of the object is on record: for a workload or a Job, one of this very manifest.
    pub fn is_on_record(&self) -> bool {
        self.expected.uid.is_some()
    }

    /// The outcome, if a watch's copy of the metadata settles it. A watch may be behind, and does not see an object
    /// that has never been ours, so it can't show that a write is needed.
    pub fn outcome_from_cache(&self, cached: &LiveMetadata) -> Option<ApplyOutcome> {
        self.expected.matches(cached).then(|| ApplyOutcome::Unchanged(cached.clone()))
    }

    /// What to do, given a fresh read of the object.
    pub fn step(&self, live: Option<&LiveMetadata>) -> ApplyStep {
        let has_run_and_expired = self.object.expires && self.is_on_record();
        // The TTL controller deletes a Job in the foreground, so it stays for a while until its pods have gone.
        let is_expiring = |live: &LiveMetadata| {
            has_run_and_expired && live.terminating && self.expected.uid.as_ref() == Some(&live.uid)
        };
        let Some(live) = live.filter(|live| !is_expiring(live)) else {
            return if has_run_and_expired {
                ApplyStep::Done(ApplyOutcome::Expired)
            } else {
                ApplyStep::Create
            };
        };
        // An undo gives a Deployment the annotations that it had then, which may name the config before us.
        let is_ours_undone = live.has_undo && self.expected.uid.as_ref() == Some(&live.uid);
        match (&live.owner, live.owning_config()) {
            _ if is_ours_undone => self.step_as_heir(live),
            (_, Some(other)) if other != self.config() && !self.id.is_namespace() => {
                ApplyStep::AskOwner(other.to_owned())
            }
            (Some(no_config), None) => {
                ApplyStep::Done(ApplyOutcome::Failed(Cause::OwnedByOther(no_config.clone())))
            }
            _ => self.step_as_heir(live),
        }
    }

    /// What to do about a live object that no other config has a claim to.
    pub fn step_as_heir(&self, live: &LiveMetadata) -> ApplyStep {
        let has_changed = live.is_owned_by(self.config()) && live.digest.as_deref() != Some(self.digest());
        if self.expected.matches(live) {
            ApplyStep::Done(ApplyOutcome::Unchanged(live.clone()))
        } else if live.terminating {
            ApplyStep::Done(ApplyOutcome::Failed(Cause::Terminating))
        } else if self.id.is_job() && has_changed && self.object.may_replace(live) {
            ApplyStep::Replace
        } else {
            ApplyStep::Update
        }
    }

    /// The `managedFields` to store after an apply that answered with `reply`, if that left us owning an ignored field.
    pub fn without_ignored_fields(&self, reply: &ObjectMeta) -> Option<Vec<ManagedFieldsEntry>> {
        if self.object.ignored.is_empty() {
            return None;
        }
        let stored = Managers::of(reply);
        let mut managers = stored.clone();
        let ours = managers.applied_by(&self.manager_in(&reply.clone().into()), &self.resource.api_version);
        self.object.ignored.iter().for_each(|path| ours.remove_matching(&path.0));
        (managers != stored).then(|| managers.to_wire())
    }

    /// The outcome of a write that turned the metadata `before` into `after`.
    pub fn written(&self, before: Option<&ObjectMeta>, after: &ObjectMeta) -> ApplyOutcome {
        let live = LiveMetadata::from(after.clone());
        let manager = self.manager_in(&live);
        let ours = |metadata| -> FieldSet {
            std::mem::take(Managers::of(metadata).applied_by(&manager, &self.resource.api_version))
        };
        // Only a repair can be part of a fight.
        let is_repair = |before: &&ObjectMeta| {
            LiveMetadata::from((*before).clone()).digest_of(self.config()) == Some(self.digest())
        };
        let gained = before.filter(is_repair).map(|before| ours(after).paths_not_in(&ours(before)));
        ApplyOutcome::Written {
            live,
            gained_fields: gained.iter().flatten().map(ToString::to_string).collect(),
        }
    }

    /// The field manager as which this config has applied the object.
    fn manager_in(&self, live: &LiveMetadata) -> String {
        live.share_of(self.config())
            .map_or_else(|| FIELD_MANAGER.to_owned(), |share| share_manager(&share.config))
    }

    /// What the object's metadata must go on showing after `outcome`. Anything else calls for a reconcile.
    pub fn expected_after(&self, outcome: &ApplyOutcome) -> Option<ExpectedMetadata> {
        let mut expected = self.expected.clone();
        match outcome {
            ApplyOutcome::Failed(_) | ApplyOutcome::Pending | ApplyOutcome::MustRecordReplicas(_) => {
                return None;
            }
            ApplyOutcome::Unchanged(_) | ApplyOutcome::Expired => {}
            ApplyOutcome::Written { live, .. } => {
                expected.uid = Some(live.uid.clone());
                live.owned_fields_of(self.config()).clone_into(&mut expected.owned_fields);
                expected.applied_generation = self.checked_generation(outcome);
            }
        }
        expected.checked_generation = self.checked_generation(outcome);
        Some(expected)
    }

    /// The generation at which `outcome` shows a workload to be as we applied it. `None` for any other kind.
    pub(super) fn checked_generation(&self, outcome: &ApplyOutcome) -> Option<i64> {
        self.id.workload_kind()?;
        outcome.live()?.generation
    }

    /// Notes `outcome` in the object's entry of the inventory.
    pub(super) fn record(&self, outcome: &ApplyOutcome, item: &mut Item) {
        item.replicas = match outcome {
            ApplyOutcome::MustRecordReplicas(replicas) => Some(*replicas),
            ApplyOutcome::Pending | ApplyOutcome::Failed(_) => item.replicas,
            ApplyOutcome::Unchanged(_) | ApplyOutcome::Expired | ApplyOutcome::Written { .. } => None,
        };
        let ApplyOutcome::Written { live: written, .. } = outcome else { return };
        item.uid.clone_from(&written.uid);
        written.owned_fields_of(self.config()).clone_into(&mut item.fields);
        item.generation = written.generation.filter(|_| self.id.workload_kind().is_some());
        recorded_digest(&self.id, &self.object).clone_into(&mut item.digest);
    }
}

/// The record holds digests only for workloads and Jobs. That of a Secret would help to guess its data.
pub(super) fn recorded_digest<'a>(id: &ObjectId, object: &'a RenderedObject) -> &'a str {
    if id.workload_kind().is_some() || id.is_job() { &object.digest } else { "" }
}
