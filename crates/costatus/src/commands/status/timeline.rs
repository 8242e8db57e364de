//! `costatus status --watch`: a line for each difference between two looks at the rows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use costatus_api::{ClusterOperator, OperatorConfig};
use costatus_core::time::whole_seconds;
use costatus_kube::{Failure, Health, Query, Subscription, Wake, Watches, wait_for_wake};
use jiff::Timestamp;
use kube::Client;
use kube::core::ApiResource;
use serde::Serialize;
use tokio::time::Instant;

use super::filter::Filter;
use crate::exit::Outcome;
use crate::output::layout::paragraph;
use crate::output::message::brief_message;
use crate::output::{self, Format, Style, Text};
use crate::read::component::{self, Component};
use crate::read::config::Config;
use crate::read::leaders::Leaders;
use crate::read::row::{self, Row};

/// A Lease that runs out causes no event.
const READ_LEASES_EVERY: Duration = Duration::from_secs(2);
/// How many findings are shown under a line.
const MAX_FINDINGS: usize = 3;

/// One line of the timeline.
#[derive(Serialize)]
struct Transition {
    time: Timestamp,
    name: String,
    /// `state`, `version`, `pending`, `stale`, `config`, or a condition's type.
    subject: String,
    value: String,
    reason: String,
    message: String,
    #[serde(skip)]
    style: Style,
}

/// The watches behind the rows.
struct Feed<'a> {
    filter: &'a Filter,
    components: Subscription<Component>,
    configs: Subscription<Config>,
    /// The configs as their watch last showed them. `None` until it has listed or failed.
    last_configs: Option<Vec<Arc<Config>>>,
    has_listed: bool,
    is_disconnected: bool,
}

pub async fn follow(client: &Client, filter: &Filter, format: Option<Format>) -> anyhow::Result<Outcome> {
    let wake = Wake::default();
    let (mut feed, mut leaders) = (Feed::new(client, filter, &wake), Leaders::new(client));
    let (mut known, mut leases_due) = (None::<BTreeMap<String, Row>>, Instant::now());
    loop {
        if let Some(all) = feed.rows()? {
            let mut rows: Vec<_> = all.iter().filter(|row| filter.selects(row)).cloned().collect();
            leaders.tell(&mut rows);
            // A Lease that can't be read keeps its last verdict. The watch says when the cluster is away.
            if known.is_none() {
                _ = leaders.settle(&mut rows).await;
                filter
                    .missing(&all)
                    .iter()
                    .for_each(|name| output::note(format!("There is no ClusterOperator {name} yet.")));
                filter.why_nothing_is_shown(&rows).into_iter().for_each(output::note);
            } else if leases_due <= Instant::now() {
                _ = leaders.read(&mut rows).await;
                leases_due = Instant::now() + READ_LEASES_EVERY;
            }
            let now = rows.into_iter().map(|row| (row.name.clone(), row)).collect();
            print_changes(filter, &known.unwrap_or_default(), &now, &all, format)?;
            known = Some(now);
        }
        wait_for_wake(&wake, Some(READ_LEASES_EVERY)).await;
    }
}

impl<'a> Feed<'a> {
    fn new(client: &Client, filter: &'a Filter, wake: &Wake) -> Self {
        let watches = Watches::new(client.clone());
        let fields = filter.only_name().map(|name| format!("metadata.name={name}"));
        // A page size of zero lists all in one request.
        let query = |resource| Query { fields: fields.clone(), page_size: 0, ..Query::all(resource) };
        Self {
            filter,
            components: Subscription::new(&watches, query(ApiResource::erase::<ClusterOperator>(&())), wake),
            configs: Subscription::new(&watches, query(ApiResource::erase::<OperatorConfig>(&())), wake),
            last_configs: None,
            has_listed: false,
            is_disconnected: false,
        }
    }

    /// Every row, if they are known at present.
    fn rows(&mut self) -> anyhow::Result<Option<Vec<Row>>> {
        self.poll_configs()?;
        match self.components.poll().health {
            Health::Failed(error) if !self.has_listed && !error.failure.is_unanswered() => {
                bail!(error)
            }
            Health::Failed(error) if !self.is_disconnected => {
                output::warning(&format!("{error}; trying again"));
                self.is_disconnected = true;
                Ok(None)
            }
            Health::Live => {
                self.has_listed = true;
                if std::mem::take(&mut self.is_disconnected) {
                    output::note("Connected again. What changed meanwhile follows.");
                }
                Ok(self.last_configs.clone().map(|configs| row::join(decoded(&self.components), configs)))
            }
            _ => Ok(None),
        }
    }

    fn poll_configs(&mut self) -> anyhow::Result<()> {
        match self.configs.poll().health {
            Health::Live => self.last_configs = Some(decoded(&self.configs)),
            Health::Failed(error) if self.last_configs.is_none() => {
                match error.failure {
                    failure if failure.is_unanswered() && self.filter.selector.is_some() => return Ok(()),
                    failure if failure.is_unanswered() || failure == Failure::NotFound => {}
                    _ => self.filter.go_on_without_configs(error)?,
                }
                self.last_configs = Some(Vec::new());
            }
            _ => {}
        }
        Ok(())
    }
}

fn decoded<T: Send + Sync>(watch: &Subscription<T>) -> Vec<Arc<T>> {
    watch.objects().into_iter().filter_map(|(_, object)| object.ok()).collect()
}

/// `all` has the rows that are not selected too.
fn print_changes(
    filter: &Filter,
    before: &BTreeMap<String, Row>,
    now: &BTreeMap<String, Row>,
    all: &[Row],
    format: Option<Format>,
) -> anyhow::Result<()> {
    let time = whole_seconds(Timestamp::now());
    for name in now.keys().chain(before.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (before.get(name), now.get(name));
        // A row that has recovered is shown once more, to say so.
        if !old.into_iter().chain(new).any(|row| filter.shows(row)) {
            continue;
        }
        let absent = Row { name: name.clone(), ..Row::default() };
        let lines = if new.is_none() && all.iter().any(|row| row.name == *name) {
            vec![Transition::new(&absent, time, "state", "Unselected", Style::Plain)]
        } else {
            transitions(old.unwrap_or(&absent), new.unwrap_or(&absent), time)
        };
        lines.iter().try_for_each(|line| output::stream(line.text(format)?))?;
    }
    Ok(())
}

fn transitions(old: &Row, new: &Row, time: Timestamp) -> Vec<Transition> {
    let line = |subject: &str, value: &str, style| Transition::new(new, time, subject, value, style);
    let mut all = Vec::new();
    match (&old.component, &new.component) {
        (None, None) => {}
        (Some(_), None) => all.push(line("state", "Deleted", Style::Bad)),
        (None, Some(is)) => {
            all.push(line("state", &is.state.to_string(), is.state.style()).because(&is.reason, &is.message));
        }
        (Some(was), Some(is)) => {
            let changed = is.distinct_conditions().filter(|condition| {
                // A new time on the same status means that the status changed and changed back between two polls.
                was.condition(&condition.type_).is_none_or(|old| {
                    (&old.status, &old.reason, old.last_transition_time)
                        != (&condition.status, &condition.reason, condition.last_transition_time)
                })
            });
            all.extend(changed.map(|it| {
                line(&it.type_, &it.status, component::style(it)).because(&it.reason, &it.message)
            }));
            if was.version != is.version {
                all.push(line("version", is.version.as_deref().unwrap_or("none"), Style::Good));
            }
        }
    }
    if let Some(is) = &new.component {
        let was_pending = old.component.as_ref().is_some_and(|was| was.pending_failure.is_some());
        match &is.pending_failure {
            Some(it) if !was_pending => {
                let pending = line("pending", &format!("{:?}", it.impact), Style::Warn);
                all.push(pending.because(it.reason.as_str(), &it.message));
            }
            // If it has come to count, a condition's line says so.
            None if was_pending && is.state.is_healthy() => all.push(line("pending", "none", Style::Good)),
            _ => {}
        }
        match new.staleness() {
            Some(why) if !old.is_stale() => all.push(line("stale", "True", Style::Warn).because("", &why)),
            None if old.is_stale() => all.push(line("stale", "False", Style::Good)),
            _ => {}
        }
    }
    match new.unreported_config() {
        is if is == old.unreported_config() => {}
        Some(is) => all.push(line("config", "Unreported", Style::Warn).because(&is.reason, &is.message)),
        None if new.config.is_some() => all.push(line("config", "Reported", Style::Good)),
        None => all.push(line("config", "Deleted", Style::Plain)),
    }
    all
}

impl Transition {
    fn new(row: &Row, time: Timestamp, subject: &str, value: &str, style: Style) -> Self {
        let (name, subject, value) = (row.name.clone(), subject.to_owned(), value.to_owned());
        Self { time, name, subject, value, reason: String::new(), message: String::new(), style }
    }

    fn because(self, reason: &str, message: &str) -> Self {
        Self { reason: reason.to_owned(), message: message.to_owned(), ..self }
    }

    fn text(&self, format: Option<Format>) -> anyhow::Result<Text> {
        Ok(match format {
            // A line break in JSON is never inside a string.
            Some(Format::Json) => {
                (output::json(self)?.lines().map(str::trim).collect::<String>() + "\n").into()
            }
            Some(Format::Yaml) => format!("---\n{}", output::yaml(self)?).into(),
            None => {
                let Self { name, subject, value, reason, .. } = self;
                let reason = if reason.is_empty() { String::new() } else { format!(" ({reason})") };
                let head = format!("{} {name} {subject}={value}{reason}", self.time.strftime("%H:%M:%SZ"));
                let mut text = paragraph(0, self.style, &head);
                let findings: Vec<_> = component::lines(&self.message).collect();
                findings
                    .iter()
                    .take(MAX_FINDINGS)
                    .for_each(|line| text.append(brief_message(10, Style::Dim, line)));
                if let more @ 1.. = findings.len().saturating_sub(MAX_FINDINGS) {
                    text.append(paragraph(10, Style::Dim, &format!("and {more} more")));
                }
                text
            }
        })
    }
}
