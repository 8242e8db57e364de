//! Assesses each saved object. No I/O.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use costatus_api::{NON_CRITICAL_ANNOTATION, OperatorConfigSpec, WorkloadKind};
use costatus_bundle::files::{Document, Error, Identity};
use costatus_core::config::{Violation, validate_config};
use costatus_core::text;
use costatus_core::workload::{Expected, Pick, Pod, Snapshot, Standing, Workload};
use k8s_openapi::api::apps::v1::{DaemonSetStatus, DeploymentStatus, StatefulSetStatus};
use k8s_openapi::api::core::v1::PodStatus;
use kube::api::{DynamicObject, ObjectMeta};
use serde::Serialize;
use serde_json::{Value, json};

use crate::read::component::{Component, State};
use crate::read::decode::{self, CONFIG, NETWORK};

const CLUSTER_OPERATOR: (&str, &str) = ("config.openshift.io", "ClusterOperator");
const POD: (&str, &str) = ("", "Pod");
const KINDS: [(&str, &str); 7] = [
    CONFIG,
    NETWORK,
    CLUSTER_OPERATOR,
    POD,
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    Ok,
    /// Knowing would take time, or more than the files have.
    Undecided,
    Failed,
}

#[derive(Serialize)]
pub struct CheckedObject {
    kind: String,
    namespace: Option<String>,
    name: String,
    pub file: String,
    pub line: usize,
    #[serde(flatten)]
    pub assessment: Assessment,
}

#[derive(Serialize)]
pub struct Assessment {
    pub level: Level,
    #[serde(rename = "verdict")]
    pub state: ObjectState,
    pub details: Vec<String>,
}

/// What an object was found to be, in one word.
#[derive(Clone, Copy, Serialize)]
pub enum ObjectState {
    Valid,
    Invalid,
    /// A workload's manifest, which has no status.
    NoStatus,
    /// A workload from an export, which has no spec.
    NoSpec,
    #[serde(untagged)]
    Workload(Standing),
    #[serde(untagged)]
    ClusterOperator(State),
}

impl fmt::Display for ObjectState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Valid => f.write_str("Valid"),
            Self::Invalid => f.write_str("Invalid"),
            Self::NoStatus => f.write_str("NoStatus"),
            Self::NoSpec => f.write_str("NoSpec"),
            Self::Workload(standing) => write!(f, "{standing:?}"),
            Self::ClusterOperator(state) => state.fmt(f),
        }
    }
}

impl Assessment {
    fn undecided(state: ObjectState, detail: &str) -> Self {
        Self { level: Level::Undecided, state, details: vec![detail.to_owned()] }
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckResults {
    pub objects: Vec<CheckedObject>,
    /// Objects of other kinds.
    pub skipped: usize,
    pub cannot_tell: Vec<String>,
}

type GroupKind = (&'static str, &'static str);

/// What the other documents say about a workload.
#[derive(Default)]
struct RelatedObjects {
    /// By namespace.
    pods: BTreeMap<String, Vec<Arc<Pod>>>,
    /// What the valid configs expect, and how many of each the files have.
    expected: Vec<(WorkloadKind, Expected, usize)>,
    /// Whether any workload is not ready.
    unready: bool,
    /// Whether the files lack the pods of such a workload.
    unready_without_pods: bool,
}

impl CheckedObject {
    pub fn title(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{} {namespace}{}", self.kind, self.name)
    }
}

impl CheckResults {
    pub fn of(documents: &[Document]) -> Result<Self, Error> {
        let (mut results, mut related) = (Self::default(), RelatedObjects::default());
        let (mut subjects, mut configs) = (Vec::new(), Vec::<OperatorConfigSpec>::new());
        for document in documents {
            match classify(document)? {
                None => results.skipped += 1,
                Some((POD, id)) => {
                    let pod = pod(document).map_err(|why| document.origin.error(format!("{id}: {why}")))?;
                    related.pods.entry(id.namespace.unwrap_or_default().to_owned()).or_default().push(pod);
                }
                Some((kind, id)) => {
                    configs.extend(
                        (kind == CONFIG).then(|| decode::config(document.object.get("spec")).ok()).flatten(),
                    );
                    subjects.push((kind, id, document));
                }
            }
        }
        let expected =
            configs.iter().filter_map(|spec| validate_config(spec).ok()).flat_map(|it| it.workloads);
        related.expected = expected.map(|(kind, expected)| (kind, expected, 0)).collect();

        for ((group, kind), id, document) in &subjects {
            let spec = document.object.get("spec");
            let valid = Assessment { level: Level::Ok, state: ObjectState::Valid, details: Vec::new() };
            let assessment = match ((*group, *kind), WorkloadKind::named(kind)) {
                _ if id.kind != *kind => Err(vec![Violation::new("kind", format!("must be {kind}"))]),
                _ if id.api_version != format!("{group}/v1") => {
                    Err(vec![Violation::new("apiVersion", format!("must be {group}/v1"))])
                }
                (_, Some(kind)) => related.workload(kind, document).map_err(|violation| vec![violation]),
                (CONFIG, _) if !costatus_core::selector::is_dns_name(id.name, 253) => {
                    Err(vec![Violation::new(
                        "metadata.name",
                        "may have lower-case letters, digits, dashes and dots",
                    )])
                }
                (CONFIG, _) => decode::config(spec).map(|_| valid),
                (NETWORK, _) => decode::network(spec).map(|_| valid),
                _ => Ok(cluster_operator(document)),
            };
            let assessment = assessment.unwrap_or_else(|violations| Assessment {
                level: Level::Failed,
                state: ObjectState::Invalid,
                details: violations.iter().map(ToString::to_string).collect(),
            });
            let (namespace, name) = (id.namespace.map(str::to_owned), id.name.to_owned());
            let (file, line) = (document.origin.file.clone(), document.origin.line);
            results.objects.push(CheckedObject {
                kind: (*kind).to_owned(),
                namespace,
                name,
                file,
                line,
                assessment,
            });
        }
        let has_network =
            |name: &str| subjects.iter().any(|(kind, id, _)| *kind == NETWORK && id.name == name);
        let networks = configs
            .iter()
            .filter_map(|spec| spec.cluster_config.as_ref())
            .filter(|it| !has_network(&it.name));
        results.cannot_tell =
            related.open_questions(networks.map(|network| format!("Network {}", network.name)));
        if configs.iter().any(|spec| spec.bundle.is_some()) {
            results
                .cannot_tell
                .push("Whether a bundle renders, or a change is safe: see render and diff.".into());
        }
        Ok(results)
    }
}

impl RelatedObjects {
    fn workload(&mut self, kind: WorkloadKind, document: &Document) -> Result<Assessment, Violation> {
        let part = |name| document.object.get(name);
        let metadata: ObjectMeta = decode::field("metadata", part("metadata"))?;
        // Only to name the field that does not fit.
        match kind {
            WorkloadKind::DaemonSet => decode::field::<DaemonSetStatus>("status", part("status")).map(drop),
            WorkloadKind::Deployment => decode::field::<DeploymentStatus>("status", part("status")).map(drop),
            _ => decode::field::<StatefulSetStatus>("status", part("status")).map(drop),
        }?;
        let (spec, status): (Value, Value) =
            (decode::field("spec", part("spec"))?, decode::field("status", part("status"))?);
        let workload = Workload::decode(
            kind,
            &json!({"metadata": metadata, "spec": spec, "status": status}).to_string(),
        )
        .map_err(|error| without_position(&error))?;

        let mut critical = None;
        for (_, expected, found) in
            self.expected.iter_mut().filter(|(has, it, _)| *has == kind && it.may_be(&workload.key))
        {
            if !matches!(&expected.pick, Pick::Labels(selector) if !selector.matches(|key| workload.label(key)))
            {
                *found += 1;
                critical = critical.max(Some(expected.critical));
            }
        }
        let annotation = metadata.annotations.as_ref().and_then(|all| all.get(NON_CRITICAL_ANNOTATION));
        let critical = critical.unwrap_or(annotation.is_none_or(|flag| flag != "true"));
        if crate::read::has_stub_status(document) {
            return Ok(Assessment::undecided(ObjectState::NoStatus, "is a manifest, not a saved object"));
        }

        if part("spec").is_none_or(Value::is_null) {
            return Ok(Assessment::undecided(ObjectState::NoSpec, "was saved without its spec"));
        }

        let pods = self.pods.get(workload.names().0).into_iter().flatten();
        let pods: Vec<_> = pods.filter(|pod| pod.belongs_to(&workload)).cloned().collect();
        let has_pods = !pods.is_empty();
        let Snapshot { standing, message, .. } = Snapshot::of(&workload, &pods);
        let level = match standing {
            Standing::Ready => Level::Ok,
            Standing::Unavailable | Standing::PodsFailing | Standing::RolloutHung | Standing::Missing
                if critical =>
            {
                Level::Failed
            }
            _ => Level::Undecided,
        };
        let unready = !matches!(standing, Standing::Ready | Standing::Held | Standing::Missing);
        self.unready |= unready;
        self.unready_without_pods |= unready && !has_pods;
        let remark = (!critical && unready).then(|| "is not critical".to_owned());
        let details = [message].into_iter().chain(remark).collect();
        Ok(Assessment { level, state: ObjectState::Workload(standing), details })
    }

    /// What the files can't tell.
    fn open_questions(&self, absent_networks: impl Iterator<Item = String>) -> Vec<String> {
        let mut questions = Vec::new();
        if self.unready {
            questions.push("How long a workload has been unready, so whether that is past its grace.".into());
        }
        if self.unready_without_pods {
            questions.push("Why pods are not ready: save the pods too.".into());
        }
        let absent = self
            .expected
            .iter()
            .filter(|(_, expected, found)| *found < expected.min_count)
            .map(|(kind, it, _)| format!("{kind} {}", it.key()));
        let absent: std::collections::BTreeSet<_> = absent.chain(absent_networks).collect();
        if !absent.is_empty() {
            questions
                .push(format!("Whether these, which a config names, exist: {}.", text::list(absent, 10)));
        }
        questions
    }
}

/// Which of the checked kinds `document` is, or is meant to be. `None` for any other kind.
fn classify(document: &Document) -> Result<Option<(GroupKind, Identity<'_>)>, Error> {
    let text = |key| document.object.get(key).and_then(Value::as_str).unwrap_or_default();
    if text("kind").is_empty() && !text("apiVersion").is_empty() {
        return Err(document.origin.error("the object has no kind"));
    }
    let (given, group) = (text("kind"), text("apiVersion").split('/').next().unwrap_or_default());
    // A misspelt kind must not pass as some other one, which nobody checks.
    let is_meant = |(its_group, kind): &GroupKind| {
        kind.eq_ignore_ascii_case(given)
            || (*its_group == group && strsim::damerau_levenshtein(kind, given) <= 2)
    };
    let Some(known) = KINDS.into_iter().find(is_meant) else {
        if !given.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(document.origin.error("a kind has only ASCII letters, digits and dashes"));
        }
        return Ok(None);
    };
    let id = document.identity()?;
    // Other groups have kinds of the same names. A group with no dot is no one else's, and so a slip.
    Ok((id.group() == known.0 || !id.group().contains('.')).then_some((known, id)))
}

fn pod(document: &Document) -> Result<Arc<Pod>, Violation> {
    let part = |name| document.object.get(name);
    let metadata: ObjectMeta = decode::field("metadata", part("metadata"))?;
    let status: PodStatus = decode::field("status", part("status"))?;
    let spec = part("spec").filter(|spec| !spec.is_null()).cloned().unwrap_or_else(|| json!({}));
    let pod = Pod::decode(&json!({"metadata": metadata, "spec": spec, "status": status}).to_string());
    pod.map(Arc::new).map_err(|error| without_position(&error))
}

/// The error's position is in text that was made just now, and means nothing to the user.
fn without_position(error: &serde_json::Error) -> Violation {
    Violation::new("spec or status", error.to_string().split(" at line ").next().unwrap_or_default())
}

fn cluster_operator(document: &Document) -> Assessment {
    let data = json!({"status": document.object.get("status")});
    let component = Component::of(&DynamicObject { types: None, metadata: ObjectMeta::default(), data });
    let level = match component.state {
        state if state.is_ready() => Level::Ok,
        state if state.is_healthy() => Level::Undecided,
        _ => Level::Failed,
    };
    let details = [component.cause()].into_iter().chain(component.warnings).collect();
    Assessment { level, state: ObjectState::ClusterOperator(component.state), details }
}
