//! Finds the cluster as kubectl does, and words its failures for the user.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use costatus_kube::discovery::{self, AllKinds, AllKindsError};
use costatus_kube::{RequestError, with_deadline};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::core::Status;
use kube::{Client, Config};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// The flags that choose a cluster.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Cluster", about = None, long_about = None)]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The namespace
    #[arg(short, long, global = true, value_name = "NAME")]
    namespace: Option<String>,
}

impl Connection {
    /// The namespace that `-n` gave. An empty one counts as none, as in kubectl.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|namespace| !namespace.is_empty())
    }

    /// The client's settings, from a kubeconfig or else from the pod's service account.
    ///
    /// There is no read timeout, which would end quiet watches: see [`Cluster::call`].
    pub async fn config(&self) -> anyhow::Result<Config> {
        let context = self.context.clone().filter(|context| !context.is_empty());
        let paths = self.paths();
        let mut config = match self.merge(&paths)? {
            Some(kubeconfig) => select(kubeconfig, context).await?,
            None if context.is_none() && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
                Config::incluster()
                    .map_err(|error| anyhow!("cannot use the pod's service account: {error}"))?
            }
            None => {
                let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
                bail!("no kubeconfig at {}; pass --kubeconfig FILE or set KUBECONFIG", paths.join(" or "))
            }
        };
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        config.write_timeout = Some(REQUEST_TIMEOUT);
        if let Some(namespace) = self.namespace() {
            namespace.clone_into(&mut config.default_namespace);
        }
        Ok(config)
    }

    /// A client. Nothing is sent yet: an unreachable server shows in the first [`Cluster::call`].
    pub async fn connect(&self) -> anyhow::Result<Cluster> {
        let config = self.config().await?;
        let server = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = Client::try_from(config).map_err(|error| {
            anyhow!("cannot use the kubeconfig's settings for {server}: {}", root_cause(&error))
        })?;
        Ok(Cluster { client, server })
    }

    fn paths(&self) -> Vec<PathBuf> {
        if let Some(path) = &self.kubeconfig {
            return vec![path.clone()];
        }
        let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
        let listed: Vec<_> = std::env::split_paths(&listed).filter(|path| path != Path::new("")).collect();
        if listed.is_empty() {
            vec![std::env::home_dir().unwrap_or_default().join(".kube/config")]
        } else {
            listed
        }
    }

    /// As in kubectl, the first file wins, and only one that `--kubeconfig` names must exist.
    fn merge(&self, paths: &[PathBuf]) -> anyhow::Result<Option<Kubeconfig>> {
        let mut merged = None::<Kubeconfig>;
        for path in paths.iter().filter(|path| self.kubeconfig.is_some() || path.exists()) {
            let shown = path.display();
            let next = Kubeconfig::read_from(path).map_err(|error| match error {
                // The parser's message quotes the lines around the fault, with their keys and tokens.
                KubeconfigError::Parse(error) => {
                    let line = error.location().map(|at| format!(":{}", at.line())).unwrap_or_default();
                    anyhow!("{shown}{line}: this is not a valid kubeconfig")
                }
                other => anyhow!("cannot read the kubeconfig {shown}: {}", root_cause(&other)),
            })?;
            merged = Some(merged.unwrap_or_default().merge(next).with_context(|| shown.to_string())?);
        }
        Ok(merged)
    }
}

async fn select(kubeconfig: Kubeconfig, context: Option<String>) -> anyhow::Result<Config> {
    let names: Vec<_> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    let advice = match names.as_slice() {
        [] => "log in to a cluster, or pass --kubeconfig FILE".to_owned(),
        names => format!("pass --context with one of: {}", names.join(", ")),
    };
    let options = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(|error| match error {
        KubeconfigError::LoadContext(name) if !name.is_empty() => {
            anyhow!("the kubeconfig has no context {name:?}; {advice}")
        }
        KubeconfigError::CurrentContextNotSet | KubeconfigError::LoadContext(_) => {
            anyhow!("the kubeconfig has no current context; {advice}")
        }
        other => anyhow!("cannot use the kubeconfig: {other}"),
    })
}

/// A client, with what is needed to explain its failures.
#[derive(Clone)]
pub struct Cluster {
    /// Its default namespace is that of `-n`, or else that of the context.
    pub client: Client,
    server: String,
}

/// Why a request failed, as one line for the user.
#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    /// The server answered with an error.
    #[error("{}", status_text(.0))]
    Api(Box<Status>),
    /// The request or its connection failed, or the reply can't be read.
    #[error("{0}")]
    NoUsableAnswer(String),
}

impl ClusterError {
    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Api(status) => Some(status.code),
            Self::NoUsableAnswer(_) => None,
        }
    }
}

impl Cluster {
    /// Runs one request under a deadline.
    pub async fn call<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, ClusterError> {
        with_deadline(REQUEST_TIMEOUT, request).await.map_err(|error| self.explain(error))
    }

    /// Every kind that the cluster serves.
    pub async fn kinds(&self) -> Result<AllKinds, ClusterError> {
        discovery::all_kinds(&self.client, REQUEST_TIMEOUT).await.map_err(|error| match error {
            AllKindsError::Request(error) => self.explain(error),
            AllKindsError::NotAggregated => ClusterError::NoUsableAnswer(error.to_string()),
        })
    }

    /// Sends a request that [`kube::core::Request`] built, for an object of any kind.
    pub async fn send<T: serde::de::DeserializeOwned>(
        &self,
        request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<T, ClusterError> {
        self.call(async { self.client.request(request.map_err(kube::Error::BuildRequest)?).await }).await
    }

    fn explain(&self, error: RequestError) -> ClusterError {
        match error {
            RequestError::Timeout(deadline) => {
                self.unreachable(&format!("no answer in {} s", deadline.as_secs()))
            }
            RequestError::Kube(kube::Error::Api(status)) => ClusterError::Api(status),
            RequestError::Kube(kube::Error::Service(_) | kube::Error::HyperError(_)) => {
                self.unreachable(&error.to_string())
            }
            RequestError::Kube(other) => {
                ClusterError::NoUsableAnswer(format!("the request to {} failed: {other}", self.server))
            }
        }
    }

    fn unreachable(&self, cause: &str) -> ClusterError {
        let advice = "check that it is running, or choose another with --context or --kubeconfig";
        ClusterError::NoUsableAnswer(format!(
            "cannot reach the cluster at {}: {cause}; {advice}",
            self.server
        ))
    }
}

fn status_text(status: &Status) -> String {
    match status.code {
        401 => "the cluster did not accept your credentials; log in again".into(),
        code if status.message.is_empty() => format!("the cluster answered with HTTP status {code}"),
        _ => status.message.clone(),
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
