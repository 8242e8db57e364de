//! `Election`.

use std::fmt::Debug;
use std::future::{pending, ready};
use std::time::Duration;

use anyhow::{Context, Result};
use costatus_manager::Election;
use k8s_openapi::api::coordination::v1::Lease;
use kube::api::DeleteParams;
use kube::{Api, Client};

use crate::NAMESPACE;

pub async fn check(client: &Client) -> Result<()> {
    implements!(Election => Debug + Send + Sync + 'static);
    let election =
        || Election::new(client.clone(), NAMESPACE, "operator").with_lease_duration(Duration::from_secs(30));

    let term = tokio::spawn(election().run(pending(), |client: Client| async {
        let leases = Api::<Lease>::namespaced(client, NAMESPACE);
        anyhow::Ok((leases.get("operator").await?, leases))
    }));
    let (held, leases) = term.await?.context("the term returned nothing")??;
    assert_eq!(held.spec.and_then(|spec| spec.lease_duration_seconds), Some(30));
    assert!(leases.delete("operator", &DeleteParams::default()).await.is_err(), "a write after the term");

    assert_eq!(election().run(ready(()), |_| pending::<()>()).await, None);
    Ok(())
}
