//! `costatus run`.

mod client;
mod logging;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use costatus_core::time::parse_duration;
use costatus_operator::{Error, Settings, TlsFiles};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::connect::Connection;
use crate::exit::Outcome;
use logging::LogFormat;

/// Run the operator. Its own namespace is that of -n, or else costatus
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    bundles: Bundles,
    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// Serve HTTPS with this PEM certificate. It is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Serve /metrics only to a bearer token that the cluster allows to get /metrics. Probes stay open
    #[arg(long)]
    metrics_auth: bool,
    /// Work only while holding the Lease, so that several replicas can run
    #[arg(long)]
    leader_elect: bool,
    /// How long a standby waits for a leader that has vanished
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = lease_duration)]
    lease_duration: Duration,
    /// The form of the log. RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: LogFormat,
    /// Leave alone the objects whose names don't start with this, so that tests can share a cluster
    #[arg(long, hide = true, default_value = "")]
    name_prefix: String,
}

/// The flags that decide what a config renders to.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Bundles {
    /// The folder that holds a folder for each bundle
    #[arg(long = "bundles", value_name = "DIR", default_value = "bundles")]
    pub folder: PathBuf,
    /// The version of a bundle whose config and bundle.yaml give none
    #[arg(long, value_name = "VERSION", env = "RELEASE_VERSION")]
    release_version: Option<String>,
}

impl Bundles {
    pub fn release_version(&self) -> Option<&str> {
        self.release_version.as_deref().map(str::trim).filter(|version| !version.is_empty())
    }
}

fn lease_duration(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_secs(1)..=Duration::from_hours(24);
    Some(parse_duration(text)?)
        .filter(|duration| allowed.contains(duration))
        .ok_or_else(|| "it must be between 1s and 24h".into())
}

/// Raises the soft limit of open files to the hard one, as Go programs do. Returns the limit, if there is one.
fn raise_open_files() -> Option<usize> {
    let maximum = getrlimit(Resource::Nofile).maximum;
    // If the system refuses, the soft limit stays.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    getrlimit(Resource::Nofile).current?.try_into().ok()
}

impl Args {
    pub async fn run(self, connection: &Connection) -> anyhow::Result<Outcome> {
        if self.metrics_auth && self.tls_cert.is_none() && !self.listen.ip().is_loopback() {
            bail!(
                "--metrics-auth on {} would take tokens in clear text; add --tls-cert and --tls-key",
                self.listen
            );
        }
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let stop = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        };
        let mut stop = std::pin::pin!(stop);
        // A login may wait for the user.
        let config = tokio::select! {
            config = connection.config() => config?,
            () = &mut stop => return Ok(Outcome::Good),
        };
        let server = config.cluster_url.clone();
        let client = client::build(config);
        logging::start(self.log_format);
        let settings = Settings {
            namespace: connection.namespace().unwrap_or("costatus").to_owned(),
            release_version: self.bundles.release_version().map(str::to_owned),
            bundles: self.bundles.folder,
            listen: self.listen,
            tls: self.tls_cert.zip(self.tls_key).map(|(cert, key)| TlsFiles { cert, key }),
            metrics_auth: self.metrics_auth,
            lease: self.leader_elect.then_some(self.lease_duration),
            open_files: raise_open_files(),
            name_prefix: self.name_prefix,
        };
        match costatus_operator::run(client, settings, stop).await {
            Ok(()) => Ok(Outcome::Good),
            Err(Error::Unreachable(error)) => {
                bail!(
                    "cannot reach the cluster at {server} ({error}); check that it is running, or choose another with --context or --kubeconfig"
                )
            }
            Err(error) => bail!("{error}"),
        }
    }
}
