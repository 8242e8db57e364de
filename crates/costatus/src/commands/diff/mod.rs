//! `costatus diff`.

mod mask;
mod objects;

use std::path::PathBuf;

use costatus_api::{ALLOW_UNSAFE_ANNOTATION, ClusterOperator, ManagementState};
use costatus_core::config::{Accepted, ObjectId, Record, name_taken};
use costatus_operator::execute::{Kinds, read_record};
use costatus_operator::{baseline, freezes, frozen};

use super::run::Bundles;
use crate::connect::Connection;
use crate::exit::Outcome;
use crate::output::layout::paragraph;
use crate::output::{self, Style, Text};
use crate::read::component::Component;
use crate::read::proposal::{Proposal, operator_namespace};
use objects::{Action, Change};

/// Show what a config would change, and whether that is safe. Nothing is written
#[derive(clap::Args)]
#[command(after_help = "The operator's namespace is that of -n, or else costatus.\n\
    Exit status: 0 no differences, 1 differences, 2 it could not run.\n\n\
    Example:\n  costatus diff example-network -f config.yaml")]
pub struct Args {
    /// The OperatorConfig
    #[arg(value_parser = crate::read::name)]
    name: String,
    /// A file, folder or - with the config, its Network or both, in place of the cluster's. May be repeated
    #[arg(short, long, value_name = "FILE")]
    filename: Vec<PathBuf>,
    #[command(flatten)]
    bundles: Bundles,
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        let documents = crate::read::documents(&self.filename)?;
        let (client, name) = (connection.connect().await?.client, &self.name);
        let proposal = Proposal::load(&client, name, &documents).await?;
        let live = crate::read::get::<ClusterOperator>(&client, name).await?;
        if let Some(taken) = live.as_ref().map(Component::of).filter(|live| !live.is_its_configs()) {
            let [refusal, ..] = name_taken(name, taken.owner.as_deref());
            output::print(format!("Nothing would be applied: {}\n", refusal.message))?;
            return Ok(Outcome::No);
        }
        let namespace = operator_namespace(connection);
        let record = read_record(&client, namespace, name).await?.unwrap_or_default();
        let mut stale: Vec<&ObjectId> = record.inventory.iter().map(|item| &item.id).collect();
        let (mut changes, mut verdict) = (Vec::new(), Text::new());

        let config = if freezes(&record, &proposal.spec) {
            if proposal.spec.management_state == ManagementState::Unmanaged {
                verdict = "The config is Unmanaged, so no object is applied or pruned.\n".into();
                stale.clear();
            }
            let next = frozen(&record, &proposal.spec);
            record.accepted.as_ref().map(|old| mask::configs(old, &next, &[old, &next]))
        } else {
            let network = proposal.network(&client, &documents, &record).await?;
            let prepared = proposal.render(&self.bundles, network.as_ref())?;
            let placement = Kinds::default().place(&client, &prepared.objects).await?;
            let placed = placement.placed.iter().map(|placed| &placed.id);
            let kept: std::collections::BTreeSet<_> =
                placed.chain(placement.unknown.iter().map(|(id, _)| id)).collect();
            stale.retain(|id| !kept.contains(id));
            changes = objects::applied(&client, name, &placement).await?;
            record.accepted.as_ref().zip(baseline(&record, &prepared)).map(|(stored, old)| {
                verdict = safety(&proposal, &record, &old, &prepared.accepted);
                mask::configs(&old, &prepared.accepted, &[stored, &prepared.recordable])
            })
        };
        changes.extend(objects::pruned(&client, name, stale).await?);

        let mut out = Text::new();
        let same_config = if let Some([old, new]) = config {
            let (old, new) = (output::yaml(&old)?, output::yaml(&new)?);
            let diff = output::diff::unified(("config, last applied", &old), ("config, proposed", &new));
            diff.map(|diff| out.append(diff.plain("\n"))).is_none()
        } else {
            let why = format!(
                "There is no baseline: {name} has no applied record in the namespace {namespace}, so the \
                 change can't be judged safe or unsafe. If the operator runs elsewhere, pass -n."
            );
            verdict.append(paragraph(0, Style::Warn, &why));
            false
        };
        let unchanged = changes.iter().filter(|change| change.action == Action::Keep).count();
        if same_config && unchanged == changes.len() {
            if proposal.spec.management_state == ManagementState::Unmanaged {
                out.append(
                    verdict.plain("Edits to its version and bundle are not compared until it is Managed.\n"),
                );
            } else {
                out.push(Style::Good, "No changes.\n");
            }
            output::print(out)?;
            return Ok(Outcome::Good);
        }
        for change in &changes {
            out.append(change.text()?);
        }
        out.push(Style::Bold, summary(&changes));
        out.append(verdict);
        output::print(out)?;
        Ok(Outcome::No)
    }
}

fn summary(changes: &[Change]) -> String {
    let count = |action| changes.iter().filter(|change| change.action == action).count();
    let rare = [(Action::Release, "to leave behind"), (Action::Fail, "would fail")];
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

fn safety(proposal: &Proposal, record: &Record, old: &Accepted, next: &Accepted) -> Text {
    let Some(change) = old.unsafe_change(next, record.unsafe_changes) else {
        return Text::new().styled(Style::Good, "The change is safe.\n");
    };
    let allowed = proposal.allowed.as_ref() == Some(&change.token);
    let mut text = if allowed {
        Text::new().styled(Style::Warn, "The change is unsafe, and the config's annotation allows it:\n")
    } else {
        Text::new().styled(Style::Bad, "The change is unsafe, and the operator will refuse all of it:\n")
    };
    change
        .violations
        .iter()
        .for_each(|violation| text.append(paragraph(2, Style::Plain, &violation.to_string())));
    if allowed {
        return text;
    }
    text.plain(format!(
        "To allow this one change:\n  oc annotate --overwrite operatorconfig {} \\\n    {ALLOW_UNSAFE_ANNOTATION}={}\n",
        proposal.name, change.token
    ))
}
