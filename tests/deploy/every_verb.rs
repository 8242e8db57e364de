//! The roles that `costatus rbac` prints are enough, and have no verb to spare.

use anyhow::{Context, Result, bail, ensure};
use costatus_devcluster::{PATIENCE, Status, wait_for};
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::rbac::v1::PolicyRule;
use kube::api::DynamicObject;
use serde::{Deserialize, Serialize};

use crate::support::{TestEnv, workload};

/// Most of a life is waiting, and each has an operator of its own.
const AT_ONCE: usize = 8;
const SPEC: &str = "version: '1', timeouts: {error: 1s}, bundle: {name: b}, \
    resources: [{apiVersion: v1, kind: ServiceAccount, namespace: NAME, name: default}], \
    health: [{group: '', kind: ServiceAccount, ignore: true}]";
const OBJECTS: &str = "
apiVersion: v1
kind: Namespace
metadata: {name: NAME-spare}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader, namespace: NAME}
rules: [{apiGroups: [''], resources: [secrets], resourceNames: [key], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: viewer, namespace: NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default, namespace: NAME}]
";

#[derive(Deserialize)]
struct Printed {
    items: Vec<Object>,
}

#[derive(Deserialize, Serialize)]
struct Object {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rules: Vec<PolicyRule>,
    #[serde(flatten)]
    rest: DynamicObject,
}

/// One verb on one resource.
#[derive(Clone, Debug, PartialEq)]
struct Grant {
    verb: String,
    resource: String,
}

impl Grant {
    fn is_named_by(&self, status: &Status) -> bool {
        let Self { verb, resource } = self;
        let words = match (&**verb, &**resource) {
            ("bind", _) => "grant \"bind\" on the role that it names".to_owned(),
            (_, "secrets") => format!("Resources:[\"secrets\"], ResourceNames:[\"key\"], Verbs:[\"{verb}\"]"),
            _ => format!("grant \"{verb}\" on {resource}"),
        };
        status.is("Degraded") && status.message("Degraded").contains(&words)
    }
}

impl Printed {
    fn grants(&self) -> Vec<Grant> {
        let mut grants = Vec::new();
        for rule in self.items.iter().flat_map(|object| &object.rules) {
            for resource in rule.resources.iter().flatten() {
                grants.extend(
                    rule.verbs.iter().map(|verb| Grant { verb: verb.clone(), resource: resource.clone() }),
                );
            }
        }
        grants
    }

    fn take_out(&mut self, grant: &Grant) {
        let split = |rule: PolicyRule| {
            rule.resources.clone().into_iter().flatten().filter_map(move |resource| {
                let mut verbs = rule.verbs.clone();
                verbs.retain(|verb| *verb != grant.verb || resource != grant.resource);
                (!verbs.is_empty()).then(|| PolicyRule {
                    verbs,
                    resources: Some(vec![resource]),
                    ..rule.clone()
                })
            })
        };
        for object in &mut self.items {
            object.rules = object.rules.drain(..).flat_map(split).collect();
        }
    }
}

async fn prepare(name: String) -> Result<(TestEnv, Printed)> {
    let env = TestEnv::new(name.leak()).await?;
    env.write("b/objects.yaml", OBJECTS)?;
    env.write("b/web.yaml", &workload("Deployment", "web", &env.image("1"), ""))?;
    env.install_base_roles().await?;
    let printed = serde_json::from_str(&env.rbac(SPEC, &["-o", "json"]).await?.ok()?)?;
    Ok((env, printed))
}

/// Installs, repairs and uninstalls. Returns early with the first status that passes `has_failed`.
async fn life(
    env: &TestEnv,
    roles: &Printed,
    has_failed: impl Fn(&Status) -> bool,
) -> Result<Option<Status>> {
    for object in &roles.items {
        env.apply(&serde_json::to_string(object)?).await?;
    }
    let _operator = env.confined_operator().await?;
    let steps = async {
        env.config(SPEC).await?;
        env.until("the install", |status| status.is_healthy() && status.version() == Some("1")).await?;
        env.kubectl("delete role/reader rolebinding/viewer").await?;
        wait_for("the repair", PATIENCE, || env.kubectl("get role/reader rolebinding/viewer")).await?;
        env.config("managementState: Removed, timeouts: {error: 1s}").await?;
        env.until("the removal", |status| status.reason("Available") == "Removed").await
    };
    tokio::select! {
        done = steps => done.map(|_| None),
        failed = env.until("a failure", has_failed) => failed.map(Some),
    }
}

#[tokio::test]
async fn a_bundle_lives_on_the_printed_roles_and_fails_by_name_without_any_one_verb() -> Result<()> {
    let (env, whole) = prepare("verbs-all".into()).await?;
    let mark = env.cluster.audit_mark().await?;
    life(&env, &whole, |_| false).await?;
    let mut refused = env.confined_requests(mark).await?;
    refused.retain(|request| request.code == 403);
    ensure!(refused.is_empty(), "{refused:?}");
    assert_eq!(env.kubectl("get deployments,roles,rolebindings -l costatus.dev/managed -o name").await?, "");

    let grants = whole.grants();
    assert_eq!(grants.len(), 24, "{grants:?}");
    let without = async |(number, grant): (usize, Grant)| {
        let (env, mut roles) = prepare(format!("verbs-{number:02}")).await?;
        roles.take_out(&grant);
        let failure = life(&env, &roles, |status| grant.is_named_by(status)).await;
        match failure.with_context(|| format!("without {grant:?}"))? {
            Some(_) => Ok(()),
            None => bail!("nothing failed without {grant:?}"),
        }
    };
    stream::iter(grants.into_iter().enumerate()).map(without).buffer_unordered(AT_ONCE).try_collect().await
}
