//! The order of the rules.

use super::built_in::{claim, cluster_operator, crd, cron_job, job, pod, service, webhooks};
use super::kind::Class;
use super::object::Object;
use super::{Basis, Judgement, KindRules, Verdict, conventions};

/// Judges one object, as if it were named in `resources`. The JSON need not have its `kind` or `apiVersion`.
pub fn judge(rules: &KindRules, json: &str) -> Judgement {
    if rules.entry.ignore {
        return Judgement::new(Verdict::Healthy, Basis::Ignored, "it only has to exist (ignore)");
    }
    let Some(object) = Object::parse(json) else {
        return Judgement::new(Verdict::Unknown, Basis::Conventions, "it is not a JSON object");
    };
    let judgement = (rules.class == Class::Job)
        .then(|| job::result(&object))
        .flatten()
        .or_else(|| deletion(&object))
        .or_else(|| rules.entry.judge(&object))
        .unwrap_or_else(|| by_kind(rules.class, &object, json));
    match rules.entry.message(&object) {
        Some(message) => judgement.with_message(&message),
        None => judgement,
    }
}

fn deletion(object: &Object) -> Option<Judgement> {
    object.metadata.get("deletionTimestamp")?;
    Some(Judgement::new(Verdict::Progressing, Basis::Deleting, "it is being deleted"))
}

fn by_kind(class: Class, object: &Object, json: &str) -> Judgement {
    match class {
        Class::Claim => claim::judge(object),
        Class::ClusterOperator => cluster_operator::judge(object),
        Class::Crd => crd::judge(object),
        Class::CronJob => cron_job::judge(object).only_when_named(),
        Class::Job => job::unfinished(object),
        Class::Pod => pod::judge(object, json),
        Class::Secret => {
            Judgement::new(Verdict::Unknown, Basis::BuiltIn, "a Secret has no status").only_when_named()
        }
        Class::Service => service::judge(object),
        Class::Webhooks => webhooks::judge(object).only_when_named(),
        Class::OtherBuiltIn => conventions::judge(object).only_when_named(),
        Class::Custom => conventions::judge(object),
    }
}
