//! An operator with CRDs of its own, as a process, on a cluster with no ClusterOperator CRD.
//!
//! The program is the example `shop`, or the one that `COSTATUS_SHOP` names.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use costatus_devcluster::{Cluster, Operator, Options, PATIENCE, Status, helm, wait_for};
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::support::{TestEnv, private_cluster, program};

fn shop_program() -> String {
    std::env::var("COSTATUS_SHOP").unwrap_or_else(|_| program("shop").to_owned())
}

/// A namespace on the cluster that has only the shop's CRDs. Its history is that of the Shop `main`.
pub async fn shop_env(name: &'static str) -> Result<TestEnv> {
    static CLUSTER: OnceCell<&Cluster> = OnceCell::const_new();
    let start = || async {
        let cluster = private_cluster(Options::api_only()).await?;
        cluster.apply(&cluster.run(Path::new(&shop_program()), &["crds"], "").await?.ok()?).await?;
        anyhow::Ok(cluster)
    };
    let mut env = TestEnv::on(CLUSTER.get_or_try_init(start).await?, name).await?;
    env.history = env.cluster.history_of("example.com/shops", &format!("{name}/main")).await?;
    Ok(env)
}

/// A Shop or an Order, whose reconcile fails unless the ConfigMap `needs` exists.
pub fn object(kind: &str, name: &str, needs: &str) -> String {
    format!(
        "{{apiVersion: example.com/v1, kind: {kind}, metadata: {{name: {name}, namespace: NAME}}, spec: {{needs: {needs}}}}}"
    )
}

fn start(env: &TestEnv) -> Result<Operator> {
    let launch = Operator::command([shop_program()]).bare().loud().args([env.name]);
    launch.env("GRACE_SECONDS", "2").kubeconfig(env.cluster.kubeconfig_for(env.name)?).spawn(env.cluster)
}

async fn open(name: &'static str) -> Result<(TestEnv, Operator)> {
    let env = shop_env(name).await?;
    env.kubectl("create configmap stock").await?;
    env.apply(&object("Shop", "main", "stock")).await?;
    let operator = start(&env)?;
    ready(&env).await?;
    Ok((env, operator))
}

pub async fn ready(env: &TestEnv) -> Result<Status> {
    env.until("Ready", |status| status.is("Ready")).await
}

/// Makes the Order `a` fail, and waits until the Shop is Stalled for it.
async fn break_a(env: &TestEnv, needs: &str) -> Result<Status> {
    env.apply(&object("Order", "a", needs)).await?;
    let stalled = env.until("Stalled", |status| status.is("Stalled")).await?;
    assert_eq!(stalled.reason("Stalled"), "ReconcileFailed");
    assert!(stalled.message("Stalled").contains(&env.fill("Order NAME/a: ")), "{stalled}");
    assert!(stalled.message("Stalled").contains(needs) && stalled.is_not("Ready"), "{stalled}");
    Ok(stalled)
}

/// Touches the Order `b` until `operator` has reconciled it that many more times.
async fn fill_b(env: &TestEnv, operator: &Operator, times: usize) -> Result<()> {
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("example.com", "v1", "Order"));
    let orders = kube::Api::<DynamicObject>::namespaced_with(env.cluster.client()?, env.name, &resource);
    let filled = || operator.logs().matches("filled b").count();
    let wanted = filled() + times;
    wait_for("the Order b to be filled", 2 * PATIENCE, || async {
        for _ in filled()..wanted {
            let touch = json!({"metadata": {"annotations": {"touched": fastrand::u64(..).to_string()}}});
            orders.patch("b", &PatchParams::default(), &Patch::Merge(touch)).await?;
        }
        ensure!(filled() >= wanted, "{} of {wanted}", filled());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn one_objects_failure_outlasts_a_thousand_successes_of_another_a_kill_and_a_failover() -> Result<()> {
    let (env, mut first) = open("outlasts").await?;
    env.apply(&object("Order", "b", "stock")).await?;
    let stalled = break_a(&env, "apples").await?;
    let mark = env.history.mark();
    fill_b(&env, &first, 1000).await?;

    let mut second = start(&env)?;
    first.kill();
    fill_b(&env, &second, 20).await?;
    first.respawn()?;
    ensure!(second.terminate().await?.success());
    fill_b(&env, &first, 20).await?;
    env.always(mark, "as it was", |status| status.conditions == stalled.conditions).await?;
    assert_eq!(env.history.mark(), mark, "the same results were written again");

    env.kubectl("create configmap apples").await?;
    ready(&env).await.map(drop)
}

#[tokio::test]
async fn a_failure_clears_when_its_object_is_deleted_even_while_the_operator_is_down() -> Result<()> {
    let (env, mut operator) = open("deleted").await?;
    break_a(&env, "apples").await?;
    env.kubectl("delete order a").await?;
    ready(&env).await?;

    let stalled = break_a(&env, "pears").await?;
    ensure!(operator.terminate().await?.success());
    env.kubectl("delete order a").await?;
    assert_eq!(env.until("a status", |_| true).await?.conditions, stalled.conditions);
    operator.respawn()?;
    assert_eq!(ready(&env).await?.costatus["version"], "1.0.0");
    Ok(())
}

#[tokio::test]
async fn an_edited_wiped_or_garbled_status_comes_back_and_so_does_that_of_a_new_object() -> Result<()> {
    let (env, _operator) = open("tampered").await?;
    let stalled = break_a(&env, "apples").await?;
    let is_back = |status: &Status| status.conditions == stalled.conditions && status.costatus["format"] == 1;
    for patch in [
        r#"[{"op":"replace","path":"/status/conditions/0/status","value":"True"}]"#,
        r#"[{"op":"replace","path":"/status/costatus","value":{"format":"?"}}]"#,
        r#"[{"op":"replace","path":"/status","value":{}}]"#,
    ] {
        env.kubectl(&format!("patch shop main --subresource=status --type=json -p {patch}")).await?;
        env.until(patch, is_back).await?;
    }

    env.kubectl("delete shop main").await?;
    let mark = env.history.mark();
    env.apply(&object("Shop", "main", "stock")).await?;
    env.until("the new object's status", |status| is_back(status) && status.observed_generation == Some(1))
        .await?;
    env.always(mark, "Stalled", |status| status.is("Stalled")).await
}

#[tokio::test]
async fn a_failure_stands_over_a_kill_that_loses_the_ledger() -> Result<()> {
    let (env, mut operator) = open("ledgerless").await?;
    let stalled = break_a(&env, "apples").await?;
    operator.kill();
    env.kubectl(
        r#"patch shop main --subresource=status --type=json -p [{"op":"remove","path":"/status/costatus"}]"#,
    )
    .await?;
    env.kubectl("delete lease --all").await?;
    let mark = env.history.mark();
    operator.respawn()?;
    env.until("a new ledger", |status| {
        status.costatus["format"] == 1 && status.costatus["inherited"].is_null()
    })
    .await?;
    env.always(mark, "Stalled", |status| status.condition("Stalled") == stalled.condition("Stalled")).await
}

#[tokio::test]
async fn kubectl_wait_succeeds_only_for_a_generation_that_has_succeeded() -> Result<()> {
    let env = shop_env("waited").await?;
    let wait = async |timeout| {
        env.kubectl(&format!("wait --for=condition=Ready shop/main --timeout={timeout}")).await
    };
    env.apply(&object("Shop", "main", "stock")).await?;
    assert!(wait("0s").await.is_err());
    let mut operator = start(&env)?;
    env.until("Stalled", |status| status.is("Stalled")).await?;
    env.always(0, "not Ready", |status| status.is_not("Ready")).await?;
    assert!(wait("0s").await.is_err());
    env.kubectl("create configmap stock").await?;
    wait("100s").await?;

    // The stored status is still Ready, but for the generation before.
    operator.freeze()?;
    env.apply(&object("Shop", "main", "more")).await?;
    assert!(wait("0s").await.is_err());
    operator.thaw()?;
    env.until("Stalled", |status| status.is("Stalled") && status.observed_generation == Some(2)).await?;
    env.always(0, "not Ready for 2", |status| {
        status.observed_generation != Some(2) || status.is_not("Ready")
    })
    .await?;
    env.kubectl("create configmap more").await?;
    wait("100s").await.map(drop)
}

#[tokio::test]
#[ignore = "it needs Helm; run `make check-library`"]
async fn helm_waits_until_the_operator_is_healthy() -> Result<()> {
    let env = shop_env("charted").await?;
    let program = tokio::task::spawn_blocking(helm).await??;
    env.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}")?;
    env.write("chart/templates/shop.yaml", &object("Shop", "main", "'{{ .Values.needs }}'"))?;
    let chart = env.bundles().join("chart");
    let chart = chart.to_str().context("the path is not UTF-8")?;
    let helm = async |verb, needs: &str, timeout: Duration| {
        let (needs, timeout) = (format!("--set=needs={needs}"), format!("--timeout={}s", timeout.as_secs()));
        let args = [verb, "shop", chart, "--namespace", env.name, "--wait", &needs, &timeout];
        env.cluster.run(&program, &args, "").await?.ok()
    };
    let uninstall =
        async || env.cluster.run(&program, &["uninstall", "shop", "-n", env.name], "").await?.ok();
    let (short, long) = (Duration::from_secs(5), Duration::from_secs(100));
    let names_the_shop =
        |outcome: Result<String>| outcome.is_err_and(|error| error.to_string().contains("Shop"));

    // With no operator, only the CRD's default keeps kstatus from calling the object healthy.
    env.kubectl("create configmap stock").await?;
    assert!(names_the_shop(helm("install", "stock", short).await));
    uninstall().await?;
    let _operator = start(&env)?;
    assert!(names_the_shop(helm("install", "missing", short).await));
    uninstall().await?;
    env.always(0, "not Ready", |status| status.is_not("Ready")).await?;

    helm("install", "stock", long).await?;
    assert!(env.until("a status", |_| true).await?.is("Ready"));
    assert!(names_the_shop(helm("upgrade", "missing", short).await));
    // A fix is not given up on because of the failure that it fixes.
    env.until("Stalled", |status| status.is("Stalled")).await?;
    helm("upgrade", "stock", long).await?;
    assert_eq!(ready(&env).await?.observed_generation, Some(3));
    Ok(())
}
