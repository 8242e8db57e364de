//! An edit, and the status that it gives.

use serde_json::Value;

use super::target::Target;

/// A change to a status.
pub trait Edit {
    /// Whether the edit gives a whole saved status. Then its times stand, and the server's defaults are welcome.
    const RESTORES: bool = false;

    /// The status that `object` should have, or why the edit does not apply to it.
    fn status(&self, target: &Target, object: &Value) -> Result<Draft, String>;
}

/// A status to write.
pub struct Draft {
    pub status: Value,
    /// Where the status departs from what the user gave.
    pub warnings: Vec<String>,
}

impl From<Value> for Draft {
    fn from(status: Value) -> Self {
        Self { status, warnings: Vec::new() }
    }
}
