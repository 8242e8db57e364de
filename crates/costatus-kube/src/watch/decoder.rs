//! How a watch turns the JSON of an object into what it keeps.

use std::sync::Arc;

use costatus_core::decode::Decode;

/// Is given the object's kind, which the items of a list don't name, and its JSON.
type DecodeFn<T> = dyn Fn(&str, &str) -> Result<T, String> + Send + Sync;

/// Decodes the objects of a watch. A type that needs no settings for that implements [`Decode`] instead.
pub struct Decoder<T> {
    /// Decoders of one type share their watches if they have the same ID.
    pub(super) id: Arc<str>,
    pub(super) decode: Arc<DecodeFn<T>>,
    pub(super) metadata_only: bool,
    pub(super) keeps_deleted: bool,
}

impl<T> Decoder<T> {
    /// `id` must cover all that `decode` and the settings below depend on.
    pub fn new(id: &str, decode: impl Fn(&str) -> Result<T, String> + Send + Sync + 'static) -> Self {
        let decode = Arc::new(move |_: &str, json: &str| decode(json));
        Self { id: id.into(), decode, metadata_only: false, keeps_deleted: false }
    }

    /// Asks the server for the objects' metadata alone.
    #[must_use]
    pub fn metadata_only(self, metadata_only: bool) -> Self {
        Self { metadata_only, ..self }
    }

    /// Keeps the [last state](super::Subscription::deleted) of the objects that were deleted lately. A subscriber sees
    /// only the latest of several changes, so it would miss the result of a Job that is deleted as it finishes.
    #[must_use]
    pub fn keep_deleted(self, keeps_deleted: bool) -> Self {
        Self { keeps_deleted, ..self }
    }
}

impl<T: Decode> Default for Decoder<T> {
    fn default() -> Self {
        Self {
            id: Arc::default(),
            decode: Arc::new(T::decode),
            metadata_only: T::METADATA_ONLY,
            keeps_deleted: false,
        }
    }
}

impl<T> Clone for Decoder<T> {
    fn clone(&self) -> Self {
        Self { id: self.id.clone(), decode: self.decode.clone(), ..*self }
    }
}
