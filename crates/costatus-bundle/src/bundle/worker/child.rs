//! The worker's side: takes on the limits, and renders what it is asked for.

use std::io::{self, BufReader};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::exit;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::limits::STACK_MIB;
use super::messages::{self, Job, Reply, Request};
use crate::bundle::template::Renderer;

/// The exit status after a panic.
pub(super) const PANICKED: i32 = 101;

/// Serves the parent at the other end of standard input, which is a socket.
pub(super) fn serve() -> ! {
    // A panic's own message may quote a value.
    std::panic::set_hook(Box::new(|_| exit(PANICKED)));
    _ = pass_on_requests();
    exit(1)
}

/// Templates run on a second thread. This one sees the socket close, so a worker never outlives its parent.
fn pass_on_requests() -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut from_parent = BufReader::new(socket.try_clone()?);
    let job: Job = messages::read(&mut from_parent)?;
    job.limits.impose()?;
    let (sender, requests) = mpsc::channel();
    thread::Builder::new().stack_size(STACK_MIB << 20).spawn(move || {
        _ = render(&job, requests, &socket);
        exit(1)
    })?;
    loop {
        sender.send(messages::read(&mut from_parent)?).map_err(io::Error::other)?;
    }
}

fn render(job: &Job, requests: Receiver<Request>, parent: &UnixStream) -> io::Result<()> {
    let started = |file: &str| messages::write(parent, &Reply::Started(file.to_owned()));
    let mut renderer = Renderer::new(&job.bundle, &job.inputs(), |file| _ = started(file));
    for Request { file, mut budget } in requests {
        started(&file)?;
        let documents = match &mut renderer {
            Ok(renderer) => renderer.render(&file, &mut budget),
            Err(error) => Err(error.clone()),
        };
        messages::write(parent, &Reply::Finished(documents.map(|documents| (documents, budget))))?;
    }
    Ok(())
}
