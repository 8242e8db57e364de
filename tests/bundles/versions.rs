//! What the record and the status make of a bundle's own version, and of its values.

use anyhow::Result;

use super::{config_map, diff};
use crate::support::TestEnv;

#[tokio::test]
async fn a_version_that_the_files_do_not_have_is_held() -> Result<()> {
    let env = TestEnv::new("own-version").await?;
    env.write("b/map.yaml", &config_map("map", "x"))?;
    env.write("b/bundle.yaml", "version: '1.9'")?;
    let _operator = env.launch()?.env("RELEASE_VERSION", "7").start(env.cluster).await?;
    env.config("bundle: {name: b}").await?;
    assert_eq!(env.healthy().await?.version(), Some("1.9"));

    env.config("version: '1.10', bundle: {name: b}").await?;
    let held = env.until("the hold", |status| status.reason("Progressing") == "Held").await?;
    assert!(
        held.message("Progressing").contains("bundle.yaml says that the files are version 1.9"),
        "{held}"
    );

    let forecast = diff(&env, "NAME", "version: '1.10', bundle: {name: b}", "-o yaml").await?;
    assert!(forecast.contains("held: true"), "{forecast}");

    for (text, cause) in [("", "b/bundle.yaml: it has become empty"), ("version: 1.10", "put it in quotes")] {
        env.write("b/bundle.yaml", text)?;
        let status = env.until(cause, |status| status.message("Degraded").contains(cause)).await?;
        assert!(status.is("Degraded") && status.reason("Degraded") == "RenderError", "{status}");
    }
    env.always(0, "short of 1.10", |status| status.version() != Some("1.10")).await?;
    env.write("b/bundle.yaml", "version: '1.10'")?;
    env.until("version 1.10", |status| status.version() == Some("1.10")).await.map(drop)
}

/// The docs state the first half as a limit.
#[tokio::test]
async fn a_value_is_recorded_until_it_is_in_a_rendered_secret_and_withheld_from_then_on() -> Result<()> {
    let env = TestEnv::new("turned-off").await?;
    env.write("b/map.yaml", &config_map("map", "x"))?;
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s, namespace: NAME}\nstringData:\n  a: {{ values.password }}";
    env.write("b/secret.yaml.j2", &format!("{{% if values.enabled %}}\n{secret}\n{{% endif %}}"))?;
    let _operator = env.operator().await?;
    for (enabled, is_recorded) in [(false, true), (true, false), (false, false)] {
        env.config(&format!("bundle: {{name: b, values: {{enabled: {enabled}, password: hunter2}}}}"))
            .await?;
        env.observed().await?;
        let record = env.kubectl("-n NAME-operator get configmap applied-NAME -o yaml").await?;
        assert_eq!(record.contains("hunter2"), is_recorded, "{record}");
    }
    Ok(())
}
