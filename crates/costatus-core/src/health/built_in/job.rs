//! A Job is progressing until it has a result.

use super::built_in;
use crate::health::object::Object;
use crate::health::{Basis, Judgement, Verdict};

/// `None` until it has finished. Failed pods are no result, since they are retried.
pub fn result(job: &Object) -> Option<Judgement> {
    let ended = |type_, verdict| Some(job.condition_that_is(type_, true)?.decides(verdict, Basis::JobResult));
    ended("Failed", Verdict::Failed).or_else(|| ended("Complete", Verdict::Healthy))
}

pub fn unfinished(job: &Object) -> Judgement {
    if job.spec().boolean("suspend") == Some(true) {
        return built_in(Verdict::Suspended, "spec.suspend is true");
    }
    built_in(Verdict::Progressing, "it has not finished")
}
