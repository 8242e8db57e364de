//! The valid OperatorConfigs in the files, and what they say about other objects.

use costatus_api::{HealthRule, OperatorConfigSpec};
use costatus_bundle::files::Document;
use costatus_core::config::{CheckedConfig, validate_config};
use costatus_core::health::{GroupKind, KindRules, Rules};
use costatus_core::resource::Expected;
use costatus_core::text;
use costatus_core::workload::Pick;

use super::own_checks::classify;
use super::results::CheckedObject;
use crate::read::decode::{self, CONFIG};

pub struct Configs(Vec<Config>);

pub struct Config {
    pub name: String,
    pub spec: OperatorConfigSpec,
    pub checked: CheckedConfig,
}

impl Configs {
    pub fn among(documents: &[Document]) -> Self {
        let config = |document: &Document| {
            let (_, id) = classify(document).ok()?.filter(|(kind, _)| *kind == CONFIG)?;
            let spec = decode::config(document.object.get("spec")).ok()?;
            Some(Config { name: id.name.to_owned(), checked: validate_config(&spec).ok()?, spec })
        };
        Self(documents.iter().filter_map(config).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Config> {
        self.0.iter()
    }

    /// Each entry of a `resources`, with its config.
    pub fn resources(&self) -> impl Iterator<Item = (&Config, &Expected)> {
        self.iter().flat_map(|config| config.checked.resources.iter().map(move |entry| (config, entry)))
    }

    /// The rules of each config whose `health` has an entry for `kind`.
    pub fn rules_for(&self, kind: &GroupKind) -> impl Iterator<Item = KindRules> {
        self.iter().map(|config| config.checked.health.for_kind(kind)).filter(KindRules::is_configured)
    }

    pub fn have_health_for(&self, kind: &GroupKind) -> bool {
        self.rules_for(kind).next().is_some()
    }

    /// Names the `health` entries that apply to none of `objects`, as one with a misspelt group or kind does.
    pub fn unused_health(&self, objects: &[CheckedObject]) -> Option<String> {
        let applies = |rule: &HealthRule, object: &CheckedObject| {
            let group = object
                .group
                .as_deref()
                .or((object.kind == "ClusterOperator").then_some("config.openshift.io"));
            group == Some(&rule.group) && rule.kind.as_ref().is_none_or(|kind| *kind == object.kind)
        };
        let mut unused = Vec::new();
        for Config { name, spec, .. } in self.iter() {
            let idle = spec
                .health
                .iter()
                .enumerate()
                .filter(|(_, rule)| !objects.iter().any(|it| applies(rule, it)));
            unused.extend(idle.map(|(at, _)| format!("spec.health[{at}] of {name}")));
        }
        let places = text::list(&unused, 10);
        (!unused.is_empty())
            .then(|| format!("Whether these entries work, as no object here is of their kind: {places}."))
    }

    /// Whether no config needs more than the metadata of `kind`.
    pub fn read_only_metadata_of(&self, kind: &GroupKind) -> bool {
        let suffices = |rules: &Rules| rules.for_kind(kind).reads_only_metadata();
        suffices(&Rules::default())
            || (!self.0.is_empty() && self.iter().all(|it| suffices(&it.checked.health)))
    }
}

/// An entry's name, or its selector in brackets.
pub fn name_of(entry: &Expected) -> String {
    match &entry.pick {
        Pick::Name(name) => name.clone(),
        Pick::Labels(selector) => format!("[{selector}]"),
    }
}
