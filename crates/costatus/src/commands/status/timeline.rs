//! `costatus status --watch`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::bail;
use costatus_api::ClusterOperator;
use costatus_core::time::whole_seconds;
use costatus_kube::{Failure, Health, Query, Subscription, Wake, Watches};
use jiff::Timestamp;
use kube::Client;
use kube::core::ApiResource;
use serde::Serialize;

use crate::exit::Outcome;
use crate::output::layout::{excerpt, paragraph};
use crate::output::{self, Format, Style, Text};
use crate::read::component::{self, Component};

/// One line of the timeline.
#[derive(Serialize)]
struct Transition<'a> {
    time: Timestamp,
    name: &'a str,
    /// `state`, `version`, or a condition's type.
    subject: &'a str,
    value: String,
    reason: &'a str,
    message: &'a str,
    #[serde(skip)]
    style: Style,
}

pub async fn follow(client: Client, name: Option<&str>, format: Option<Format>) -> anyhow::Result<Outcome> {
    let fields = name.map(|name| format!("metadata.name={name}"));
    let (query, wake) =
        (Query { fields, ..Query::all(ApiResource::erase::<ClusterOperator>(&())) }, Wake::default());
    let mut watch = Subscription::<Component>::new(&Watches::new(client), query, &wake);
    let (mut known, mut disconnected) = (None::<BTreeMap<Arc<str>, Arc<Component>>>, false);
    loop {
        match watch.poll().health {
            Health::Failed(error) if known.is_none() && error.failure != Failure::Unreachable => bail!(error),
            Health::Failed(error) if !disconnected => {
                output::warning(&format!("{error}; trying again"));
                disconnected = true;
            }
            Health::Live => {
                if std::mem::take(&mut disconnected) {
                    output::note("Connected again. What changed meanwhile follows.");
                }
                let now: BTreeMap<_, _> = watch
                    .objects()
                    .into_iter()
                    .filter_map(|(name, object)| Some((name, object.ok()?)))
                    .collect();
                if known.is_none() && now.is_empty() {
                    output::note(format!(
                        "There is no ClusterOperator {}yet.",
                        name.map(|name| format!("{name} ")).unwrap_or_default()
                    ));
                }
                let before = known.take().unwrap_or_default();
                for name in now.keys().chain(before.keys().filter(|name| !now.contains_key(*name))) {
                    let (old, new) = (before.get(name).map(Arc::as_ref), now.get(name).map(Arc::as_ref));
                    for transition in transitions(name, old, new, whole_seconds(Timestamp::now())) {
                        output::stream(transition.text(format)?)?;
                    }
                }
                known = Some(now);
            }
            _ => {}
        }
        wake.notified().await;
    }
}

fn transitions<'a>(
    name: &'a str,
    old: Option<&Component>,
    new: Option<&'a Component>,
    time: Timestamp,
) -> Vec<Transition<'a>> {
    let line =
        |subject, value, style| Transition { time, name, subject, value, reason: "", message: "", style };
    let Some(new) = new else { return vec![line("state", "Deleted".into(), Style::Bad)] };
    let Some(old) = old else {
        let state = line("state", new.state.to_string(), new.state.style());
        return vec![Transition { reason: &new.reason, message: &new.message, ..state }];
    };
    let mut all = Vec::new();
    for is in new.distinct_conditions() {
        // A new time on the same status means that the status changed and changed back between two polls.
        let same = old.condition(&is.type_).is_some_and(|was| {
            (&was.status, &was.reason, was.last_transition_time)
                == (&is.status, &is.reason, is.last_transition_time)
        });
        let condition = line(&is.type_, is.status.clone(), component::style(is));
        all.extend((!same).then_some(Transition { reason: &is.reason, message: &is.message, ..condition }));
    }
    if old.version != new.version {
        all.push(line("version", new.version.clone().unwrap_or_else(|| "none".into()), Style::Good));
    }
    all
}

impl Transition<'_> {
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
                text.append(excerpt(10, Style::Dim, &component::cause("", self.message), 4));
                text
            }
        })
    }
}
