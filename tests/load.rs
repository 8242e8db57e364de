//! What the operator asks of the API server. Counts only: timings are for `make bench`.

use anyhow::Result;
use costatus_devcluster::{AuditEvent, PATIENCE, wait_for};

use crate::support::Scene;

fn optional(namespace: &str) -> String {
    format!("{{kind: DaemonSet, namespace: {namespace}, name: agent, critical: false}}")
}

#[tokio::test]
async fn configs_share_watches_and_watch_only_the_namespaces_that_they_name() -> Result<()> {
    let scene = Scene::new("shares").await?;
    let mark = scene.cluster.audit_mark().await?;
    let _operator = scene.operator().await?;
    let lists = async || -> Result<Vec<AuditEvent>> {
        let all = scene.requests(mark).await?.into_iter();
        Ok(all
            .filter(|request| {
                request.verb == "list"
                    && !["operatorconfigs", "clusteroperators", "configmaps"].contains(&&*request.resource)
            })
            .collect())
    };
    for n in 0..10 {
        scene.config_named(&format!("NAME-{n}"), &format!("workloads: [{}]", optional("NAME"))).await?;
    }
    for n in 0..10 {
        scene.config_status(&format!("NAME-{n}"), |_| true).await?;
    }
    assert_eq!(
        lists().await?.iter().map(|list| (&*list.resource, &*list.namespace)).collect::<Vec<_>>(),
        [("daemonsets", "shares")]
    );

    let many: Vec<_> = (0..40).map(|n| optional(&format!("NAME-{n}"))).collect();
    scene.config(&format!("workloads: [{}]", many.join(","))).await?;
    scene.observed().await?;
    assert_eq!(lists().await?.len(), 9, "eight namespaces, and one watch for the rest");

    // A renewal shows that a whole period has passed.
    let (mark, renewed) = (scene.cluster.audit_mark().await?, |request: &AuditEvent| {
        request.verb == "watch" && request.namespace == "shares-0"
    });
    let idle = wait_for("a renewal", PATIENCE, || async {
        let requests = scene.requests(mark).await?;
        anyhow::ensure!(requests.iter().any(renewed), "none yet");
        Ok(requests)
    })
    .await?;
    assert!(idle.iter().all(|request| request.verb == "watch" || request.resource == "events"), "{idle:?}");
    Ok(())
}
