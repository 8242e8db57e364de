//! `costatus restore`.

mod plan;

use std::path::PathBuf;

use anyhow::ensure;
use costatus_bundle::files::{self, Document};
use futures::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::connect::Connection;
use crate::edit::Options;
use crate::edit::result::{EditOutcome, EditResult};
use crate::edit::write::write;
use crate::exit::Outcome;
use crate::output;
use crate::read::has_stub_status;
use plan::Step;

const PARALLEL_WRITES: usize = 8;

/// Write saved statuses back, from `export` or from manifests that have a status
#[derive(clap::Args)]
#[command(after_help = "Example:\n  costatus restore -f statuses.yaml --dry-run")]
pub struct Args {
    /// A YAML or JSON file, a folder of them, or - for standard input. May be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    filename: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
}

/// What `-o json` prints.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Results {
    changed: bool,
    dry_run: bool,
    summary: Summary,
    objects: Vec<EditResult>,
}

#[derive(Default, Serialize)]
struct Summary {
    restored: usize,
    unchanged: usize,
    missing: usize,
    failed: usize,
    /// Objects that have no status in the file.
    skipped: usize,
    /// Objects whose result is not known, because the cluster stopped answering.
    unfinished: usize,
}

impl Summary {
    fn count(&mut self, outcome: EditOutcome) {
        self.unfinished -= 1;
        *match outcome {
            EditOutcome::Changed => &mut self.restored,
            EditOutcome::Unchanged => &mut self.unchanged,
            EditOutcome::Missing => &mut self.missing,
            EditOutcome::Failed => &mut self.failed,
        } += 1;
    }

    fn line(&self, dry_run: bool) -> String {
        let Self { restored, unchanged, missing, failed, skipped, unfinished } = self;
        let mut parts =
            vec![format!("{restored} restored, {unchanged} unchanged, {missing} missing, {failed} failed")];
        parts.extend((*skipped > 0).then(|| format!("{skipped} with no status")));
        parts.extend((*unfinished > 0).then(|| format!("{unfinished} unfinished")));
        parts.join(", ") + if dry_run { " (dry run)\n" } else { "\n" }
    }
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        let dry_run = self.options.dry_run;
        let (documents, skipped) = self.read()?;
        let cluster = &connection.connect().await?;
        let steps = plan::steps(cluster, documents, connection.namespace(), dry_run).await?;

        let summary = Summary { skipped, unfinished: steps.len(), ..Summary::default() };
        let mut results = Results { changed: false, dry_run, summary, objects: Vec::new() };
        // The bar is drawn only on a terminal.
        let bar = ProgressBar::new(steps.len() as u64)
            .with_style(ProgressStyle::with_template("{wide_bar} {pos}/{len}")?);
        let mut writes = stream::iter(steps)
            .map(|step| async move {
                match step {
                    Step::Write(target, saved) => write(cluster, &target, &saved, dry_run).await,
                    Step::Done(result) => Ok(result),
                }
            })
            .buffered(PARALLEL_WRITES);
        let connection_error = loop {
            match writes.next().await {
                Some(Ok(result)) => {
                    bar.suspend(|| result.show(&self.options, "restored"))?;
                    bar.inc(1);
                    results.summary.count(result.outcome);
                    results.changed |= result.changed;
                    results.objects.push(result);
                }
                Some(Err(failure)) => break Some(failure),
                None => break None,
            }
        };
        bar.finish_and_clear();

        output::print(match self.options.output {
            Some(format) => format.render(&results)?,
            None => results.summary.line(dry_run),
        })?;
        match connection_error {
            Some(failure) => Err(failure.into()),
            None => Ok(Outcome::good_if(results.summary.missing + results.summary.failed == 0)),
        }
    }

    /// The documents that have a status, and how many have none.
    fn read(&self) -> anyhow::Result<(Vec<Document>, usize)> {
        let mut documents = Vec::new();
        for path in &self.filename {
            documents.extend(files::read(path)?);
        }
        let total = documents.len();
        documents.retain(|document| document.object.get("status").is_some_and(|status| !status.is_null()));
        for document in &documents {
            document.identity()?;
        }
        documents.retain(|document| !has_stub_status(document));
        // An export that failed leaves an empty file, and restoring that must not pass for success.
        ensure!(!documents.is_empty(), "nothing to restore: no object in the input has a status");
        let skipped = total - documents.len();
        Ok((documents, skipped))
    }
}
