//! The cases.

use std::time::Duration;

use costatus_devcluster::{Behaviour, RealNode};

use super::Case;
use super::Step::{DeletePod, Node, Pod, StartKubelet, StopKubelet, TouchWorkload, Workload};
use crate::node::{SERVE, shell};

const WITH_INIT: &str = "initContainers: [{name: setup, SUBJECT}], containers: [{name: main, HEALTHY}]";

fn crashes_after(seconds: u64, exit_code: i32) -> Behaviour {
    Behaviour::CrashesAfter { run: Duration::from_secs(seconds), exit_code }
}

pub(super) fn a_healthy_container_is_ready() -> Case {
    Case {
        steps: &[
            Pod(
                "phase=Running, PodReadyToStartContainers=True, Initialized=True, ContainersReady=True, Ready=True",
            ),
            Pod("main.state=Running, main.started=true, main.ready=true, main.restarts=0, main.last="),
            Pod("address~10."),
            Workload("pods=1, available=1"),
        ],
        ..Case::default()
    }
}

pub(super) fn a_crashing_container_is_ready_in_each_run() -> Case {
    Case {
        real: shell("sleep 3; printf 'no database' >/dev/termination-log; exit 42"),
        simulated: |kubelet, image| {
            kubelet.set_image(image, crashes_after(3, 42));
            kubelet.set_termination_message(image, "no database");
        },
        steps: &[
            Pod(
                "Ready=False, Ready.reason=ContainersNotReady, main.state=Error/42, main.message=no database",
            ),
            Pod("Ready=True, main.state=Running, main.restarts>=1, main.last=Error/42, main.last.ran>=2"),
            Pod(
                "Ready=False, main.state=CrashLoopBackOff, main.started=false, main.last.message=no database",
            ),
            Pod("Ready=True, main.state=Running, main.restarts>=2, main.last=Error/42"),
            Workload("available=1"),
            Workload("pods=1, available=0"),
            Workload("available=1"),
        ],
        never: &["phase=Failed", "phase=Pending, main.restarts>=1", "main.state=Running, Ready=False"],
        ..Case::default()
    }
}

pub(super) fn the_back_off_grows() -> Case {
    Case {
        real: shell("sleep 2; exit 1"),
        simulated: |kubelet, image| kubelet.set_image(image, crashes_after(2, 1)),
        steps: &[
            Pod("main.state=CrashLoopBackOff, main.message~back-off 4s restarting failed container=main"),
            Pod("main.state=Running, main.restarts>=4, main.waited>=3"),
        ],
        // The first restart has no back-off. Then it is 1, 2 and 4 seconds.
        never: &[
            "main.restarts=0, main.state=CrashLoopBackOff",
            "main.restarts>=2, main.message~back-off 1s",
            "main.restarts=1, main.message~back-off 4s",
            "main.restarts=2, main.message~back-off 4s",
            "main.restarts>=3, main.message~back-off 2s",
        ],
        ..Case::default()
    }
}

pub(super) fn an_exit_with_code_0_is_restarted_too() -> Case {
    Case {
        real: shell("sleep 2"),
        simulated: |kubelet, image| kubelet.set_image(image, crashes_after(2, 0)),
        steps: &[
            Pod("phase=Running, Ready=False, main.state=Completed/0"),
            Pod("Ready=False, main.state=CrashLoopBackOff, main.last=Completed/0"),
            Pod("Ready=True, main.restarts>=2, main.last=Completed/0"),
        ],
        never: &["phase=Succeeded"],
        ..Case::default()
    }
}

pub(super) fn an_oom_kill_is_named() -> Case {
    Case {
        real: shell("sleep 2; exec tail /dev/zero") + ", resources: {limits: {memory: 24Mi}}",
        simulated: |kubelet, image| {
            kubelet.set_image(image, Behaviour::OomKilledAfter(Duration::from_secs(2)))
        },
        steps: &[Pod("Ready=False, main.state=OOMKilled/137"), Pod("Ready=True, main.last=OOMKilled/137")],
        ..Case::default()
    }
}

pub(super) fn a_failed_start_is_a_run_that_never_began() -> Case {
    Case {
        real: format!("image: '{}', command: [/bin/server]", RealNode::BUSYBOX),
        simulated: |kubelet, image| kubelet.set_image(image, Behaviour::StartError),
        steps: &[
            Pod("phase=Running, main.state=RunContainerError, main.message~no such file or directory"),
            Pod("main.last=StartError/128, main.last.began=0, main.last.message~no such file or directory"),
            Pod("main.state=CrashLoopBackOff, main.restarts>=2, main.last=StartError/128"),
        ],
        never: &["Ready=True", "main.state=Running"],
        ..Case::default()
    }
}

pub(super) fn a_crashing_init_container_holds_the_others_back() -> Case {
    Case {
        pod: WITH_INIT,
        real: shell("sleep 2; exit 3"),
        simulated: |kubelet, image| kubelet.set_image(image, crashes_after(2, 3)),
        steps: &[
            Pod("setup.state=CrashLoopBackOff, setup.last=Error/3, main.state=PodInitializing"),
            Pod("Initialized=False, Initialized.reason=ContainersNotInitialized"),
            Pod("setup.state=Running, setup.restarts>=2, setup.last=Error/3"),
        ],
        never: &["phase=Running", "Initialized=True", "setup.ready=true", "main.started=true"],
        ..Case::default()
    }
}

pub(super) fn a_hung_init_container_holds_the_others_back() -> Case {
    Case {
        pod: WITH_INIT,
        simulated: |kubelet, image| kubelet.hold(image),
        steps: &[
            Pod("phase=Pending, setup.state=Running, setup.ready=false, main.state=PodInitializing"),
            Pod("Initialized=False, Initialized.message=containers with incomplete status: [setup]"),
            Pod("Ready=False, Ready.message=containers with unready status: [main]"),
        ],
        ..Case::default()
    }
}

pub(super) fn a_crashing_sidecar_makes_the_pod_unready() -> Case {
    Case {
        pod: "initContainers: [{name: proxy, restartPolicy: Always, SUBJECT}], containers: [{name: main, HEALTHY}]",
        real: shell("sleep 4; exit 4"),
        simulated: |kubelet, image| kubelet.set_image(image, crashes_after(4, 4)),
        steps: &[
            Pod("Ready=True, proxy.state=Running, proxy.ready=true"),
            Pod(
                "Ready=False, Ready.message=containers with unready status: [proxy], Initialized=True, main.ready=true",
            ),
            Pod("Ready=True, proxy.last=Error/4"),
        ],
        never: &["main.restarts>=1"],
        ..Case::default()
    }
}

pub(super) fn a_failed_pull_is_tried_again() -> Case {
    Case {
        // Nothing listens there, on the sandbox's own loopback.
        real: "image: '127.0.0.1:5000/absent:1'".to_owned(),
        simulated: |kubelet, image| kubelet.set_image(image, Behaviour::PullError),
        steps: &[
            Pod("phase=Pending, main.state=ImagePullBackOff, main.message~Back-off pulling image"),
            Pod("main.message~ErrImagePull: , main.message~failed to resolve reference"),
            Pod("phase=Pending, main.state=ErrImagePull, main.message~failed to resolve reference"),
        ],
        never: &["phase=Running", "main.restarts>=1", "main.last~/"],
        ..Case::default()
    }
}

pub(super) fn a_missing_secret_is_a_config_error() -> Case {
    Case {
        real: shell(SERVE) + ", envFrom: [{secretRef: {name: settings}}]",
        simulated: |kubelet, image| kubelet.set_image(image, Behaviour::ConfigError),
        steps: &[
            Pod(
                "phase=Pending, main.state=CreateContainerConfigError, main.message=secret \"settings\" not found",
            ),
            Pod("PodReadyToStartContainers=True, Ready=False, main.restarts=0, main.last="),
        ],
        ..Case::default()
    }
}

pub(super) fn a_failing_readiness_probe_restarts_nothing() -> Case {
    Case {
        real: shell(SERVE) + ", readinessProbe: {tcpSocket: {port: 81}, periodSeconds: 1}",
        simulated: |kubelet, image| kubelet.hold(image),
        steps: &[
            Pod("phase=Running, main.state=Running, main.started=true, main.ready=false, main.restarts=0"),
            Pod("ContainersReady=False, Ready=False, Ready.reason=ContainersNotReady"),
            Workload("pods=1, available=0"),
        ],
        never: &["Ready=True"],
        ..Case::default()
    }
}

pub(super) fn a_closed_gate_leaves_the_containers_ready() -> Case {
    Case {
        pod: "readinessGates: [{conditionType: example.com/open}], containers: [{name: main, SUBJECT}]",
        steps: &[
            Pod("ContainersReady=True, Ready=False, Ready.reason=ReadinessGatesNotReady"),
            Pod("Ready.message~readiness gate \"example.com/open\" does not exist"),
        ],
        never: &["Ready=True"],
        ..Case::default()
    }
}

pub(super) fn a_rejected_pod_fails_with_no_container() -> Case {
    Case {
        // A DaemonSet backs off. A Deployment would replace its rejected pods as fast as the machine allows.
        kind: "DaemonSet",
        pod: "securityContext: {sysctls: [{name: net.core.somaxconn, value: '9'}]},
              containers: [{name: main, SUBJECT}]",
        simulated: |kubelet, image| kubelet.set_image(image, Behaviour::Rejected),
        steps: &[
            Pod("phase=Failed, reason=SysctlForbidden, main.state=, Ready="),
            Pod("message=Pod was rejected: forbidden sysctl: \"net.core.somaxconn\" not allowlisted"),
        ],
        ..Case::default()
    }
}

pub(super) fn a_deleted_pod_is_ready_while_it_drains() -> Case {
    Case {
        real: shell("trap 'sleep 3; exit 0' TERM; sleep 3600 & wait"),
        simulated: |kubelet, image| kubelet.set_drain(image, Duration::from_secs(3)),
        steps: &[
            Workload("available=1"),
            DeletePod,
            Pod("deleted=true, Ready=True, main.state=Running"),
            Workload("available=0"),
            Pod("phase=Succeeded, Ready=False, Ready.reason=PodCompleted, main.state=Completed/0"),
        ],
        never: &["deleted=true, main.state=Running, Ready=False", "main.restarts>=1"],
        ..Case::default()
    }
}

pub(super) fn a_deleted_pod_is_killed_when_its_grace_period_ends() -> Case {
    Case {
        pod: "terminationGracePeriodSeconds: 3, containers: [{name: main, SUBJECT}]",
        real: shell("trap '' TERM; sleep 3600"),
        simulated: |kubelet, image| kubelet.set_drain(image, Duration::from_hours(1)),
        steps: &[
            Pod("Ready=True"),
            DeletePod,
            Pod("deleted=true, phase=Failed, Ready=False, Ready.reason=PodFailed, main.state=Error/137"),
        ],
        never: &["main.restarts>=1"],
        ..Case::default()
    }
}

pub(super) fn a_stopped_kubelet_leaves_a_daemonset_misscheduled() -> Case {
    Case {
        kind: "DaemonSet",
        steps: &[
            Pod("Ready=True"),
            Workload("desired=1, misscheduled=0, available=1"),
            StopKubelet,
            Node(
                "Ready=Unknown, Ready.reason=NodeStatusUnknown, taints~node.kubernetes.io/unreachable:NoSchedule",
            ),
            Pod("Ready=False, Ready.reason=, ContainersReady=True, main.state=Running, main.ready=true"),
            TouchWorkload,
            Workload("desired=0, misscheduled=1, available=0"),
            StartKubelet,
            Node("Ready=True, taints="),
            Pod("Ready=True"),
            Workload("desired=1, misscheduled=0, available=1"),
        ],
        never: &["deleted=true", "main.restarts>=1"],
        ..Case::default()
    }
}

pub(super) fn a_job_whose_container_succeeds_is_complete() -> Case {
    Case {
        kind: "Job",
        pod: "restartPolicy: OnFailure, containers: [{name: main, SUBJECT}]",
        real: shell("true"),
        steps: &[
            Pod("phase=Succeeded, Ready=False, Ready.reason=PodCompleted, main.state=Completed/0"),
            Pod("PodReadyToStartContainers=False, Initialized=True, main.ready=false, main.started=false"),
            Workload("Complete=True"),
        ],
        never: &["main.restarts>=1"],
        ..Case::default()
    }
}

pub(super) fn a_failed_container_that_never_restarts_fails_its_pod() -> Case {
    Case {
        kind: "Job",
        pod: "restartPolicy: Never, containers: [{name: main, SUBJECT}]",
        real: shell("sleep 1; exit 3"),
        simulated: |kubelet, image| kubelet.set_image(image, crashes_after(1, 3)),
        steps: &[
            Pod("phase=Failed, Ready=False, Ready.reason=PodFailed, main.state=Error/3, main.last="),
            Workload("failed>=1"),
        ],
        never: &["main.restarts>=1"],
    }
}

pub(super) fn a_failed_init_container_that_never_restarts_fails_its_pod() -> Case {
    Case {
        kind: "Job",
        pod: "restartPolicy: Never, initContainers: [{name: setup, SUBJECT}], containers: [{name: main, HEALTHY}]",
        real: shell("sleep 1; exit 3"),
        simulated: |kubelet, image| kubelet.set_image(image, crashes_after(1, 3)),
        steps: &[Pod("phase=Failed, Initialized=False, setup.state=Error/3, main.state=PodInitializing")],
        never: &["setup.restarts>=1", "main.started=true"],
    }
}

pub(super) fn restarts_on_failure_count_towards_a_jobs_limit() -> Case {
    Case {
        kind: "Job",
        pod: "restartPolicy: OnFailure, containers: [{name: main, SUBJECT}]",
        real: shell("sleep 2; exit 3"),
        simulated: |kubelet, image| kubelet.set_image(image, crashes_after(2, 3)),
        steps: &[
            Pod("phase=Running, main.restarts>=1"),
            Pod("deleted=true"),
            Workload("Failed=True, Failed.reason=BackoffLimitExceeded"),
        ],
        never: &["phase=Failed, deleted=false"],
    }
}

pub(super) fn a_sidecar_is_stopped_when_the_job_is_done() -> Case {
    Case {
        kind: "Job",
        pod: "restartPolicy: Never, initContainers: [{name: proxy, restartPolicy: Always, HEALTHY}],
              containers: [{name: main, SUBJECT}]",
        real: shell("sleep 1"),
        steps: &[
            Pod("phase=Succeeded, main.state=Completed/0, proxy.state~/, proxy.started=false"),
            Workload("Complete=True"),
        ],
        never: &["proxy.restarts>=1"],
        ..Case::default()
    }
}
