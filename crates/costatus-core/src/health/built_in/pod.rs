//! A Pod is healthy while it is ready, and once it has succeeded. The diagnosis is that of a workload's pods.

use super::built_in;
use crate::health::object::Object;
use crate::health::{Basis, Judgement, Verdict};
use crate::text;
use crate::workload::{Cause, CauseKind, Container, ContainerState, Pod};

pub fn judge(object: &Object, json: &str) -> Judgement {
    let phase = object.status.text("phase");
    if phase == "Succeeded" {
        return built_in(Verdict::Healthy, "status.phase is Succeeded");
    }
    let Ok(pod) = Pod::decode(json) else {
        return built_in(Verdict::Unknown, "it does not have the shape of a Pod");
    };
    if phase == "Failed" {
        let own = text::colons([&object.status.text("reason"), &object.status.text("message")]);
        let exit = pod.containers.iter().find(|it| has_failed(it)).map(last_exit).unwrap_or_default();
        let message = if own.is_empty() { exit } else { own };
        return built_in(Verdict::Failed, "status.phase is Failed").with_message(&message);
    }
    match (&pod.cause, object.condition_that_is("Ready", true)) {
        (Some(cause), _) => unready(&pod, cause, &object.spec().text("restartPolicy")),
        (None, Some(ready)) => ready.decides(Verdict::Healthy, Basis::BuiltIn),
        (None, None) => built_in(Verdict::Progressing, "it is not ready"),
    }
}

fn unready(pod: &Pod, cause: &Cause, restart_policy: &str) -> Judgement {
    if matches!(cause.kind, CauseKind::Pull | CauseKind::Refused) {
        return of_cause(Verdict::Failed, cause);
    }
    // A container that has just exited is not waiting yet, and must read the same as when it is.
    let may_finish = matches!(restart_policy, "Never" | "OnFailure");
    let crashed = pod.containers.iter().find(|container| {
        let exit = container.last_exit.as_ref().filter(|_| container.state == ContainerState::Down);
        exit.is_some_and(|exit| exit.is_crash && !(may_finish && exit.code == 0))
    });
    match crashed {
        Some(container) => {
            let what = if restart_policy == "Never" { "has failed" } else { "is crash-looping" };
            built_in(Verdict::Failed, &format!("{} {what}", container.title()))
                .with_message(&last_exit(container))
        }
        None if cause.is_fault() => of_cause(Verdict::Failed, cause),
        None => of_cause(Verdict::Progressing, cause),
    }
}

/// A cause is a steady phrase, and then details in brackets or after a colon.
fn of_cause(verdict: Verdict, cause: &Cause) -> Judgement {
    let end = [" (", ": "].iter().filter_map(|mark| cause.text.find(mark)).min().unwrap_or(cause.text.len());
    let (phrase, rest) = cause.text.split_at(end);
    let details = rest.strip_prefix(": ").or_else(|| rest.strip_prefix(" (")?.strip_suffix(')'));
    built_in(verdict, &format!("it {phrase}")).with_message(details.unwrap_or(rest))
}

fn has_failed(container: &Container) -> bool {
    container.last_exit.as_ref().is_some_and(|exit| exit.code != 0)
}

fn last_exit(container: &Container) -> String {
    let Some(exit) = &container.last_exit else { return String::new() };
    let code = format!("{} exited with code {}", container.title(), exit.code);
    text::colons([&code, &exit.reason, &exit.message])
}
