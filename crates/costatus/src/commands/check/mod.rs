//! `costatus check`.

mod evaluate;

use std::path::PathBuf;

use anyhow::ensure;
use costatus_core::text;

use crate::exit::Outcome;
use crate::output::layout::paragraph;
use crate::output::message::status_message;
use crate::output::{self, Format, Style, Text};
use crate::read;
use evaluate::{CheckResults, Level};

/// Validate configs and judge workloads in saved YAML or JSON, with no cluster
#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 nothing is invalid or failing, 1 something is, 2 it could not run.\n\n\
    Example:\n  kubectl get daemonsets,deployments,statefulsets,pods -A -o yaml | costatus check -f -"
)]
pub struct Args {
    /// A YAML or JSON file, a folder of them, or - for standard input. May be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    filename: Vec<PathBuf>,
    /// Print for scripts
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Outcome> {
        let results = CheckResults::of(&read::documents(&self.filename)?)?;
        ensure!(
            !results.objects.is_empty(),
            "the files have no OperatorConfig, Network, ClusterOperator, DaemonSet, Deployment or StatefulSet"
        );
        match self.output {
            Some(format) => output::print(format.render(&results)?)?,
            None => output::print(screen(&results))?,
        }
        Ok(Outcome::good_if(results.objects.iter().all(|object| object.assessment.level != Level::Failed)))
    }
}

fn screen(results: &CheckResults) -> Text {
    let mut out = Text::new();
    for object in &results.objects {
        let (style, word) = match object.assessment.level {
            Level::Ok => (Style::Good, "ok"),
            Level::Undecided => (Style::Warn, "?"),
            Level::Failed => (Style::Bad, "FAIL"),
        };
        out.push(style, format!("{word:<5}"));
        out.push(
            Style::Plain,
            output::one_line(&format!("{}: {}", object.title(), object.assessment.state)) + "\n",
        );
        if object.assessment.level != Level::Ok {
            object
                .assessment
                .details
                .iter()
                .for_each(|detail| out.append(status_message(7, Style::Plain, detail)));
        }
        if object.assessment.level == Level::Failed {
            out.push(Style::Dim, format!("       at {}:{}\n", output::one_line(&object.file), object.line));
        }
    }
    let count = |level| results.objects.iter().filter(|object| object.assessment.level == level).count();
    let (ok, undecided, failed) = (count(Level::Ok), count(Level::Undecided), count(Level::Failed));
    let skipped = text::count(u32::try_from(results.skipped).unwrap_or(u32::MAX), "other object");
    let skipped = if results.skipped == 0 { String::new() } else { format!("; {skipped} not checked") };
    out.push(Style::Bold, format!("\n{ok} ok, {undecided} undecided, {failed} failed{skipped}\n"));
    if !results.cannot_tell.is_empty() {
        out.push(Style::Plain, "\nThese files can't tell:\n");
        results.cannot_tell.iter().for_each(|limit| out.append(paragraph(2, Style::Dim, limit)));
    }
    out
}
