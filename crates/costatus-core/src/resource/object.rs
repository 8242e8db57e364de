//! What a watch keeps of an object: its verdict, and enough to tell it from its other versions.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::expected::Served;
use crate::decode::decode_json;
use crate::health::{Basis, GroupKind, Judgement, KindRules, Verdict, judge};
use crate::metadata::Labels;
use crate::selector::Selector;

/// One version of an object of any kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resource {
    pub(super) uid: Box<str>,
    /// Its resourceVersion.
    pub(super) version: Box<str>,
    pub(super) created: Timestamp,
    /// A hash of the spec, which is never stored. Some kinds have no generation, and in others the status moves it.
    pub(super) spec: u64,
    pub(super) deleting: bool,
    pub(super) has_status: bool,
    /// It is a Job that Kubernetes deletes once it has finished.
    pub(super) expires: bool,
    pub(super) judgement: Judgement,
    labels: Labels,
}

/// What a watch shows under one name.
#[derive(Clone, Debug)]
pub enum Seen {
    /// The object.
    Present(Arc<Resource>),
    /// There is none. This is how the last one was when it was deleted, if that is known.
    Gone(Option<Arc<Resource>>),
}

/// All that the watches of one kind show.
#[derive(Debug)]
pub struct Listing {
    /// What discovery says of the kind.
    pub served: Served,
    /// By `namespace/name`, or `name`.
    pub objects: BTreeMap<Arc<str>, Seen>,
    /// The namespaces whose watches are not live, and whose objects are left out.
    pub unseen_namespaces: Vec<String>,
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(default)]
    metadata: Metadata,
    #[serde(borrow)]
    spec: Option<&'a RawValue>,
    #[serde(borrow)]
    status: Option<&'a RawValue>,
}

/// It has no annotations: those of a Secret may hold its data.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    uid: Box<str>,
    resource_version: Box<str>,
    creation_timestamp: Option<Timestamp>,
    deletion_timestamp: Option<Timestamp>,
    labels: Labels,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JobSpec {
    ttl_seconds_after_finished: Option<i64>,
}

/// Whether `kind` is Job, whose objects may be deleted as soon as they have a result.
pub fn is_job(kind: &GroupKind) -> bool {
    kind.group == "batch" && kind.kind == "Job"
}

impl Resource {
    /// Judges one object of `kind` by `rules`.
    pub fn decode(rules: &KindRules, kind: &GroupKind, json: &str) -> Self {
        let Object { metadata, spec, status } = match serde_json::from_str(json) {
            Ok(object) => object,
            Err(error) => return Self::undecodable(&error.to_string()),
        };
        let spec = spec.map_or("", RawValue::get);
        let mut judgement = judge(rules, json);
        if judgement.verdict == Verdict::Healthy && judgement.lookups().is_empty() {
            // No finding quotes these, and most objects are healthy.
            (judgement.signal, judgement.message) = Default::default();
        }
        let mut hasher = DefaultHasher::new();
        spec.hash(&mut hasher);
        Self {
            uid: metadata.uid,
            version: metadata.resource_version,
            created: metadata.creation_timestamp.unwrap_or_default(),
            spec: hasher.finish(),
            deleting: metadata.deletion_timestamp.is_some(),
            has_status: status.is_some_and(|status| status.get() != "{}"),
            expires: is_job(kind)
                && decode_json::<JobSpec>(spec).is_ok_and(|it| it.ttl_seconds_after_finished.is_some()),
            judgement,
            labels: metadata.labels,
        }
    }

    /// Stands for an object whose metadata can't be decoded, so that it is not taken to be missing.
    pub fn undecodable(why: &str) -> Self {
        Self {
            uid: Box::default(),
            version: Box::default(),
            created: Timestamp::default(),
            spec: 0,
            deleting: false,
            has_status: true,
            expires: false,
            judgement: Judgement::new(
                Verdict::Unknown,
                Basis::Conventions,
                &format!("it can't be decoded: {why}"),
            ),
            labels: Labels::default(),
        }
    }

    /// Whether its labels match.
    pub fn matches(&self, selector: &Selector) -> bool {
        self.labels.matches(selector)
    }

    /// Whether `other` is the same object, with the same spec and verdict.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        (&self.uid, self.spec, self.judgement.verdict) == (&other.uid, other.spec, other.judgement.verdict)
    }
}

impl Seen {
    pub(super) fn present(&self) -> Option<&Resource> {
        if let Self::Present(object) = self { Some(object) } else { None }
    }

    /// The object, or else the one that was deleted.
    pub(super) fn last(&self) -> Option<&Resource> {
        match self {
            Self::Present(object) => Some(object),
            Self::Gone(object) => object.as_deref(),
        }
    }
}
