//! Exit statuses: 0 good, 1 the answer is no, 2 it could not run.

use std::process::ExitCode;

use crate::output;

/// How a command that could run ended. One that could not returns an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Good,
    /// Unhealthy, different, refused or timed out. The command has said which.
    No,
}

impl Outcome {
    pub fn good_if(good: bool) -> Self {
        if good { Self::Good } else { Self::No }
    }
}

/// Prints the error, if there is one, and gives the exit status.
pub fn report(result: anyhow::Result<Outcome>) -> ExitCode {
    match result {
        Ok(Outcome::Good) => ExitCode::SUCCESS,
        Ok(Outcome::No) => ExitCode::from(1),
        Err(error) if error.is::<output::Closed>() => ExitCode::SUCCESS,
        Err(error) => {
            output::error(&format!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
