//! The forecast for scripts: `-o json` and `-o yaml`.

use costatus_core::config::ObjectId;
use serde::Serialize;

use super::change::{Action, Change};
use super::forecast::{Detail, Forecast, Verdict};
use crate::output::Text;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    name: &'a str,
    result: Verdict,
    /// The change would be neither refused nor fail.
    ok: bool,
    /// The bundle keeps the version from the target.
    held: bool,
    has_baseline: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
    /// The value of the annotation that allows an unsafe change.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    config_diff: Option<String>,
    notes: &'a [String],
    objects: Vec<Object<'a>>,
}

#[derive(Serialize)]
struct Object<'a> {
    action: Action,
    group: &'a str,
    kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<&'a str>,
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl<'a> Report<'a> {
    pub fn new(name: &'a str, forecast: &'a Forecast, detail: Detail) -> anyhow::Result<Self> {
        let shown =
            |diff: Option<Text>| diff.filter(|_| detail == Detail::Diffs).map(|diff| diff.render(false));
        let object = |change: &'a Change| {
            let ObjectId { group, kind, namespace, name } = &change.id;
            let (namespace, message) = (namespace.as_deref(), change.message.as_deref());
            Ok(Object {
                action: change.action,
                group,
                kind,
                namespace,
                name,
                message,
                diff: shown(change.diff()?),
            })
        };
        let result = forecast.verdict();
        Ok(Self {
            name,
            result,
            ok: matches!(result, Verdict::Unchanged | Verdict::Changes),
            held: forecast.holds_version,
            has_baseline: forecast.has_baseline(),
            refusal: forecast.refusal(),
            token: forecast.token(),
            config_diff: shown(forecast.config_diff()?),
            notes: &forecast.notes,
            objects: forecast.changes.iter().map(object).collect::<anyhow::Result<_>>()?,
        })
    }
}
