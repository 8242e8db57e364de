//! Why the operator can't start.

use costatus_kube::ApiError;

/// Why the operator can't run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The API server does not answer.
    #[error("{0}")]
    Unreachable(ApiError),
    /// A CRD is missing.
    #[error("the cluster has no {kind} CRD; install it with: costatus crds{flag} | kubectl apply -f -")]
    NoCrd {
        /// Its kind.
        kind: String,
        /// The flag that makes `crds` print it.
        flag: &'static str,
    },
    /// The API server refuses a request that everything else depends on.
    #[error(transparent)]
    Refused(ApiError),
    /// The address can't be used.
    #[error("cannot listen on {0}: {1}; choose another address with --listen")]
    Listen(std::net::SocketAddr, std::io::Error),
    /// The certificate or its key can't be used.
    #[error("cannot serve TLS: {0}")]
    Tls(String),
    /// The metrics are defined wrongly.
    #[error("cannot set up the metrics: {0}")]
    Metrics(#[from] prometheus::Error),
}
