//! The API server's audit log, which counts each client's requests exactly.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;

use crate::{Cluster, Identity, PATIENCE, wait_for};

/// The control plane's own requests are left out: they are most of the traffic, and no test's concern.
pub(crate) const POLICY: &str = "\
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, users: [system:apiserver, system:kube-controller-manager, system:kube-scheduler]}
- {level: Metadata, verbs: [watch], omitStages: [ResponseComplete]}
- {level: Metadata}
";

const BARRIER_USER: &str = "devcluster-audit";

/// A position in the audit log. The default is its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct AuditMark(u64);

/// One request. A watch appears when it starts, any other request when it has been answered.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AuditEvent {
    /// When the API server received it.
    pub at: Timestamp,
    /// When the API server answered it.
    pub answered_at: Timestamp,
    /// Who made it.
    pub user: String,
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// The plural name. Like the next three, empty where the request has none.
    pub resource: String,
    /// Such as `status`.
    pub subresource: String,
    /// The object's namespace.
    pub namespace: String,
    /// The object's name.
    pub name: String,
    /// The path and query.
    pub uri: String,
    /// The HTTP status of the answer.
    pub code: u16,
}

impl AuditEvent {
    /// Whether it asked to change something.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Line {
    request_received_timestamp: Timestamp,
    stage_timestamp: Timestamp,
    #[serde(rename = "requestURI")]
    uri: String,
    verb: String,
    user: User,
    object_ref: Object,
    response_status: Answer,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    username: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    resource: String,
    subresource: String,
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    code: u16,
}

impl From<Line> for AuditEvent {
    fn from(line: Line) -> Self {
        let Object { resource, subresource, namespace, name } = line.object_ref;
        let (at, user, code) =
            (line.request_received_timestamp, line.user.username, line.response_status.code);
        Self {
            at,
            answered_at: line.stage_timestamp,
            user,
            verb: line.verb,
            resource,
            subresource,
            namespace,
            name,
            uri: line.uri,
            code,
        }
    }
}

impl Cluster {
    /// The present end of the audit log.
    pub async fn audit_mark(&self) -> Result<AuditMark> {
        let start = std::fs::metadata(self.dir().join("audit.log"))?.len();
        // The length may fall inside a line, so move on to the end of the last whole one.
        let (_, end) = self.flushed_audit_lines(AuditMark(start)).await?;
        Ok(end)
    }

    /// The requests since a mark, without those of the control plane itself.
    pub async fn audit_since(&self, mark: AuditMark) -> Result<Vec<AuditEvent>> {
        let (text, _) = self.flushed_audit_lines(mark).await?;
        let lines = text.lines().filter(|line| !line.contains(BARRIER_USER));
        lines.map(|line| Ok(serde_json::from_str::<Line>(line).context("bad audit line")?.into())).collect()
    }

    /// A line is written after its answer. A request of our own, once logged, shows that the log has caught up.
    async fn flushed_audit_lines(&self, mark: AuditMark) -> Result<(String, AuditMark)> {
        let barrier = format!("/version?barrier={}", fastrand::u64(..));
        let request = http::Request::get(&barrier).body(Vec::new())?;
        let answered = self.client_as(&Identity::admin(BARRIER_USER))?.request_text(request).await.is_ok();
        wait_for("the audit log to catch up", PATIENCE, || async {
            let mut file = File::open(self.dir().join("audit.log"))?;
            let mut bytes = Vec::new();
            file.seek(SeekFrom::Start(mark.0))?;
            file.read_to_end(&mut bytes)?;
            bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
            let text = String::from_utf8_lossy(&bytes).into_owned();
            ensure!(!answered || text.contains(&barrier), "no line for {barrier}");
            Ok((text, AuditMark(mark.0 + bytes.len() as u64)))
        })
        .await
    }
}
