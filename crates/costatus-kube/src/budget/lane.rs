//! The kinds of work, and how much of each may run at once.

/// A kind of work. Each has slots of its own, so none waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The reads and writes of a status that we own.
    Status,
    /// Lists, live reads, discovery, and the reads and writes of applied records.
    Read,
    /// The first attempt to apply or prune an object, and the writes of mirrors and gates.
    Change,
    /// An apply of an object that someone has edited or deleted.
    Repair,
    /// A further attempt at an object that has failed.
    Retry,
    /// Events.
    Event,
    /// Reading and rendering bundles. It makes no request, but takes a thread and open files.
    Files,
}

/// A number of slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Slots {
    /// Those whose work is not slow yet.
    pub quick: usize,
    /// All of them, slow ones included.
    pub total: usize,
}

impl Lane {
    /// Every lane, in the order of its declaration.
    pub const ALL: [Self; 7] =
        [Self::Status, Self::Read, Self::Change, Self::Repair, Self::Retry, Self::Event, Self::Files];

    /// Its name in logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Status => "status",
            Self::Read => "read",
            Self::Change => "change",
            Self::Repair => "repair",
            Self::Retry => "retry",
            Self::Event => "event",
            Self::Files => "files",
        }
    }

    /// One share gets half of these at most. The totals come to less than half of the usual limit of 1,024 open files.
    pub(super) fn limits(self) -> Slots {
        let (quick, total) = match self {
            Self::Status | Self::Read => (8, 32),
            // Behind a webhook that hangs, each of a bundle's objects takes a slot until its timeout.
            Self::Change => (16, 256),
            Self::Repair | Self::Retry => (16, 64),
            Self::Event => (4, 8),
            Self::Files => (2, 8),
        };
        Slots { quick, total }
    }
}
