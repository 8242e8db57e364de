//! Checks saved objects. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use costatus_bundle::files::{Document, Error, Identity};
use costatus_core::decode::Decode;
use costatus_core::health::{Lookup, Related, RelatedKind, RelatedObjects};
use costatus_core::text;

use super::configs::{Configs, name_of};
use super::own_checks::{self, CLUSTER_OPERATOR, OwnKind, POD, classify};
use super::resources::Resource;
use super::results::{CheckResults, title};
use super::workloads::Workloads;
use crate::read::decode::NETWORK;
use crate::read::has_stub_status;

const JOB: (&str, &str) = ("batch", "Job");
const CRON_JOB: (&str, &str) = ("batch", "CronJob");
const REPLICA_SET: (&str, &str) = ("apps", "ReplicaSet");

/// One document.
struct Saved<'a> {
    document: &'a Document,
    own: Option<(OwnKind, Identity<'a>)>,
    resource: Option<Resource>,
}

struct Files<'a> {
    saved: Vec<Saved<'a>>,
    configs: Configs,
    /// The titles of the CronJobs that are judged.
    cron_jobs: BTreeSet<String>,
}

pub fn check(documents: &[Document]) -> Result<CheckResults, Error> {
    let files = Files::new(documents)?;
    let (mut workloads, related) = (files.workloads()?, files.related());
    let mut results = CheckResults::default();
    // For each kind of related object, the objects whose verdicts need it.
    let mut lacking = BTreeMap::<RelatedKind, BTreeSet<String>>::new();

    for saved in &files.saved {
        match (&saved.own, files.to_judge(saved)) {
            (_, Some(resource)) => {
                let judged = resource.judge(&files.configs);
                for lookup in judged.lacking(&related) {
                    lacking.entry(lookup.kind).or_default().insert(resource.title());
                }
                results.objects.extend(judged.result(&related));
            }
            (Some((POD, _)), None) => {}
            (Some((kind, id)), None) => {
                results.objects.push(own_checks::check(*kind, id, saved.document, &mut workloads))
            }
            (None, None) => results.skipped += 1,
        }
    }

    results.cannot_tell.extend(workloads.open_question());
    if workloads.unready_without_pods {
        results.cannot_tell.push("Why pods are not ready: save the pods too.".into());
    }
    for (kind, titles) in lacking {
        let (titles, plural) = (text::list(titles, 10), kind.resource().plural);
        results.cannot_tell.push(format!("The health of {titles}: save the {plural} too."));
    }
    let absent: BTreeSet<_> = workloads.absent().chain(files.absent()).collect();
    if !absent.is_empty() {
        let absent = text::list(absent, 10);
        results.cannot_tell.push(format!("Whether these, which a config names, exist: {absent}."));
    }
    if files.configs.iter().any(|config| config.spec.bundle.is_some()) {
        results
            .cannot_tell
            .push("Whether a bundle renders, or a change is safe: see render and diff.".into());
    }
    Ok(results)
}

impl Saved<'_> {
    fn has_status(&self) -> bool {
        self.document.object.get("status").is_some_and(|it| !it.is_null()) && !has_stub_status(self.document)
    }
}

impl<'a> Files<'a> {
    fn new(documents: &'a [Document]) -> Result<Self, Error> {
        let saved =
            |document| Ok(Saved { document, own: classify(document)?, resource: Resource::saved(document) });
        let saved = documents.iter().map(saved).collect::<Result<Vec<_>, Error>>()?;
        let with_status = saved.iter().filter(|it| it.has_status()).filter_map(|it| it.resource.as_ref());
        let cron_jobs = with_status.filter(|it| it.is(CRON_JOB)).map(Resource::title).collect();
        Ok(Self { saved, configs: Configs::among(documents), cron_jobs })
    }

    fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.saved.iter().filter_map(|saved| saved.resource.as_ref())
    }

    fn workloads(&self) -> Result<Workloads, Error> {
        let mut workloads = Workloads::new(&self.configs);
        for Saved { document, own, .. } in &self.saved {
            if let Some((POD, id)) = own {
                let added = workloads.add_pod(id.namespace.unwrap_or_default(), document);
                added.map_err(|why| document.origin.error(format!("{id}: {why}")))?;
            }
        }
        Ok(workloads)
    }

    fn related(&self) -> RelatedObjects {
        let mut related = RelatedObjects::partial();
        for kind in RelatedKind::ALL {
            let served = kind.resource();
            let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
            for resource in self.resources().filter(|it| it.is((&served.group, &served.kind))) {
                let namespace =
                    (kind != RelatedKind::StorageClass).then(|| resource.namespace().unwrap_or_default());
                let decoded = Related::decode(&served.kind, &resource.json);
                by_namespace.entry(namespace).or_default().extend(decoded.ok().map(Arc::new));
            }
            for (namespace, objects) in by_namespace {
                related.set(Lookup { kind, namespace: namespace.map(Into::into) }, objects);
            }
        }
        related
    }

    /// The object, if it is to be judged as a resource.
    fn to_judge<'s>(&self, saved: &'s Saved) -> Option<&'s Resource> {
        let resource = saved.resource.as_ref()?;
        let has_health = self.configs.have_health_for(&resource.kind);
        let is_judged = match saved.own {
            Some((CLUSTER_OPERATOR, _)) => has_health,
            Some((kind, _)) if kind != POD => false,
            _ if self.configs.resources().any(|(_, entry)| resource.is_named_by(entry)) => true,
            _ if self.is_only_evidence(resource) => false,
            // A webhook configuration never has a status.
            _ => {
                let depends_on_others = || resource.judge(&self.configs).lookups().next().is_some();
                has_health || saved.has_status() || (resource.was_saved() && depends_on_others())
            }
        };
        is_judged.then_some(resource)
    }

    /// Whether its controller speaks for it. A CronJob that has recovered still keeps a failed Job.
    fn is_only_evidence(&self, resource: &Resource) -> bool {
        resource.controller().is_some_and(|(kind, name)| {
            let is_a_run =
                resource.is(JOB) && self.cron_jobs.contains(&title(kind, resource.namespace(), name));
            is_a_run || resource.is(POD) || resource.is(REPLICA_SET)
        })
    }

    /// The Networks and resources that a config names, and of which the files have too few.
    fn absent(&self) -> impl Iterator<Item = String> {
        let has_network = |name: &str| {
            self.saved.iter().any(|saved| matches!(&saved.own, Some((NETWORK, id)) if id.name == name))
        };
        let networks = self.configs.iter().filter_map(|config| config.spec.cluster_config.as_ref());
        let networks =
            networks.filter(move |it| !has_network(&it.name)).map(|it| format!("Network {}", it.name));
        let entries = self.configs.resources().map(|(_, entry)| entry);
        let entries = entries
            .filter(|entry| self.resources().filter(|it| it.is_named_by(entry)).count() < entry.min_count);
        networks
            .chain(entries.map(|entry| title(&entry.kind.kind, entry.namespace.as_deref(), &name_of(entry))))
    }
}
