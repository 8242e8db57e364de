//! The envelope of everything that is stored: a format number beside the fields.

use serde::{Deserialize, Serialize};

/// Why something stored can't be used.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    /// A later release wrote it.
    #[error("it has format {0}, which this release does not know")]
    Format(u32),
    /// It is damaged.
    #[error(transparent)]
    Shape(#[from] serde_json::Error),
}

/// With `()` as its body, it reads the number alone.
#[derive(Serialize, Deserialize)]
pub(crate) struct Versioned<T> {
    pub format: u32,
    #[serde(flatten)]
    pub body: T,
}
