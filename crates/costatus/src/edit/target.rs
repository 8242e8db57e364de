//! Which object an edit is for.

use std::str::FromStr;

use anyhow::ensure;
use costatus_kube::discovery::Kind;
use kube::Resource;
use kube::core::{DynamicObject, Request};

/// `KIND/NAME`, as the user typed it.
#[derive(Clone)]
pub struct Reference {
    pub kind: String,
    pub name: String,
}

impl FromStr for Reference {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/') {
            Some((kind, name)) if !kind.is_empty() && !name.is_empty() && !name.contains('/') => {
                Ok(Self { kind: kind.to_owned(), name: name.to_owned() })
            }
            _ => Err("expected KIND/NAME, such as deployment/web; give the namespace with -n"),
        }
    }
}

/// One object of a kind that the cluster serves.
pub struct Target {
    pub kind: Kind,
    /// Absent for a cluster-scoped kind.
    pub namespace: Option<String>,
    pub name: String,
}

impl Target {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> anyhow::Result<Self> {
        let namespace = kind.namespaced.then(|| namespace.to_owned());
        namespace.as_deref().into_iter().chain([name]).try_for_each(check_name)?;
        Ok(Self { kind, namespace, name: name.to_owned() })
    }

    pub fn requests(&self) -> Request {
        requests(&self.kind, self.namespace.as_deref())
    }

    pub fn is_signing_request(&self) -> bool {
        self.kind.resource.group == "certificates.k8s.io" && self.kind.has_subresource("approval")
    }
}

/// Builds requests for the objects of a kind, in one namespace or in all.
pub fn requests(kind: &Kind, namespace: Option<&str>) -> Request {
    Request::new(DynamicObject::url_path(&kind.resource, namespace))
}

/// A name becomes part of a URL, where these characters would lead to another object.
pub fn check_name(name: &str) -> anyhow::Result<()> {
    let fits = |c: char| c.is_ascii_graphic() && !"/\\%?#<>`\"".contains(c);
    ensure!(name.chars().all(fits) && !matches!(name, "" | "." | ".."), "{name:?} is not a valid name");
    Ok(())
}
