//! Certificates for the operator, and a client that checks them.

use std::path::Path;

use anyhow::Result;
use http_body_util::BodyExt;
use kube::client::Body;
use kube::{Client, Config};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

/// The name in the certificate that OpenShift's service CA issues.
pub const SERVER_NAME: &str = "costatus.costatus.svc";

/// A certificate, with an authority of its own.
pub struct Issued {
    authority: CertifiedIssuer<'static, KeyPair>,
    pub cert: String,
    pub key: String,
}

impl Issued {
    pub fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "test authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let cert = CertificateParams::new([SERVER_NAME.to_owned()])?.signed_by(&key, &authority)?.pem();
        Ok(Self { authority, cert, key: key.serialize_pem() })
    }

    /// Writes the files of a TLS Secret.
    pub fn write(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir_all(folder)?;
        for (name, text) in
            [("tls.crt", &self.cert), ("tls.key", &self.key), ("ca.crt", &self.authority.pem())]
        {
            std::fs::write(folder.join(name), text)?;
        }
        Ok(())
    }

    /// The status and body of a GET that trusts only this authority.
    pub async fn get(&self, port: u16, path: &str, token: Option<&str>) -> Result<(u16, String)> {
        let mut config = Config::new(format!("https://127.0.0.1:{port}").parse()?);
        config.root_cert = Some(vec![self.authority.der().to_vec()]);
        config.tls_server_name = Some(SERVER_NAME.to_owned());
        config.default_retry = false;
        config.auth_info.token = token.map(Into::into);
        let request = http::Request::get(path).body(Body::empty())?;
        let (head, body) = Client::try_from(config)?.send(request).await?.into_parts();
        Ok((head.status.as_u16(), String::from_utf8(body.collect().await?.to_bytes().to_vec())?))
    }

    /// Waits until the operator is ready, and serves this certificate.
    pub async fn served(&self, port: u16) -> Result<()> {
        costatus_devcluster::wait_for("/readyz over TLS", costatus_devcluster::PATIENCE, || async {
            let (code, body) = self.get(port, "/readyz", None).await?;
            anyhow::ensure!(code == 200, "{code}: {body}");
            Ok(())
        })
        .await
    }
}
