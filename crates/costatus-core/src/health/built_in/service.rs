//! A LoadBalancer Service needs an address. Any Service that is named needs a ready endpoint.

use super::{Dependency, built_in};
use crate::health::json::Fields;
use crate::health::object::Object;
use crate::health::related::Fact;
use crate::health::{Judgement, Lookup, RelatedKind, RelatedObjects, Verdict};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServiceRef {
    pub namespace: Box<str>,
    pub name: Box<str>,
}

impl ServiceRef {
    pub fn lookup(&self, kind: RelatedKind) -> Lookup {
        Lookup::within(kind, &self.namespace)
    }

    /// `None` if the EndpointSlices are not known.
    pub fn has_ready_endpoint(&self, related: &RelatedObjects) -> Option<bool> {
        let mut slices = related.find(&self.lookup(RelatedKind::EndpointSlice), &self.name)?;
        Some(slices.any(|slice| *slice == Fact::EndpointSlice { has_ready_endpoint: true }))
    }
}

pub fn is_external_name(spec: &Fields) -> bool {
    spec.text("type") == "ExternalName"
}

pub fn judge(service: &Object) -> Judgement {
    let spec = service.spec();
    if is_external_name(&spec) {
        return built_in(Verdict::Healthy, "spec.type is ExternalName");
    }
    let has_address = service.status.map("loadBalancer").maps("ingress").next().is_some();
    let own = if spec.text("type") == "LoadBalancer" && !has_address {
        built_in(Verdict::Progressing, "its load balancer has no address")
    } else {
        built_in(Verdict::Unknown, "its EndpointSlices have not been read").only_when_named()
    };
    own.depending_on(Dependency::Endpoints(ServiceRef {
        namespace: service.namespace(),
        name: service.name(),
    }))
}

pub fn resolve(service: &ServiceRef, own: &Judgement, related: &RelatedObjects) -> Option<Judgement> {
    if !service.has_ready_endpoint(related)? {
        return Some(built_in(Verdict::Failed, "it has no ready endpoint"));
    }
    let lacks_address = own.verdict == Verdict::Progressing;
    (!lacks_address).then(|| built_in(Verdict::Healthy, "it has a ready endpoint"))
}
