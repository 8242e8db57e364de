//! The statuses of one pod over time. The expected shapes are those of Kubernetes 1.34 with containerd.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerState, ContainerStatus, Pod, PodStatus};

use super::rules::{BackOff, Behaviour, Rules};
use super::status;
use super::worker::Worker;

const MAIN: &str = "containers: [{name: main, image: app}]";
const REAL_BACK_OFF: BackOff = BackOff { first: Duration::from_secs(10), longest: Duration::from_mins(5) };

fn crashes(seconds: u64, exit_code: i32) -> Behaviour {
    Behaviour::CrashesAfter { run: Duration::from_secs(seconds), exit_code }
}

struct Simulation {
    pod: Pod,
    rules: Rules,
    worker: Worker,
    now: Duration,
}

impl Simulation {
    fn new(spec: &str, behaviour: Behaviour) -> Self {
        let yaml = format!("{{metadata: {{name: p, namespace: n, uid: u}}, spec: {{nodeName: a, {spec}}}}}");
        let pod = serde_saphyr::from_str(&yaml).unwrap();
        let mut rules = Rules::default();
        rules.image_mut("app").behaviour = behaviour;
        rules.image_mut("app").back_off = REAL_BACK_OFF;
        let worker = Worker::new(&pod, &rules, Timestamp::UNIX_EPOCH);
        Self { pod, rules, worker, now: Duration::ZERO }
    }

    /// Runs until that many seconds after the pod's arrival. Returns a line for each status on the way.
    fn until(&mut self, seconds: u64) -> Vec<String> {
        let (end, mut lines) = (Duration::from_secs(seconds), Vec::new());
        loop {
            let due = self.worker.step(&self.pod, &self.rules, self.now);
            let status = status::of(&self.pod, &self.worker, self.now);
            if let Some(status) = status.filter(|status| status::differs(&self.pod, status)) {
                lines.push(format!("{} {}", self.now.as_secs(), summary(&status)));
                self.pod.status = Some(status);
            }
            let Some(due) = due.filter(|due| *due <= end) else {
                self.now = end;
                return lines;
            };
            self.now = self.now.max(due);
        }
    }

    fn delete(&mut self, grace: i64) {
        self.pod.metadata.deletion_timestamp = Some(status::whole_seconds(Timestamp::UNIX_EPOCH));
        self.pod.metadata.deletion_grace_period_seconds = Some(grace);
    }

    fn main(&self) -> ContainerStatus {
        self.pod.status.clone().unwrap().container_statuses.unwrap().remove(0)
    }

    fn waiting_message(&self) -> String {
        self.main().state.unwrap().waiting.unwrap().message.unwrap()
    }

    fn condition(&self, type_: &str) -> String {
        let it = status::condition(&self.pod, type_).unwrap().clone();
        [Some(it.status), it.reason, it.message].into_iter().flatten().collect::<Vec<_>>().join(": ")
    }
}

/// The phase, the readiness, and each container's restart count, state and last state.
fn summary(status: &PodStatus) -> String {
    let ready = status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True");
    let mut words = vec![status.phase.clone().unwrap()];
    words.extend(ready.then(|| "Ready".into()));
    for container in status.init_container_statuses.iter().chain(&status.container_statuses).flatten() {
        words.push(format!("#{}", container.restart_count));
        words.extend(container.state.as_ref().and_then(state));
        words.extend(container.last_state.as_ref().and_then(state).map(|last| format!("after {last}")));
    }
    words.join(" ")
}

fn state(state: &ContainerState) -> Option<String> {
    let Some(exit) = state.terminated.clone() else {
        return state
            .running
            .as_ref()
            .map(|_| "running".into())
            .or(state.waiting.clone().and_then(|it| it.reason));
    };
    let times = [exit.started_at, exit.finished_at].into_iter().flatten();
    let times: Vec<_> = times.map(|time| time.0.as_second().to_string()).collect();
    Some(format!("{}/{}({})", exit.exit_code, exit.reason?, times.join("-")))
}

#[test]
fn a_crashing_container_is_ready_between_its_crashes() {
    let mut simulation = Simulation::new(MAIN, crashes(5, 1));
    let expected = [
        "0 Pending #0 ContainerCreating",
        "0 Running Ready #0 running",
        "5 Running #0 1/Error(0-5)",
        "5 Running Ready #1 running after 1/Error(0-5)",
        "10 Running #1 1/Error(5-10) after 1/Error(0-5)",
        "15 Running #1 CrashLoopBackOff after 1/Error(5-10)",
        "20 Running Ready #2 running after 1/Error(5-10)",
        "25 Running #2 1/Error(20-25) after 1/Error(5-10)",
        "35 Running #2 CrashLoopBackOff after 1/Error(20-25)",
    ];
    assert_eq!(simulation.until(40), expected);
    assert_eq!(simulation.waiting_message(), "back-off 20s restarting failed container=main pod=p_n(u)");
    assert_eq!(
        simulation.condition("Ready"),
        "False: ContainersNotReady: containers with unready status: [main]"
    );
    assert_eq!(simulation.condition("PodReadyToStartContainers"), "True");
}

#[test]
fn the_back_off_stops_doubling_at_its_longest() {
    let mut simulation = Simulation::new(MAIN, crashes(0, 0));
    let lines = simulation.until(900);
    assert!(!lines.iter().any(|line| line.contains("Ready")), "{lines:#?}");
    assert_eq!(lines.last().unwrap(), "760 Running #7 CrashLoopBackOff after 0/Completed(610-610)");
    assert!(simulation.waiting_message().starts_with("back-off 5m0s "));
}

#[test]
fn a_healed_container_keeps_its_restart_count_and_last_state() {
    let mut simulation = Simulation::new(MAIN, Behaviour::OomKilledAfter(Duration::from_secs(5)));
    simulation.rules.image_mut("app").termination_message = Some("no room".into());
    simulation.until(16);
    simulation.rules.image_mut("app").behaviour = Behaviour::Healthy;
    assert_eq!(simulation.until(1000), ["20 Running Ready #2 running after 137/OOMKilled(5-10)"]);
    assert_eq!(simulation.main().last_state.unwrap().terminated.unwrap().message.unwrap(), "no room");
}

#[test]
fn a_long_run_resets_the_back_off() {
    let mut simulation = Simulation::new(MAIN, crashes(601, 1));
    let lines = simulation.until(2000);
    assert!(!lines.iter().any(|line| line.contains("BackOff")), "{lines:#?}");
    assert_eq!(simulation.main().restart_count, 3);
}

#[test]
fn a_crashing_init_container_keeps_the_pod_pending() {
    let spec = "initContainers: [{name: setup, image: app}], containers: [{name: main, image: good}]";
    let mut simulation = Simulation::new(spec, crashes(0, 3));
    let expected = [
        "0 Pending #0 PodInitializing #0 PodInitializing",
        "0 Pending #0 3/Error(0-0) #0 PodInitializing",
        "0 Pending #1 3/Error(0-0) after 3/Error(0-0) #0 PodInitializing",
        "5 Pending #1 CrashLoopBackOff after 3/Error(0-0) #0 PodInitializing",
    ];
    assert_eq!(simulation.until(6), expected);
    let incomplete = "False: ContainersNotInitialized: containers with incomplete status: [setup]";
    assert_eq!(simulation.condition("Initialized"), incomplete);
    simulation.rules.image_mut("app").behaviour = Behaviour::Healthy;
    assert_eq!(
        simulation.until(99),
        ["10 Running Ready #2 0/Completed(10-10) after 3/Error(0-0) #0 running"]
    );
}

#[test]
fn a_crashing_sidecar_leaves_the_main_container_running() {
    let spec = "initContainers: [{name: proxy, image: app, restartPolicy: Always}], \
                containers: [{name: main, image: good}]";
    let mut simulation = Simulation::new(spec, crashes(2, 4));
    let lines = simulation.until(10);
    assert_eq!(lines[3], "2 Running Ready #1 running after 4/Error(0-2) #0 running");
    assert_eq!(lines[5], "9 Running #1 CrashLoopBackOff after 4/Error(2-4) #0 running");
    assert_eq!(simulation.condition("Initialized"), "True");
    assert!(simulation.condition("Ready").ends_with("unready status: [proxy]"));
}

#[test]
fn a_failed_pull_alternates_with_its_back_off() {
    let mut simulation = Simulation::new(MAIN, Behaviour::PullError);
    let expected = [
        "0 Pending #0 ContainerCreating",
        "0 Pending #0 ErrImagePull",
        "5 Pending #0 ImagePullBackOff",
        "10 Pending #0 ErrImagePull",
        "20 Pending #0 ImagePullBackOff",
    ];
    assert_eq!(simulation.until(25), expected);
    assert!(
        simulation.waiting_message().starts_with("Back-off pulling image \"app\": ErrImagePull: rpc error")
    );
}

#[test]
fn a_reboot_ends_a_container_for_an_unknown_reason() {
    let mut simulation = Simulation::new(MAIN, Behaviour::StartsAfter(Duration::from_secs(3)));
    simulation.until(60);
    simulation.rules.reboots.insert("a".into(), 1);
    assert_eq!(simulation.until(61), ["60 Running #0 255/Unknown(3-60)"]);
    assert_eq!(simulation.condition("PodReadyToStartContainers"), "False");
    assert_eq!(simulation.until(99), ["63 Running Ready #1 running after 255/Unknown(3-60)"]);
}

#[test]
fn a_deleted_pod_drains_for_no_longer_than_its_grace_period() {
    for (drain, expected) in [
        (0, "10 Failed #0 143/Error(0-10)"),
        (20, "30 Succeeded #0 0/Completed(0-30)"),
        (90, "40 Failed #0 137/Error(0-40)"),
    ] {
        let mut simulation = Simulation::new(MAIN, Behaviour::Healthy);
        simulation.rules.image_mut("app").drain = Duration::from_secs(drain);
        simulation.until(10);
        simulation.delete(30);
        assert_eq!(simulation.until(200), [expected]);
    }
}

#[test]
fn only_a_new_pod_is_rejected() {
    assert_eq!(Simulation::new(MAIN, Behaviour::Rejected).until(9), ["0 Failed"]);
    let mut running = Simulation::new(MAIN, Behaviour::Healthy);
    running.until(1);
    running.rules.image_mut("app").behaviour = Behaviour::Rejected;
    assert_eq!(running.until(9), [""; 0]);
}

#[test]
fn the_restart_policy_decides_what_follows_an_exit() {
    for (policy, behaviour, expected) in [
        ("Never", Behaviour::Healthy, "0 Succeeded #0 0/Completed(0-0)"),
        ("Never", crashes(2, 3), "2 Failed #0 3/Error(0-2)"),
        ("Never", Behaviour::StartError, "0 Failed #0 128/StartError(0-0)"),
        ("Never", Behaviour::KeepsRunning, "0 Running Ready #0 running"),
        ("OnFailure", crashes(2, 0), "2 Succeeded #0 0/Completed(0-2)"),
        ("OnFailure", crashes(2, 3), "2 Running Ready #1 running after 3/Error(0-2)"),
    ] {
        let lines = Simulation::new(&format!("restartPolicy: {policy}, {MAIN}"), behaviour).until(3);
        assert_eq!(lines.last().unwrap(), expected, "{policy}, {behaviour:?}");
    }
}

#[test]
fn a_reboot_fails_a_pod_that_never_restarts() {
    let mut simulation = Simulation::new(&format!("restartPolicy: Never, {MAIN}"), Behaviour::KeepsRunning);
    simulation.until(60);
    simulation.rules.reboots.insert("a".into(), 1);
    assert_eq!(simulation.until(99), ["60 Failed #0 255/Unknown(0-60)"]);
}
