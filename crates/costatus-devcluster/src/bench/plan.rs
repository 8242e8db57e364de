//! The benchmark's flags: what to measure, and at which sizes.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

/// A group of measurements that can be taken alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Part {
    /// One config over each number of workloads, and `discover`
    Sizes,
    /// The time to get over each kind of fault
    Recovery,
    /// Pods and workloads that the operator should never hear of
    Unrelated,
    /// Many configs: the start, its growth, and latency
    Configs,
    /// Many configs with a bundle each, while idle
    Bundles,
    /// Workloads that no config names, under a watch of the whole cluster
    Unnamed,
    /// One config over many custom resources
    Resources,
    /// The cost of crash loops
    CrashLoops,
    /// The install and the upgrade of Argo CD, beside kubectl's
    Apply,
}

/// What to measure.
#[derive(Args, Debug)]
pub struct Plan {
    /// Measure only these parts
    #[arg(long, value_name = "PART", value_delimiter = ',')]
    only: Vec<Part>,
    /// The numbers of workloads
    #[arg(long, value_delimiter = ',', default_value = "10,1000,5000")]
    pub(super) sizes: Vec<usize>,
    /// The most configs, and the objects of the large bundle. A tenth and half as many configs are measured too
    #[arg(long, value_name = "N", default_value_t = 2000)]
    pub(super) configs: usize,
    /// The number of workloads that no config names
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    pub(super) unnamed: usize,
    /// The number of custom resources
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    pub(super) resources: usize,
    /// The folder with two releases of Argo CD, each as argo-cd-VERSION/install.yaml
    #[arg(long, value_name = "DIR")]
    pub(super) add_ons: Option<PathBuf>,
    /// Record start.data, storm.data, configs.data and bundles.data in this folder, with perf
    #[arg(long, value_name = "DIR")]
    pub(super) profile: Option<PathBuf>,
    #[command(flatten)]
    aliases: Aliases,
}

#[derive(Args, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag that stands for `--only PART`")]
struct Aliases {
    #[arg(long = "sizes-only", id = "sizes-only", hide = true)]
    sizes: bool,
    #[arg(long = "resources-only", id = "resources-only", hide = true)]
    resources: bool,
    #[arg(long = "crash-loops-only", hide = true)]
    crash_loops: bool,
    #[arg(long = "apply-only", hide = true)]
    apply: bool,
}

impl Plan {
    pub(super) fn has(&self, part: Part) -> bool {
        let Aliases { sizes, resources, crash_loops, apply } = self.aliases;
        let aliases = [
            (sizes, Part::Sizes),
            (resources, Part::Resources),
            (crash_loops, Part::CrashLoops),
            (apply, Part::Apply),
        ];
        let mut chosen = self.only.clone();
        chosen.extend(aliases.into_iter().filter_map(|(given, part)| given.then_some(part)));
        chosen.is_empty() || chosen.contains(&part)
    }
}
