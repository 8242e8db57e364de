//! The serving certificate, which follows its files.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum_server::tls_rustls::RustlsConfig;
use costatus_kube::supervise;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::AsyncReadExt;
use tokio_util::task::AbortOnDropHandle;

use crate::TlsFiles;

/// Reading the content works for every way of replacing a file, the kubelet's swap of links included.
const RELOAD_INTERVAL: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u64 = 1024 * 1024;

pub(super) struct Certificate {
    config: RustlsConfig,
    _reload: AbortOnDropHandle<()>,
}

impl Certificate {
    pub async fn load(files: &TlsFiles) -> Result<Self, String> {
        let pair = PemPair::read(files).await?;
        let config = RustlsConfig::from_config(pair.parse(files)?);
        let (files, served, mut first) = (files.clone(), config.clone(), Some(pair));
        let start = move || reload(files.clone(), first.take(), served.clone());
        // The last good certificate stays in use while the task is dead.
        let reload = tokio::spawn(supervise("reload of the TLS certificate", start, |_| {}));
        Ok(Self { config, _reload: AbortOnDropHandle::new(reload) })
    }

    /// A handle that always gives the latest good certificate.
    pub fn config(&self) -> RustlsConfig {
        self.config.clone()
    }
}

/// A pair that is broken, or half replaced, leaves the last good one in use.
async fn reload(files: TlsFiles, in_use: Option<PemPair>, config: RustlsConfig) -> Result<(), Infallible> {
    let mut last = in_use.map(Ok);
    loop {
        tokio::time::sleep(RELOAD_INTERVAL).await;
        let read = PemPair::read(&files).await;
        if last.as_ref() == Some(&read) {
            continue;
        }
        match read.as_ref().map_err(String::clone).and_then(|pair| pair.parse(&files)) {
            Ok(next) => {
                config.reload_from_config(next);
                tracing::info!("the TLS certificate was reloaded");
            }
            Err(error) => tracing::warn!(error, "the previous TLS certificate stays in use"),
        }
        last = Some(read);
    }
}

#[derive(PartialEq)]
struct PemPair {
    cert: Vec<u8>,
    key: Vec<u8>,
}

impl PemPair {
    async fn read(files: &TlsFiles) -> Result<Self, String> {
        Ok(Self { cert: read(&files.cert).await?, key: read(&files.key).await? })
    }

    /// The parser's own errors can quote a line of the key, so they are left out.
    fn parse(&self, files: &TlsFiles) -> Result<Arc<ServerConfig>, String> {
        let (cert, key) = (files.cert.display(), files.key.display());
        let chain = CertificateDer::pem_slice_iter(&self.cert).collect::<Result<Vec<_>, _>>().ok();
        let chain = chain
            .filter(|chain| !chain.is_empty())
            .ok_or_else(|| format!("{cert} is not a PEM certificate"))?;
        let secret = PrivateKeyDer::from_pem_slice(&self.key)
            .map_err(|_| format!("{key} is not an unencrypted PEM private key"))?;
        let provider = CryptoProvider::get_default().ok_or("no cryptography provider is installed")?;
        let builder =
            ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
        match builder.and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret)) {
            Ok(config) => Ok(Arc::new(config)),
            Err(rustls::Error::InconsistentKeys(_)) => Err(format!("{key} is not the key of {cert}")),
            Err(error) => Err(format!("{cert} and {key} can't be used: {error}")),
        }
    }
}

async fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read =
        async { tokio::fs::File::open(path).await?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).await };
    match read.await {
        Ok(length) if length as u64 > MAX_FILE_BYTES => Err(format!("{} is over 1 MiB", path.display())),
        Ok(_) => Ok(bytes),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}
