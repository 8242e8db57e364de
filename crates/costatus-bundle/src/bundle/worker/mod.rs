//! Runs a bundle's templates in a child process, so that none can abort, hang or exhaust the caller.
//!
//! minijinja counts instructions, but one instruction can do any amount of work. It compiles a chain of operators by
//! recursion, and it compares, hashes, prints and drops values by recursion, also values that contain themselves or
//! share their parts a billion times. No hook reaches those places, and Rust can't catch a stack overflow or a failed
//! allocation. So the kernel sets the limits, on a process whose death costs nothing.
//!
//! The worker is this same program, started with [`FLAG`]. It serves one rendering of one bundle. It also parses what
//! the templates write, so the objects that come back have fitted into its memory.

mod child;
mod limits;
mod messages;
mod process;
mod slots;
#[cfg(test)]
mod tests;

use super::Error;
use super::content::{Content, File, Inputs};
use crate::files::Document;
use crate::files::limits::Budget;
use limits::Limits;
use messages::{Job, Reply, Request};
use process::{Failure, Process};

const FLAG: &str = "--template-worker";

/// If this process was started as a template worker, does that work and exits.
///
/// A program that renders bundles must call this first in `main`, because the worker is a copy of that program.
pub fn serve_if_worker() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == FLAG) {
        child::serve();
    }
}

/// Renders the templates of one bundle. The first one starts the worker, so a bundle with none never has one.
pub(super) struct Renderer<'a> {
    bundle: &'a Content,
    inputs: Inputs<'a>,
    limits: Limits,
    process: Option<Process>,
}

impl<'a> Renderer<'a> {
    pub(super) fn new(bundle: &'a Content, inputs: &Inputs<'a>) -> Self {
        Self { bundle, inputs: *inputs, limits: Limits::default(), process: None }
    }

    pub(super) fn render(&mut self, file: &File, budget: &mut Budget) -> Result<Vec<Document>, Error> {
        let mut at_work_on = file.name.clone();
        let request = Request { file: file.name.clone(), budget: *budget };
        match self.ask(&request, &mut at_work_on) {
            Ok(Ok((documents, used))) => {
                *budget = used;
                Ok(documents)
            }
            Ok(Err(error)) => Err(error),
            Err(failure) => Err(failure.into_error(&self.bundle.label(&at_work_on), self.limits)),
        }
    }

    /// Keeps `at_work_on` at the file that the worker last named, which is the one to blame if it dies.
    fn ask(&mut self, request: &Request, at_work_on: &mut String) -> Result<messages::Outcome, Failure> {
        let process = if let Some(process) = &mut self.process {
            process
        } else {
            let process = self.process.insert(Process::start(self.limits)?);
            process.send(&Job::new(self.bundle, &self.inputs, self.limits))?;
            process
        };
        process.send(request)?;
        loop {
            match process.receive()? {
                Reply::Started(file) => *at_work_on = file,
                Reply::Finished(outcome) => return Ok(outcome),
            }
        }
    }
}
