//! Who a client is: certificates, kubeconfigs and clients.

use std::path::PathBuf;

use anyhow::Result;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube::{Client, Config};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
};
use serde::Serialize;
use serde_json::json;

use crate::process::Scratch;

/// The address of the Service `kubernetes`. The relay listens on it, so no kube-proxy is needed.
pub(crate) const API_SERVER: &str = "10.96.0.1";

/// A user of the API server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Identity {
    /// May do anything. The audit log shows this name.
    Admin(String),
    /// May do only what RBAC grants to this name.
    User(String),
    /// Whoever this bearer token belongs to.
    Token(String),
}

impl Identity {
    /// See [`Identity::Admin`].
    pub fn admin(name: impl Into<String>) -> Self {
        Self::Admin(name.into())
    }

    /// See [`Identity::User`].
    pub fn user(name: impl Into<String>) -> Self {
        Self::User(name.into())
    }
}

/// The `user` of a kubeconfig.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Credentials {
    Token(String),
    #[serde(rename = "tokenFile")]
    TokenFile(PathBuf),
    #[serde(untagged, rename_all = "kebab-case")]
    Certificate {
        client_certificate_data: String,
        client_key_data: String,
    },
}

/// The cluster's certificate authority.
pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// Creates the authority, and writes the files that the API server needs.
    pub(crate) fn create(scratch: &Scratch) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "costatus-devcluster");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?);
        let server = CertificateParams::new(["127.0.0.1", "localhost", API_SERVER].map(String::from))?;
        let (certificate, key) =
            authority.issue(server, "kube-apiserver", ExtendedKeyUsagePurpose::ServerAuth)?;
        let tokens = KeyPair::generate()?;
        scratch.write("ca.crt", &authority.0.pem())?;
        scratch.write("ca.key", &authority.0.key().serialize_pem())?;
        scratch.write("server.crt", &certificate)?;
        scratch.write("server.key", &key)?;
        scratch.write("tokens.pub", &tokens.public_key_pem())?;
        scratch.write("tokens.key", &tokens.serialize_pem())?;
        Ok(authority)
    }

    /// A certificate and its key, in PEM.
    pub(crate) fn serving_certificate(&self, host: &str) -> Result<(String, String)> {
        self.issue(
            CertificateParams::new([host.to_owned()])?,
            "stand-in",
            ExtendedKeyUsagePurpose::ServerAuth,
        )
    }

    fn issue(
        &self,
        mut params: CertificateParams,
        name: &str,
        purpose: ExtendedKeyUsagePurpose,
    ) -> Result<(String, String)> {
        params.distinguished_name.push(DnType::CommonName, name);
        params.extended_key_usages.push(purpose);
        let key = KeyPair::generate()?;
        Ok((params.signed_by(&key, &self.0)?.pem(), key.serialize_pem()))
    }

    fn credentials(&self, identity: &Identity) -> Result<Credentials> {
        let mut params = CertificateParams::default();
        let name = match identity {
            Identity::Token(token) => return Ok(Credentials::Token(token.clone())),
            Identity::User(name) => name,
            Identity::Admin(name) => {
                params.distinguished_name.push(DnType::OrganizationName, "system:masters");
                name
            }
        };
        let (certificate, key) = self.issue(params, name, ExtendedKeyUsagePurpose::ClientAuth)?;
        Ok(Credentials::Certificate {
            client_certificate_data: BASE64_STANDARD.encode(certificate),
            client_key_data: BASE64_STANDARD.encode(key),
        })
    }

    pub(crate) fn kubeconfig(&self, scratch: &Scratch, url: &str, identity: &Identity) -> Result<PathBuf> {
        self.kubeconfig_with(scratch, url, &self.credentials(identity)?)
    }

    pub(crate) fn kubeconfig_with(
        &self,
        scratch: &Scratch,
        url: &str,
        user: &Credentials,
    ) -> Result<PathBuf> {
        let name = "devcluster";
        let authority = BASE64_STANDARD.encode(self.0.pem());
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": {"server": url, "certificate-authority-data": authority}}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        });
        let path = scratch.unique("kubeconfig", "json");
        std::fs::write(&path, serde_json::to_vec_pretty(&kubeconfig)?)?;
        Ok(path)
    }

    /// A client on the calling runtime. It never retries, so that each call is one request.
    pub(crate) fn client(&self, url: &str, identity: Option<&Identity>) -> Result<Client> {
        let mut config = Config::new(url.parse()?);
        config.root_cert = Some(vec![self.0.der().to_vec()]);
        config.default_retry = false;
        config.disable_compression = true;
        if let Some(identity) = identity {
            config.auth_info = serde_json::from_value(serde_json::to_value(self.credentials(identity)?)?)?;
        }
        Ok(Client::try_from(config)?)
    }
}
