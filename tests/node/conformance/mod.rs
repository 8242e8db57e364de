//! One table of cases for both kubelets, so that the simulated one can't drift from the real one.
//!
//! A case says how to bring it about on each kubelet, and has one expectation for the two. A busy kubelet skips
//! statuses, so a case expects only states that last, or that come again in each cycle.

mod facts;
mod play;
mod table;

use costatus_devcluster::Kubelet;

use super::{SERVE, shell};

struct Case {
    kind: &'static str,
    /// The pod's spec. `SUBJECT` stands for the fields of the container under test, and `HEALTHY` for those
    /// of one that just runs.
    pod: &'static str,
    /// `SUBJECT` on the real kubelet.
    real: String,
    /// Tells the simulated kubelet what the image of `SUBJECT` does.
    simulated: fn(&Kubelet, &str),
    steps: &'static [Step],
    /// Patterns that no version of the pod may match.
    never: &'static [&'static str],
}

impl Default for Case {
    fn default() -> Self {
        Self {
            kind: "Deployment",
            pod: "containers: [{name: main, SUBJECT}]",
            real: shell(SERVE),
            simulated: |_, _| {},
            steps: &[],
            never: &[],
        }
    }
}

/// Something to do, or a [pattern](facts::Facts::matches) to wait for. A pattern is looked for from the version on
/// that matched the same object's pattern before it.
#[derive(PartialEq)]
enum Step {
    Pod(&'static str),
    Workload(&'static str),
    Node(&'static str),
    DeletePod,
    /// Makes the workload's controller reconcile again, as a taint alone does not.
    TouchWorkload,
    StopKubelet,
    StartKubelet,
}

/// Makes the tests `NAME::simulated` and `NAME::real` for each function of the table.
macro_rules! on_both_kubelets {
    ($($case:ident,)*) => {$(
        mod $case {
            use super::{play, table};

            #[tokio::test]
            async fn simulated() -> anyhow::Result<()> {
                play::on_the_simulated_kubelet(table::$case()).await
            }

            #[tokio::test]
            #[ignore = "needs the real node"]
            async fn real() -> anyhow::Result<()> {
                play::on_the_real_kubelet(table::$case()).await
            }
        }
    )*};
}

on_both_kubelets! {
    a_healthy_container_is_ready,
    a_crashing_container_is_ready_in_each_run,
    the_back_off_grows,
    an_exit_with_code_0_is_restarted_too,
    an_oom_kill_is_named,
    a_failed_start_is_a_run_that_never_began,
    a_crashing_init_container_holds_the_others_back,
    a_hung_init_container_holds_the_others_back,
    a_crashing_sidecar_makes_the_pod_unready,
    a_failed_pull_is_tried_again,
    a_missing_secret_is_a_config_error,
    a_failing_readiness_probe_restarts_nothing,
    a_closed_gate_leaves_the_containers_ready,
    a_rejected_pod_fails_with_no_container,
    a_deleted_pod_is_ready_while_it_drains,
    a_deleted_pod_is_killed_when_its_grace_period_ends,
    a_stopped_kubelet_leaves_a_daemonset_misscheduled,
    a_job_whose_container_succeeds_is_complete,
    a_failed_container_that_never_restarts_fails_its_pod,
    a_failed_init_container_that_never_restarts_fails_its_pod,
    restarts_on_failure_count_towards_a_jobs_limit,
    a_sidecar_is_stopped_when_the_job_is_done,
}
