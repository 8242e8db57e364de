//! Faults that meet a watch as it resumes.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::soak::setup::{Soak, USERS};
use crate::soak::traffic::{DEADLINE, Traffic, is_of_all_configs};
use crate::{Effect, Fault, PATIENCE, ProxiedRequest, wait_for};

/// The operator takes a watch that ends within a second for a failure, and rightly lists again.
const MATURE: Duration = Duration::from_millis(1500);
/// Long enough for the watchers to send their next request.
const FAULT_LASTS: Duration = Duration::from_millis(300);

impl Soak<'_> {
    /// Ends the watches cleanly, and has the next ones meet `effect`.
    pub(super) async fn hinder_watches(&mut self, effect: Effect) -> Result<()> {
        let proxy = &self.proxy;
        let (marks, user) = wait_for("the leader's watch of the configs", PATIENCE, || async {
            let (marks, user) = (self.log_marks()?, USERS[self.leader().await?]);
            let is_wanted = |watch: &ProxiedRequest| watch.user == user && is_of_all_configs(watch);
            ensure!(proxy.open_watches(MATURE).iter().any(is_wanted), "none is old enough");
            Ok((marks, user))
        })
        .await?;
        let own = |requests: Vec<ProxiedRequest>| requests.into_iter().filter(|it| it.user == user).collect();
        let (since, before): (_, Vec<_>) = (Instant::now(), own(proxy.open_watches(Duration::ZERO)));
        let injected = proxy.inject(Fault::new(effect).watches());
        proxy.end_watches(MATURE);
        self.crowd.ask().await?;
        injected.wait_for_hits(1).await?;
        sleep(FAULT_LASTS).await;
        proxy.heal();
        let hindered =
            if let Effect::Delay(time) | Effect::Throttle(time) = effect { time } else { Duration::ZERO };
        wait_for("the watches to resume", hindered + DEADLINE, || async {
            let requests = own(proxy.requests_since(since));
            let traffic =
                Traffic { before: before.clone(), requests, after: own(proxy.open_watches(Duration::ZERO)) };
            let verdicts = [traffic.honours_retry_after(), traffic.resumes_without_a_list()];
            let broken: Vec<_> =
                verdicts.iter().filter_map(|it| Some(it.as_ref().err()?.to_string())).collect();
            // A new term rightly starts with nothing.
            ensure!(broken.is_empty() || self.term_changed_since(marks)?, "{}", broken.join("; "));
            Ok(())
        })
        .await
    }
}
