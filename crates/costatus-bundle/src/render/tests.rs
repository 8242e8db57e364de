use costatus_core::plan::DIGEST_ANNOTATION;
use serde_json::json;
use tempfile::TempDir;

use super::*;

const BUNDLE: &str = r#"
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: ns, uid: saved, resourceVersion: "7"}
data: {user: YWRtaW4=}
stringData: {password: "{{ values.password }}"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: all}
aggregationRule: {clusterRoleSelectors: []}
rules: []
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: ns, creationTimestamp: null}
spec: {replicas: 2, minReadySeconds: 1.5, paused: false}
status: {}
"#;

fn write_bundle(folder: &TempDir, template: &str) {
    std::fs::create_dir_all(folder.path().join("b")).unwrap();
    std::fs::write(folder.path().join("b/all.yaml.j2"), template).unwrap();
}

fn values(password: &str) -> Map<String, Value> {
    Map::from_iter([("password".to_owned(), password.into())])
}

fn render_bundle(template: &str) -> (TempDir, Result<Rendered, Error>) {
    let folder = TempDir::new().unwrap();
    write_bundle(&folder, template);
    let spec = serde_json::from_value(json!({"bundle": {"name": "b", "values": values("hunter2")}})).unwrap();
    let rendered = config(folder.path(), &spec, None, None);
    (folder, rendered)
}

fn digests(rendered: &Rendered) -> Vec<Value> {
    let manifests = rendered.objects.iter().map(|object| object.manifest("net", None, None));
    manifests.map(|manifest| manifest["metadata"]["annotations"][DIGEST_ANNOTATION].clone()).collect()
}

/// Running objects have these in their annotations. With other digests, an upgrade would apply everything anew.
#[test]
fn the_digests_are_those_of_earlier_releases() {
    let rendered = render_bundle(BUNDLE).1.unwrap();
    assert_eq!(digests(&rendered), ["370186f9f437501b", "58085192f2b8ab2b", "2bcce925bc7a620d"]);
}

#[test]
fn a_recorded_config_renders_again_only_from_the_same_files_and_secret_values() {
    let (folder, first) = render_bundle(BUNDLE);
    let first = first.unwrap();
    let again = |password| {
        accepted(folder.path(), &first.recordable, &values(password)).unwrap().map(|again| digests(&again))
    };
    assert_eq!(again("hunter2"), Ok(digests(&first)));
    assert_eq!(again("other"), Err(Suspension::SecretValueChanged));
    write_bundle(&folder, &format!("# edited{BUNDLE}"));
    assert_eq!(again("hunter2"), Err(Suspension::BundleChanged));
}

#[test]
fn a_bad_name_or_secret_is_refused_with_its_place_and_cause() {
    for (name, rest, cause) in [
        ("../x", "type: Opaque", r#""../x" can't be part of an object's name or apiVersion"#),
        ("s", "data: [a]", "Secret s: data must be a mapping"),
        ("s", "stringData: {a: 1}", "Secret s: stringData.a must be text; put it in quotes"),
        ("s", "data: {a: plain text}", "Secret s: data.a is not base64; use stringData for plain text"),
    ] {
        let template = format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\n{rest}\n");
        assert_eq!(render_bundle(&template).1.unwrap_err().to_string(), format!("b/all.yaml.j2:1: {cause}"));
    }
}
