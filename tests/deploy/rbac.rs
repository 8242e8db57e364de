//! `costatus rbac`, and the operator on the roles that it prints.

use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, wait_for};

use crate::support::{AGENT, TestEnv};

const RBAC: &str = "apiVersion: rbac.authorization.k8s.io/v1";

fn spec(version: &str) -> String {
    format!("version: '{version}', timeouts: {{error: 1s}}, bundle: {{name: v{version}}}")
}

/// A Role that may read `resource`. `metadata` has its name and namespace.
fn role(metadata: &str, resource: &str) -> String {
    let rule = format!("{{apiGroups: [''], resources: [{resource}], verbs: [get]}}");
    format!("{RBAC}\nkind: Role\nmetadata: {{{metadata}}}\nrules: [{rule}]\n")
}

async fn deploy(env: &TestEnv, version: &str) -> Result<()> {
    env.config(&spec(version)).await?;
    env.until(version, |status| status.is_healthy() && status.version() == Some(version)).await.map(drop)
}

async fn remove(env: &TestEnv) -> Result<()> {
    env.config("managementState: Removed").await?;
    env.until("the removal", |status| status.reason("Available") == "Removed").await.map(drop)
}

async fn shows(env: &TestEnv, line: &str, expected: &str) -> Result<()> {
    wait_for(line, PATIENCE, || async {
        let shown = env.kubectl(line).await?;
        ensure!(shown.trim() == env.fill(expected), "{shown:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn roles_for_a_namespace_that_the_bundle_creates_apply_in_one_go() -> Result<()> {
    let env = TestEnv::new("rbac-new").await?;
    env.write(
        "v1/a.yaml",
        "apiVersion: v1\nkind: Namespace\nmetadata: {name: NAME-app, labels: {tier: web}}",
    )?;
    env.write("v1/b.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: key, namespace: NAME-app}")?;
    env.install_base_roles().await?;
    let first = env.rbac(&spec("1"), &[]).await?;
    insta::assert_snapshot!(format!("{}\n{}", first.stderr, first.stdout));
    env.grant(&spec("1")).await?;
    let _operator = env.confined_operator().await?;
    deploy(&env, "1").await?;

    // A bare Namespace would strip the labels of one that an earlier `kubectl apply` had made.
    let again = env.rbac(&spec("1"), &[]).await?;
    assert!(again.stderr.is_empty() && !again.stdout.contains("kind: Namespace"), "{again:?}");
    env.cluster.kubectl_with_stdin(&["apply", "-f", "-"], &first.stdout).await?.ok()?;
    shows(&env, "get namespaces -l tier=web,costatus.dev/managed -o name", "namespace/NAME-app").await?;
    remove(&env).await
}

#[tokio::test]
async fn the_next_versions_roles_keep_the_last_one_repaired_and_then_shrink() -> Result<()> {
    let env = TestEnv::new("rbac-next").await?;
    let kept = "name: kept, namespace: NAME-old, annotations: {helm.sh/resource-policy: keep}";
    env.write("v1/a.yaml", &role("name: dropped, namespace: NAME-old", "secrets"))?;
    env.write("v1/b.yaml", &role(kept, "configmaps"))?;
    env.write("v2/a.yaml", &role("name: added, namespace: NAME", "endpoints"))?;
    env.install_base_roles().await?;
    env.grant(&spec("1")).await?;
    let _operator = env.confined_operator().await?;
    deploy(&env, "1").await?;

    env.grant(&spec("2")).await?;
    let managed = "get roles -n NAME-old -l costatus.dev/managed -o jsonpath={..metadata.name}";
    env.kubectl("delete role dropped -n NAME-old").await?;
    shows(&env, managed, "dropped kept").await?;
    deploy(&env, "2").await?;
    shows(&env, managed, "").await?;
    shows(&env, "get role kept -n NAME-old -o jsonpath={.metadata.name}", "kept").await?;

    env.until("the end of pruning", |status| !status.message("Progressing").contains("pruned")).await?;
    env.grant(&spec("2")).await?;
    shows(&env, "get role costatus:config:NAME -n NAME-old -o jsonpath={.rules[*]}", "").await?;
    remove(&env).await
}

#[tokio::test]
async fn a_replacement_needs_create_with_no_name_which_follows_the_live_annotation() -> Result<()> {
    let env = TestEnv::new("rbac-swap").await?;
    for (version, type_, role) in [("1", "Opaque", "view"), ("2", "example.com/key", "edit")] {
        let head = "metadata: {name: a, namespace: NAME}";
        env.write(
            &format!("v{version}/a.yaml"),
            &format!("apiVersion: v1\nkind: Secret\n{head}\ntype: {type_}"),
        )?;
        let role_ref = format!("{{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {role}}}");
        env.write(
            &format!("v{version}/b.yaml"),
            &format!("{RBAC}\nkind: RoleBinding\n{head}\nroleRef: {role_ref}"),
        )?;
    }
    env.install_base_roles().await?;
    env.grant(&spec("1")).await?;
    let _operator = env.confined_operator().await?;
    deploy(&env, "1").await?;

    env.grant(&spec("2")).await?;
    env.kubectl("annotate secret a costatus.dev/replace=true").await?;
    env.config(&spec("2")).await?;
    env.until("the advice", |status| status.message("Degraded").contains("grant \"create\" on secrets"))
        .await?;
    shows(&env, "get rolebinding a -o jsonpath={.roleRef.name}", "edit").await?;
    env.grant(&spec("2")).await?;
    deploy(&env, "2").await?;
    shows(&env, "get secret a -o jsonpath={.type}", "example.com/key").await
}

#[tokio::test]
async fn an_aggregated_role_takes_escalate_which_amounts_to_cluster_admin() -> Result<()> {
    let env = TestEnv::new("rbac-sum").await?;
    let selector = "{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}";
    let head = format!("{RBAC}\nmetadata: {{name: NAME, namespace: NAME}}");
    env.write(
        "v1/a.yaml",
        &format!("{head}\nkind: ClusterRole\naggregationRule: {{clusterRoleSelectors: [{selector}]}}"),
    )?;
    let role_ref = "{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: NAME}";
    env.write("v1/b.yaml", &format!("{head}\nkind: RoleBinding\nroleRef: {role_ref}"))?;
    env.install_base_roles().await?;
    let printed = env.rbac(&spec("1"), &[]).await?.ok()?;
    assert!(printed.starts_with("# Warning: these roles amount to cluster-admin"), "{printed}");
    env.apply(&printed.replace("- escalate\n", "- get\n")).await?;
    let _operator = env.confined_operator().await?;
    env.config(&spec("1")).await?;
    env.until("the advice", |status| status.message("Degraded").contains("grant \"escalate\" on this"))
        .await?;

    env.apply(&printed).await?;
    deploy(&env, "1").await?;
    shows(&env, "get clusterrole NAME -o jsonpath={.rules[0].verbs[0]}", "get").await?;
    env.kubectl("delete rolebinding NAME").await?;
    shows(&env, "get rolebinding NAME -o jsonpath={.roleRef.name}", "NAME").await?;
    remove(&env).await
}

#[tokio::test]
async fn binding_a_role_of_the_cluster_that_amounts_to_cluster_admin_is_said() -> Result<()> {
    let env = TestEnv::new("rbac-bind").await?;
    for (role, is_admin) in [("edit", true), ("view", false), ("'../a,b=c\\'", false)] {
        let role_ref = format!("{{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {role}}}");
        env.write(
            "v1/a.yaml",
            &format!("{RBAC}\nkind: ClusterRoleBinding\nmetadata: {{name: NAME}}\nroleRef: {role_ref}"),
        )?;
        let printed = env.rbac(&spec("1"), &[]).await?;
        assert_eq!(printed.code, Some(0), "{printed:?}");
        assert_eq!(printed.stderr.contains("cluster-admin: the operator may bind"), is_admin, "{printed:?}");
    }
    Ok(())
}

#[tokio::test]
async fn only_a_base_role_that_the_account_has_is_left_out() -> Result<()> {
    let env = TestEnv::new("rbac-base").await?;
    env.install_base_roles().await?;
    assert!(!env.grant(AGENT).await?.contains("warning"));
    assert!(!env.rbac(AGENT, &[]).await?.ok()?.contains("verbs"));
    let other = env.rbac(AGENT, &["--service-account", "tools:other"]).await?.ok()?;
    for expected in ["daemonsets", "pods", "events", "name: other", "namespace: tools"] {
        assert!(other.contains(expected), "{other}");
    }
    Ok(())
}

#[tokio::test]
async fn a_record_that_cannot_be_read_prints_no_roles() -> Result<()> {
    let env = TestEnv::new("rbac-lost").await?;
    env.cluster.create_namespace(&env.fill("NAME-operator")).await?;
    env.kubectl("create configmap applied-NAME -n NAME-operator --from-literal record.json=garbage").await?;
    let refused = env.rbac(AGENT, &[]).await?;
    assert_eq!((refused.code, &*refused.stdout), (Some(2), ""));
    assert!(refused.stderr.contains("is unreadable") && refused.stderr.contains("--without-record"));
    assert!(env.rbac(AGENT, &["--without-record"]).await?.ok()?.contains("daemonsets"));
    Ok(())
}

#[tokio::test]
async fn a_kind_that_is_not_served_is_named_unless_the_bundle_defines_it() -> Result<()> {
    let env = TestEnv::new("rbac-kind").await?;
    let names = "group: NAME.example.com, scope: Namespaced, names: {kind: Goose, plural: geese}";
    let head = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition";
    let versions = "versions: [{name: v1, served: true, storage: true}]";
    env.write(
        "v1/a.yaml",
        &format!("{head}\nmetadata: {{name: geese.NAME.example.com}}\nspec: {{{names}, {versions}}}"),
    )?;
    let resources = "resources: [{apiVersion: NAME.example.com/v1, kind: Goose, namespace: NAME, name: a}]";
    let alone = env.rbac(resources, &[]).await?;
    assert!(alone.code == Some(1) && alone.stderr.contains("nothing is granted for Goose"), "{alone:?}");
    let defined = env.rbac(&format!("{resources}, {}", spec("1")), &[]).await?.ok()?;
    assert!(defined.contains("- geese\n"), "{defined}");
    Ok(())
}
