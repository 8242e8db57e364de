use anyhow::{Result, ensure};
use costatus_devcluster::{PATIENCE, Status};

use super::{config_map, holds};
use crate::support::TestEnv;

#[tokio::test]
async fn a_template_that_would_abort_or_hang_the_operator_fails_only_its_own_config() -> Result<()> {
    let env = TestEnv::new("killer-templates").await?;
    let cycle = "{% set n = namespace() %}{% set n.me = n %}{{ n ~ '' }}";
    let chain = format!("{{{{ 1{} }}}}", " + 1".repeat(200_000));
    let comparison = "{% set n = namespace(a=[1], b=[1]) %}{% for i in range(60) %}\
        {% set n.a = [n.a, n.a] %}{% set n.b = [n.b, n.b] %}{% endfor %}{{ n.a == n.b }}";
    let killers = [("cycle", cycle, "stack"), ("chain", &chain, "stack"), ("comparison", comparison, "time")];

    env.write("good/map.yaml.j2", &config_map("good", "{{ version }}"))?;
    let _operator = env.operator().await?;
    let mut histories = Vec::new();
    for (name, template, _) in killers {
        histories.push(env.cluster.history(&env.fill(&format!("NAME-{name}"))).await?);
        env.write(&format!("{name}/map.yaml.j2"), &config_map(name, template))?;
        env.config_named(&format!("NAME-{name}"), &format!("bundle: {{name: {name}}}")).await?;
    }
    env.config("version: '1', bundle: {name: good}").await?;
    holds(&env, "good", "1").await?;

    for ((name, _, limit), history) in killers.into_iter().zip(&histories) {
        let refused = |status: &Status| status.reason("Degraded") == "RenderError";
        let status = history.wait_until("RenderError", PATIENCE, refused).await?;
        let message = status.message("Degraded");
        ensure!(message.contains(&format!("{name}/map.yaml.j2: ")) && message.contains(limit), "{message}");
    }

    env.config("version: '2', bundle: {name: good}").await?;
    holds(&env, "good", "2").await?;
    env.write("cycle/map.yaml.j2", &config_map("cycle", "{{ 'mended' }}"))?;
    holds(&env, "cycle", "mended").await
}
