//! Fuzzes the file reader and the templates: `fuzz SEED SECONDS`. See "Fuzzing" in docs/development.md.
//!
//! Each input is a bundle on disk, which is rendered as the operator renders it. An error is a fine answer. What fails
//! the run is an abort, a panic, a hang, or a worker that ends in a way that no limit explains.

mod mutate;
mod template;
mod yaml;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use anyhow::{Context, Result, bail, ensure};
use costatus_bundle::bundle::{Bundle, Error, Inputs, serve_if_worker};
use costatus_bundle::files::{self, Document};
use fastrand::Rng;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde_json::{Value, json};

const MAX_MEMORY: u64 = 1 << 30;
const MAX_TIME_PER_INPUT: Duration = Duration::from_secs(20);
/// The stack of the threads that the operator reads files on.
const STACK: usize = 2 << 20;
const ENGINE_PANIC: &str = "engine failed";

fn main() -> Result<()> {
    serve_if_worker();
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|argument| argument.parse()).collect();
    let Ok(&[seed, seconds]) = numbers.as_deref() else { bail!("usage: fuzz SEED SECONDS") };
    setrlimit(Resource::Data, Rlimit { current: Some(MAX_MEMORY), maximum: Some(MAX_MEMORY) })?;

    let folder = std::env::temp_dir().join(format!("costatus-fuzz-{}", process::id()));
    fs::create_dir(&folder)?;
    println!("Seed {seed}. After a failure, the input is left in {}.", folder.display());
    let (heartbeat, heartbeats) = mpsc::channel();
    let fuzzer = thread::Builder::new().stack_size(STACK).spawn(move || -> Result<()> {
        let half = Duration::from_secs(seconds) / 2;
        run("files", read_a_file, Run { folder: &folder, seed, duration: half, heartbeat: &heartbeat })?;
        run(
            "templates",
            render_a_template,
            Run { folder: &folder, seed, duration: half, heartbeat: &heartbeat },
        )?;
        Ok(fs::remove_dir_all(&folder)?)
    })?;
    loop {
        match heartbeats.recv_timeout(MAX_TIME_PER_INPUT) {
            Ok(()) => {}
            Err(RecvTimeoutError::Timeout) => bail!("an input took more than {MAX_TIME_PER_INPUT:?}"),
            Err(RecvTimeoutError::Disconnected) => return fuzzer.join().ok().context("a panic")?,
        }
    }
}

#[derive(Clone, Copy)]
struct Run<'a> {
    folder: &'a Path,
    seed: u64,
    duration: Duration,
    heartbeat: &'a Sender<()>,
}

/// Makes one input in a folder and tries it. The outer error is a finding, and the inner one the product's answer.
type Target = fn(&mut Rng, &Path) -> Result<Result<(), Error>>;

fn run(name: &str, target: Target, Run { folder, seed, duration, heartbeat }: Run<'_>) -> Result<()> {
    fs::create_dir(folder.join(name))?;
    let (mut rng, start) = (Rng::with_seed(seed), Instant::now());
    let (mut answers, mut count, mut slowest) = (BTreeMap::<_, u64>::new(), 0_u64, Duration::ZERO);
    while start.elapsed() < duration {
        count += 1;
        let began = Instant::now();
        let answer = target(&mut rng, folder).with_context(|| format!("{name}: input {count}"))?;
        slowest = slowest.max(began.elapsed());
        *answers.entry(answer.map_or_else(|error| classify(&error), |()| "accepted")).or_default() += 1;
        heartbeat.send(())?;
    }
    println!("{name}: {count} inputs, the slowest in {slowest:.1?}: {answers:?}");
    Ok(())
}

/// Sorts errors by the limit that they name, to show how far the inputs reach.
fn classify(error: &Error) -> &'static str {
    ["of stack", "of memory", "processor time", "steps", ENGINE_PANIC, "levels deep", "limit"]
        .into_iter()
        .find(|words| error.cause.contains(words))
        .unwrap_or("another error")
}

fn read_a_file(rng: &mut Rng, folder: &Path) -> Result<Result<(), Error>> {
    let text = yaml::file(rng);
    let bytes = mutate::sometimes(rng, text, yaml::TOKENS);
    let path = folder.join("files/a.yaml");
    fs::write(&path, bytes)?;
    match files::read(&path) {
        Ok(documents) => documents.into_iter().try_for_each(check_round_trip).map(Ok),
        Err(error) => Ok(Err(error)),
    }
}

/// The planner keeps an object as JSON text, and `render` prints it as YAML. Both must read back.
fn check_round_trip(document: Document) -> Result<()> {
    let object = Value::from(document.object);
    ensure!(serde_json::from_str::<Value>(&object.to_string())? == object, "the JSON reads back changed");
    ensure!(
        files::value_from_str("again", &files::to_yaml(&object)?)? == object,
        "the YAML reads back changed"
    );
    Ok(())
}

fn render_a_template(rng: &mut Rng, folder: &Path) -> Result<Result<(), Error>> {
    let (main, part) = (template::file(rng), template::part(rng));
    let main = mutate::sometimes(rng, main, template::TOKENS);
    fs::write(folder.join("templates/a.yaml.j2"), &main)?;
    fs::write(folder.join("templates/part.j2"), &part)?;
    let values = json!({"text": "é a\nb", "list": [1, "a", null], "map": {"a": {"a": 1.5}}});
    let inputs =
        Inputs { values: values.as_object().context("a mapping")?, cluster: None, version: Some("1") };
    match Bundle::load(folder, "templates").and_then(|bundle| bundle.render(&inputs)) {
        Err(error) if error.fault != costatus_bundle::files::Fault::File => Err(error.into()),
        // The worker has contained it, but minijinja's authors may want to know.
        Err(error) if classify(&error) == ENGINE_PANIC => {
            println!("The engine panicked on:\n{:.2000}\npart.j2: {part}\n", String::from_utf8_lossy(&main));
            Ok(Err(error))
        }
        answer => Ok(answer.map(drop)),
    }
}

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Up to `most` pieces, with `separator` between them.
fn several(rng: &mut Rng, most: usize, separator: &str, mut piece: impl FnMut(&mut Rng) -> String) -> String {
    (0..rng.usize(..=most)).map(|_| piece(rng)).collect::<Vec<_>>().join(separator)
}
