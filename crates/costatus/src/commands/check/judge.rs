//! The verdict on each saved object. No I/O.

use std::collections::BTreeMap;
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

use crate::read::component::Component;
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
    /// It takes time, or more than the files have, to know.
    Undecided,
    Failed,
}

#[derive(Serialize)]
pub struct Checked {
    kind: String,
    namespace: Option<String>,
    name: String,
    pub file: String,
    pub line: usize,
    pub level: Level,
    pub verdict: String,
    pub details: Vec<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub objects: Vec<Checked>,
    /// Objects of other kinds.
    pub skipped: usize,
    pub cannot_tell: Vec<String>,
}

type GroupKind = (&'static str, &'static str);
type Judgement = (Level, String, Vec<String>);

/// What the other documents say about a workload.
#[derive(Default)]
struct Evidence {
    /// By namespace.
    pods: BTreeMap<String, Vec<Arc<Pod>>>,
    /// What the valid configs expect, and how many of each the files have.
    expected: Vec<(WorkloadKind, Expected, usize)>,
    unready: bool,
    unready_without_pods: bool,
}

impl Checked {
    pub fn title(&self) -> String {
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        format!("{} {namespace}{}", self.kind, self.name)
    }
}

impl Report {
    pub fn of(documents: &[Document]) -> Result<Self, Error> {
        let (mut report, mut evidence) = (Self::default(), Evidence::default());
        let (mut subjects, mut configs) = (Vec::new(), Vec::<OperatorConfigSpec>::new());
        for document in documents {
            match classify(document)? {
                None => report.skipped += 1,
                Some((POD, id)) => {
                    let pod = pod(document).map_err(|why| document.origin.error(format!("{id}: {why}")))?;
                    evidence.pods.entry(id.namespace.unwrap_or_default().to_owned()).or_default().push(pod);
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
        evidence.expected = expected.map(|(kind, expected)| (kind, expected, 0)).collect();

        for ((group, kind), id, document) in &subjects {
            let spec = document.object.get("spec");
            let valid = (Level::Ok, "Valid".to_owned(), Vec::new());
            let judgement = match ((*group, *kind), WorkloadKind::named(kind)) {
                _ if id.kind != *kind => Err(vec![Violation::new("kind", format!("must be {kind}"))]),
                _ if id.api_version != format!("{group}/v1") => {
                    Err(vec![Violation::new("apiVersion", format!("must be {group}/v1"))])
                }
                (_, Some(kind)) => evidence.workload(kind, document).map_err(|violation| vec![violation]),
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
            let (level, verdict, details) = judgement.unwrap_or_else(|found| {
                (Level::Failed, "Invalid".into(), found.iter().map(ToString::to_string).collect())
            });
            let (namespace, name) = (id.namespace.map(str::to_owned), id.name.to_owned());
            let (file, line) = (document.origin.file.clone(), document.origin.line);
            report.objects.push(Checked {
                kind: (*kind).to_owned(),
                namespace,
                name,
                file,
                line,
                level,
                verdict,
                details,
            });
        }
        let has_network =
            |name: &str| subjects.iter().any(|(kind, id, _)| *kind == NETWORK && id.name == name);
        let networks = configs
            .iter()
            .filter_map(|spec| spec.cluster_config.as_ref())
            .filter(|it| !has_network(&it.name));
        report.cannot_tell = evidence.limits(networks.map(|network| format!("Network {}", network.name)));
        if configs.iter().any(|spec| spec.bundle.is_some()) {
            report
                .cannot_tell
                .push("Whether a bundle renders, or a change is safe: see render and diff.".into());
        }
        Ok(report)
    }
}

impl Evidence {
    fn workload(&mut self, kind: WorkloadKind, document: &Document) -> Result<Judgement, Violation> {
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
        .map_err(|error| unplaced(&error))?;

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
            return Ok((
                Level::Undecided,
                "NoStatus".into(),
                vec!["is a manifest, not a saved object".into()],
            ));
        }

        if part("spec").is_none_or(Value::is_null) {
            return Ok((Level::Undecided, "NoSpec".into(), vec!["was saved without its spec".into()]));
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
        Ok((level, format!("{standing:?}"), [message].into_iter().chain(remark).collect()))
    }

    fn limits(&self, absent_networks: impl Iterator<Item = String>) -> Vec<String> {
        let mut limits = Vec::new();
        if self.unready {
            limits.push("How long a workload has been unready, so whether that is past its grace.".into());
        }
        if self.unready_without_pods {
            limits.push("Why pods are not ready: save the pods too.".into());
        }
        let absent = self
            .expected
            .iter()
            .filter(|(_, expected, found)| *found < expected.min_count)
            .map(|(kind, it, _)| format!("{kind} {}", it.key()));
        let absent: std::collections::BTreeSet<_> = absent.chain(absent_networks).collect();
        if !absent.is_empty() {
            limits.push(format!("Whether these, which a config names, exist: {}.", text::list(absent, 10)));
        }
        limits
    }
}

/// The kind that we check that `document` is, or is meant to be.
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
    pod.map(Arc::new).map_err(|error| unplaced(&error))
}

/// The error's position is in text that was made just now, and means nothing to the user.
fn unplaced(error: &serde_json::Error) -> Violation {
    Violation::new("spec or status", error.to_string().split(" at line ").next().unwrap_or_default())
}

fn cluster_operator(document: &Document) -> Judgement {
    let data = json!({"status": document.object.get("status")});
    let component = Component::of(&DynamicObject { types: None, metadata: ObjectMeta::default(), data });
    let level = match component.state {
        state if state.is_ready() => Level::Ok,
        state if state.is_healthy() => Level::Undecided,
        _ => Level::Failed,
    };
    (
        level,
        format!("{:?}", component.state),
        [component.cause()].into_iter().chain(component.warnings).collect(),
    )
}
