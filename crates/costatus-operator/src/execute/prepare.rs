//! From a spec to the objects that it wants. This needs no cluster.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use costatus_api::{NON_CRITICAL_ANNOTATION, NetworkSpec, OWNER_ANNOTATION, OperatorConfigSpec};
use costatus_core::config::{Accepted, ObjectId};
use costatus_core::text;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{DIGEST_ANNOTATION, MANAGED_LABEL};
use costatus_bundle::bundle::{Bundle, Inputs};
use costatus_bundle::files::{Document, Error, Origin};

/// Metadata that the server sets, which a saved manifest often still has.
const SERVER_SET: [&str; 7] = [
    "resourceVersion",
    "uid",
    "generation",
    "creationTimestamp",
    "managedFields",
    "selfLink",
    "deletionTimestamp",
];

/// A config that has been rendered.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Prepared {
    /// What it was rendered from.
    pub accepted: Accepted,
    /// The same, without the values that ended up in a Secret.
    pub recordable: Accepted,
    /// The objects, in the order of the bundle.
    pub objects: Vec<Object>,
}

/// One rendered object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object {
    /// Its name as the bundle gives it: a cluster-scoped one may still have a namespace.
    pub id: ObjectId,
    /// The version of its API group.
    pub version: String,
    /// Where it came from.
    pub origin: Origin,
    pub(super) non_critical: bool,
    /// It is a Job that is deleted when it has finished.
    pub(super) expires: bool,
    pub(super) digest: String,
    pub(super) defines: Option<Definition>,
    /// Text takes a fifth of the memory of a tree, and it is needed only when something differs.
    json: String,
}

/// The kind that a CRD defines.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Definition {
    pub group: String,
    pub scope: String,
    pub names: Names,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Names {
    pub kind: String,
    pub plural: String,
}

/// The version that `spec` is to reach, unless it comes from labels.
pub fn target_version(spec: &OperatorConfigSpec, release_version: Option<&str>) -> Option<String> {
    spec.version.as_deref().or(release_version.filter(|_| spec.bundle.is_some())).map(str::to_owned)
}

impl Prepared {
    /// Renders a valid spec. It reads files, so it blocks.
    pub fn new(
        bundles: &Path,
        spec: &OperatorConfigSpec,
        cluster: Option<&NetworkSpec>,
        version: Option<String>,
    ) -> Result<Self, Error> {
        let mut accepted =
            Accepted { spec: spec.clone(), cluster: cluster.cloned(), version, ..Accepted::default() };
        let Some(wanted) = &mut accepted.spec.bundle else {
            return Ok(Self { recordable: accepted.clone(), accepted, objects: Vec::new() });
        };
        let bundle = Bundle::load(bundles, &wanted.name)?;
        wanted.values = Some(bundle.values(&wanted.values.take().unwrap_or_default()));
        accepted.bundle_digest = Some(bundle.digest().to_owned());
        accepted.immutable = bundle.immutable().to_vec();
        Self::render(&bundle, accepted)
    }

    /// Renders the accepted config again, or says why that can't give the same objects. `given` may hold the
    /// values that the record withholds.
    pub(crate) fn again(
        bundles: &Path,
        accepted: &Accepted,
        given: &Map<String, Value>,
    ) -> Result<Self, String> {
        let Some(wanted) = &accepted.spec.bundle else {
            return Ok(Self {
                accepted: accepted.clone(),
                recordable: accepted.clone(),
                objects: Vec::new(),
            });
        };
        let same = |bundle: &Bundle| Some(bundle.digest()) == accepted.bundle_digest.as_deref();
        let bundle =
            Bundle::load(bundles, &wanted.name).ok().filter(same).ok_or("the bundle's files have changed")?;
        let accepted = accepted.revealing(&bundle.values(given));
        if accepted.withholds() {
            return Err("a value that goes into a Secret has changed".into());
        }
        Self::render(&bundle, accepted).map_err(|error| error.to_string())
    }

    fn render(bundle: &Bundle, accepted: Accepted) -> Result<Self, Error> {
        let cluster = accepted.cluster.as_ref().and_then(|cluster| serde_json::to_value(cluster).ok());
        let values = accepted.values().cloned().unwrap_or_default();
        let documents = bundle.render(&Inputs {
            values: &values,
            cluster: cluster.as_ref(),
            version: accepted.version.as_deref(),
        })?;
        let mut secrets = Vec::new();
        let objects = documents
            .into_iter()
            .map(|document| Object::new(document, &mut secrets))
            .collect::<Result<_, _>>()?;
        Ok(Self { recordable: accepted.withholding(&secrets), accepted, objects })
    }
}

impl Object {
    fn new(mut document: Document, secrets: &mut Vec<String>) -> Result<Self, Error> {
        let identity = document.identity()?;
        let id = ObjectId {
            group: identity.group().to_owned(),
            kind: identity.kind.to_owned(),
            namespace: identity.namespace.filter(|namespace| !namespace.is_empty()).map(str::to_owned),
            name: identity.name.to_owned(),
        };
        let version = identity.api_version.rsplit('/').next().unwrap_or_default().to_owned();
        // These go into a URL, where they must not name some other object or endpoint.
        let odd = |part: &&str| {
            matches!(*part, "." | "..")
                || part.contains(|c: char| "/%?#".contains(c) || !c.is_ascii_graphic())
        };
        if let Some(part) = [&*id.name, id.namespace.as_deref().unwrap_or_default(), &id.group, &version]
            .into_iter()
            .find(odd)
        {
            return Err(document
                .origin
                .error(format!("{part:?} can't be part of an object's name or apiVersion")));
        }

        let object = &mut document.object;
        object.remove("status");
        if object.get("aggregationRule").is_some_and(Value::is_object) {
            // Its controller fills them in, and applying them would start a fight.
            object.remove("rules");
        }
        if id.is_secret() {
            fold_string_data(object, secrets)
                .map_err(|cause| document.origin.error(format!("{id}: {cause}")))?;
        }
        let metadata = child(object, "metadata");
        metadata.retain(|key, _| !SERVER_SET.contains(&key.as_str()));
        let flag =
            metadata.get("annotations").and_then(|annotations| annotations.get(NON_CRITICAL_ANNOTATION));
        let non_critical = flag.is_some_and(|flag| flag == "true");
        let defines =
            object.get("spec").filter(|_| id.is_crd()).and_then(|spec| Definition::deserialize(spec).ok());
        let expires = id.is_job()
            && object.get("spec").is_some_and(|spec| spec.get("ttlSecondsAfterFinished").is_some());
        let json = Value::Object(document.object).to_string();
        Ok(Self {
            id,
            version,
            origin: document.origin,
            non_critical,
            expires,
            digest: text::digest(&json),
            defines,
            json,
        })
    }

    /// What is applied for the config `owner`, in `namespace`.
    pub fn manifest(
        &self,
        owner: &str,
        namespace: Option<&str>,
        resource_version: Option<&str>,
    ) -> Map<String, Value> {
        let mut object: Map<String, Value> = serde_json::from_str(&self.json).unwrap_or_default();
        let metadata = child(&mut object, "metadata");
        for (key, value) in [("namespace", namespace), ("resourceVersion", resource_version)] {
            match value {
                Some(value) => metadata.insert(key.into(), value.into()),
                None => metadata.remove(key),
            };
        }
        child(metadata, "labels").insert(MANAGED_LABEL.into(), "true".into());
        let annotations = child(metadata, "annotations");
        annotations.insert(OWNER_ANNOTATION.into(), format!("config/{owner}").into());
        annotations.insert(DIGEST_ANNOTATION.into(), self.digest.clone().into());
        object
    }
}

fn child<'a>(parent: &'a mut Map<String, Value>, key: &str) -> &'a mut Map<String, Value> {
    let mut slot = parent.entry(key).or_insert(Value::Null);
    loop {
        match slot {
            Value::Object(map) => return map,
            other => {
                *other = Map::new().into();
                slot = other;
            }
        }
    }
}

/// The server never stores `stringData`, so we would not own, or notice edits to, what it becomes.
fn fold_string_data(secret: &mut Map<String, Value>, texts: &mut Vec<String>) -> Result<(), String> {
    let mut folded = Map::new();
    for field in ["data", "stringData"] {
        let entries = match secret.remove(field) {
            None | Some(Value::Null) => Map::new(),
            Some(Value::Object(entries)) => entries,
            Some(_) => return Err(format!("{field} must be a mapping")),
        };
        for (key, value) in entries {
            let Value::String(text) = value else {
                return Err(format!("{field}.{key} must be text; put it in quotes"));
            };
            let encoded =
                if field == "data" { text.replace(['\n', '\r'], "") } else { STANDARD.encode(&text) };
            let plain = STANDARD
                .decode(&encoded)
                .map_err(|_| format!("data.{key} is not base64; use stringData for plain text"))?;
            let plain = String::from_utf8_lossy(&plain).into_owned();
            // Pull secrets and kubeconfigs hold base64 inside their text.
            let runs = plain.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
            texts.extend(
                runs.filter_map(|run| String::from_utf8(STANDARD_NO_PAD.decode(run).ok()?).ok())
                    .filter(|inner| !inner.is_empty()),
            );
            texts.extend([text, plain]);
            folded.insert(key, encoded.into());
        }
    }
    if !folded.is_empty() {
        secret.insert("data".into(), folded.into());
    }
    Ok(())
}
