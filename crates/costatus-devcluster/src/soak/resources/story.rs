//! Gives one resource's checker every version of its ClusterOperator, in order with the soak's own deeds.

use std::time::Instant;

use anyhow::{Result, anyhow};

use super::checker::{Checker, Event};
use crate::History;

/// How many events are shown with a broken promise.
const CONTEXT: usize = 30;

pub(super) struct Story {
    object: String,
    history: History,
    start: Instant,
    /// The position in the history up to which it has been checked.
    checked: usize,
    checker: Checker,
    lines: Vec<String>,
}

impl Story {
    /// It starts from the present status, which is healthy. `object` is the resource as messages name it.
    pub(super) fn new(object: String, history: History) -> Self {
        let (checker, checked) = (Checker::new(&object, "0"), history.mark().saturating_sub(1));
        Self { object, history, start: Instant::now(), checked, checker, lines: Vec::new() }
    }

    /// Checks everything that is stored now. The error is a broken promise.
    pub(super) async fn catch_up(&mut self) -> Result<()> {
        self.history.catch_up().await?;
        for record in self.history.records().into_iter().skip(self.checked) {
            self.checked += 1;
            self.take(record.at, &Event::Published(record.object.unwrap_or_default().status))?;
        }
        Ok(())
    }

    /// Places an event after everything that is stored now.
    pub(super) async fn note(&mut self, event: Event) -> Result<()> {
        self.catch_up().await?;
        self.take(Instant::now(), &event)
    }

    pub(super) fn is_right(&self) -> bool {
        self.checker.is_right()
    }

    pub(super) fn versions(&self) -> usize {
        self.checked
    }

    fn take(&mut self, at: Instant, event: &Event) -> Result<()> {
        let now = at.saturating_duration_since(self.start);
        let line =
            if let Event::Published(status) = event { status.to_string() } else { format!("{event:?}") };
        self.lines.push(format!("{:>7.1} {line}", now.as_secs_f64()));
        self.checker.take(now, event).map_err(|error| {
            let recent = &self.lines[self.lines.len().saturating_sub(CONTEXT)..];
            // A restart goes on from the ledger, so it often has the cause.
            let statuses = self.history.since(self.checked.saturating_sub(3));
            let ledgers: Vec<_> = statuses.iter().map(|status| status.extension.to_string()).collect();
            anyhow!(
                "{}: {error}\n{}\nThe last ledgers:\n{}",
                self.object,
                recent.join("\n"),
                ledgers.join("\n")
            )
        })
    }
}
