//! What would happen to one object, and how that is shown.

use costatus_core::config::ObjectId;
use serde_json::Value;

use super::mask;
use crate::output::layout::paragraph;
use crate::output::{self, Style, Text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Keep,
    Create,
    Update,
    /// The object can't be changed, so it is deleted and created again.
    Replace,
    Prune,
    /// The object is no longer rendered, but its kind is never pruned.
    Release,
    Fail,
}

pub struct Change {
    id: ObjectId,
    pub action: Action,
    /// The object before and after, with its secrets masked.
    sides: [Value; 2],
    why: String,
}

impl Change {
    pub fn new(id: &ObjectId, action: Action) -> Self {
        Self { id: id.clone(), action, sides: Default::default(), why: String::new() }
    }

    pub fn failed(id: &ObjectId, why: String) -> Self {
        Self { why, ..Self::new(id, Action::Fail) }
    }

    /// The change from the live object, which is null if there is none, to the one that an apply would leave.
    pub fn between(id: &ObjectId, live: Value, applied: Value) -> Self {
        let sides = mask::objects(id, [live, applied]);
        match &sides {
            [old, new] if old == new => Self::new(id, Action::Keep),
            [Value::Null, _] => Self { sides, ..Self::new(id, Action::Create) },
            _ => Self { sides, ..Self::new(id, Action::Update) },
        }
    }

    pub fn text(&self) -> anyhow::Result<Text> {
        let Self { id, sides: [old, new], why, .. } = self;
        let text = match self.action {
            Action::Keep => return Ok(Text::new()),
            Action::Create | Action::Update => {
                let (label, old) =
                    if old.is_null() { ("absent", String::new()) } else { ("live", output::yaml(old)?) };
                let (old_label, new_label) = (format!("{id}, {label}"), format!("{id}, rendered"));
                output::diff::unified((&old_label, &old), (&new_label, &output::yaml(new)?))
                    .unwrap_or_default()
            }
            Action::Replace => {
                paragraph(0, Style::Warn, &format!("{id} would be deleted and created again."))
            }
            Action::Prune => paragraph(0, Style::Bad, &format!("{id} would be pruned.")),
            Action::Release => {
                paragraph(0, Style::Warn, &format!("{id} would be left behind: its kind is never pruned."))
            }
            Action::Fail => paragraph(0, Style::Bad, &format!("{id} would fail: {why}")),
        };
        Ok(text.plain("\n"))
    }
}
