//! The search for the fields that are in the way of an update.
//!
//! A default, or someone's edit, can make a valid manifest invalid: `rollingUpdate` beside `type: Recreate`. The
//! server's message does not always name it. So the search starts from the bare manifest, which is what
//! `kubectl replace` would send, and puts back as many of the extra fields as dry runs allow.

/// Finds which of the extra fields of a [`Rewrite`](super::Rewrite) must go. They are known by their numbers.
#[derive(Debug)]
pub struct ObstacleSearch {
    /// The fields that are left out of the last object that was accepted.
    removed: Vec<usize>,
    /// The groups of them to try to put back. The last is next.
    untried: Vec<Vec<usize>>,
    /// A field has come back since another was refused, which may have needed it: a mount needs its volume.
    is_worth_another_round: bool,
    has_refusal: bool,
}

impl ObstacleSearch {
    /// Starts once the object has been refused with all of its `count` extra fields, and accepted with none.
    pub fn new(count: usize) -> Self {
        let removed: Vec<_> = (0..count).collect();
        Self { untried: halves(&removed), removed, is_worth_another_round: false, has_refusal: false }
    }

    /// The fields to leave out in the next dry run. `None` once the search has ended.
    pub fn next_trial(&self) -> Option<Vec<usize>> {
        let put_back = self.untried.last()?;
        Some(self.removed.iter().copied().filter(|field| !put_back.contains(field)).collect())
    }

    /// Notes whether the API server has accepted that trial.
    pub fn note(&mut self, is_accepted: bool) {
        let Some(put_back) = self.untried.pop() else { return };
        if is_accepted {
            self.removed.retain(|field| !put_back.contains(field));
            self.is_worth_another_round |= self.has_refusal;
        } else {
            self.has_refusal |= put_back.len() == 1;
            self.untried.extend(halves(&put_back));
        }
        // With one field left out, putting it back gives the object that was refused at the start.
        if self.untried.is_empty() && self.is_worth_another_round && self.removed.len() > 1 {
            self.untried = self.removed.iter().map(|field| vec![*field]).collect();
            (self.is_worth_another_round, self.has_refusal) = (false, false);
        }
    }

    /// The fields that are in the way.
    pub fn into_obstacles(self) -> Vec<usize> {
        self.removed
    }
}

/// Nothing for a single field, which can't be split.
fn halves(fields: &[usize]) -> Vec<Vec<usize>> {
    let (first, second) = fields.split_at(fields.len() / 2);
    if first.is_empty() { Vec::new() } else { vec![second.to_vec(), first.to_vec()] }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The obstacles, and the number of dry runs. `accepts` is given the fields that are left out.
    fn search(count: usize, accepts: impl Fn(&[usize]) -> bool) -> (Vec<usize>, usize) {
        let (mut search, mut trials) = (ObstacleSearch::new(count), 0);
        while let Some(removed) = search.next_trial() {
            search.note(accepts(&removed));
            trials += 1;
        }
        (search.into_obstacles(), trials)
    }

    #[test]
    fn one_obstacle_among_many_fields_takes_few_dry_runs() {
        for obstacle in 0..64 {
            assert_eq!(search(64, |removed| removed.contains(&obstacle)), (vec![obstacle], 12));
        }
    }

    #[test]
    fn a_field_that_needs_a_later_one_is_put_back_with_it() {
        let (mount, obstacle, volume) = (0, 3, 7);
        let accepts = |removed: &[usize]| {
            removed.contains(&obstacle) && (removed.contains(&mount) || !removed.contains(&volume))
        };
        assert_eq!(search(8, accepts).0, [obstacle]);
    }
}
