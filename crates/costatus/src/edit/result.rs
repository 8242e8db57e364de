//! What became of one object, for people and for scripts.

use serde::Serialize;
use serde_json::Value;

use super::Options;
use super::target::Target;
use crate::output::{self, Style, Text, diff};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EditOutcome {
    Changed,
    Unchanged,
    Missing,
    Failed,
}

/// The serialized form is what `-o json` promises.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EditResult {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    #[serde(rename = "result")]
    pub outcome: EditOutcome,
    /// True for a failure too, if part of the write was stored.
    pub changed: bool,
    pub dry_run: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub before: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub after: Value,
}

impl EditResult {
    pub fn new(api_version: &str, kind: &str, namespace: Option<&str>, name: &str, dry_run: bool) -> Self {
        Self {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            namespace: namespace.map(str::to_owned),
            name: name.to_owned(),
            outcome: EditOutcome::Unchanged,
            changed: false,
            dry_run,
            error: None,
            warnings: Vec::new(),
            before: Value::Null,
            after: Value::Null,
        }
    }

    pub fn of(target: &Target, dry_run: bool) -> Self {
        let resource = &target.kind.resource;
        Self::new(&resource.api_version, &resource.kind, target.namespace.as_deref(), &target.name, dry_run)
    }

    pub fn fail(&mut self, outcome: EditOutcome, error: String) {
        self.outcome = outcome;
        self.error = Some(error);
    }

    /// `deployment.apps/web in shop`.
    fn label(&self) -> String {
        let group =
            self.api_version.split_once('/').map(|(group, _)| format!(".{group}")).unwrap_or_default();
        let place = self.namespace.as_ref().map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        output::one_line(&format!("{}{group}/{}{place}", self.kind.to_lowercase(), self.name))
    }

    /// Prints warnings and the error, and without `-o` the result. `done` is the word for a change.
    pub fn show(&self, options: &Options, done: &str) -> anyhow::Result<()> {
        let label = self.label();
        for warning in &self.warnings {
            output::warning(&format!("{label}: {warning}"));
        }
        if options.output.is_none() {
            output::print(self.text(&label, done)?)?;
        }
        if let Some(error) = &self.error {
            output::error(&format!("{label}: {error}"));
        }
        Ok(())
    }

    fn text(&self, label: &str, done: &str) -> anyhow::Result<Text> {
        let mut text = Text::new();
        if self.dry_run && self.changed {
            let yaml = |status: &Value| match status {
                Value::Null => Ok(String::new()),
                _ => output::yaml(&serde_json::json!({"status": status})),
            };
            let (before, after) = (yaml(&self.before)?, yaml(&self.after)?);
            text.append(diff::unified(("live", &before), ("edited", &after)).unwrap_or_default());
        }
        let (style, word) = match self.outcome {
            EditOutcome::Changed => (Style::Good, done.to_owned()),
            EditOutcome::Unchanged => (Style::Dim, "unchanged".to_owned()),
            EditOutcome::Failed if self.changed => (Style::Warn, format!("partly {done}")),
            EditOutcome::Missing | EditOutcome::Failed => return Ok(text),
        };
        let end = if self.dry_run { " (dry run)\n" } else { "\n" };
        Ok(text.plain(format!("{label}: ")).styled(style, word).plain(end))
    }
}
