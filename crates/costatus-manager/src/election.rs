//! Leader election on a Lease. The rules are in `costatus_core::lease`; this carries them out.

use std::fmt;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use costatus_core::lease::{Candidate, Record};
use costatus_core::resource_version::is_newer;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{Shared, maybe_done};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::PostParams;
use kube::client::Body;
use kube::core::ApiResource;
use kube::{Api, Client};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};
use tower::BoxError;

use costatus_kube::{
    ApiError, ApiOutages, Budget, Failure, Watches, call_within, honouring_retry_after, watches_after,
};

/// With the time that a new leader needs to see the release, this hands over within 3 s.
const STANDBY_POLL: Duration = Duration::from_secs(1);
const RELEASE_WITHIN: Duration = Duration::from_secs(2);

/// Lets one of several replicas work at a time.
///
/// ```no_run
/// # use costatus_manager::{Election, StatusManager};
/// # async fn replica(client: kube::Client) {
/// let stop = async { drop(tokio::signal::ctrl_c().await) };
/// let failed = Election::new(client, "storage", "storage-operator")
///     .run(stop, |client| async {
///         let manager = StatusManager::new(client, "storage", "1.4.0")?;
///         // Register the sources here, anew for each term.
///         Ok::<_, costatus_manager::Error>(manager.run().await)
///     })
///     .await;
/// # }
/// ```
#[must_use = "nothing is elected until it is run"]
pub struct Election {
    client: Client,
    namespace: String,
    name: String,
    identity: String,
    duration: Duration,
    api_outages: ApiOutages,
}

impl Election {
    /// An election on the Lease `name` in `namespace`, with a lease of 15 seconds.
    pub fn new(client: Client, namespace: &str, name: &str) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "costatus".to_owned());
        // Unique to this process: a restarted pod has the same name, and must not inherit a running term.
        let identity = format!("{host}_{}_{:08x}", std::process::id(), fastrand::u32(..));
        Self {
            client,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            identity,
            duration: Duration::from_secs(15),
            api_outages: ApiOutages::default(),
        }
    }

    /// Sets how long standbys wait for a leader that has vanished: from one second to one day.
    pub fn with_lease_duration(mut self, duration: Duration) -> Self {
        self.duration = duration.clamp(Duration::from_secs(1), Duration::from_hours(24));
        self
    }

    /// Calls `lead` each time that this replica is elected, and drops its future when the term ends.
    ///
    /// `lead` gets a client that refuses every write once the term has ended, even in a task that outlives
    /// it or a process that was frozen. When `stop` or `lead` completes, the Lease is released and this
    /// returns what `lead` returned, if it did.
    pub async fn run<F: Future>(
        self,
        stop: impl Future<Output = ()>,
        mut lead: impl FnMut(Client) -> F,
    ) -> Option<F::Output> {
        let lead_until_shutdown = |client, shutdown: Shutdown| {
            let leading = lead(client);
            async move {
                tokio::select! {
                    biased;
                    () = shutdown => None,
                    output = leading => Some(output),
                }
            }
        };
        self.run_gracefully(stop, lead_until_shutdown).await.flatten()
    }

    /// Like [`Self::run`], but `stop` does not cut a term short. It completes the [`Shutdown`] that `lead` is given,
    /// and the Lease is held until `lead` has returned. So reconciles can end, and the last reports can be written.
    /// On a standby, `stop` ends this at once.
    pub async fn run_gracefully<F: Future>(
        self,
        stop: impl Future<Output = ()>,
        mut lead: impl FnMut(Client, Shutdown) -> F,
    ) -> Option<F::Output> {
        let mut stop = pin!(maybe_done(stop));
        let mut holder = LeaseHolder::new(&self);
        let outcome = loop {
            let until = tokio::select! {
                biased;
                () = &mut stop => break None,
                until = holder.acquire() => until,
            };
            tracing::info!(identity = self.identity, "leading");
            let (term, fence) = watch::channel(until);
            let (trigger, shutdown) = oneshot::channel();
            let pass_on_stop = async {
                (&mut stop).await;
                drop(trigger);
                std::future::pending().await
            };
            tokio::select! {
                biased;
                () = pass_on_stop => {}
                () = holder.renew(term) => tracing::warn!("the lease was not renewed; back to standby"),
                output = lead(fenced(self.client.clone(), fence), Shutdown(shutdown.shared())) => break Some(output),
            }
        };
        let _ = tokio::time::timeout(RELEASE_WITHIN, holder.release()).await;
        outcome
    }

    /// Like [`Self::run`], but `lead` gets watches on that client, for its managers to share.
    ///
    /// A long outage of the API server ends the term. These watches know of it, so the next term's managers don't
    /// count that time against a workload.
    pub async fn run_with_watches<F: Future>(
        self,
        stop: impl Future<Output = ()>,
        mut lead: impl FnMut(Watches) -> F,
    ) -> Option<F::Output> {
        let api_outages = self.api_outages.clone();
        self.run(stop, |client| lead(watches_after(api_outages.clone(), client))).await
    }
}

/// A future that completes when a leader is to finish its work, or its term has ended. Give a clone to each
/// Controller's `graceful_shutdown_on`.
#[derive(Clone, Debug)]
#[must_use = "it does nothing unless it is awaited"]
pub struct Shutdown(Shared<oneshot::Receiver<()>>);

impl Future for Shutdown {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.0.poll_unpin(context).map(drop)
    }
}

impl fmt::Debug for Election {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Election")
            .field("name", &self.name)
            .field("identity", &self.identity)
            .finish_non_exhaustive()
    }
}

/// Checks the term at the last moment before each write, so no caller can forget to.
fn fenced(client: Client, term: watch::Receiver<Instant>) -> Client {
    let namespace = client.default_namespace().to_owned();
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let (client, term) = (client.clone(), term.clone());
        async move {
            let leading = term.has_changed().is_ok() && Instant::now() < *term.borrow();
            if leading || request.method() == http::Method::GET {
                client.send(request).await.map_err(BoxError::from)
            } else {
                Err("this replica is no longer the leader".into())
            }
        }
    });
    Client::new(service, namespace)
}

/// One replica's attempts to hold the Lease.
struct LeaseHolder<'a> {
    election: &'a Election,
    api: Api<Lease>,
    candidate: Candidate,
    origin: Instant,
    /// The Lease as our last claim left it. With it, a renewal needs no read.
    held: Option<Lease>,
    /// The resourceVersion that our last claim gave it.
    claimed_version: String,
    last_error: Option<ApiError>,
}

impl<'a> LeaseHolder<'a> {
    fn new(election: &'a Election) -> Self {
        let client = honouring_retry_after(election.client.clone(), Budget::default());
        let api = Api::namespaced(client, &election.namespace);
        let candidate = Candidate::new(election.identity.clone(), election.duration);
        Self {
            election,
            api,
            candidate,
            origin: Instant::now(),
            held: None,
            claimed_version: String::new(),
            last_error: None,
        }
    }

    /// Waits to be elected, and returns the end of the term.
    async fn acquire(&mut self) -> Instant {
        loop {
            if let Ok(Some(until)) = self.claim().await {
                return until;
            }
            sleep(STANDBY_POLL.mul_f32(0.7 + 0.3 * fastrand::f32())).await;
        }
    }

    /// Renews until the term ends. Dropping `term` closes the fence.
    async fn renew(&mut self, term: watch::Sender<Instant>) {
        let mut pause = self.candidate.renew_every();
        loop {
            let until = *term.borrow();
            let renewal = async {
                sleep(pause).await;
                self.claim().await
            };
            pause = tokio::select! {
                biased;
                () = sleep_until(until) => return,
                renewed = renewal => match renewed {
                    Ok(Some(until)) => {
                        term.send_replace(until);
                        self.candidate.renew_every()
                    }
                    Ok(None) => return,
                    Err(()) => self.candidate.renew_every() / 4,
                },
            };
        }
    }

    /// Returns the end of the new term, or `None` if another replica holds the Lease or the cluster has been restored.
    async fn claim(&mut self) -> Result<Option<Instant>, ()> {
        let outcome = self.try_claim().await;
        if let Err(error) = &outcome
            && error.failure == Failure::Conflict
        {
            // Replicas that start together race for the Lease, and all but one lose.
            tracing::debug!(%error, "another replica wrote the Lease first");
        } else if let Err(error) = &outcome
            && self.last_error.as_ref() != Some(error)
        {
            tracing::warn!(%error, "the election can't go on, and is being retried");
        }
        self.last_error = outcome.as_ref().err().cloned();
        let unreachable = self.last_error.as_ref().is_some_and(|error| error.failure.is_unanswered());
        self.election.api_outages.note(unreachable, Timestamp::now());
        outcome.map_err(drop)
    }

    async fn try_claim(&mut self) -> Result<Option<Instant>, ApiError> {
        let Election { name, identity, duration, .. } = self.election;
        let stored = match self.held.take() {
            Some(held) => Some(held),
            None => self.request("get", self.api.get_opt(name)).await?,
        };
        let sent_at = self.origin.elapsed();
        let record = stored.as_ref().map(Record::of);
        // Watches that went silent may take 24 s to notice a restore. A new term keeps nothing of this one.
        if record.as_ref().is_some_and(|record| is_newer(&self.claimed_version, &record.resource_version)) {
            tracing::warn!(
                object = "the Lease",
                "the cluster has gone back in time, so everything is read again"
            );
            self.claimed_version.clear();
            return Ok(None);
        }
        if !self.candidate.may_claim(record.as_ref(), sent_at) {
            return Ok(None);
        }
        let exists = stored.is_some();
        let mut lease = stored.unwrap_or_default();
        lease.metadata.name = Some(name.clone());
        let (spec, now) = (lease.spec.get_or_insert_default(), Some(MicroTime(Timestamp::now())));
        if spec.holder_identity.replace(identity.clone()).as_ref() != Some(identity) {
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
            spec.acquire_time.clone_from(&now);
        }
        spec.renew_time = now;
        spec.lease_duration_seconds = i32::try_from(duration.as_millis().div_ceil(1000)).ok();
        let post = PostParams::default();
        let held = if exists {
            self.request("update", self.api.replace(name, &post, &lease)).await?
        } else {
            self.request("create", self.api.create(&post, &lease)).await?
        };
        self.claimed_version = held.metadata.resource_version.clone().unwrap_or_default();
        self.held = Some(held);
        Ok(Some(self.origin + self.candidate.term_end(sent_at)))
    }

    async fn release(&mut self) {
        let Election { name, identity, .. } = self.election;
        // A claim that was cut short may land after the read, so after a conflict the Lease is read again.
        for _ in 0..3 {
            let Ok(Some(mut lease)) = self.request("get", self.api.get_opt(name)).await else { return };
            let holder = lease.spec.as_mut().and_then(|spec| spec.holder_identity.take());
            if holder.as_ref() != Some(identity)
                || self
                    .request("update", self.api.replace(name, &PostParams::default(), &lease))
                    .await
                    .is_ok()
            {
                return;
            }
        }
    }

    async fn request<T>(
        &self,
        verb: &str,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, ApiError> {
        let deadline = (self.election.duration / 3).clamp(Duration::from_secs(1), Duration::from_secs(5));
        call_within(
            deadline,
            verb,
            &ApiResource::erase::<Lease>(&()),
            Some(&self.election.namespace),
            request,
        )
        .await
    }
}
