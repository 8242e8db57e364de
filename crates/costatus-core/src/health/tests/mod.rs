//! Tables of objects, each with the verdict and the signal that it should get.

mod built_in;
mod conventions;
mod entries;
mod order;
mod refusals;
mod related;

use serde_json::{Value, json};

use super::{GroupKind, Judgement, KindRules, Rules, judge};

const QUEUE: &str = "example.com/Queue";

/// The rules for `group/Kind`, or for a `Kind` of the core group.
fn rules(kind: &str, health: &Value) -> KindRules {
    let (group, kind) = kind.split_once('/').unwrap_or(("", kind));
    let health: Vec<_> = serde_json::from_value(health.clone()).unwrap();
    Rules::new(&health).unwrap().for_kind(&GroupKind::new(group, kind))
}

fn judged(kind: &str, object: &Value) -> Judgement {
    judged_with(kind, &json!([]), object)
}

fn judged_with(kind: &str, health: &Value, object: &Value) -> Judgement {
    judge(&rules(kind, health), &object.to_string())
}

fn shown(judgement: &Judgement) -> String {
    format!("{:?}: {}", judgement.verdict, judgement.signal)
}

/// A list of conditions from text such as `Ready=False/Creating Synced=True`.
fn conditions(text: &str) -> Value {
    let condition = |text: &str| {
        let (type_, rest) = text.split_once('=').unwrap();
        let (status, reason) = rest.split_once('/').unwrap_or((rest, ""));
        json!({"type": type_, "status": status, "reason": reason})
    };
    text.split_whitespace().map(condition).collect()
}

fn with_conditions(text: &str) -> Value {
    json!({"status": {"conditions": conditions(text)}})
}
