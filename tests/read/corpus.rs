//! Scores `check` on real objects of many kinds, whose health others have labelled. See `docs/health.md`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::command;

/// One line of the corpus.
#[derive(Deserialize)]
struct Sample {
    label: String,
    /// What kstatus made of it.
    kstatus: String,
    object: Value,
}

#[derive(Deserialize)]
struct Report {
    objects: Vec<Checked>,
}

#[derive(Deserialize)]
struct Checked {
    file: String,
    verdict: String,
}

/// Of the samples that have one of `labels`, the share that get one of the verdicts.
struct Measure {
    title: &'static str,
    labels: &'static [&'static str],
    kstatus: &'static [&'static str],
    costatus: &'static [&'static str],
    allowed_percent: std::ops::RangeInclusive<f64>,
}

const MEASURES: [Measure; 3] = [
    Measure {
        title: "Unhealthy, and called healthy",
        labels: &["Degraded", "Progressing"],
        kstatus: &["Current"],
        costatus: &["Healthy"],
        allowed_percent: 0.0..=6.0,
    },
    Measure {
        title: "Healthy, and called so",
        labels: &["Healthy"],
        kstatus: &["Current"],
        costatus: &["Healthy"],
        allowed_percent: 71.0..=100.0,
    },
    Measure {
        title: "Healthy, and called failed or progressing",
        labels: &["Healthy"],
        kstatus: &["Failed", "InProgress", "Terminating"],
        costatus: &["Failed", "Progressing"],
        allowed_percent: 0.0..=5.0,
    },
];

#[tokio::test]
#[ignore = "run by make check-corpus"]
async fn real_objects_are_judged_within_the_bounds() -> Result<()> {
    let path = PathBuf::from(
        std::env::var_os("COSTATUS_HEALTH_CORPUS").context("COSTATUS_HEALTH_CORPUS is not set")?,
    );
    let text = std::fs::read_to_string(&path).with_context(|| path.display().to_string())?;
    let samples: Vec<Sample> = text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let verdicts = verdicts(&samples).await?;

    println!("\n{:<42}{:>8}{:>9}{:>10}", "", "objects", "kstatus", "costatus");
    let mut missed = Vec::new();
    for measure in MEASURES {
        let labelled: Vec<_> =
            samples.iter().zip(&verdicts).filter(|(it, _)| measure.labels.contains(&&*it.label)).collect();
        let kstatus = percent(labelled.iter().map(|(it, _)| measure.kstatus.contains(&&*it.kstatus)));
        let costatus =
            percent(labelled.iter().map(|(_, verdict)| measure.costatus.contains(&verdict.as_str())));
        println!("{:<42}{:>8}{kstatus:>8.1}%{costatus:>9.1}%", measure.title, labelled.len());
        if !measure.allowed_percent.contains(&costatus) {
            missed.push(format!("{}: {costatus:.1}% is not in {:?}", measure.title, measure.allowed_percent));
        }
    }
    ensure!(missed.is_empty(), "{}", missed.join("\n"));
    Ok(())
}

/// The verdict of each sample. One that `check` skips, as it has no status, is Unknown.
async fn verdicts(samples: &[Sample]) -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    for (index, sample) in samples.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{index}.json")), sample.object.to_string())?;
    }
    let output = command(folder.path(), "check -f . -o json").output().await?;
    let report: Report = serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let mut by_file: HashMap<_, _> =
        report.objects.into_iter().map(|it| (it.file.replace("./", ""), it.verdict)).collect();
    let verdict = |index| by_file.remove(&format!("{index}.json")).unwrap_or_else(|| "Unknown".into());
    Ok((0..samples.len()).map(verdict).collect())
}

fn percent(answers: impl Iterator<Item = bool>) -> f64 {
    let (yes, all) = answers.fold((0_u32, 0_u32), |(yes, all), answer| (yes + u32::from(answer), all + 1));
    100.0 * f64::from(yes) / f64::from(all)
}
