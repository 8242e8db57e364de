//! Judges an object of any kind, as the source `Resources` would at one moment.

use costatus_api::NON_CRITICAL_ANNOTATION;
use costatus_bundle::files::Document;
use costatus_core::health::{GroupKind, Judgement, Lookup, RelatedObjects, Rules, Verdict, judge};
use costatus_core::resource::Expected;
use costatus_core::workload::Pick;
use serde::Deserialize;
use serde_json::Value;

use super::configs::Configs;
use super::results::{self, Assessment, CheckedObject, Level, ObjectState, Place};

/// An object of any kind.
pub struct Resource {
    pub kind: GroupKind,
    /// Left as text, as a CRD can be nested deeper than a `Value` may.
    pub json: String,
    metadata: Value,
    place: Option<Place>,
}

/// An object with what each config that cares about it makes of it, before related objects are known.
pub struct Judged<'a> {
    resource: &'a Resource,
    opinions: Vec<Opinion>,
}

struct Opinion {
    judgement: Judgement,
    is_critical: bool,
}

impl Resource {
    /// `None` if the document does not say what kind it is.
    pub fn saved(document: &Document) -> Option<Self> {
        let text = |key| document.object.get(key)?.as_str().filter(|text| !text.is_empty());
        let group = text("apiVersion")?.rsplit_once('/').map_or("", |(group, _)| group);
        Some(Self {
            kind: GroupKind::new(group, text("kind")?),
            json: serde_json::to_string(&document.object).ok()?,
            metadata: document.object.get("metadata").cloned().unwrap_or_default(),
            place: Some(Place::from(&document.origin)),
        })
    }

    pub fn live(kind: GroupKind, json: String) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            metadata: Value,
        }
        let Head { metadata } = serde_json::from_str(&json)?;
        Ok(Self { kind, json, metadata, place: None })
    }

    pub fn name(&self) -> &str {
        self.metadata["name"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.metadata["namespace"].as_str().filter(|namespace| !namespace.is_empty())
    }

    pub fn title(&self) -> String {
        results::title(&self.kind.kind, self.namespace(), self.name())
    }

    pub fn is(&self, (group, kind): (&str, &str)) -> bool {
        self.kind.group == group && self.kind.kind == kind
    }

    /// Whether it came from an API server, and is no plain manifest.
    pub fn was_saved(&self) -> bool {
        self.metadata["uid"].is_string()
    }

    /// The kind and the name of its controller.
    pub fn controller(&self) -> Option<(&str, &str)> {
        let owner =
            self.metadata["ownerReferences"].as_array()?.iter().find(|it| it["controller"] == true)?;
        Some((owner["kind"].as_str()?, owner["name"].as_str()?))
    }

    /// Whether an entry of `resources` means this object. An object with no namespace fits any.
    pub fn is_named_by(&self, entry: &Expected) -> bool {
        let is_in = |namespace: Option<&str>| self.namespace().is_none() || self.namespace() == namespace;
        let namespace = entry.namespace.as_deref();
        entry.kind == self.kind
            && match &entry.pick {
                Pick::Name(name) => name == self.name() && is_in(namespace),
                Pick::Labels(selector) => {
                    (namespace.is_none() || is_in(namespace))
                        && selector.matches(|key| self.metadata["labels"][key].as_str())
                }
            }
    }

    /// By the configs that name it; else by those with `health` for its kind; else by the built-in rules.
    pub fn judge(&self, configs: &Configs) -> Judged<'_> {
        let opinion = |rules, is_critical| Opinion { judgement: judge(&rules, &self.json), is_critical };
        let is_critical = self.metadata["annotations"][NON_CRITICAL_ANNOTATION] != "true";
        let naming = configs.resources().filter(|(_, entry)| self.is_named_by(entry));
        let mut opinions: Vec<_> = naming
            .map(|(config, entry)| opinion(config.checked.health.for_kind(&self.kind), entry.critical))
            .collect();
        if opinions.is_empty() {
            opinions.extend(configs.rules_for(&self.kind).map(|rules| opinion(rules, is_critical)));
        }
        if opinions.is_empty() {
            opinions.push(opinion(Rules::default().for_kind(&self.kind), is_critical));
        }
        Judged { resource: self, opinions }
    }
}

impl Judged<'_> {
    pub fn lookups(&self) -> impl Iterator<Item = Lookup> {
        self.opinions.iter().flat_map(|opinion| opinion.judgement.lookups())
    }

    /// The lookups without which it stays Unknown.
    pub fn lacking(&self, related: &RelatedObjects) -> impl Iterator<Item = Lookup> {
        let judgements = self.opinions.iter().map(|opinion| &opinion.judgement);
        judgements.filter(|it| it.resolve(related).verdict == Verdict::Unknown).flat_map(Judgement::lookups)
    }

    /// The worst of the opinions.
    pub fn result(&self, related: &RelatedObjects) -> Option<CheckedObject> {
        let assessments = self.opinions.iter().map(|opinion| opinion.assess(related));
        Some(CheckedObject {
            kind: self.resource.kind.kind.clone(),
            group: Some(self.resource.kind.group.clone()),
            namespace: self.resource.namespace().map(str::to_owned),
            name: self.resource.name().to_owned(),
            place: self.resource.place.clone(),
            assessment: assessments.max_by_key(|assessment| assessment.level)?,
        })
    }
}

impl Opinion {
    fn assess(&self, related: &RelatedObjects) -> Assessment {
        let Judgement { verdict, signal, message, .. } = self.judgement.resolve(related);
        let level = match verdict {
            Verdict::Healthy => Level::Ok,
            Verdict::Failed => Level::Failed,
            Verdict::Progressing | Verdict::Suspended | Verdict::Unknown => Level::Undecided,
        };
        let details = (!message.is_empty()).then(|| message.into()).into_iter().collect();
        let assessment =
            Assessment { level, state: ObjectState::Resource(verdict), signal: Some(signal.into()), details };
        if self.is_critical { assessment } else { assessment.excused() }
    }
}
