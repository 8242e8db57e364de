//! The lists behind live reads. They are lists, not gets, so that they need no permission that the watch does not.

use costatus_core::workload::Pick;
use costatus_kube::{ApiError, call};
use kube::api::{DynamicObject, ListParams};
use kube::core::{ApiResource, ListMeta, Request};
use kube::{Client, Resource};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(super) fn params_of(pick: &Pick) -> ListParams {
    match pick {
        Pick::Name(name) => {
            let escaped = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
            ListParams::default().fields(&format!("metadata.name={escaped}"))
        }
        Pick::Labels(selector) => ListParams::default().labels(&selector.to_string()),
    }
}

/// A list that is read a page at a time.
pub(super) struct Pages<'a> {
    resource: &'a ApiResource,
    namespace: Option<&'a str>,
    /// `None` after the last page.
    params: Option<ListParams>,
    /// Asks for the objects' metadata alone.
    pub metadata_only: bool,
    /// That of the last page.
    pub resource_version: String,
}

#[derive(Deserialize)]
struct Page<T> {
    metadata: ListMeta,
    items: Option<Vec<T>>,
}

impl<'a> Pages<'a> {
    pub fn new(resource: &'a ApiResource, namespace: Option<&'a str>, params: ListParams) -> Self {
        Self {
            resource,
            namespace,
            params: Some(params),
            metadata_only: false,
            resource_version: String::new(),
        }
    }

    pub async fn next<T: DeserializeOwned>(&mut self, client: &Client) -> Result<Option<Vec<T>>, ApiError> {
        let Some(params) = self.params.take() else { return Ok(None) };
        let path = Request::new(DynamicObject::url_path(self.resource, self.namespace));
        let request = if self.metadata_only { path.list_metadata(&params) } else { path.list(&params) };
        let send = async { client.request::<Page<T>>(request.map_err(kube::Error::BuildRequest)?).await };
        let page = call("list", self.resource, self.namespace, send).await?;
        self.resource_version = page.metadata.resource_version.unwrap_or_default();
        let token = page.metadata.continue_.filter(|token| !token.is_empty());
        self.params = token.map(|token| params.continue_token(&token));
        Ok(Some(page.items.unwrap_or_default()))
    }
}
