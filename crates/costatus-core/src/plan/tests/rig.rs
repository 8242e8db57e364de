//! Takes a plan through every stage, with the metadata of live objects as plain input.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use costatus_api::{NetworkSpec, OperatorConfigSpec};
use kube_core::ApiResource;
use serde_json::{Value, json};

use crate::Finding;
use crate::config::{Accepted, Item, ObjectId, Record};
use crate::plan::*;

pub const NAME: &str = "net";
const REVISION: u64 = 7;
pub const CAUGHT_UP: PublishedRevisions =
    PublishedRevisions { answered: Some(REVISION), rolled_out: Some(REVISION) };
pub const ANSWERED: PublishedRevisions = PublishedRevisions { answered: Some(REVISION), rolled_out: None };
pub const BEHIND: PublishedRevisions =
    PublishedRevisions { answered: Some(REVISION - 1), rolled_out: Some(REVISION - 1) };

/// `Kind/name`, in the namespace `ns` if the kind has namespaces.
pub fn id(text: &str) -> ObjectId {
    let (kind, name) = text.split_once('/').unwrap();
    let (group, namespaced) = match kind {
        "Deployment" => ("apps", true),
        "Job" => ("batch", true),
        "RoleBinding" => ("rbac.authorization.k8s.io", true),
        "Thing" | "Unserved" => ("example.com", true),
        "ValidatingWebhookConfiguration" => ("admissionregistration.k8s.io", false),
        "CustomResourceDefinition" => ("apiextensions.k8s.io", false),
        "Namespace" => ("", false),
        _ => ("", true),
    };
    ObjectId {
        group: group.into(),
        kind: kind.into(),
        namespace: namespaced.then(|| "ns".into()),
        name: name.into(),
    }
}

pub fn object(id: ObjectId, spec: &Value) -> RenderedObject {
    let Value::Object(manifest) = json!({"spec": spec}) else { unreachable!() };
    RenderedObject::new(id, "v1".into(), Location { file: "b/all.yaml".into(), line: 3 }, manifest)
}

/// Discovery's answers about `objects`. Every kind is served, but for `Unserved`.
pub fn discovered(objects: &[RenderedObject]) -> DiscoveredKinds<&'static str> {
    let served = |object: &RenderedObject| ServedKind {
        resource: ApiResource::from_gvk(&object.gvk()),
        namespaced: id(&format!("{}/any", object.id.kind)).namespace.is_some(),
    };
    let mut kinds = DiscoveredKinds::default();
    for asked in kinds.to_discover(objects) {
        let found =
            objects.iter().filter(|object| object.id.group == asked.group && object.id.kind != "Unserved");
        kinds.insert(&asked, Ok(found.map(served).collect()));
    }
    kinds
}

pub fn config(spec: Value) -> CurrentConfig {
    CurrentConfig::new(NAME, 1, Ok(serde_json::from_value(spec).unwrap()), None)
}

/// A spec whose bundle renders `objects`, each a `Kind/name` or a `Kind/name=content`.
pub fn deploying(objects: &[&str]) -> Value {
    json!({"bundle": {"name": "b", "values": {"objects": objects}}})
}

/// `spec` with more fields.
pub fn with(mut spec: Value, more: Value) -> Value {
    let (Some(fields), Value::Object(more)) = (spec.as_object_mut(), more) else { unreachable!() };
    fields.extend(more);
    spec
}

pub fn in_state(state: &str, objects: &[&str]) -> CurrentConfig {
    config(with(deploying(objects), json!({"managementState": state})))
}

/// Renders the bundle `b`, in which the value `port` is immutable. There is no other bundle.
pub fn render(spec: &OperatorConfigSpec, cluster: Option<&NetworkSpec>) -> Result<Rendered, String> {
    let accepted = Accepted {
        spec: spec.clone(),
        cluster: cluster.cloned(),
        version: target_version(spec, None, None),
        immutable: spec.bundle.iter().map(|_| "port".to_owned()).collect(),
        ..Accepted::default()
    };
    if spec.bundle.as_ref().is_some_and(|bundle| bundle.name != "b") {
        return Err("no such bundle".into());
    }
    let listed = accepted.values().and_then(|values| values.get("objects")?.as_array());
    let objects = listed.into_iter().flatten().filter_map(Value::as_str).map(|text| {
        let (name, content) = text.split_once('=').unwrap_or((text, ""));
        object(id(name), &json!({content: 0}))
    });
    let objects = objects.collect();
    Ok(Rendered::new(accepted.clone(), accepted, objects))
}

#[derive(Debug, Default)]
pub struct Rig {
    pub record: Record,
    pub live: BTreeMap<ObjectId, LiveMetadata>,
    pub history: History,
    pub network: Option<NetworkSpec>,
    /// The config in force can't be rendered again.
    pub suspension: Option<Suspension>,
    /// Every write to these objects fails.
    pub refused: BTreeSet<ObjectId>,
    /// A finalizer holds these objects.
    pub held: BTreeSet<ObjectId>,
    /// No request about these objects ends.
    pub slow: BTreeSet<ObjectId>,
    /// The configs that own these objects have dropped them.
    pub dropped_by_others: BTreeSet<ObjectId>,
    pub heirs: Heirs,
    /// The files of the bundle that hold nothing.
    pub empty_files: Vec<String>,
    writes: u64,
}

/// What one reconcile did and said.
#[derive(Debug, PartialEq)]
pub struct Reconciled {
    /// Such as `apply ConfigMap/a`.
    pub writes: Vec<String>,
    pub waits: Option<PruneWait>,
    pub findings: Vec<Finding>,
    pub expectations: Expectations,
    pub is_removed: bool,
    pub needs_retry: bool,
}

impl Reconciled {
    /// Each finding's impact and reason, sorted.
    pub fn verdicts(&self) -> Vec<String> {
        let mut findings = self.findings.clone();
        findings.sort();
        findings.iter().map(|finding| format!("{:?} {}", finding.impact, finding.reason)).collect()
    }

    pub fn says(&self, message: &str) -> bool {
        self.findings.iter().any(|finding| finding.message == message)
    }
}

impl Rig {
    pub fn installed(objects: &[&str]) -> Self {
        let mut rig = Self::default();
        rig.reconcile(&config(deploying(objects)), CAUGHT_UP);
        rig.restart();
        rig
    }

    pub fn restart(&mut self) {
        self.record = Record::from_json(&self.record.to_json()).unwrap();
        self.history = History::new(&self.record);
    }

    pub fn accept(&self, config: &CurrentConfig) -> Result<ConfigChange, Refusal> {
        let spec = match candidate(config, &self.record)? {
            Candidate::Frozen(change) => return Ok(*change),
            Candidate::NeedsRendering(spec) => spec,
        };
        let cluster = cluster_in_force(&self.record, spec, self.network.as_ref())?;
        let rendered = render(spec, cluster).map_err(Refusal::Unrenderable)?;
        ConfigChange::rendered(config, &self.record, &rendered).accept(config)
    }

    pub fn reconcile(&mut self, config: &CurrentConfig, published: PublishedRevisions) -> Reconciled {
        let mut plan = Plan::new(config, self.record.clone(), self.accept(config));
        let mut writes = Vec::new();
        match (plan.config_to_apply(), self.suspension.clone()) {
            (None, _) => {}
            (Some(_), Some(why)) => plan.suspend(why),
            (Some(in_force), None) => {
                let rendered = render(&in_force.spec, in_force.cluster.as_ref()).unwrap();
                let rendered = Rendered { empty_files: self.empty_files.clone(), ..rendered };
                self.apply_all(&mut plan, &rendered, &mut writes);
            }
        }
        let mut waits = None;
        match plan.prunes(REVISION, published) {
            Prunes::Nothing => {}
            Prunes::Wait { reason, recheck } => {
                waits = Some(reason);
                if !recheck.is_empty() {
                    let gone = recheck.into_iter().filter(|id| !self.live.contains_key(id));
                    plan.record_prunes(&gone.map(|id| (id, PruneOutcome::Gone)).collect());
                }
            }
            Prunes::Proceed { mut queue, .. } => {
                while let Some(items) = queue.next_kind() {
                    items.iter().for_each(|item| queue.note(item, self.prune(item, &mut writes)));
                }
                plan.record_prunes(&queue.into_outcomes());
            }
        }
        self.record = plan.record().clone();
        let expectations = plan.expectations(&self.history);
        Reconciled {
            writes,
            waits,
            findings: plan.findings(),
            expectations,
            is_removed: plan.is_removed(),
            needs_retry: plan.needs_retry(),
        }
    }

    fn apply_all(&mut self, plan: &mut Plan, rendered: &Rendered, writes: &mut Vec<String>) {
        let placement = place(&rendered.objects, &discovered(&rendered.objects)).unwrap();
        let applies = plan.applies(rendered, &placement);
        let listed: BTreeSet<_> = plan.record().inventory.iter().map(|item| &item.id).collect();
        assert!(applies.iter().all(|apply| listed.contains(&apply.id)), "applied before it is listed");
        let outcomes: Vec<_> = applies.iter().map(|apply| (apply, self.apply(apply, writes))).collect();
        let unplaced = placement.unplaced.iter();
        let failures =
            unplaced.map(|object| ApplyFailure::of_object(&object.id, Cause::KindNotServed(object.gvk())));
        let standing = self.history.failures(&outcomes, Instant::now());
        plan.record_applies(outcomes, failures.chain(standing).collect());
    }

    fn apply(&mut self, apply: &Apply, writes: &mut Vec<String>) -> ApplyOutcome {
        let id = &apply.id;
        let live = self.live.get(id).cloned();
        let step = match (apply.step(live.as_ref()), &live) {
            (ApplyStep::AskOwner(_), Some(live)) if self.dropped_by_others.contains(id) => {
                apply.step_as_heir(live)
            }
            (step, _) => step,
        };
        match step {
            ApplyStep::Done(outcome) => outcome,
            ApplyStep::AskOwner(owner) => {
                ApplyOutcome::Failed(Cause::OwnedByOther(format!("config/{owner}")))
            }
            _ if self.slow.contains(id) => ApplyOutcome::Pending,
            _ if self.refused.contains(id) => ApplyOutcome::Failed(Cause::Request("no".into())),
            ApplyStep::Replace => {
                self.delete(id, writes);
                self.apply(apply, writes)
            }
            ApplyStep::Create | ApplyStep::Update => {
                self.writes += 1;
                let written = LiveMetadata {
                    uid: live.as_ref().map_or(format!("uid-{}", self.writes), |live| live.uid.clone()),
                    resource_version: self.writes.to_string(),
                    generation: Some(live.and_then(|live| live.generation).unwrap_or(0) + 1),
                    owner: Some(format!("config/{NAME}")),
                    digest: Some(apply.object.digest.clone()),
                    owned_fields: format!("the fields of {}", apply.object.digest),
                    annotations: apply.object.annotations,
                    ..LiveMetadata::default()
                };
                writes.push(format!("apply {}/{}", id.kind, id.name));
                self.history.note_write(id, &written);
                self.live.insert(id.clone(), written.clone());
                ApplyOutcome::Written { live: written, gained_fields: Vec::new() }
            }
        }
    }

    fn prune(&mut self, item: &Item, writes: &mut Vec<String>) -> PruneOutcome {
        let id = &item.id;
        match prune_step(NAME, item, self.live.get(id), self.heirs.of(id)) {
            PruneStep::Done(outcome) => outcome,
            _ if self.slow.contains(id) => PruneOutcome::Pending,
            _ if self.refused.contains(id) => PruneOutcome::Failed(Cause::Request("no".into())),
            PruneStep::Release(_) => {
                writes.push(format!("release {}/{}", id.kind, id.name));
                self.live.get_mut(id).unwrap().owner = None;
                PruneOutcome::LeftBehind
            }
            PruneStep::Delete(_) => {
                self.delete(id, writes);
                if self.live.contains_key(id) { PruneOutcome::Terminating } else { PruneOutcome::Gone }
            }
        }
    }

    fn delete(&mut self, id: &ObjectId, writes: &mut Vec<String>) {
        writes.push(format!("delete {}/{}", id.kind, id.name));
        if self.held.contains(id) {
            self.live.get_mut(id).unwrap().terminating = true;
        } else {
            self.live.remove(id);
        }
    }

    pub fn live_mut(&mut self, name: &str) -> &mut LiveMetadata {
        self.live.get_mut(&id(name)).unwrap()
    }
}
