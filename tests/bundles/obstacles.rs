//! What `kubectl replace` would accept goes through, and nothing else is removed for it.

use anyhow::Result;

use super::{forecast, reach, web};
use crate::support::TestEnv;

const POD: &str = "containers: [{name: main, image: IMAGE}]";

/// One object in two versions, and an edit between them.
struct Case {
    object: &'static str,
    versions: [String; 2],
    /// A strategic merge patch, with no spaces.
    edit: &'static str,
    /// What `diff` says is in the way.
    obstacles: &'static str,
    jsonpath: &'static str,
    shows: &'static str,
}

fn cases(env: &TestEnv) -> Vec<Case> {
    let named = |name: &str, manifest: String| manifest.replace("web", name);
    let main = |name, fields: [&str; 2]| {
        fields.map(|fields| {
            named(name, web(env, "", &format!("containers: [{{name: main, image: IMAGE, {fields}}}]")))
        })
    };
    let service = |spec| {
        format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: service, namespace: NAME}}, spec: {{{spec}}}}}"
        )
    };
    vec![
        Case {
            object: "deployment/recreate",
            versions: ["", "strategy: {type: Recreate}"].map(|spec| named("recreate", web(env, spec, POD))),
            edit: r#"{"spec":{"revisionHistoryLimit":3}}"#,
            obstacles: "spec.strategy.rollingUpdate",
            jsonpath: "{.spec.strategy}{.spec.revisionHistoryLimit}",
            shows: r#"{"type":"Recreate"}3"#,
        },
        Case {
            object: "deployment/nulled",
            versions: ["strategy: {}", "strategy: {type: Recreate, rollingUpdate: null}"]
                .map(|spec| named("nulled", web(env, spec, POD))),
            edit: "{}",
            obstacles: "",
            jsonpath: "{.spec.strategy}",
            shows: r#"{"type":"Recreate"}"#,
        },
        Case {
            object: "statefulset/ondelete",
            versions: ["", "updateStrategy: {type: OnDelete}"]
                .map(|spec| named("ondelete", web(env, spec, POD)).replace("Deployment", "StatefulSet")),
            edit: "{}",
            obstacles: "spec.updateStrategy.rollingUpdate",
            jsonpath: "{.spec.updateStrategy}",
            shows: r#"{"type":"OnDelete"}"#,
        },
        Case {
            object: "deployment/variable",
            versions: main(
                "variable",
                ["", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"],
            ),
            edit: r#"{"spec":{"template":{"spec":{"containers":[{"name":"main","env":[{"name":"A","value":"1"},{"name":"B","value":"2"}]}]}}}}"#,
            obstacles: "spec.template.spec.containers[].env[].value",
            jsonpath: "{..env[*].name}{..env[*].value}",
            shows: "A B2",
        },
        Case {
            object: "deployment/probe",
            versions: main(
                "probe",
                ["livenessProbe: {httpGet: {port: 80}}", "livenessProbe: {tcpSocket: {port: 80}}"],
            ),
            edit: r#"{"spec":{"template":{"spec":{"containers":[{"name":"main","livenessProbe":{"periodSeconds":7,"httpGet":{"path":"/mine"}}}]}}}}"#,
            obstacles: "spec.template.spec.containers[].livenessProbe.httpGet",
            jsonpath: "{..livenessProbe.httpGet}{..livenessProbe.periodSeconds}",
            shows: "7",
        },
        Case {
            object: "deployment/twice",
            versions: main("twice", ["", "env: [{name: A, value: first}, {name: A, value: last}]"]),
            edit: "{}",
            obstacles: "",
            jsonpath: "{..env[*].value}",
            shows: "last",
        },
        Case {
            object: "service/service",
            versions: ["ports: [{name: a, port: 80}]", "ports: [{name: a, port: 81}, {name: b, port: 82}]"]
                .map(service),
            edit: r#"{"spec":{"ports":[{"name":"b","port":90},{"name":"c","port":91}]}}"#,
            obstacles: "spec.ports[]",
            jsonpath: "{.spec.ports[*].port}",
            shows: "91 81 82",
        },
    ]
}

#[tokio::test]
async fn defaults_and_edits_that_are_in_the_way_are_removed_and_no_others() -> Result<()> {
    let env = TestEnv::new("obstacles").await?;
    let cases = cases(&env);
    for (at, case) in cases.iter().enumerate() {
        env.write(&format!("1/{at}.yaml"), &case.versions[0])?;
        env.write(&format!("2/{at}.yaml"), &case.versions[1])?;
    }
    let _operator = env.operator().await?;
    reach(&env, "1").await?;
    for case in &cases {
        env.kubectl(&format!("patch {} -p {}", case.object, case.edit)).await?;
    }

    let forecast = forecast(&env, "2").await?;
    assert!(forecast.ok, "{forecast:?}");
    reach(&env, "2").await?;
    for Case { object, obstacles, jsonpath, shows, .. } in cases {
        let foretold = &forecast.of(object.rsplit('/').next().unwrap_or_default())?.message;
        assert_eq!(foretold.trim_start_matches("in the way, and so removed: "), obstacles, "{object}");
        assert_eq!(env.kubectl(&format!("get {object} -o jsonpath={jsonpath}")).await?, shows, "{object}");
    }
    Ok(())
}
