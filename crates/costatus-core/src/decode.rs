//! From the JSON that the API server sends to the slim types that watches keep.

use serde::de::DeserializeOwned;

use crate::text;

/// The part of an object that a watch keeps.
pub trait Decode: Sized + Send + Sync + 'static {
    /// Whether it needs only the object's metadata, so that the server need not send the rest.
    const METADATA_ONLY: bool = false;

    /// Reads one object of `kind`. The items of a list don't name their kind.
    fn decode(kind: &str, json: &str) -> Result<Self, String>;
}

/// Decodes JSON, and names the path of a field that does not fit.
pub fn decode_json<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    // Tracking the path slows every field down, so it is done only once something has failed.
    serde_json::from_str(json).or_else(|_| {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
            .map_err(|error| format!("{}: {}", text::cut(error.path().to_string(), 200), error.inner()))
    })
}
