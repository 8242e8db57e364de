//! What stands behind Services, in place of a pod network and a cloud.
//!
//! No Service or pod has a real address. So the API server makes every call through `egress`, which hands it to a
//! `stand_in` or refuses it. `load_balancers` gives out addresses.

mod egress;
mod load_balancers;
mod stand_in;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::api::{ListParams, Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::egress::Socket;
use crate::Identity;
use crate::identity::Authority;

/// A Service's namespace and name.
type ServiceName = (String, String);

/// What the tests have asked for.
#[derive(Clone, Default)]
struct Rules {
    stand_ins: HashSet<ServiceName>,
    stand_ins_everywhere: bool,
    without_address: HashSet<ServiceName>,
}

impl Rules {
    fn has_stand_in(&self, service: &ServiceName) -> bool {
        self.stand_ins_everywhere || self.stand_ins.contains(service)
    }
}

/// Controls the backends and the addresses of Services. A Service need not exist yet.
pub struct Services {
    rules: watch::Sender<Rules>,
    client: Client,
    _egress: AbortOnDropHandle<()>,
    _load_balancers: Option<AbortOnDropHandle<()>>,
}

impl Services {
    /// Call this on the cluster's own runtime.
    pub(crate) fn start(
        url: &str,
        authority: &Arc<Authority>,
        socket: Socket,
        gives_addresses: bool,
        restores: watch::Receiver<u64>,
    ) -> Result<Self> {
        let client = authority.client(url, Some(&Identity::admin("devcluster-services")))?;
        let (rules, receiver) = watch::channel(Rules::default());
        let load_balancers = gives_addresses.then(|| {
            AbortOnDropHandle::new(tokio::spawn(load_balancers::run(
                client.clone(),
                receiver.clone(),
                restores,
            )))
        });
        let router = egress::Router { client: client.clone(), authority: authority.clone(), rules: receiver };
        let egress = AbortOnDropHandle::new(tokio::spawn(router.run(socket.listen()?)));
        Ok(Self { rules, client, _egress: egress, _load_balancers: load_balancers })
    }

    /// Answers the API server's calls to a Service, whenever it has a ready endpoint.
    ///
    /// As an APIService's backend, the stand-in serves a group with no kinds. As a webhook, it admits everything.
    /// The API server trusts it if the `caBundle` is absent, or is the `ca.crt` in [`crate::Cluster::dir`].
    pub async fn start_stand_in(&self, namespace: &str, name: &str) -> Result<()> {
        self.edit(|rules| rules.stand_ins.insert((namespace.into(), name.into())));
        self.wake_the_aggregator(namespace, name).await
    }

    /// Undoes [`Services::start_stand_in`]: calls to the Service are refused at once.
    pub async fn stop_stand_in(&self, namespace: &str, name: &str) -> Result<()> {
        self.edit(|rules| rules.stand_ins.remove(&(namespace.into(), name.into())));
        self.wake_the_aggregator(namespace, name).await
    }

    /// Gives every Service a stand-in, for good.
    pub fn start_all_stand_ins(&self) {
        self.edit(|rules| rules.stand_ins_everywhere = true);
    }

    /// Leaves a LoadBalancer Service with no address, and takes away one that it has.
    pub fn withhold_address(&self, namespace: &str, name: &str) {
        self.edit(|rules| rules.without_address.insert((namespace.into(), name.into())));
    }

    /// Undoes [`Services::withhold_address`].
    pub fn grant_address(&self, namespace: &str, name: &str) {
        self.edit(|rules| rules.without_address.remove(&(namespace.into(), name.into())));
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Rules) -> T) {
        self.rules.send_modify(|rules| drop(edit(rules)));
    }

    /// The aggregator tries a backend again only after 30 s, or when one of its EndpointSlices changes.
    async fn wake_the_aggregator(&self, namespace: &str, name: &str) -> Result<()> {
        let context = || format!("cannot touch the EndpointSlices of {namespace}/{name}");
        let slices = Api::<EndpointSlice>::namespaced(self.client.clone(), namespace);
        let now = jiff::Timestamp::now();
        let touch =
            Patch::Merge(json!({"metadata": {"annotations": {"devcluster.costatus.dev/touched": now}}}));
        for slice in slices.list(&slices_of(name)).await.with_context(context)? {
            slices.patch(&slice.name_any(), &PatchParams::default(), &touch).await.with_context(context)?;
        }
        Ok(())
    }
}

fn slices_of(service: &str) -> ListParams {
    ListParams::default().labels(&format!("kubernetes.io/service-name={service}"))
}
