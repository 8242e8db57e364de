//! A restore of etcd that takes back a change which the operator has applied and published.

use anyhow::Result;
use jiff::Timestamp;

use crate::soak::setup::Soak;
use crate::{Effect, Fault, Revision};

impl Soak<'_> {
    pub(super) async fn restore(&mut self, revision: Revision) -> Result<()> {
        // An API server that is starting refuses requests, and here the leader is there to see it.
        self.note_refusals().await?;
        let snapshot = self.cluster.snapshot_etcd().await?;
        self.crowd.ask_in_vain().await?;
        // A new term would forget the lost period anyway, and the soak's Lease is shorter than a restore. So the proxy
        // answers the renewals, and the standby is stopped lest it take the Lease meanwhile.
        let standby = 1 - self.leader().await?;
        self.replicas[standby].freeze()?;
        self.proxy.inject(Fault::new(Effect::Echo).method("PUT").path("/leases/"));
        self.cluster.restore_etcd(snapshot, revision).await?;
        self.proxy.heal();
        self.wait_for_renewal(Timestamp::now()).await?;
        self.replicas[standby].thaw()?;
        self.crowd.ask().await
    }
}
