//! The table of figures, each beside its target, and the list of those that miss.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use crate::story::Audience;

/// A figure compared with its target, which is always an upper limit.
pub(super) struct Check {
    target: String,
    met: bool,
}

impl Check {
    pub fn new(value: f64, limit: f64, unit: &str) -> Self {
        Self { target: format!("{limit}{unit}"), met: value <= limit }
    }

    pub fn ratio(ours: Duration, base: Duration, limit: f64) -> Self {
        Self::new(ours.div_duration_f64(base), limit, " x")
    }

    pub fn mib(value: f64, limit: f64) -> Self {
        Self::new(value, limit, " MiB")
    }

    pub fn count(value: usize, limit: usize) -> Self {
        Self { target: limit.to_string(), met: value <= limit }
    }

    pub fn seconds(value: Duration, limit: f64) -> Self {
        Self::new(value.as_secs_f64(), limit, " s")
    }
}

/// A time, and its ratio to `base`, which `what` names.
pub(super) fn against(ours: Duration, base: Duration, what: &str) -> String {
    format!("{ours:.1?}, {:.2} x {what} ({base:.1?})", ours.div_duration_f64(base))
}

pub(super) struct Report {
    out: Audience,
    section: RefCell<String>,
    targets: Cell<usize>,
    missed: RefCell<Vec<String>>,
}

impl Report {
    pub fn new(out: Audience) -> Self {
        Self { out, section: RefCell::default(), targets: Cell::new(0), missed: RefCell::default() }
    }

    pub fn section(&self, title: &str) {
        self.out.say(&format!("\n{title}"));
        self.section.replace(title.to_owned());
    }

    pub fn row(&self, what: &str, figure: &str, check: Option<Check>) {
        let Some(Check { target, met }) = check else {
            return self.out.say(&format!("  {what:<36} {figure}"));
        };
        self.out
            .say(&format!("  {what:<36} {figure}  [target {target}{}]", if met { "" } else { ": MISSED" }));
        self.targets.set(self.targets.get() + 1);
        if !met {
            let section = self.section.borrow();
            self.missed.borrow_mut().push(format!("  {section}: {what}: {figure}  [target {target}]"));
        }
    }

    pub fn list_misses(&self) {
        let missed = self.missed.borrow();
        self.out.say(&format!("\nTargets missed: {} of {}", missed.len(), self.targets.get()));
        missed.iter().for_each(|line| self.out.say(line));
    }
}
