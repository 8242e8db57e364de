//! From one document of a bundle to the object that the planner takes.

use costatus_core::config::{ObjectId, is_path_segment};
use costatus_core::plan::{Location, RenderedObject};

use super::secret::fold_string_data;
use crate::files::{Document, Error};

/// Checks the document's name. If it is a Secret, its data is added to `secret_texts`.
pub(super) fn from_document(
    mut document: Document,
    secret_texts: &mut Vec<String>,
) -> Result<RenderedObject, Error> {
    let identity = document.identity()?;
    let id = ObjectId {
        group: identity.group().to_owned(),
        kind: identity.kind.to_owned(),
        namespace: identity.namespace.map(str::to_owned),
        name: identity.name.to_owned(),
    };
    let version = identity.api_version.rsplit('/').next().unwrap_or_default().to_owned();
    let api_parts = [id.namespace.as_deref().unwrap_or_default(), &id.group, &version];
    let odd_name = Some(&*id.name).filter(|name| !is_path_segment(name));
    if let Some(part) = odd_name.or(api_parts.into_iter().find(|part| !is_plain_path_segment(part))) {
        return Err(document
            .origin
            .error(format!("{part:?} can't be part of an object's name or apiVersion")));
    }
    if id.is_secret() {
        fold_string_data(&mut document.object, secret_texts)
            .map_err(|fault| document.origin.error(format!("{id}: {fault}")))?;
    }
    let location = Location { file: document.origin.file, line: document.origin.line };
    Ok(RenderedObject::new(id, version, location, document.object))
}

/// Whether `part` can go into a URL as it is, without naming some other object or endpoint.
fn is_plain_path_segment(part: &str) -> bool {
    !matches!(part, "." | "..") && part.chars().all(|c| c.is_ascii_graphic() && !"/%?#".contains(c))
}
