//! A webhook configuration needs a ready endpoint behind each Service that it fails closed on.

use std::collections::BTreeSet;

use super::service::ServiceRef;
use super::{Dependency, built_in};
use crate::health::object::Object;
use crate::health::related::Fact;
use crate::health::{Judgement, Lookup, RelatedKind, RelatedObjects, Verdict};

pub fn judge(configuration: &Object) -> Judgement {
    // The default policy is Fail.
    let closed = configuration.root.maps("webhooks").filter(|hook| hook.text("failurePolicy") != "Ignore");
    let services: BTreeSet<_> = closed
        .filter_map(|hook| hook.map("clientConfig").get("service")?.fields())
        .map(|it| ServiceRef { namespace: it.text("namespace").into(), name: it.text("name").into() })
        .collect();
    if services.is_empty() {
        return built_in(Verdict::Healthy, "it fails closed on no Service");
    }
    built_in(Verdict::Unknown, "its Services and their EndpointSlices have not been read")
        .depending_on(Dependency::Backends(services.into_iter().collect()))
}

pub fn lookups(services: &[ServiceRef]) -> Vec<Lookup> {
    let both = |it: &ServiceRef| [it.lookup(RelatedKind::EndpointSlice), it.lookup(RelatedKind::Service)];
    services.iter().flat_map(both).collect::<BTreeSet<_>>().into_iter().collect()
}

pub fn resolve(services: &[ServiceRef], related: &RelatedObjects) -> Option<Judgement> {
    let mut all_known = true;
    for service in services {
        let problem = match backend(service, related) {
            Some(Backend::Missing) => "does not exist",
            Some(Backend::Down) => "has no ready endpoint",
            Some(Backend::Up) => continue,
            None => {
                all_known = false;
                continue;
            }
        };
        let signal = format!("Service {}/{} {problem}", service.namespace, service.name);
        return Some(built_in(Verdict::Failed, &signal));
    }
    all_known.then(|| built_in(Verdict::Healthy, "each Service that it fails closed on has a ready endpoint"))
}

enum Backend {
    Up,
    Down,
    Missing,
}

fn backend(service: &ServiceRef, related: &RelatedObjects) -> Option<Backend> {
    Some(match related.find(&service.lookup(RelatedKind::Service), &service.name)?.next() {
        None => Backend::Missing,
        Some(Fact::Service { is_external_name: true }) => Backend::Up,
        Some(_) if service.has_ready_endpoint(related)? => Backend::Up,
        Some(_) => Backend::Down,
    })
}
