//! What would happen to one object, and how that is shown.

use costatus_core::config::ObjectId;
use serde::Serialize;
use serde_json::Value;

use super::mask;
use crate::output::layout::paragraph;
use crate::output::{self, Style, Text};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Unchanged,
    Create,
    Update,
    /// The object exists, and is not this config's yet.
    TakeOver,
    /// The object can't be changed, so it is deleted and created again.
    Replace,
    Prune,
    /// The object is no longer rendered, but is never deleted.
    Leave,
    /// The object is no longer rendered, and another config renders it.
    HandOver,
    Fail,
}

impl Action {
    /// What follows a count of objects, or starts an object's line in a summary.
    pub fn words(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Create => "to create",
            Self::Update => "to change",
            Self::TakeOver => "to take over",
            Self::Replace => "to replace",
            Self::Prune => "to prune",
            Self::Leave => "to leave behind",
            Self::HandOver => "to hand over",
            Self::Fail => "would fail",
        }
    }

    fn style(self) -> Style {
        match self {
            Self::Unchanged | Self::Create | Self::Update => Style::Plain,
            Self::TakeOver | Self::Replace | Self::Leave | Self::HandOver => Style::Warn,
            Self::Prune | Self::Fail => Style::Bad,
        }
    }
}

pub struct Change {
    pub id: ObjectId,
    pub action: Action,
    /// What else there is to know: the cause of a failure, or the other config of a handover.
    pub message: Option<String>,
    /// The object before and after, with its secrets masked. Both are null if no content is shown.
    sides: [Value; 2],
}

impl Change {
    pub fn new(id: &ObjectId, action: Action) -> Self {
        Self { id: id.clone(), action, message: None, sides: Default::default() }
    }

    pub fn because(self, message: impl std::fmt::Display) -> Self {
        Self { message: Some(message.to_string()), ..self }
    }

    /// The change from the live object, which is null if there is none, to the one that an apply would leave.
    pub fn between(id: &ObjectId, action: Action, live: Value, applied: Value) -> Self {
        match mask::objects(id, [live, applied]) {
            [old, new] if old == new && action != Action::Replace => Self::new(id, Action::Unchanged),
            sides => Self { sides, ..Self::new(id, action) },
        }
    }

    /// The unified diff of the object's content, if there is one.
    pub fn diff(&self) -> anyhow::Result<Option<Text>> {
        let Self { id, sides: [old, new], .. } = self;
        if new.is_null() {
            return Ok(None);
        }
        let (label, old) =
            if old.is_null() { ("absent", String::new()) } else { ("live", output::yaml(old)?) };
        let (old_label, new_label) = (format!("{id}, {label}"), format!("{id}, rendered"));
        Ok(output::diff::unified((&old_label, &old), (&new_label, &output::yaml(new)?)))
    }

    /// A sentence, the diff or both.
    pub fn text(&self) -> anyhow::Result<Text> {
        let verb = match self.action {
            Action::Unchanged => return Ok(Text::new()),
            Action::Create => "be created",
            Action::Update => "be changed",
            Action::TakeOver => "be taken over",
            Action::Replace => "be deleted and created again",
            Action::Prune => "be pruned",
            Action::Leave => "be left behind",
            Action::HandOver => "be handed over",
            Action::Fail => "fail",
        };
        let sentence = match (&self.message, self.action) {
            (None, Action::Create | Action::Update) => None,
            (None, _) => Some(format!("{} would {verb}.", self.id)),
            (Some(cause), Action::Fail) => Some(format!("{} would {verb}: {cause}", self.id)),
            (Some(message), _) => Some(format!("{} would {verb}: {message}.", self.id)),
        };
        let mut text = sentence.map(|it| paragraph(0, self.action.style(), &it)).unwrap_or_default();
        text.append(self.diff()?.unwrap_or_default());
        Ok(text.plain("\n"))
    }

    /// One line, or none for an object that is unchanged.
    pub fn summary(&self) -> Text {
        if self.action == Action::Unchanged {
            return Text::new();
        }
        let message = self.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
        let line = output::one_line(&format!("{}{message}", self.id));
        Text::new()
            .styled(self.action.style(), format!("{:<16}", self.action.words()))
            .plain(format!("{line}\n"))
    }
}
