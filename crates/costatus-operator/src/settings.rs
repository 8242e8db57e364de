//! What `costatus run` was told.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

/// The operator's settings.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where the applied records and the Lease are kept.
    pub namespace: String,
    /// The folder that holds a folder for each bundle.
    pub bundles: PathBuf,
    /// The version of a bundle whose config gives none.
    pub release_version: Option<String>,
    /// Where to serve metrics and probes.
    pub listen: SocketAddr,
    /// With these, it serves HTTPS alone.
    pub tls: Option<TlsFiles>,
    /// Whether a scrape needs a token that may get `/metrics`.
    pub metrics_auth: bool,
    /// The lease duration, if there is to be a leader election.
    pub lease: Option<Duration>,
    /// The process's limit of open files, if it has one.
    pub open_files: Option<usize>,
    /// Objects whose names don't start with this are left to another operator.
    pub name_prefix: String,
}

/// PEM files, which are read again when they change.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    /// The certificate, followed by any intermediates.
    pub cert: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}

impl Settings {
    pub(crate) fn handles(&self, name: &str) -> bool {
        name.starts_with(&self.name_prefix)
    }
}
