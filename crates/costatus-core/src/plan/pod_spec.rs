//! Where the built-in kinds have a pod spec, and the one thing in it that only server-side apply refuses.

use serde_json::{Map, Value};

use crate::config::ObjectId;

/// The keys that lead to the object's pod spec, if its kind has one.
pub(super) fn pod_spec_path(id: &ObjectId) -> Option<&'static [&'static str]> {
    match (id.group.as_str(), id.kind.as_str()) {
        ("", "Pod") => Some(&["spec"]),
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template", "spec"]),
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job")
        | ("", "ReplicationController") => Some(&["spec", "template", "spec"]),
        _ => None,
    }
}

/// Drops each environment variable that a later one of the same name overrides. Charts often render such lists.
/// `kubectl replace` accepts them and the kubelet uses the last value, but server-side apply refuses them.
pub(super) fn drop_overridden_variables(id: &ObjectId, manifest: &mut Map<String, Value>) {
    let Some(path) = pod_spec_path(id) else { return };
    let Some(spec) = path.iter().try_fold(manifest, |parent, key| parent.get_mut(*key)?.as_object_mut())
    else {
        return;
    };
    let lists = spec.iter_mut().filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers"));
    for container in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
        if let Some(Value::Array(env)) = container.get_mut("env") {
            let used =
                env.iter().enumerate().filter(|(at, variable)| !is_overridden(variable, &env[at + 1..]));
            *env = used.map(|(_, variable)| variable.clone()).collect();
        }
    }
}

/// Whether one of the `later` variables takes the place of `variable` before any has used it as `$(NAME)`.
fn is_overridden(variable: &Value, later: &[Value]) -> bool {
    let Some(name) = variable["name"].as_str() else { return false };
    let Some(next) = later.iter().position(|other| other["name"] == name) else { return false };
    let reference = format!("$({name})");
    !later[..=next]
        .iter()
        .any(|other| other["value"].as_str().is_some_and(|value| value.contains(&reference)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_variable_is_dropped_only_if_its_value_is_never_used() {
        let variable = |text: &&str| json!({"name": text[..1], "value": text[2..]});
        let pod = |env: &[&str]| json!({"spec": {"containers": [{"env": env.iter().map(variable).collect::<Value>()}]}});
        let id = ObjectId { kind: "Pod".into(), ..ObjectId::default() };
        for (given, left) in [
            (&["A=1", "B=2", "A=3"][..], &["B=2", "A=3"][..]),
            (&["A=1", "A=2", "B=$(A)"], &["A=2", "B=$(A)"]),
            (&["A=1", "A=$(A):2"], &["A=1", "A=$(A):2"]),
            (&["A=1", "B=$(A)", "A=2"], &["A=1", "B=$(A)", "A=2"]),
        ] {
            let mut manifest = pod(given);
            drop_overridden_variables(&id, manifest.as_object_mut().unwrap());
            assert_eq!(manifest, pod(left));
        }
    }
}
