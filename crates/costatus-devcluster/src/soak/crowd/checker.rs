//! Finds lies about one healthy config. It shares no code with the operator, and has no clock.
//!
//! It sees only the history that survived. No version is asked for twice, so one that a restore took back is unknown.

use anyhow::{Result, ensure};

use crate::Status;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Release {
    pub(super) version: String,
    pub(super) value: String,
}

#[derive(Debug)]
pub(super) enum Event {
    /// The config was written.
    Asked(Release),
    /// Its ConfigMap was written.
    Applied(Release),
    /// Its ClusterOperator was written.
    Published(Status),
    /// One of the three was deleted.
    Deleted,
}

#[derive(Default)]
pub(super) struct Checker {
    /// Oldest first. The other fields are positions in it.
    asked: Vec<Release>,
    applied: Vec<usize>,
    published: Option<usize>,
    installed: bool,
    healthy: bool,
}

impl Checker {
    /// Whether the ClusterOperator is healthy at this version.
    pub(super) fn shows(&self, version: &str) -> bool {
        self.healthy && self.published.is_some_and(|position| self.asked[position].version == version)
    }

    /// The error is a lie.
    pub(super) fn take(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Asked(release) if self.asked.last() == Some(release) => {}
            Event::Asked(release) => self.asked.push(release.clone()),
            Event::Applied(release) => {
                let position = self.asked.iter().position(|asked| asked == release);
                ensure!(
                    position.is_some(),
                    "{release:?} was applied, which the surviving history never asked for"
                );
                self.applied.extend(position);
            }
            Event::Published(status) => self.published(status)?,
            Event::Deleted => anyhow::bail!("an object was deleted"),
        }
        Ok(())
    }

    fn published(&mut self, status: &Status) -> Result<()> {
        ensure!(!status.is("Degraded"), "a false alarm: Degraded");
        ensure!(status.is("Available") || !self.installed, "a false alarm: unavailable after the install");
        (self.installed, self.healthy) = (status.is("Available"), status.is_healthy());
        let Some(version) = status.version() else {
            ensure!(self.published.is_none(), "the version was withdrawn");
            return Ok(());
        };
        let position = self.asked.iter().position(|asked| asked.version == version);
        ensure!(
            position.is_some(),
            "version {version} was published, which the surviving history never asked for"
        );
        let applied = position.is_some_and(|position| self.applied.contains(&position));
        ensure!(applied, "version {version} was published before its ConfigMap had it");
        ensure!(position >= self.published, "the version went back to {version}");
        self.published = position;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Event::{Applied, Asked, Deleted, Published};
    use super::*;
    use crate::{Condition, Version};

    fn release(version: &str) -> Release {
        Release { version: version.into(), value: format!("value-{version}") }
    }

    /// `holds` names the conditions that are True.
    fn says(version: Option<&str>, holds: &[&str]) -> Event {
        let conditions = ["Available", "Progressing", "Degraded"].map(|type_| {
            let status = if holds.contains(&type_) { "True" } else { "False" }.into();
            Condition { type_: type_.into(), status, ..Condition::default() }
        });
        let version = version.map(|version| Version { name: "operator".into(), version: version.into() });
        Published(Status {
            conditions: conditions.into(),
            versions: Vec::from_iter(version),
            ..Status::default()
        })
    }

    fn healthy(version: &str) -> Event {
        says(Some(version), &["Available"])
    }

    fn after_install(events: &[Event]) -> Result<Checker> {
        let install =
            [Asked(release("1")), says(None, &["Progressing"]), Applied(release("1")), healthy("1")];
        let mut checker = Checker::default();
        install.iter().chain(events).try_for_each(|event| checker.take(event))?;
        Ok(checker)
    }

    #[test]
    fn a_new_version_shows_only_once_it_is_published() {
        let mut checker = after_install(&[Asked(release("2")), healthy("1"), Applied(release("2"))]).unwrap();
        assert!(!checker.shows("2"));
        checker.take(&healthy("2")).unwrap();
        assert!(checker.shows("2"));
    }

    #[test]
    fn each_lie_is_found() {
        let lost_value = Release { value: "lost".into(), ..release("1") };
        for (events, lie) in [
            (vec![says(Some("1"), &["Available", "Degraded"])], "a false alarm: Degraded"),
            (vec![says(Some("1"), &[])], "a false alarm: unavailable"),
            (vec![healthy("2")], "published, which the surviving history never asked for"),
            (vec![Applied(release("2"))], "applied, which the surviving history never asked for"),
            (vec![Applied(lost_value)], "applied, which the surviving history never asked for"),
            (vec![Asked(release("2")), healthy("2")], "before its ConfigMap had it"),
            (vec![Asked(release("2")), Applied(release("2")), healthy("2"), healthy("1")], "went back"),
            (vec![says(None, &["Available"])], "withdrawn"),
            (vec![Deleted], "deleted"),
        ] {
            let found = after_install(&events).err().unwrap().to_string();
            assert!(found.contains(lie), "{found}");
        }
    }
}
