use super::*;

#[test]
fn a_job_is_progressing_until_it_has_a_result() {
    for (conditions, expected) in [
        ("", "Progressing: it has not finished"),
        ("SuccessCriteriaMet=True Complete=False", "Progressing: it has not finished"),
        ("Complete=True", "Healthy: condition Complete is True"),
        ("Failed=True/BackoffLimitExceeded", "Failed: condition Failed is True (BackoffLimitExceeded)"),
    ] {
        assert_eq!(shown(&judged("batch/Job", &with_conditions(conditions))), expected);
    }
}

#[test]
fn a_crd_must_be_established_under_its_names() {
    for (conditions, expected) in [
        ("", "Progressing: condition Established is missing"),
        (
            "NamesAccepted=True Established=False/Installing",
            "Progressing: condition Established is False (Installing)",
        ),
        ("NamesAccepted=True Established=True", "Healthy: condition Established is True"),
        (
            "NamesAccepted=False/KindConflict Established=True",
            "Failed: condition NamesAccepted is False (KindConflict)",
        ),
    ] {
        let crd = with_conditions(conditions);
        assert_eq!(shown(&judged("apiextensions.k8s.io/CustomResourceDefinition", &crd)), expected);
    }
}

#[test]
fn an_api_service_with_no_backend_has_failed() {
    for reason in [
        "MissingEndpoints",
        "ServiceNotFound",
        "EndpointsNotFound",
        "FailedDiscoveryCheck",
        "ServicePortError",
    ] {
        let judgement = judged(
            "apiregistration.k8s.io/APIService",
            &with_conditions(&format!("Available=False/{reason}")),
        );
        assert_eq!(
            shown(&judgement.in_a_bundle()),
            format!("Failed: condition Available is False ({reason})")
        );
    }
}

#[test]
fn a_cluster_operator_fails_when_degraded_or_unavailable_after_startup() {
    for (conditions, expected) in [
        ("", "Progressing: condition Available is missing"),
        ("Available=False/Startup", "Progressing: condition Available is False (Startup)"),
        ("Available=False/Startup Degraded=True/Broken", "Failed: condition Degraded is True (Broken)"),
        ("Available=False/NoPods Progressing=True", "Failed: condition Available is False (NoPods)"),
        ("Available=Unknown/NoData", "Failed: condition Available is Unknown (NoData)"),
        (
            "Available=True Progressing=True/Deploying",
            "Progressing: condition Progressing is True (Deploying)",
        ),
        (
            "Available=True Progressing=False Degraded=False Upgradeable=False",
            "Healthy: condition Available is True",
        ),
    ] {
        let judgement = judged("config.openshift.io/ClusterOperator", &with_conditions(conditions));
        assert_eq!((&*shown(&judgement), judgement.basis), (expected, crate::health::Basis::ClusterOperator));
    }
}

/// An unready pod whose one container has that state, and has crashed `restarts` times before.
fn pod(restart_policy: &str, state: &Value, restarts: u32) -> Value {
    let last_state = if restarts > 0 { exited(1) } else { json!({}) };
    let container = json!({"name": "main", "image": "app:v", "restartCount": restarts, "state": state, "lastState": last_state});
    json!({
        "metadata": {"name": "a"},
        "spec": {"restartPolicy": restart_policy},
        "status": {"phase": "Running", "conditions": conditions("Ready=False"), "containerStatuses": [container]},
    })
}

fn exited(code: i32) -> Value {
    json!({"terminated": {"exitCode": code, "reason": "Error", "message": "no config"}})
}

fn waiting(reason: &str) -> Value {
    json!({"waiting": {"reason": reason, "message": "try 7"}})
}

#[test]
fn a_pod_fails_with_the_cause_in_its_container() {
    let crash_loop = "Failed: container main is crash-looping";
    for (pod, expected) in [
        (pod("Always", &waiting("CrashLoopBackOff"), 3), crash_loop),
        (pod("Always", &exited(1), 4), crash_loop),
        (pod("Always", &exited(0), 4), crash_loop),
        (pod("Never", &exited(1), 0), "Failed: container main has failed"),
        (pod("OnFailure", &exited(0), 1), "Progressing: it is not ready"),
        (pod("Always", &waiting("ErrImagePull"), 0), "Failed: it can't pull its image app:v"),
        (pod("Always", &waiting("ImagePullBackOff"), 1), "Failed: it can't pull its image app:v"),
        (pod("Always", &waiting("CreateContainerConfigError"), 0), "Failed: it has a config error"),
        (pod("Always", &waiting("ContainerCreating"), 0), "Progressing: it has not started"),
        (pod("Always", &json!({"running": {}}), 0), "Progressing: it fails its readiness probe"),
    ] {
        assert_eq!(shown(&judged("Pod", &pod)), expected, "{pod}");
    }
}

#[test]
fn a_crash_loop_reads_the_same_at_each_turn() {
    let judgement = judged("Pod", &pod("Always", &waiting("CrashLoopBackOff"), 3));
    assert_eq!(&*judgement.message, "container main exited with code 1: Error: no config");
    assert_eq!(judgement, judged("Pod", &pod("Always", &exited(1), 4)));
}

#[test]
fn a_pod_is_healthy_while_it_is_ready_and_once_it_has_succeeded() {
    for (phase, status, expected) in [
        ("Running", "Ready=True", "Healthy: condition Ready is True"),
        ("Succeeded", "Ready=False/PodCompleted", "Healthy: status.phase is Succeeded"),
        ("Failed", "Ready=False", "Failed: status.phase is Failed"),
        ("Pending", "PodScheduled=False/Unschedulable", "Progressing: it is unschedulable"),
    ] {
        let pod = json!({"metadata": {}, "status": {"phase": phase, "conditions": conditions(status)}});
        assert_eq!(shown(&judged("Pod", &pod)), expected);
    }
}
