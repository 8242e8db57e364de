//! The parent's side: starts a worker, talks to it, and finds out why it died.

use std::io::{self, BufReader, ErrorKind, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};

use costatus_core::shortage::is_shortage;
use rustix::process::Signal;
use serde::Serialize;

use super::child::PANICKED;
use super::limits::{Limits, STACK_MIB};
use super::messages::{self, Reply};
use super::slots::{Slot, WORKERS};
use crate::files::{Error, Fault};

#[cfg(not(test))]
const ARGUMENTS: &[&str] = &[super::FLAG];
/// The unit tests' binary has no `main` of ours, so one of its tests stands in.
#[cfg(test)]
const ARGUMENTS: &[&str] = &["--exact", super::tests::ENTRY, "--", super::FLAG];

/// Why a worker gave no answer.
pub(super) enum Failure {
    Stack,
    Memory,
    Cpu,
    Panic,
    Silence,
    /// Something other than a limit ended it, such as the kernel's OOM killer.
    Ended(ExitStatus),
    Io(io::Error),
}

impl Failure {
    pub(super) fn into_error(self, file: &str, limits: Limits) -> Error {
        let fault = match &self {
            // A fork that meets the limit of processes fails with EAGAIN.
            Self::Io(error) if is_shortage(error) || error.kind() == ErrorKind::WouldBlock => Fault::Shortage,
            // A starved node can be the cause of these, and then the same template renders later.
            Self::Silence | Self::Ended(_) | Self::Io(_) => Fault::Uncertain,
            Self::Stack | Self::Memory | Self::Cpu | Self::Panic => Fault::File,
        };
        let cause = match self {
            Self::Stack => format!(
                "the template needs more than the limit of {STACK_MIB} MiB of stack; \
                 look for a value that contains itself, or a very long expression"
            ),
            Self::Memory => {
                format!("the templates need more than the limit of {} MiB of memory", limits.memory_mib)
            }
            Self::Cpu => {
                format!(
                    "the templates take more than the limit of {} s of processor time",
                    limits.cpu_seconds
                )
            }
            Self::Panic => "the template engine failed on this template".into(),
            Self::Silence => {
                format!("the template takes more than the limit of {} s", limits.silence.as_secs())
            }
            Self::Ended(status) => format!("the process that runs templates ended early ({status})"),
            Self::Io(error) => format!("the process that runs templates can't be used: {error}"),
        };
        Error { fault, ..Error::in_file(file, cause) }
    }
}

/// A running worker. It is killed when this is dropped.
pub(super) struct Process {
    child: Child,
    socket: BufReader<UnixStream>,
    _slot: Slot<'static>,
}

impl Process {
    pub(super) fn start(limits: Limits) -> Result<Self, Failure> {
        Self::spawn(limits).map_err(Failure::Io)
    }

    fn spawn(limits: Limits) -> io::Result<Self> {
        let slot = WORKERS.acquire();
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(limits.silence))?;
        ours.set_write_timeout(Some(limits.silence))?;
        let child = Command::new(this_program()?)
            .args(ARGUMENTS)
            .env("RUST_BACKTRACE", "0")
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            // Ctrl-C must not reach the worker first, and pass for a fault of the template.
            .process_group(0)
            .spawn()?;
        Ok(Self { child, socket: BufReader::new(ours), _slot: slot })
    }

    pub(super) fn send(&mut self, message: &impl Serialize) -> Result<(), Failure> {
        match messages::write(self.socket.get_ref(), message) {
            // The worker has died. What it said before that is still to be received, and names the file.
            Err(error) if is_hang_up(&error) => Ok(()),
            sent => sent.map_err(|error| self.diagnose(error)),
        }
    }

    pub(super) fn receive(&mut self) -> Result<Reply, Failure> {
        messages::read(&mut self.socket).map_err(|error| self.diagnose(error))
    }

    fn diagnose(&mut self, error: io::Error) -> Failure {
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => Failure::Silence,
            _ if is_hang_up(&error) => self.cause_of_death().unwrap_or_else(Failure::Io),
            _ => Failure::Io(error),
        }
    }

    fn cause_of_death(&mut self) -> io::Result<Failure> {
        // Should the worker be alive after all, this ends it, so the waits below can't last.
        _ = self.socket.get_ref().shutdown(Shutdown::Both);
        let mut last_words = String::new();
        if let Some(stderr) = self.child.stderr.take() {
            stderr.take(4096).read_to_string(&mut last_words)?;
        }
        let status = self.child.wait()?;
        // Rust aborts on both a full stack and a failed allocation, and only its message tells them apart.
        Ok(if last_words.contains("stack overflow") {
            Failure::Stack
        } else if last_words.contains("memory allocation") {
            Failure::Memory
        } else if status.signal() == Some(Signal::XCPU.as_raw()) {
            Failure::Cpu
        } else if status.code() == Some(PANICKED) {
            Failure::Panic
        } else {
            Failure::Ended(status)
        })
    }

    #[cfg(test)]
    pub(super) fn pid(&self) -> rustix::process::Pid {
        rustix::process::Pid::from_child(&self.child)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
}

fn this_program() -> io::Result<PathBuf> {
    // This link leads to the running code even after an upgrade has replaced the file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
