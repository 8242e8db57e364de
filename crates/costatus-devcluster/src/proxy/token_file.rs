//! A token in a file that is replaced, as the kubelet replaces a ServiceAccount's.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::Proxy;
use super::state::{State, User, new_token};
use crate::Identity;
use crate::identity::Credentials;
use crate::sync::lock;

/// A user whose token can be rotated.
pub struct TokenFile {
    kubeconfig: PathBuf,
    path: PathBuf,
    user: User,
    token: Mutex<String>,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    /// An administrator of this name, who goes through the proxy with a token from a file.
    pub fn token_file(&self, user: &str) -> Result<TokenFile> {
        let path = self.scratch.unique("token", "txt");
        let credentials = Credentials::TokenFile(path.clone());
        let file = TokenFile {
            kubeconfig: self.authority.kubeconfig_with(&self.scratch, &self.url, &credentials)?,
            path,
            user: self.user(&Identity::admin(user))?,
            token: Mutex::default(),
            state: self.state.clone(),
        };
        file.rotate()?;
        Ok(file)
    }
}

impl TokenFile {
    /// A kubeconfig whose user has `tokenFile`.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Replaces the file atomically. The old token then gets the API server's 401. Open watches go on.
    pub fn rotate(&self) -> Result<()> {
        let (mut token, new) = (lock(&self.token), new_token()?);
        lock(&self.state).users.insert(new.clone(), self.user.clone());
        let next = self.path.with_extension("next");
        std::fs::write(&next, &new)?;
        std::fs::rename(&next, &self.path)?;
        lock(&self.state).users.remove(&std::mem::replace(&mut *token, new));
        Ok(())
    }
}
