//! The alerting rules.

use anyhow::{Context, Result};
use kube::api::DynamicObject;
use tokio::process::Command;

use super::{output, prometheus_program, repository};

/// The PrometheusRule's spec, which is a rule file as Prometheus reads it.
pub fn rules() -> Result<serde_json::Value> {
    let text = std::fs::read_to_string(repository("manifests/components/monitoring/alerts.yaml"))?;
    Ok(serde_saphyr::from_str::<DynamicObject>(&text)?.data["spec"].take())
}

#[tokio::test]
async fn each_alert_fires_for_its_cause_and_not_before() -> Result<()> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("rules.json"), rules()?.to_string())?;
    std::fs::copy(repository("tests/deploy/alerts.yaml"), folder.path().join("tests.yaml"))?;
    let mut promtool = Command::new(prometheus_program("promtool").await?);
    let said = output(promtool.current_dir(&folder).args(["test", "rules", "tests.yaml"]), "").await?;
    assert!(said.contains("SUCCESS"), "{said}");
    Ok(())
}

#[test]
fn each_alert_links_to_its_section_of_the_docs() -> Result<()> {
    let docs = std::fs::read_to_string(repository("docs/metrics.md"))?;
    let (_, docs) = docs.split_once("\n## Alerts\n").context("no chapter on alerts")?;
    let sections: Vec<_> = docs.lines().filter_map(|line| line.strip_prefix("### ")).collect();
    let rules = rules()?;
    let mut alerts = Vec::new();
    for rule in rules["groups"][0]["rules"].as_array().context("no rules")? {
        let name = rule["alert"].as_str().context("no name")?;
        assert_eq!(rule["annotations"]["runbook_url"], format!("docs/metrics.md#{}", name.to_lowercase()));
        alerts.push(name);
    }
    assert_eq!(alerts, sections);
    Ok(())
}
