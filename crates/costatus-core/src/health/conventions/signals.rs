//! Which of a status's signals decides.

use crate::health::{Basis, Judgement, Verdict};

/// The gravest signal so far. Of equals the first stays, unless only a later one has the object's own words.
#[derive(Default)]
pub struct Signals(Option<Judgement>);

impl Signals {
    pub fn add(&mut self, signal: Judgement) {
        if self.0.as_ref().is_none_or(|kept| weight(&signal) > weight(kept)) {
            self.0 = Some(signal);
        }
    }

    pub fn extend(&mut self, signals: impl IntoIterator<Item = Judgement>) {
        signals.into_iter().for_each(|signal| self.add(signal));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn gravest(self) -> Option<Judgement> {
        self.0
    }
}

fn weight(signal: &Judgement) -> (u8, bool) {
    let gravity = match signal.verdict {
        Verdict::Failed => 5,
        Verdict::Suspended => 4,
        Verdict::Progressing if signal.basis == Basis::Stale => 3,
        Verdict::Progressing => 2,
        Verdict::Healthy => 1,
        Verdict::Unknown => 0,
    };
    (gravity, signal.verdict != Verdict::Healthy && !signal.message.is_empty())
}
