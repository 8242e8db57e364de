//! One entry of a config's `health`: how it is validated, and what it makes of an object.

mod path;
mod test;

use std::borrow::Cow;

use costatus_api::{HealthRule, HealthTest};

use super::kind::Class;
use super::object::Object;
use super::{Basis, GroupKind, Judgement, Verdict};
use crate::config::Violation;
use crate::selector::is_dns_name;
use crate::text;
use path::Path;
use test::Test;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Entry {
    pub ignore: bool,
    ready: Vec<Test>,
    failed: Vec<Test>,
    message_field: Option<Path>,
}

impl Entry {
    /// The entry at `place`. It is of no use if anything was added to `violations`.
    pub fn new(rule: &HealthRule, kind: &GroupKind, place: &str, violations: &mut Vec<Violation>) -> Self {
        violations.extend(unknown_key(rule.unknown.keys(), place));
        violations.extend(
            misuse(rule, kind).map(|(field, problem)| Violation::new(place.to_owned() + field, problem)),
        );
        let mut tests = |name: &str, tests: &[HealthTest]| -> Vec<Test> {
            let tests =
                tests.iter().enumerate().map(|(at, it)| Test::new(it, &format!("{place}.{name}[{at}]")));
            tests.filter_map(|test| test.map_err(|violation| violations.push(violation)).ok()).collect()
        };
        let (ready, failed) = (tests("ready", &rule.ready), tests("failed", &rule.failed));
        let message_field = rule.message_field.as_ref().and_then(|path| {
            Path::new(path, &format!("{place}.messageField"))
                .map_err(|violation| violations.push(violation))
                .ok()
        });
        Self { ignore: rule.ignore == Some(true), ready, failed, message_field }
    }

    pub fn has_tests(&self) -> bool {
        !(self.ready.is_empty() && self.failed.is_empty())
    }

    /// `None` if the next rule has to decide.
    pub fn judge(&self, object: &Object) -> Option<Judgement> {
        if let Some(test) = self.failed.iter().find(|test| test.holds(object)) {
            return Some(test.decides(object, Verdict::Failed));
        }
        let first = self.ready.first()?;
        if object.is_stale() || self.ready.iter().any(|test| test.is_outdated(object)) {
            return Some(Judgement::stale());
        }
        Some(match self.ready.iter().find(|test| !test.holds(object)) {
            Some(unmet) => unmet.decides(object, Verdict::Progressing),
            None if self.ready.len() == 1 => first.decides(object, Verdict::Healthy),
            None => Judgement::new(Verdict::Healthy, Basis::Config, "every test in ready holds"),
        })
    }

    pub fn message<'a>(&self, object: &Object<'a>) -> Option<Cow<'a, str>> {
        self.message_field.as_ref()?.find(object)?.scalar().filter(|message| !message.is_empty())
    }
}

fn unknown_key<'a>(mut keys: impl Iterator<Item = &'a String>, place: &str) -> Option<Violation> {
    keys.next()
        .map(|key| Violation::new(format!("{place}.{}", text::foreign(key, 64)), "there is no such field"))
}

/// What is wrong with the entry as a whole, and in which field.
fn misuse(rule: &HealthRule, kind: &GroupKind) -> Option<(&'static str, &'static str)> {
    let is_kind = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let reads_fields = !rule.ready.is_empty() || !rule.failed.is_empty() || rule.message_field.is_some();
    Some(if matches!(rule.group.as_str(), "core" | "v1") {
        (".group", "the core group is written \"\"")
    } else if !rule.group.is_empty() && !is_dns_name(&rule.group, 253) {
        (".group", "must be an API group with no version, such as example.com")
    } else if rule.kind.as_deref().is_some_and(|name| !is_kind(name)) {
        (".kind", "must be a kind with its capital, such as Certificate; leave it out for the whole group")
    } else if kind.is_workload() {
        (".kind", "health does not apply to Deployments, DaemonSets and StatefulSets")
    } else if reads_fields && kind.class() == Class::Secret {
        ("", "only ignore is allowed for Secrets")
    } else if reads_fields && rule.ignore == Some(true) {
        (".ignore", "can't be set beside ready, failed or messageField")
    } else if !reads_fields && rule.ignore.is_none() {
        ("", "set ready, failed, messageField or ignore")
    } else {
        return None;
    })
}
