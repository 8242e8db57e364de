//! All that a config would change, and how that is shown.

use costatus_api::{ALLOW_UNSAFE_ANNOTATION, ManagementState};
use costatus_core::config::{Record, UnsafeChange};
use costatus_core::plan::{ConfigChange, Rendered, Safety};
use serde_json::Value;

use super::change::{Action, Change};
use super::mask;
use crate::exit::Outcome;
use crate::output::layout::paragraph;
use crate::output::{self, Style, Text};
use crate::read::proposal::Proposal;

pub struct Forecast {
    /// The recorded config and the proposed one, with their secrets masked. `None` if there is no record.
    configs: Option<[Value; 2]>,
    /// `None` if the config switches applying off, so that it is not rendered and no change can be unsafe.
    safety: Option<Safety>,
    pub changes: Vec<Change>,
}

impl Forecast {
    /// The change to the config, and none to an object yet.
    pub fn new(record: &Record, change: &ConfigChange, rendered: Option<&Rendered>) -> Self {
        let proposed = rendered.map_or(&change.recorded, |rendered| &rendered.accepted);
        let recordable = rendered.map_or(&change.recorded, |rendered| &rendered.recordable);
        let recorded = record.accepted.as_ref().zip(change.baseline.as_ref());
        Self {
            configs: recorded
                .map(|(stored, baseline)| mask::configs(baseline, proposed, &[stored, recordable])),
            safety: rendered.map(|_| change.safety.clone()),
            changes: Vec::new(),
        }
    }

    /// The text to print, and the exit status. `namespace` is where the record was looked for.
    pub fn show(&self, proposal: &Proposal, namespace: &str) -> anyhow::Result<(Text, Outcome)> {
        let verdict = self.verdict(proposal, namespace);
        let mut text = Text::new();
        if let Some([old, new]) = &self.configs {
            let (old, new) = (output::yaml(old)?, output::yaml(new)?);
            match output::diff::unified(("config, last applied", &old), ("config, proposed", &new)) {
                Some(diff) => text.append(diff.plain("\n")),
                None if self.changes.iter().all(|change| change.action == Action::Keep) => {
                    return Ok((no_changes(proposal, verdict), Outcome::Good));
                }
                None => {}
            }
        }
        for change in &self.changes {
            text.append(change.text()?);
        }
        text.push(Style::Bold, summary(&self.changes));
        text.append(verdict);
        Ok((text, Outcome::No))
    }

    /// Whether the operator would go ahead.
    fn verdict(&self, Proposal { name, spec, .. }: &Proposal, namespace: &str) -> Text {
        let mut text = Text::new();
        match &self.safety {
            None if spec.management_state == ManagementState::Unmanaged => {
                text = "The config is Unmanaged, so no object is applied or pruned.\n".into();
            }
            Some(safety) if self.configs.is_some() => text = safety_text(safety, name),
            _ => {}
        }
        if self.configs.is_none() {
            let why = format!(
                "There is no baseline: {name} has no applied record in the namespace {namespace}, so the \
                 change can't be judged safe or unsafe. If the operator runs elsewhere, pass -n."
            );
            text.append(paragraph(0, Style::Warn, &why));
        }
        text
    }
}

fn no_changes(proposal: &Proposal, verdict: Text) -> Text {
    if proposal.spec.management_state == ManagementState::Unmanaged {
        verdict.plain("Edits to its version and bundle are not compared until it is Managed.\n")
    } else {
        Text::new().styled(Style::Good, "No changes.\n")
    }
}

fn summary(changes: &[Change]) -> String {
    let count = |action| changes.iter().filter(|change| change.action == action).count();
    let rare =
        [(Action::Replace, "to replace"), (Action::Release, "to leave behind"), (Action::Fail, "would fail")];
    let usual = [
        (Action::Create, "to create"),
        (Action::Update, "to change"),
        (Action::Prune, "to prune"),
        (Action::Keep, "unchanged"),
    ];
    let shown = usual.into_iter().chain(rare.into_iter().filter(|(action, _)| count(*action) > 0));
    let parts: Vec<_> = shown.map(|(action, words)| format!("{} {words}", count(action))).collect();
    format!("Objects: {}.\n", parts.join(", "))
}

fn safety_text(safety: &Safety, name: &str) -> Text {
    let listing = |style, headline: &str, change: &UnsafeChange| {
        let mut text = Text::new().styled(style, headline);
        for violation in &change.violations {
            text.append(paragraph(2, Style::Plain, &violation.to_string()));
        }
        text
    };
    match safety {
        Safety::Safe => Text::new().styled(Style::Good, "The change is safe.\n"),
        Safety::Allowed(change) => {
            listing(Style::Warn, "The change is unsafe, and the config's annotation allows it:\n", change)
        }
        Safety::Refused(change) => {
            let how = format!(
                "To allow this one change:\n  oc annotate --overwrite operatorconfig {name} \\\n    {ALLOW_UNSAFE_ANNOTATION}={}\n",
                change.token
            );
            listing(Style::Bad, "The change is unsafe, and the operator will refuse all of it:\n", change)
                .plain(how)
        }
    }
}
