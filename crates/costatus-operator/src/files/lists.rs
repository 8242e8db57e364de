//! Turns a `List`, or a typed list such as `PodList`, into its items.

use serde_json::{Map, Value};

use super::{Document, Error, Root, describe};

/// A list has no name. That tells it from a custom resource whose kind happens to end in `List`.
pub(super) fn is_list(object: &Map<String, Value>) -> bool {
    let kind = object.get("kind").and_then(Value::as_str).unwrap_or_default();
    let named = object.get("metadata").and_then(|metadata| metadata.get("name")).is_some();
    kind == "List" || (kind.ends_with("List") && object.contains_key("items") && !named)
}

pub(super) fn flatten(root: Root, documents: &mut Vec<Document>) -> Result<(), Error> {
    let Root { origin, value, items: origins } = root;
    let mut object = match value {
        Value::Object(object) => object,
        other => {
            let cause = format!("expected an object with apiVersion and kind, found {}", describe(&other));
            return Err(origin.error(cause));
        }
    };
    if !is_list(&object) {
        documents.push(Document { origin, object });
        return Ok(());
    }
    let items = match object.remove("items") {
        Some(Value::Array(items)) => items,
        Some(Value::Null) => Vec::new(),
        Some(other) => return Err(origin.error(format!("items is {}, not a list", describe(&other)))),
        None => return Err(origin.error("the List has no items field")),
    };
    let kind = object.get("kind").and_then(Value::as_str).and_then(|kind| kind.strip_suffix("List"));
    let kind = kind.filter(|kind| !kind.is_empty());
    let mut origins = origins.into_iter();
    for mut value in items {
        // The API server leaves the type out of the items of a typed list.
        if let (Some(kind), Some(version), Some(item)) =
            (kind, object.get("apiVersion"), value.as_object_mut())
        {
            item.entry("kind").or_insert_with(|| kind.into());
            item.entry("apiVersion").or_insert_with(|| version.clone());
        }
        let origin = origins.next().unwrap_or_else(|| origin.clone());
        flatten(Root { origin, value, items: Vec::new() }, documents)?;
    }
    Ok(())
}
