//! The local cluster's command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Parser};
use costatus_devcluster::story::{self, Audience};
use costatus_devcluster::{
    Cluster, Launch, Operator, Options, RealNode, Tools, UnmetNeed, bench, linter_folders, soak,
};
use tokio::signal::unix::{SignalKind, signal};

const OUT: Audience = Audience::Terminal;

/// A real local Kubernetes control plane with simulated nodes.
///
/// Set COSTATUS_TOOLS to use your own etcd and Kubernetes programs, and COSTATUS_UPSTREAM_CRDS to use
/// OpenShift's own CRDs.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Install etcd, Kubernetes and oc if need be, and print their folder
    Tools,
    /// Install cargo-deny and actionlint if need be, and print their folders for PATH
    LintTools,
    /// Check that this machine can run the real node, and install its programs. Exits with 3 if it can't
    NodeTools,
    /// Run a cluster, the operator and the example until Ctrl-C
    Up(Example),
    /// Break and repair the example, checking its ClusterOperator at each step
    Demo(Example),
    /// Measure latency, requests, CPU and memory. Give it release builds and an idle machine
    Bench {
        #[command(flatten)]
        plan: bench::Plan,
        #[command(flatten)]
        operator: OperatorCommand,
    },
    /// Run two replicas under faults, and check every status that they publish
    Soak {
        /// How long to go on, such as 90s or 10m
        #[arg(long, default_value = "10m", value_parser = duration)]
        duration: Duration,
        /// Stop after so many faults, in place of a duration
        #[arg(long, value_name = "N", conflicts_with = "duration")]
        faults: Option<usize>,
        /// How many healthy configs run beside the troubled ones
        #[arg(long, value_name = "N", default_value_t = 100)]
        configs: usize,
        /// Deal only the fault that the report calls this, with no opening or closing rounds
        #[arg(long, value_name = "KIND", hide = true)]
        only: Option<String>,
        /// Repeats an earlier run's changes and faults [default: random]
        #[arg(long)]
        seed: Option<u64>,
        #[command(flatten)]
        operator: OperatorCommand,
    },
}

#[derive(Args)]
struct Example {
    /// The folder that holds the bundle example-network
    #[arg(long, value_name = "DIR", default_value = "manifests/bundles")]
    bundles: PathBuf,
    #[command(flatten)]
    operator: OperatorCommand,
}

#[derive(Args)]
struct OperatorCommand {
    /// The operator's program, and any arguments before `run` [default: costatus beside this program]
    #[arg(value_name = "OPERATOR", trailing_var_arg = true)]
    words: Vec<OsString>,
}

impl OperatorCommand {
    fn resolve(self) -> Result<Vec<OsString>> {
        if !self.words.is_empty() {
            return Ok(self.words);
        }
        let beside = std::env::current_exe()?.with_file_name("costatus");
        ensure!(beside.is_file(), "there is no {}: run `cargo build --workspace`", beside.display());
        Ok(vec![beside.into()])
    }
}

fn duration(text: &str) -> Result<Duration> {
    Ok(text.parse::<jiff::SignedDuration>()?.try_into()?)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Command::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            if error.is::<UnmetNeed>() { ExitCode::from(3) } else { ExitCode::FAILURE }
        }
    }
}

async fn run(command: Command) -> Result<()> {
    // Before any signal handler, so that Ctrl-C ends an install at once.
    let folders = match command {
        Command::LintTools => linter_folders()?,
        _ => vec![Tools::find()?.bin().to_owned()],
    };
    let ends_by_signal = matches!(command, Command::Up(_));
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        outcome = Box::pin(perform(command, &folders)) => return outcome,
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    ensure!(ends_by_signal, "interrupted");
    Ok(())
}

/// `folders` hold the programs that have been installed for the command.
async fn perform(command: Command, folders: &[PathBuf]) -> Result<()> {
    match command {
        Command::Tools | Command::LintTools => OUT.say(&std::env::join_paths(folders)?.to_string_lossy()),
        Command::NodeTools => RealNode::prepare().await?,
        Command::Up(example) => up(example).await?,
        Command::Demo(example) => {
            let (costatus, operator, cluster) = start(example, &[]).await?;
            story::play(&cluster, &costatus, OUT).await.map_err(|error| operator.explain(&error))?;
            OUT.say("\nEvery step checked out.");
        }
        Command::Bench { plan, operator } => bench::run(operator.resolve()?, &plan, OUT).await?,
        Command::Soak { duration, faults, configs, only, seed, operator } => {
            let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
            let length = faults.map_or(soak::Length::Time(duration), soak::Length::Faults);
            let settings = soak::Settings { length, seed, configs, only };
            OUT.say(&soak::run(&Operator::command(operator.resolve()?), &settings, OUT).await?.to_string());
        }
    }
    Ok(())
}

/// `flags` are further ones for `costatus run`.
async fn start(example: Example, flags: &[&str]) -> Result<(Launch, Operator, Cluster)> {
    // An operator with leading arguments may run in a container, where the folder is its own.
    let bundle = example.bundles.join(story::NAME);
    let visible = example.operator.words.len() > 1 || bundle.is_dir();
    ensure!(visible, "there is no {}: name the folder of bundles with --bundles", bundle.display());
    let launch =
        Operator::command(example.operator.resolve()?).args([Path::new("--bundles"), &example.bundles]);
    let launch = launch.args(flags);
    let cluster = OUT.waiting("the control plane", Cluster::start(Options::default())).await?;
    let crds = OUT.waiting("the CRDs", launch.install_crds(&cluster));
    tokio::try_join!(crds, story::deploy_add_ons(&cluster))?;
    let operator = OUT.waiting("the operator", launch.start(&cluster)).await?;
    Ok((launch, operator, cluster))
}

async fn up(example: Example) -> Result<()> {
    let bundles = example.bundles.clone();
    let this_program = std::env::current_exe()?;
    let built_programs = this_program.parent().context("this program has no folder")?;
    let (_, mut operator, cluster) = start(example, &["--leader-elect"]).await?;
    cluster.services().start_all_stand_ins();
    story::install(&cluster, OUT).await.map_err(|error| operator.explain(&error))?;
    story::wait_for_add_ons(&cluster).await?;
    let cli = cluster.tools().cli();
    let name = cli.file_name().context("no client program")?.to_string_lossy();
    OUT.say(&format!(
        "\nThe cluster runs until Ctrl-C. In another terminal:\n\n\
         export KUBECONFIG={}\nexport PATH={}:{}:\"$PATH\"\n{name} get clusteroperator\n\n\
         An image whose tag contains `crashloop` or `missing` fails in that way.\n\
         A stand-in answers for each APIService and webhook whose Service has a ready pod.\n\
         Bundles: {}\nOperator log: {}\nMetrics: http://127.0.0.1:{}/metrics",
        quoted(cluster.kubeconfig()),
        quoted(built_programs),
        quoted(cluster.tools().bin()),
        bundles.display(),
        operator.log_path().display(),
        operator.port(),
    ));
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if let Some(status) = operator.exit_status() {
            bail!(operator.explain(&anyhow::anyhow!("the operator ended ({status})")));
        }
    }
}

/// A path as one word of a shell command.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        return text.into_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
