use super::*;
use crate::health::Basis;
use crate::health::Verdict::{Failed, Healthy, Progressing, Suspended, Unknown};

#[test]
fn a_condition_is_read_by_the_words_of_its_type_and_reason() {
    for (conditions, expected) in [
        ("Degraded=True", Failed),
        ("Degraded=False", Unknown),
        ("TLSError=true Ready=True", Failed),
        ("BrokerNotReady=True", Failed),
        ("FailureDomainsAvailable=True Ready=True", Healthy),
        ("Ready=False/Startup", Progressing),
        ("NoErrors=True", Unknown),
        ("NotDegraded=True Ready=True", Healthy),
        ("ReconcilePaused=True Ready=True", Suspended),
        ("Paused=False Ready=True", Healthy),
        ("NotPaused=True Ready=True", Healthy),
        ("Reconciling=True Ready=True", Progressing),
        ("NotUpgrading=True Ready=True", Healthy),
        ("Progressing=True/NewSetAvailable Available=True", Healthy),
        ("Progressing=True/NewSetAvailable", Progressing),
        ("Progressing=False/DeadlineExceeded Available=True", Failed),
        ("Progressing=False/NoErrors Available=True", Healthy),
        ("Ready=TRUE", Healthy),
        ("example.com/disk-ready=True", Healthy),
        ("ResolvedRefs=True", Healthy),
        ("Complete=True/RunFailed", Failed),
        ("Complete=True/NoErrors", Healthy),
        ("BackupReady=False/Off Ready=True", Healthy),
        ("BackupReady=False/Off", Failed),
        ("Synced=False/Conflict Ready=True", Failed),
        ("Ready=False/Suspended", Suspended),
        ("Ready=Unknown/ProvisioningFailed", Failed),
        ("Ready=Unknown/Anything", Progressing),
        ("Ready=False", Progressing),
        ("Ready=False/Creating", Progressing),
        ("Ready=False/NoReplicasAvailable", Progressing),
        ("Ready=False/MissingEndpoints", Failed),
        ("Running=False Warning=True", Unknown),
    ] {
        assert_eq!(judged(QUEUE, &with_conditions(conditions)).verdict, expected, "{conditions}");
    }
}

#[test]
fn a_state_is_read_by_its_words() {
    for (state, expected) in [
        ("CREATE_FAILED", Failed),
        ("red", Failed),
        ("Unavailable", Failed),
        ("Paused", Suspended),
        ("Upgrade in progress", Progressing),
        ("NotReady", Progressing),
        ("PartiallyReady", Progressing),
        ("PartiallyFailed", Failed),
        ("Unable to become ready", Progressing),
        ("Critical", Progressing),
        ("HEALTH_WARN", Progressing),
        ("Cluster is running", Healthy),
        ("NoError", Unknown),
        ("ReadyToGo", Unknown),
        ("Stored", Unknown),
        ("", Unknown),
    ] {
        for field in ["phase", "state", "status", "health"] {
            assert_eq!(
                judged(QUEUE, &json!({"status": {field: state}})).verdict,
                expected,
                "{field}: {state}"
            );
        }
    }
}

#[test]
fn the_signal_names_the_field_that_decided() {
    for (spec, status, expected) in [
        (json!({"suspend": true}), json!({"phase": "Ready"}), "Suspended: spec.suspend is true"),
        (json!({"paused": true}), json!(null), "Suspended: spec.paused is true"),
        (json!({"paused": false}), json!(null), "Unknown: it has no status"),
        (json!({}), json!({"size": 3}), "Unknown: its status has no known signal"),
        (json!({}), json!({"ready": true}), "Healthy: status.ready is true"),
        (json!({}), json!({"healthy": false}), "Progressing: status.healthy is false"),
        (
            json!({"replicas": 2}),
            json!({"readyReplicas": 2}),
            "Healthy: status.readyReplicas has reached spec.replicas",
        ),
        (
            json!({"replicas": 3}),
            json!({"replicas": 2, "availableReplicas": 2}),
            "Progressing: status.availableReplicas is below spec.replicas",
        ),
        (
            json!({}),
            json!({"replicas": "2", "readyReplicas": 1}),
            "Progressing: status.readyReplicas is below status.replicas",
        ),
        (
            json!({}),
            json!({"desiredNumberScheduled": 2, "numberReady": 1}),
            "Progressing: status.numberReady is below status.desiredNumberScheduled",
        ),
        (
            json!({}),
            json!({"phase": "Ready", "disks": [{"health": "Degraded"}]}),
            "Failed: status.disks.health is Degraded",
        ),
        (json!({}), json!({"disk": {"health": "OK"}}), "Unknown: its status has no known signal"),
        (json!({}), json!({"result": "Running"}), "Unknown: its status has no known signal"),
        (json!({}), json!({"syncState": "Failed"}), "Failed: status.syncState is Failed"),
        (json!({}), json!({"syncState": "Failed", "phase": "Ready"}), "Healthy: status.phase is Ready"),
        (
            json!({}),
            json!({"runResult": {"state": "Pending"}}),
            "Progressing: status.runResult.state is Pending",
        ),
        (
            json!({}),
            json!({"statuses": {"east": {"state": "Ready"}, "west": {"state": "Rejected"}}}),
            "Failed: status.statuses[].state is Rejected",
        ),
        (
            json!({}),
            json!({"zoneStates": [{"phase": "Ready"}]}),
            "Healthy: status.zoneStates[].phase is Ready",
        ),
    ] {
        assert_eq!(shown(&judged(QUEUE, &json!({"spec": spec, "status": status}))), expected);
    }
}

#[test]
fn each_list_of_conditions_is_read_apart() {
    let down = json!({"conditions": conditions("DiskReady=False/Full")});
    for part in [down.clone(), json!([{"conditions": conditions("Ready=True")}, down])] {
        let object = json!({"status": {"conditions": conditions("Ready=True"), "zones": part}});
        assert_eq!(
            shown(&judged(QUEUE, &object)),
            "Failed: condition DiskReady in status.zones is False (Full)"
        );
    }
}

#[test]
fn a_status_about_an_older_generation_is_stale() {
    let condition = |observed| json!([{"type": "Ready", "status": "True", "observedGeneration": observed}]);
    let installed = json!({"type": "Installed", "status": "True", "observedGeneration": 4});
    for (status, is_stale) in [
        (json!({"observedGeneration": 4, "phase": "Ready"}), true),
        (json!({"observedGeneration": "4", "phase": "Ready"}), true),
        (json!({"observedGeneration": 5, "phase": "Ready"}), false),
        (json!({"observedGeneration": "0000004", "phase": "Ready"}), false),
        (json!({"conditions": condition(4)}), true),
        (json!({"conditions": condition(0)}), false),
        (json!({"conditions": [installed]}), true),
        (json!({"conditions": [installed, condition(5)[0]]}), false),
    ] {
        let judgement = judged(QUEUE, &json!({"metadata": {"generation": 5}, "status": status}));
        let expected = if is_stale { (Progressing, Basis::Stale) } else { (Healthy, Basis::Conventions) };
        assert_eq!((judgement.verdict, judgement.basis), expected, "{status}");
    }
}

#[test]
fn the_gravest_signal_decides() {
    for (suspend, observed, phase, expected) in [
        (true, 1, "Failed", "Failed: status.phase is Failed"),
        (true, 1, "Pending", "Suspended: spec.suspend is true"),
        (false, 1, "Pending", "Progressing: the status is about an older generation"),
        (false, 2, "Pending", "Progressing: status.phase is Pending"),
    ] {
        let status = json!({"observedGeneration": observed, "phase": phase, "ready": true});
        let object = json!({"metadata": {"generation": 2}, "spec": {"suspend": suspend}, "status": status});
        assert_eq!(shown(&judged(QUEUE, &object)), expected);
    }
}

#[test]
fn the_deciding_condition_gives_its_message_and_time() {
    let time = "2026-03-01T10:00:00Z";
    let ready = json!({"type": "Ready", "status": "False", "reason": "Full", "message": "no\nroom", "lastTransitionTime": time});
    let judgement = judged(QUEUE, &json!({"status": {"phase": "Failed", "conditions": [ready]}}));
    assert_eq!(shown(&judgement), "Failed: condition Ready is False (Full)");
    assert_eq!((&*judgement.message, judgement.since), ("no room", time.parse().ok()));
}

#[test]
fn the_signal_stays_while_the_cause_does() {
    let reason = |text: &str| json!({"status": {"conditions": [{"type": "Ready", "status": "False", "reason": text}]}});
    for (first, second) in [
        (with_conditions("AError=True BError=True"), with_conditions("BError=True AError=True")),
        (json!({"status": {"state": "failed 3 times"}}), json!({"status": {"state": "failed 4 times"}})),
        (reason("error at 10:01"), reason("error at 10:02")),
    ] {
        assert_eq!(shown(&judged(QUEUE, &first)), shown(&judged(QUEUE, &second)));
    }
}
