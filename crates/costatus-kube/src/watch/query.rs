//! What to watch.

use kube::core::ApiResource;

use crate::request::{ApiError, Failure};

/// The objects of one kind that a watch covers. Equal queries share a watch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    /// The kind.
    pub resource: ApiResource,
    /// One namespace, or else the whole cluster.
    pub namespace: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
    /// A field selector.
    pub fields: Option<String>,
    /// How many objects a list asks for at once.
    /// A page is in memory whole, up to three times over, while it is decoded.
    pub page_size: u32,
    /// Never serves this from a watch of the whole cluster, however many namespaces are watched.
    pub never_cluster_wide: bool,
    /// Lists again and again, [as often as asked](super::Subscription::poll_every), where the role allows no watch or
    /// the budget has no connection for one.
    pub poll_if_unwatchable: bool,
}

impl Query {
    /// Every object of the kind.
    pub fn all(resource: ApiResource) -> Self {
        Self {
            resource,
            namespace: None,
            labels: None,
            fields: None,
            page_size: 100,
            never_cluster_wide: false,
            poll_if_unwatchable: false,
        }
    }

    /// Every object of the kind in one namespace.
    pub fn within(resource: ApiResource, namespace: &str) -> Self {
        Self { namespace: Some(namespace.to_owned()), ..Self::all(resource) }
    }

    pub(super) fn cluster_wide(&self) -> Self {
        Self { namespace: None, ..self.clone() }
    }

    pub(super) fn error(&self, failure: Failure, verb: &str, cause: &str) -> ApiError {
        ApiError::new(failure, verb, &self.resource, self.namespace.as_deref(), cause)
    }

    /// The resource as kubectl names it, such as `deployments.apps`.
    pub(super) fn resource_name(&self) -> String {
        format!("{}.{}", self.resource.plural, self.resource.group).trim_end_matches('.').to_owned()
    }
}
