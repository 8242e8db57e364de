//! Turns a `List`, or a typed list such as `PodList`, into its items.

use serde_json::{Map, Value};

use super::Error;
use super::document::{Document, Root, describe};
use super::limits::{Budget, measure, weight_of};

/// A list has no name. That tells it from a custom resource whose kind happens to end in `List`.
pub(super) fn is_list(object: &Map<String, Value>) -> bool {
    let kind = object.get("kind").and_then(Value::as_str).unwrap_or_default();
    kind == "List" || (kind.ends_with("List") && has_items_and_no_name(object))
}

fn has_items_and_no_name(object: &Map<String, Value>) -> bool {
    object.contains_key("items") && object.get("metadata").and_then(|metadata| metadata.get("name")).is_none()
}

pub(super) fn flatten(root: Root, documents: &mut Vec<Document>, budget: &mut Budget) -> Result<(), Error> {
    let Root { origin, value, items: origins } = root;
    let mut object = match value {
        Value::Object(object) => object,
        other => {
            let cause = format!("expected lines of the form `field: value`, found {}", describe(&other));
            return Err(origin.error(cause));
        }
    };
    if !is_list(&object) {
        // kubectl writes `kind` after `items`, so this is also what a download cut short looks like.
        if has_items_and_no_name(&object) {
            return Err(origin.error("the object has items, but not `kind: List`; is the file complete?"));
        }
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
            // Each item gets a copy, however long the list's kind and apiVersion are.
            budget.count_values(weight_of(kind) + measure(version).0).map_err(|cause| origin.error(cause))?;
            item.entry("kind").or_insert_with(|| kind.into());
            item.entry("apiVersion").or_insert_with(|| version.clone());
        }
        let origin = origins.next().map_or_else(|| budget.count_origin(origin.clone()), Ok)?;
        flatten(Root { origin, value, items: Vec::new() }, documents, budget)?;
    }
    Ok(())
}
